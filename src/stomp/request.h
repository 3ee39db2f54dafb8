/* Commands and queries. Each request has a reply address of its own, which lasts until the first
 * answer or the time-out. That is how the caller gets exactly one message, and how an answer is
 * matched whatever protocol its responder speaks. */
#pragma once

#include "stomp/destination.h"
#include "stomp/translation.h"

struct stomp_request;

/* Reads a SEND's `reply-to`, `correlation-id` and `timeout`, and fills in `terms`. */
struct stomp_request *stomp_request_new(const struct stomp_call *call, enum pattern pattern,
                                        struct sending_terms *terms);
/* From here on it frees itself. Returns false if it has failed already, and is not to be sent. */
bool stomp_request_start(struct stomp_request *request, struct slice queue_name);
void stomp_request_free(struct stomp_request *request);
void stomp_requests_end(struct stomp_connection *connection);
