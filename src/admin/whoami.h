/* GET /api/whoami: the caller's name and tags. */
#pragma once

#include "http/service.h"

void admin_whoami(void *context, struct http_call *call);
