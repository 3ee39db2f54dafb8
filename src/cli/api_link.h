/* The way to a broker's management API: its local socket, or a URL and a login. */
#pragma once

#include "cli/options.h"
#include "http/client.h"

struct api_link;

struct api_login {
    const char *url;
    const char *user;
    const char *password;
    const char *ca;
};

/* Finds the broker and the password, but connects to nothing. The error's code is an exit status,
 * and problems in the settings have been printed. */
struct api_link *api_link_new(const struct options *options, struct error *error);
/* For a second broker, which the common options don't name. `ca` may be NULL. */
struct api_link *api_link_new_at(const struct api_login *login, uint64_t timeout_s,
                                 struct error *error);
void api_link_free(struct api_link *link);
uint64_t api_link_timeout_s(const struct api_link *link);

/* `request->target` is below /api/. Returns the HTTP status, or 0 if no answer came. Each request
 * has a connection of its own, so none is ever sent twice. */
int api_link_ask(struct api_link *link, const struct http_outgoing *request, struct buffer *answer,
                 struct error *error);
