#include "keycloak/api.h"

#include <ctype.h>
#include <stdio.h>

#include "base/percent.h"
#include "http/request.h"
#include "keycloak/json.h"

enum {
    TOKEN_REPLY_MAX_BYTES = MIB,
    TOKEN_LIFE_DEFAULT_S = 60,
    TOKEN_LIFE_MAX_S = 3600,
    RETRY_AFTER_MAX_S = 300,
    EXCERPT_MAX_BYTES = 200,
};

static void ask_for_token(struct keycloak_api *api)
{
    const struct keycloak_config *config = api->config;
    struct buffer target = {0};
    buffer_printf(&target, "%.*s/realms/", SLICE_ARGS(api->address.path));
    percent_encode(&target, slice_of_text(config->auth_realm));
    put_bytes(&target, SLICE("/protocol/openid-connect/token"));
    struct buffer form = {0};
    put_bytes(&form, SLICE("grant_type=client_credentials&client_id="));
    percent_encode(&form, slice_of_text(config->client_id));
    put_bytes(&form, SLICE("&client_secret="));
    percent_encode(&form, slice_of_text(config->client_secret));

    api->awaits_token = true;
    api->authorization.size = 0;
    api->renewal_ms = api->http.clock->now_ms;
    api->http.body_max_bytes = TOKEN_REPLY_MAX_BYTES;
    http_client_send(&api->http, &(struct http_outgoing){
                                     "POST", buffer_slice(&target),
                                     SLICE("Content-Type: application/x-www-form-urlencoded\r\n"
                                           "Accept: application/json\r\n"),
                                     buffer_slice(&form)});
    buffer_free(&target);
    buffer_free(&form);
}

static void put_question(struct keycloak_api *api)
{
    api->awaits_token = false;
    api->http.body_max_bytes = api->body_max_bytes;
    http_client_send(&api->http,
                     &(struct http_outgoing){"GET", buffer_slice(&api->target),
                                             buffer_slice(&api->authorization), SLICE("")});
}

static bool is_one_word(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isgraph(text.data[i]))
            return false;
    return text.size > 0;
}

static bool take_token(struct keycloak_api *api, struct slice body, struct error *error)
{
    json_t *reply = json_parse(body, error);
    struct slice token = json_text_of(reply, "access_token");
    json_int_t life_s = json_integer_value(json_object_get(reply, "expires_in"));
    bool has_token = reply && (is_one_word(token) || error_set(error, "it has no access_token"));
    if (has_token) {
        buffer_printf(&api->authorization,
                      "Authorization: Bearer %.*s\r\nAccept: application/json\r\n",
                      SLICE_ARGS(token));
        life_s = life_s > 0 ? MIN(life_s, TOKEN_LIFE_MAX_S) : TOKEN_LIFE_DEFAULT_S;
        api->renewal_ms += (uint64_t)life_s * 1000 * 3 / 4; /* from when it was asked for */
        api->is_token_fresh = true;
    }
    json_decref(reply);
    error->code = API_NO_TOKEN;
    return has_token || error_wrap(error, "the answer makes no sense");
}

/* A proxy's error page may repeat the request. */
static bool may_hold_secret(struct slice text)
{
    return text.size > 0 &&
           (memmem(text.data, text.size, "client_secret", strlen("client_secret")) ||
            memmem(text.data, text.size, "Bearer ", strlen("Bearer ")));
}

/* Keycloak's own words, or else the start of whatever came. */
static void describe(const struct http_reply *reply, struct error *error)
{
    static const char *const names[] = {"error_description", "errorMessage", "error"};
    struct slice words = buffer_slice(reply->status / 100 == 3 ? &reply->location : &reply->body);
    json_t *json = words.size <= TOKEN_REPLY_MAX_BYTES ? json_parse(words, error) : NULL;
    if (may_hold_secret(words))
        words = SLICE("a page that repeats the request");
    for (size_t i = COUNT_OF(names); i-- > 0;)
        if (json_text_of(json, names[i]).size > 0)
            words = json_text_of(json, names[i]);
    words = slice_trim(slice_of(words.data, MIN(words.size, EXCERPT_MAX_BYTES)), SLICE(" \r\n"));
    int fault = reply->status == HTTP_TOO_MANY_REQUESTS ? API_THROTTLED
                : reply->status == HTTP_UNAUTHORIZED    ? API_NO_TOKEN
                : reply->status == HTTP_FORBIDDEN       ? API_FORBIDDEN
                : reply->status == HTTP_NOT_FOUND       ? API_MISSING
                                                        : API_FAILED;
    error_format(error, fault, "the answer is HTTP %d%s%.*s", reply->status,
                 reply->status / 100 == 3 ? ", a redirect, which is not followed, to "
                 : words.size > 0         ? ": "
                                          : "",
                 SLICE_ARGS(words));
    json_decref(json);
}

