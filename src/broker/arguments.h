/* The arguments that mean something on a queue, an exchange or a consumer. Others are kept and
 * never looked at. One that asks for a feature that we lack is refused, not ignored. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct vhost;

enum argument_scope {
    ARGUMENTS_OF_QUEUE,
    ARGUMENTS_OF_EXCHANGE,
    ARGUMENTS_OF_CONSUMER,
};

/* What is being declared, for error messages. A consumer goes by its queue's name. */
struct subject {
    enum argument_scope scope;
    struct slice name;
    const struct vhost *vhost;
};

bool arguments_check(const struct subject *subject, struct slice arguments, struct error *error);

/* For a redeclaration. */
bool arguments_match(const struct subject *subject, struct slice received, struct slice current,
                     struct error *error);
bool flag_matches(const struct subject *subject, const char *name, bool received, bool current,
                  struct error *error);
bool text_matches(const struct subject *subject, const char *name, const char *received,
                  const char *current, struct error *error);
