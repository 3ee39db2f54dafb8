/* POST /api/keycloak/events, for sites that run a listener extension. */
#pragma once

#include "http/service.h"
#include "keycloak/inlet.h"

/* `inlet` need not be open until the loop runs. */
struct http_route webhook_route(struct inlet *inlet);
