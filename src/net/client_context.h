/* Whom a connection that we open trusts, and the certificate that it shows. */
#pragma once

#include "config/config.h"
#include "net/tls_context.h"

/* Reads the stores, so it may wait for a disk. The context verifies the server's chain; the name is
 * tls.c's to check. An error starts with the setting's name below `tls`, and `*culprit` is then the
 * text at fault, for config_place_of. */
struct tls_context *client_context_new(const struct client_tls_config *config, const char **culprit,
                                       struct error *error);
/* The same for `tls`, which is `section` of `config`. NULL if it is off; or if it fails, with a
 * line in `problems`. */
struct tls_context *client_context_load(const struct config *config,
                                        const struct client_tls_config *tls, const char *section,
                                        struct buffer *problems);
/* One that shows no certificate, and trusts those in a file, or with NULL the system's. */
struct tls_context *client_context_trusting(const char *path, struct error *error);
/* Has it show the certificate, chain and key that `owner` has now. */
bool client_context_show(struct tls_context *context, struct tls_context *owner,
                         struct error *error);
