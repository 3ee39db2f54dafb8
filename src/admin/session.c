/* Who is calling, and the tickets with which the dashboard stays logged in. */
#include "admin/accounts.h"
#include "admin/endpoints.h"
#include "auth/tickets.h"
#include "http/authorization.h"

static void put_user(struct buffer *json, const struct user_config *user)
{
    json_put_text(json, "name", user->username);
    user_json_put_tags(json, user);
}

static void who_am_i(struct api_call *call)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    put_user(&json, call->login->user->config);
    put_u8(&json, '}');
    api_answer(call, &json);
}

/* One ticket gives no other, or a stolen one would never end. */
static void issue_ticket(struct api_call *call)
{
    if (call->login->method != LOGIN_BY_PASSWORD) {
        api_refuse(call, HTTP_BAD_REQUEST, "only a password gives a ticket");
        return;
    }
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    put_user(&json, call->login->user->config);
    json_put_string(&json, "ticket", tickets_issue(call->admin->gate, call->login->user));
    json_put_number(&json, "expires_in_ms", TICKET_LIFE_MS);
    put_u8(&json, '}');
    api_confirm(call, HTTP_CREATED, &json, 0);
}

static void revoke_ticket(struct api_call *call)
{
    tickets_revoke(call->admin->gate, http_ticket(call->http->request));
    api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
}

const struct endpoint session_endpoints[] = {
    {"GET", "/api/whoami", who_am_i, .access = HTTP_FOR_MANAGERS},
    {"POST", "/api/session", issue_ticket, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_IS_ROUTINE},
    {"DELETE", "/api/session", revoke_ticket, .access = HTTP_FOR_USERS,
     .flags = ENDPOINT_IS_ROUTINE},
    {0},
};
