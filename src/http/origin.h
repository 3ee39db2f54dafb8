/* Which web page a request comes from. Any page can have its reader's browser send one, from that
 * machine and with the credentials that the browser remembers. */
#pragma once

#include "http/request.h"

bool http_is_loopback_origin(struct slice origin);
/* Whether it might change something, and was sent by a page that isn't ours. */
bool http_is_forged(const struct http_request *request);
/* Whether a browser sent it to a name other than loopback's. The name's owner may have pointed it
 * at loopback, and their page then counts as ours. */
bool http_may_be_rebound(const struct http_request *request);
