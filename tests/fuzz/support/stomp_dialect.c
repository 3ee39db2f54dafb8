/* A line is a frame's lines, with the body after an empty one: `SEND|destination:/queue/q||body`.
 * A value such as `$ack` stands for that header of the last MESSAGE. */
#include "stomp/frame.h"
#include "support/script.h"

static struct slice resolve(const struct actor *actor, struct slice value)
{
    struct reader name = reader_of(value);
    if (read_u8(&name) != '$')
        return value;
    for (struct reader headers = reader_of(buffer_slice(&actor->recalled)); headers.left > 0;) {
        struct slice candidate = read_var_string(&headers);
        struct slice recalled = read_var_string(&headers);
        if (slice_equals(candidate, slice_of(name.next, name.left)))
            return recalled;
    }
    return value;
}

static void say(struct actor *actor, struct reader line)
{
    struct buffer *out = &actor->unsent;
    for (struct slice text; (text = script_read_field(&line)).size > 0; put_u8(out, '\n')) {
        struct reader header = reader_of(text);
        put_bytes(out, read_until(&header, SLICE(":")));
        put_bytes(out, read_bytes(&header, 1));
        put_bytes(out, resolve(actor, read_rest(&header)));
    }
    put_u8(out, '\n');
    script_put_body(actor, out, read_rest(&line));
    put_u8(out, '\0');
}

static void log_in(struct actor *actor)
{
    buffer_printf(&actor->unsent, "CONNECT\naccept-version:1.2\nlogin:%s\npasscode:%s\n\n%c",
                  actor->user, actor->user, 0);
}

static void recall(struct actor *actor, const struct stomp_frame *frame)
{
    actor->recalled.size = 0;
    for (size_t i = 0; i < frame->header_count; i++) {
        put_var_string(&actor->recalled, frame->headers[i].name);
        put_var_string(&actor->recalled, frame->headers[i].value);
    }
}

/* As 1.0, which has no escapes, so that a value can be sent back as it came. */
static void hear(struct actor *actor, struct reader *output)
{
    struct stomp_parser parser = {.body_max_bytes = MIB, .lenient_head_max_bytes = MIB};
    struct stomp_frame frame;
    struct error error;
    while (stomp_parse(&parser, output, &frame, &error) == STOMP_PARSED) {
        if (slice_equals(frame.command, SLICE("MESSAGE")))
            recall(actor, &frame);
        else
            assert(slice_equals(frame.command, SLICE("CONNECTED")) ||
                   slice_equals(frame.command, SLICE("RECEIPT")) ||
                   slice_equals(frame.command, SLICE("ERROR")));
    }
    assert(output->left == 0 && !parser.is_in_body);
}

const struct dialect stomp_dialect = {PORT_STOMP, log_in, say, hear};
