/* The options of the commands that manage a running broker. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define PASSWORD_VARIABLE "STOATMQ_PASSWORD"
#define FROM_PASSWORD_VARIABLE "STOATMQ_FROM_PASSWORD"

/* In the order of the help. */
enum option_id {
    OPTION_VHOST,
    OPTION_STUCK,
    OPTION_SORT,
    OPTION_IF_EMPTY,
    OPTION_IF_UNUSED,
    OPTION_OFFSET,
    OPTION_COUNT,
    OPTION_TRUNCATE,
    OPTION_ALL,
    OPTION_HEADER,
    OPTION_REASON,
    OPTION_NO_PASSWORD,
    OPTION_DESCRIPTION,
    OPTION_QUEUE_TYPE,
    OPTION_PRIORITY,
    OPTION_APPLY_TO,
    OPTION_OPERATOR,
    OPTION_FROM,
    OPTION_FROM_PASSWORD_FILE,
    OPTION_FROM_CA,
    OPTION_ONLY,
    OPTION_DRY_RUN,

    OPTION_JSON, /* every action takes those from here on */
    OPTION_HELP,
    OPTION_CONFIG,
    OPTION_DATA_DIR,
    OPTION_URL,
    OPTION_USER,
    OPTION_PASSWORD_FILE,
    OPTION_CA,
    OPTION_CERT,
    OPTION_TIMEOUT,
    OPTION_END,
};

static_assert(OPTION_END <= 32, "a set of options is an unsigned");

#define TAKES(name) (1U << OPTION_##name)
#define COMMON_OPTIONS (~(TAKES(JSON) - 1))

struct words {
    const char **items;
    size_t count;
};

/* Points into argv. */
struct options {
    struct words values[OPTION_END];
    struct words operands;
};

/* Free them even if it fails. */
bool options_read(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

/* The last value that was given, "" for a flag, or NULL. */
const char *option_value(const struct options *options, enum option_id id);
/* The name of an option in `set` that was given, or NULL. */
const char *options_find(const struct options *options, unsigned set);
void options_put_help(struct buffer *out, unsigned set);
