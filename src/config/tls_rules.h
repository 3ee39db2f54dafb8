/* The rules for the certificates of the ports that we listen on. */
#pragma once

#include "config/draft.h"

/* AMQP's listeners, which have a certificate each. */
void config_check_listeners_tls(struct config_draft *draft);
/* `security.cert`, and the ports that may use it. To be called last: it warns of a certificate that
 * nothing uses only if there is no other problem. */
void config_check_shared_tls(struct config_draft *draft);
