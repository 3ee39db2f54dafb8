/* The arguments that mean something on a queue, an exchange or a consumer, and in a policy. Others
 * are kept and never looked at. */
#pragma once

#include "message/table.h"

enum argument_scope {
    ARGUMENTS_OF_CLASSIC = 1,
    ARGUMENTS_OF_QUORUM = 2,
    ARGUMENTS_OF_STREAM = 4,
    ARGUMENTS_OF_EXCHANGE = 8,
    ARGUMENTS_OF_CONSUMER = 16,
    /* Where its key is the name without any "x-". */
    ARGUMENTS_OF_POLICY = 32,
    ARGUMENTS_OF_OPERATOR_POLICY = 64,

    ARGUMENTS_OF_ANY_QUEUE = ARGUMENTS_OF_CLASSIC | ARGUMENTS_OF_QUORUM | ARGUMENTS_OF_STREAM,
};

enum {
    ARGUMENT_CHOICES_MAX = 4
};

struct argument {
    const char *name;
    unsigned scopes;
    enum field_kind kind; /* FIELD_INVALID if it may have several */
    int64_t min;          /* of an integer that has no choices */
    int64_t max;
    const char *choices[ARGUMENT_CHOICES_MAX];
    bool (*is_valid)(struct field field);
    const char *help;    /* on what `is_valid` takes */
    const char *implied; /* by its absence */
    const char *needs;   /* another argument */
    bool is_unsupported;
};

/* Ends with one that has no name. */
extern const struct argument known_arguments[];

static inline const char *argument_policy_key(const char *name)
{
    return strncmp(name, "x-", 2) == 0 ? name + 2 : name;
}

/* Leaves `problem` empty if there is none. */
void argument_find_problem(const struct argument *argument, struct field field,
                           struct buffer *problem);
