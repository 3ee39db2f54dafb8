#include "http/upgrade.h"

#include "http/origin.h"
#include "http/response.h"

static bool is_trusted_origin(const struct http_upgrade *upgrade, struct slice origin)
{
    for (size_t i = 0; i < upgrade->origin_count; i++)
        if (slice_spells(origin, upgrade->origins[i].origin))
            return true;
    return http_is_loopback_origin(origin);
}

/* Any page may open a WebSocket to any address, and its browser then connects from loopback. */
static bool is_foreign_page(const struct http_upgrade *upgrade, const struct http_request *request)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (slice_spells(request->headers[i].name, "Origin") &&
            !is_trusted_origin(upgrade, request->headers[i].value))
            return true;
    return false;
}

static bool asks_for_websocket(const struct http_request *request)
{
    return request->keeps_alive && http_has_token(request, "Connection", "Upgrade") &&
           http_has_token(request, "Upgrade", "websocket") &&
           http_has_token(request, "Sec-WebSocket-Version", "13");
}

/* With none in common none is named, and the client decides whether to go on. */
static void put_subprotocol(const struct http_upgrade *upgrade, struct http_call *call)
{
    for (const char *const *name = upgrade->subprotocols; *name; name++) {
        if (http_has_token(call->request, "Sec-WebSocket-Protocol", *name)) {
            http_put_header(call, "Sec-WebSocket-Protocol", slice_of_text(*name));
            return;
        }
    }
}

static void begin(struct http_call *call, enum http_status status)
{
    http_begin(call, status);
    http_put_header(call, "Upgrade", SLICE("websocket"));
    http_put_header(call, "Connection", SLICE("Upgrade"));
}

void http_upgrade_to_websocket(void *context, struct http_call *call)
{
    const struct http_upgrade *upgrade = context;
    if (!asks_for_websocket(call->request)) {
        begin(call, HTTP_UPGRADE_REQUIRED);
        http_put_header(call, "Sec-WebSocket-Version", SLICE("13"));
        http_end_with_text(call, "this path is for WebSocket clients, of version 13");
        return;
    }
    const struct slice *key = http_only_header(call->request, "Sec-WebSocket-Key");
    struct buffer accept = {0};
    if (!key || !websocket_put_accept(&accept, *key)) {
        http_refuse(call, HTTP_BAD_REQUEST, "Sec-WebSocket-Key must be 16 bytes in base64");
        return;
    }
    begin(call, HTTP_SWITCHING_PROTOCOLS);
    http_put_header(call, "Sec-WebSocket-Accept", buffer_slice(&accept));
    put_subprotocol(upgrade, call);
    http_end_interim(call);
    buffer_free(&accept);
    call->successor = websocket_open(&upgrade->websocket, call->transport,
                                     is_foreign_page(upgrade, call->request));
}
