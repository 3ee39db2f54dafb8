/* The management API of one of the two brokers. */
#pragma once

#include <jansson.h>

#include "http/client.h"

/* The codes of the errors that end a migration. No errno or AMQP reply code is negative. */
enum migration_failure {
    MIGRATION_NO_ANSWER = -1,
    MIGRATION_REFUSED = -2,
    MIGRATION_NO_VHOST = -3,
    MIGRATION_INTERRUPTED = -4,
};

struct peer {
    const char *name; /* for errors */
    struct api_link *link;
    /* The target is below /api/. Returns the HTTP status, or 0 if no answer came. */
    int (*ask)(struct api_link *link, const struct http_outgoing *request, struct buffer *answer,
               struct error *error);
    int status; /* of the latest answer */
};

/* These return a new reference, or NULL unless the answer is a success. In `path`, each % stands
 * for the next of `names`, which is escaped. */
json_t *peer_get(struct peer *peer, const char *path, const char *const names[],
                 struct error *error);
json_t *peer_post(struct peer *peer, const char *path, const char *const names[],
                  const char *content_type, struct slice body, struct error *error);

#define NAMES(...) ((const char *const[]){__VA_ARGS__})

/* Empty unless it is a string. */
const char *member_text(const json_t *object, const char *member);
/* `otherwise` unless it is a whole number from 0 up. */
uint64_t member_count(const json_t *object, const char *member, uint64_t otherwise);
bool member_flag(const json_t *object, const char *member);