static void add_advice(struct error *error, const char *advice)
{
    size_t size = strlen(error->message);
    snprintf(error->message + size, sizeof error->message - size, "; %s", advice);
}

static void explain_lack_of_token(const struct keycloak_api *api, int status, struct error *error)
{
    if (status == HTTP_BAD_REQUEST || status == HTTP_UNAUTHORIZED)
        add_advice(error,
                   "check keycloak.client_id and keycloak.client_secret, and that the client has "
                   "client authentication and service accounts turned on");
    else if (status == HTTP_NOT_FOUND || status / 100 == 3)
        add_advice(error, "check keycloak.url and keycloak.auth_realm");
    error_prefix(error, "can't get a token for client '%s' in realm '%s'", api->config->client_id,
                 api->config->auth_realm);
    if (error->code != API_THROTTLED)
        error->code = status >= 500 ? API_UNREACHABLE : API_NO_TOKEN;
}

static void take_reply(struct keycloak_api *api, struct http_reply *reply)
{
    struct error error;
    bool is_ok = reply->status == HTTP_OK;
    api->retry_after_ms = MIN(reply->retry_after_s, RETRY_AFTER_MAX_S) * 1000;
    if (!is_ok)
        describe(reply, &error);
    if (api->awaits_token && is_ok && take_token(api, buffer_slice(&reply->body), &error)) {
        put_question(api);
    } else if (api->awaits_token) {
        explain_lack_of_token(api, reply->status, &error);
        api->on_answer(api, NULL, &error);
    } else if (reply->status == HTTP_UNAUTHORIZED && !api->is_token_fresh) {
        ask_for_token(api); /* it may have been revoked */
    } else {
        if (reply->status == HTTP_UNAUTHORIZED)
            error_prefix(&error, "the Admin API refuses a new token");
        api->on_answer(api, is_ok ? &reply->body : NULL, is_ok ? NULL : &error);
    }
}

static void on_reply(struct http_client *http, struct http_reply *reply,
                     const struct error *failure)
{
    struct keycloak_api *api = CONTAINER_OF(http, struct keycloak_api, http);
    if (reply) {
        take_reply(api, reply);
        return;
    }
    struct error error = *failure;
    bool is_too_large = failure->code == HTTP_REPLY_TOO_LARGE && !api->awaits_token;
    error.code = is_too_large ? API_TOO_LARGE : API_UNREACHABLE;
    api->retry_after_ms = 0;
    api->on_answer(api, NULL, &error);
}

void keycloak_api_init(struct keycloak_api *api, const struct keycloak_config *config,
                       const struct tls_context *tls, struct network *network,
                       const struct clock *clock)
{
    *api = (struct keycloak_api){.config = config};
    bool is_valid = web_address_parse(config->url, &api->address);
    assert(is_valid);
    api->http = (struct http_client){
        .network = network,
        .clock = clock,
        .server = {api->address.server.host, api->address.server.port, tls,
                   config->tls.verify_hostname, config->timeout_ms},
        .authority = api->address.authority,
        .on_reply = on_reply,
    };
}

void keycloak_api_free(struct keycloak_api *api)
{
    http_client_close(&api->http);
    buffer_free(&api->authorization);
    buffer_free(&api->target);
}

void keycloak_api_ask(struct keycloak_api *api, const char *realm, const char *rest,
                      size_t body_max_bytes, keycloak_api_answer_call *on_answer)
{
    api->target.size = 0;
    buffer_printf(&api->target, "%.*s/admin/realms%s", SLICE_ARGS(api->address.path),
                  realm ? "/" : "");
    percent_encode(&api->target, slice_of_text(realm ? realm : ""));
    put_bytes(&api->target, slice_of_text(rest));
    api->body_max_bytes = body_max_bytes;
    api->on_answer = on_answer;
    api->is_token_fresh = false;
    if (api->authorization.size > 0 && api->http.clock->now_ms < api->renewal_ms)
        put_question(api);
    else
        ask_for_token(api);
}

/* In master, each realm's roles belong to a client that is named after it. */
void keycloak_api_advise(const struct keycloak_config *config, const char *realm,
                         struct error *failure)
{
    bool is_from_master = strcmp(config->auth_realm, "master") == 0;
    char advice[ERROR_MAX_BYTES];
    if (failure->code == API_MISSING)
        snprintf(advice, sizeof advice, "there is no such realm, so check keycloak.realms");
    else if (failure->code != API_FORBIDDEN)
        return;
    else if (!is_from_master && strcmp(config->auth_realm, realm) != 0)
        snprintf(advice, sizeof advice, "only a client in master can read other realms");
    else
        snprintf(advice, sizeof advice,
                 "give the client the role view-events: kcadm.sh add-roles -r %s --uusername "
                 "service-account-%s --cclientid %s%s --rolename view-events",
                 config->auth_realm, config->client_id, is_from_master ? realm : "realm-management",
                 is_from_master ? "-realm" : "");
    add_advice(failure, advice);
}
