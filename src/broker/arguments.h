/* Checking and comparing the arguments of a declaration. */
#pragma once

#include "broker/argument_table.h"
#include "broker/broker.h"
#include "broker/consumer.h"

struct vhost;

/* What is being declared, for error messages. A consumer goes by its queue's name. */
struct subject {
    enum argument_scope scope;
    struct slice name;
    const struct vhost *vhost;
};

bool arguments_check(const struct subject *subject, struct slice arguments, struct error *error);
/* Always fails. */
bool arguments_refuse(const struct subject *subject, struct slice name, struct slice problem,
                      struct error *error);

/* For a redeclaration. */
bool arguments_match(const struct subject *subject, struct slice received, struct slice current,
                     struct error *error);
bool flag_matches(const struct subject *subject, const char *name, bool received, bool current,
                  struct error *error);
bool text_matches(const struct subject *subject, const char *name, const char *received,
                  const char *current, struct error *error);

/* For protocols that have only text: the type of a queue's argument, or FIELD_INVALID if no
 * argument has that name. */
enum field_kind argument_kind(struct slice name);

/* That of the type of queue that they ask for. */
enum argument_scope arguments_queue_scope(struct slice arguments);
/* Reads a value of x-stream-offset. */
bool stream_start_read(struct field field, uint64_t wall_ms, struct stream_start *start);
