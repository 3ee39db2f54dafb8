#include "admin/whoami.h"

#include "http/response.h"

static void put_string(struct buffer *json, const char *text)
{
    put_u8(json, '"');
    logger_put_escaped(json, slice_of_text(text), LOGGER_JSON);
    put_u8(json, '"');
}

void admin_whoami(void *context, struct http_call *call)
{
    (void)context;
    const struct user_config *user = call->login->user->config;
    struct buffer json = {0};
    put_bytes(&json, SLICE("{\"name\":"));
    put_string(&json, user->username);
    put_bytes(&json, SLICE(",\"tags\":["));
    for (size_t i = 0; i < user->tags.count; i++) {
        put_bytes(&json, i > 0 ? SLICE(",") : SLICE(""));
        put_string(&json, user->tags.items[i].tag);
    }
    put_bytes(&json, SLICE("]}"));
    http_begin(call, HTTP_OK);
    http_end(call, "application/json", buffer_slice(&json));
    buffer_free(&json);
}
