/* Polling Keycloak's Admin API. The feeds take turns, a page each: it is asked for, parsed on a
 * worker, and taken in. Only then does the feed's bookmark move. */
#pragma once

#include "http/service.h"
#include "keycloak/inlet.h"
#include "net/dial.h"

struct poller;

/* `tls` is NULL for an http URL. It and the inlet must outlive the poller. */
struct poller *poller_new(struct inlet *inlet, struct network *network,
                          const struct tls_context *tls, struct executor *parsing);
/* These three accept NULL. After a stop it must not be busy when it is freed. */
void poller_stop(struct poller *poller);
bool poller_is_busy(const struct poller *poller);
void poller_free(struct poller *poller);

/* GET /api/keycloak. `*poller` is NULL without polling. */
struct http_route poller_status_route(struct poller **poller);
