/* Finding the route of a request. */
#pragma once

#include "http/service.h"

/* NULL if there is none. */
const struct http_route *http_find_route(const struct http_service *service,
                                         const struct http_request *request);
void http_refuse_unrouted(const struct http_service *service, struct http_call *call);
/* Whether the path is the route's. If so, `names` has what its braces stand for. */
bool http_match_path(const struct http_route *route, struct slice path,
                     struct slice names[HTTP_PATH_NAMES_MAX]);
