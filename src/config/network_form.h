/* The keys of `network`, which change `listeners`: its hosts, its first plain listener and its
 * first with TLS. A source that gives the list as well must agree with itself. */
#pragma once

#include "config/draft.h"

/* To be called after each source, with the count of origins from before it. */
void config_network_settle(struct config_draft *draft, size_t first_origin);
