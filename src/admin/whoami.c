#include "admin/whoami.h"

#include "base/json_text.h"
#include "http/response.h"

void admin_whoami(void *context, struct http_call *call)
{
    (void)context;
    const struct user_config *user = call->login->user->config;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, "name", user->username);
    json_put_opening(&json, "tags", '[');
    for (size_t i = 0; i < user->tags.count; i++)
        json_put_text(&json, NULL, user->tags.items[i].tag);
    put_bytes(&json, SLICE("]}"));
    http_answer_json(call, &json);
}
