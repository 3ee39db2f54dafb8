/* Who a request is from: Basic authentication or a ticket, or else the local socket or a client
 * certificate. */
#pragma once

#include "http/service.h"

/* Has `login` give its verdict, now or later. */
void http_log_in(struct login *login, const struct http_call *call);
/* Answers the call and returns false, unless the verdict and the user's tags let it in. */
bool http_admit(struct http_call *call, enum http_access access, const struct error *refusal);
bool http_has_access(const struct login *login, enum http_access access);
/* Empty if it has none. */
struct slice http_ticket(const struct http_request *request);
