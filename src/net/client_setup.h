#pragma once

#include "net/client_context.h"

/* NULL if `tls`, which is `section` of `config`, is off; or if it fails, with a line of `problems`.
 */
static inline struct tls_context *client_context_load(const struct config *config,
                                                      const struct client_tls_config *tls,
                                                      const char *section, struct buffer *problems)
{
    struct error error;
    const char *culprit = NULL;
    struct tls_context *context = tls->enabled ? client_context_new(tls, &culprit, &error) : NULL;
    const char *place = config_place_of(config, culprit);
    if (tls->enabled && !context)
        buffer_printf(problems, "%s: %s.%s\n", place ? place : "stoatmq", section, error.message);
    return context;
}
