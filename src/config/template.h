/* A destination with variables in it, such as /queue/${realmLowerCase}. */
#pragma once

#include "base/error.h"
#include "base/event_facts.h"

bool template_check(struct slice text, struct error *error);
/* `text` has passed the check. Each value becomes one word, as by event_fact_put_word. */
void template_render(struct buffer *out, struct slice text, const struct event_facts *facts);
