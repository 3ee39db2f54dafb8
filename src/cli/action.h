/* What a command does to a running broker: mostly one request, and a way to show its answer.
 *
 * In the patterns for paths and words, %1 to %9 are the operands, %v is the virtual host, and %o is
 * "operator-" with --operator. %V is a slash and the virtual host if one was named, or else
 * nothing.
 *
 * Whatever returns an int here returns an exit status, and has said why if that is a failure. */
#pragma once

#include "cli/api_link.h"
#include "cli/commands.h"
#include "cli/sheet.h"

struct order;

/* A part of the answer: a table if it is an array. A list of these ends with an empty one. */
struct view {
    const struct column *columns; /* NULL if it is only fetched */
    const char *member;           /* NULL for the whole */
    const char *title;            /* with one, a table without rows is left out */
    const char *path;             /* a further request, whose answer becomes that member */
};

struct action {
    const char *name;     /* NULL for a command's only one */
    const char *operands; /* as the help shows them, which is also what counts them */
    const char *summary;
    unsigned options;
    const char *method;  /* GET if it is NULL */
    const char *path;    /* below /api/; NULL if the two calls do all the asking */
    const char *subject; /* what a 404 is about */
    const struct view *views;
    const char *done; /* the words for a success */
    int (*prepare)(struct order *order);
    /* It may change the answer, or add to `out`. With EXIT_FAILURE, that is still printed. */
    int (*conclude)(struct order *order);
    /* For one that needs no broker, in place of all that. Its name is argv[0]. */
    int (*run)(int argc, char **argv);
};

struct management_command {
    const char *name;
    const struct action
        *actions; /* the first is the default if it is `list`; an empty one ends them */
    const char *remarks;
};

/* An action as it was asked for. */
struct order {
    const struct management_command *command;
    const struct action *action;
    struct options options;
    struct words operands; /* after the action's name */
    struct api_link *link;

    const char *path; /* these five are for the action's own request */
    struct buffer query;
    struct buffer headers; /* whole lines */
    json_t *fields;        /* the body of a PUT or POST, unless there is a `body` */
    struct buffer body;

    int status; /* these three are of the latest answer */
    struct buffer answer;
    json_t *json;
    bool skips_parsing; /* of a list that is only passed on: its tree would be ten times its size */

    struct buffer out; /* for a person; --json prints `answer` instead */
};

#define VHOST_SUBJECT "virtual host '%v'"
#define QUEUE_SUBJECT "queue '%1' in " VHOST_SUBJECT

#define ACTIONS(...) ((const struct action[]){__VA_ARGS__, {0}})
#define VIEWS(...) ((const struct view[]){__VA_ARGS__, {0}})

extern const struct management_command status_command, health_command, reload_command,
    definitions_command, queues_command, peek_command, redrive_command, explain_command,
    connections_command, users_command, vhosts_command, policies_command, cluster_command;

int order_carry_out(struct order *order);
void order_free(struct order *order);

/* NULL if it wasn't given. The first operand is 1. */
const char *order_operand(const struct order *order, size_t number);
const char *order_option(const struct order *order, enum option_id id);
/* A NULL `value` adds nothing, in these two. */
void order_add_parameter(struct order *order, const char *name, const char *value);
void order_set_text(struct order *order, const char *field, const char *value);
/* Sets NAME in `object`, from a word such as NAME=VALUE. A value that isn't JSON is text. */
int order_set_pair(struct order *order, json_t *object, const char *word, char separator);

/* Succeeds with any answer from the API, whatever its status. `path` is a pattern. */
int order_get(struct order *order, const char *path);
/* The same after an earlier request, but it says nothing. Without an answer, `status` is 0. */
void order_poll(struct order *order, const char *path, struct error *error);
/* Fails unless the latest answer is a success. */
int order_require_success(struct order *order);
/* Fails if there is something at `order->path`, which a PUT would replace. */
int order_require_absence(struct order *order);
/* Takes `json`. */
void order_replace_answer(struct order *order, json_t *json);

/* Adds a line to `out` for each text in that member of the answer, and returns their number. */
size_t order_put_lines(struct order *order, const char *prefix, const char *member);
/* The arguments may hold anyone's words: they are escaped here. Returns `status`. */
__attribute__((format(printf, 3, 4))) int order_fail(const struct order *order, int status,
                                                     const char *format, ...);
