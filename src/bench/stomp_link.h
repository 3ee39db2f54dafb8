/* The client's end of a STOMP connection, for the load tool, `send` and `tail`. It speaks 1.0 to
 * 1.2, without heart-beats. */
#pragma once

#include "bench/url.h"
#include "bench/wire.h"
#include "stomp/frame.h"

/* It must not move after stomp_link_init. */
struct stomp_link {
    struct wire *wire;
    struct stomp_parser parser;
    struct buffer unescaped;
};

/* Borrows `wire`. */
void stomp_link_init(struct stomp_link *link, struct wire *wire);
void stomp_link_free(struct stomp_link *link);

/* Leaves the broker's CONNECTED in `*connected`. */
bool stomp_link_log_in(struct stomp_link *link, const struct bench_url *url,
                       struct stomp_frame *connected, struct error *error);
/* Returns once the broker has dealt with all that was sent. Adds the messages that came in the
 * meantime to `*late_messages`. */
bool stomp_link_log_out(struct stomp_link *link, uint64_t *late_messages, struct error *error);

/* Parses the wire's unread input. An ERROR frame is a failure, which quotes it on one line. */
enum stomp_parse_result stomp_link_next(struct stomp_link *link, struct stomp_frame *frame,
                                        struct error *error);
/* The same, but sends the output and waits if there is no frame yet. */
bool stomp_link_await(struct stomp_link *link, struct stomp_frame *frame, struct error *error);

/* Appends a header to the wire's output. */
void stomp_link_put(struct stomp_link *link, const char *name, const char *value);
/* Appends to `out` the ACK of `message`. */
void stomp_link_put_ack(const struct stomp_link *link, const struct stomp_frame *message,
                        struct buffer *out);
/* Fails with words for a frame that nothing asked for. */
bool stomp_link_refuse(const struct stomp_frame *frame, struct error *error);

static inline bool stomp_link_is(const struct stomp_frame *frame, const char *command)
{
    return slice_equals(frame->command, slice_of_text(command));
}

/* Empty if the frame has no such header. */
static inline struct slice stomp_link_value(const struct stomp_frame *frame, const char *name)
{
    const struct slice *value = stomp_header(frame, slice_of_text(name));
    return value ? *value : SLICE("");
}
