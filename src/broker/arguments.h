/* The arguments that mean something on a queue, an exchange or a consumer. Others are kept and
 * never looked at. One that asks for a feature that we lack is refused, not ignored. */
#pragma once

#include "broker/broker.h"
#include "broker/consumer.h"
#include "message/table.h"

struct vhost;

enum argument_scope {
    ARGUMENTS_OF_QUEUE = 1,
    ARGUMENTS_OF_STREAM = 2,
    ARGUMENTS_OF_EXCHANGE = 4,
    ARGUMENTS_OF_CONSUMER = 8,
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

/* For protocols that have only text: the type of a queue's argument, or FIELD_INVALID if no
 * argument has that name. */
enum field_kind argument_kind(struct slice name);

/* ARGUMENTS_OF_STREAM or ARGUMENTS_OF_QUEUE. */
enum argument_scope arguments_queue_scope(struct slice arguments);
/* Of arguments that have passed. */
struct stream_limits arguments_stream_limits(struct slice arguments);
/* Reads a value of x-stream-offset. */
bool stream_start_read(struct field field, uint64_t wall_ms, struct stream_start *start);
