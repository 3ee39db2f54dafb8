/* Asking Keycloak's Admin API one thing at a time, with a token that is fetched as needed. */
#pragma once

#include "config/keycloak.h"
#include "config/web_address.h"
#include "http/client.h"

/* The values of `error.code`: one bit each, for trouble.h. */
enum api_fault {
    /* These say nothing about what was asked. */
    API_UNREACHABLE = 1 << 0,
    API_NO_TOKEN = 1 << 1,
    API_THROTTLED = 1 << 2,
    API_GENERAL_FAULTS = API_UNREACHABLE | API_NO_TOKEN | API_THROTTLED,

    API_FORBIDDEN = 1 << 3,
    API_MISSING = 1 << 4,
    API_FAILED = 1 << 5,
    API_TOO_LARGE = 1 << 6,
    API_RUBBISH = 1 << 7,
    API_LAST_FAULT = API_RUBBISH,
};

struct keycloak_api;

/* One of the two is NULL. It may take the body, and ask again. */
typedef void keycloak_api_answer_call(struct keycloak_api *api, struct buffer *body,
                                      const struct error *failure);

struct keycloak_api {
    const struct keycloak_config *config;
    struct web_address address;
    struct http_client http;
    uint64_t retry_after_ms; /* what the latest answer asked for, or 0 */

    struct buffer authorization; /* a header line; empty without a token */
    uint64_t renewal_ms;
    bool is_token_fresh; /* it was fetched for this question */
    bool awaits_token;

    struct buffer target; /* of the question */
    size_t body_max_bytes;
    keycloak_api_answer_call *on_answer;
};

/* `tls` is NULL for an http URL. */
void keycloak_api_init(struct keycloak_api *api, const struct keycloak_config *config,
                       const struct tls_context *tls, struct network *network,
                       const struct clock *clock);
/* Drops any question, without a call. */
void keycloak_api_free(struct keycloak_api *api);

/* GETs /admin/realms, then /`realm` unless that is NULL, then `rest`. */
void keycloak_api_ask(struct keycloak_api *api, const char *realm, const char *rest,
                      size_t body_max_bytes, keycloak_api_answer_call *on_answer);
/* Appends what to do about a failed question on `realm`, if that is known. */
void keycloak_api_advise(const struct keycloak_config *config, const char *realm,
                         struct error *failure);
