/* The management API, beside a client of each protocol. */
#include "base/base64.h"
#include "support/script.h"

static void log_in(__attribute__((unused)) struct actor *actor)
{
}

/* A line is the method, the path below /api, and the body. */
static void say(struct actor *actor, struct reader line)
{
    struct slice method = script_read_field(&line);
    struct slice path = script_read_field(&line);
    struct buffer *out = &actor->unsent;
    buffer_printf(out, "%.*s /api/%.*s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic ",
                  SLICE_ARGS(method), SLICE_ARGS(path));
    base64_encode(out, SLICE("admin:admin"));
    buffer_printf(out, "\r\nContent-Length: %zu\r\n\r\n", line.left);
    put_bytes(out, read_rest(&line));
}

static void hear(__attribute__((unused)) struct actor *actor, struct reader *output)
{
    read_rest(output);
}

void fuzz_admin(struct slice input)
{
    static const struct dialect api = {PORT_HTTP, log_in, say, hear};
    script_run((const struct dialect *[]){&api, &stomp_dialect, &amqp_dialect}, input);
}
