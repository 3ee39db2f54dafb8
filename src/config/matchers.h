/* Which realms or types of event a route takes: patterns such as glob:LOGIN* or list:not:master. */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "config/routes.h"

struct matchers;

bool matcher_check(struct slice text, struct error *error);
/* Each pattern has passed the check. It keeps no pointer into `config`. */
struct matchers *matchers_new(const struct matchers_config *config);
/* Accepts NULL. */
void matchers_free(struct matchers *matchers);
/* With no patterns, it accepts all. */
bool matchers_accept(const struct matchers *matchers, struct slice value);
