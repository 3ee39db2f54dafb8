/* Reading the headers of a frame as what they stand for, with errors that name the header. */
#pragma once

#include "message/table.h"
#include "stomp/connection.h"

/* Empty if it is absent. */
static inline struct slice stomp_text(const struct stomp_call *call, struct slice name)
{
    const struct slice *value = stomp_header(call->frame, name);
    return value ? *value : SLICE("");
}

bool stomp_require(const struct stomp_call *call, struct slice name, struct slice *value);
/* These three leave `*value` as it is if the header is absent. */
bool stomp_read_flag(const struct stomp_call *call, struct slice name, bool *value);
bool stomp_read_integer(const struct stomp_call *call, struct slice name, int64_t *value);
bool stomp_read_number(const struct stomp_call *call, struct slice name, uint64_t *value);
/* Always fails. `advice` says what would do. */
bool stomp_refuse_header(const struct stomp_call *call, struct slice name, const char *advice);

/* Appends the headers that are arguments of a queue to a field table. */
bool stomp_read_queue_arguments(const struct stomp_call *call, struct buffer *table);
/* FIELD_INVALID if that header is none of them. x-deduplication-header is one only beside
 * x-message-deduplication, and otherwise a message's key. */
enum field_kind stomp_argument_kind(const struct stomp_frame *frame, struct slice name);
/* From start-from or x-stream-offset. */
bool stomp_read_stream_start(const struct stomp_call *call, struct stream_start *start);
