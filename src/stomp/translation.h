/* A STOMP frame's headers as a message's properties, and back. */
#pragma once

#include "stomp/connection.h"

/* What the sender has worked out from the headers that it understands better. */
struct sending_terms {
    struct slice reply_to; /* empty for none */
    bool is_request;       /* so `timeout` is not a tag */
    bool is_persistent;
    uint64_t lifetime_ms; /* of a request */
};

/* Leaves the result in the service's scratch buffer. */
bool translate_to_properties(const struct stomp_call *call, const struct sending_terms *terms,
                             struct slice *properties);
/* None of the headers can pass for one that the broker puts on a MESSAGE. They last until the next
 * call. */
struct slice translate_to_headers(struct translation_memo *memo, enum stomp_version version,
                                  struct slice properties, bool is_from_stream);
