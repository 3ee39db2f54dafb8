#include "amqp/call.h"

#include "amqp/channel.h"
#include "message/table.h"

#define ELLIPSIS "..."

/* The first thing wrong is the one to report. */
static void reject_field(struct call *call, enum amqp_reply_code code)
{
    call->error->code = (int)code;
    call->has_error = true;
    reader_fail(&call->fields);
}

struct slice call_read_text(struct call *call)
{
    struct slice text = read_short_string(&call->fields);
    if (!slice_is_utf8(text)) {
        error_format(call->error, 0, "Malformed UTF-8 in shortstr");
        reject_field(call, AMQP_FRAME_ERROR);
    }
    return text;
}

struct slice call_read_stripped(struct call *call, struct name *storage)
{
    struct slice text = call_read_text(call);
    storage->size = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '\r' && text.data[i] != '\n')
            storage->bytes[storage->size++] = text.data[i];
    return name_slice(storage);
}

struct slice call_read_table(struct call *call)
{
    struct slice table = read_long_string(&call->fields);
    if (table.size > 0 && !table_validate(table, call->error))
        reject_field(call, AMQP_SYNTAX_ERROR);
    return table;
}

bool call_report_unsound(struct call *call)
{
    if (!call->has_error)
        error_format(call->error, AMQP_FRAME_ERROR, "cannot decode %s: the frame is too %s",
                     amqp_method_name(call->method), call->fields.failed ? "short" : "long");
    return false;
}

enum amqp_reply_code reply_code_of(const struct error *error)
{
    switch (error->code) {
    case REFUSED_ACCESS:
        return AMQP_ACCESS_REFUSED;
    case REFUSED_NOT_FOUND:
        return AMQP_NOT_FOUND;
    case REFUSED_LOCKED:
        return AMQP_RESOURCE_LOCKED;
    case REFUSED_PRECONDITION:
        return AMQP_PRECONDITION_FAILED;
    default:
        return (enum amqp_reply_code)error->code;
    }
}

void call_report_failure(const struct call *call)
{
    enum amqp_reply_code code = reply_code_of(call->error);
    if (call->channel && code >= AMQP_ACCESS_REFUSED && code <= AMQP_PRECONDITION_FAILED)
        channel_fail(call->channel, call->error, call->method);
    else
        connection_fail(call->connection, call->error, call->method);
}

/* Clients decode the text as UTF-8, whatever bytes of theirs it quotes, and wherever it is cut. */
static void put_reply_text(struct buffer *out, struct slice text)
{
    size_t room = text.size > UINT8_MAX ? UINT8_MAX - strlen(ELLIPSIS) : UINT8_MAX;
    size_t start = out->size;
    put_u8(out, 0);
    for (struct reader rest = reader_of(text); rest.left > 0;) {
        size_t size = slice_utf8_character_size(slice_of(rest.next, rest.left));
        struct slice character = read_bytes(&rest, MAX(size, 1));
        if (character.size > room) {
            put_bytes(out, SLICE(ELLIPSIS));
            break;
        }
        put_bytes(out, size > 0 ? character : SLICE("?"));
        room -= character.size;
    }
    out->data[start] = (uint8_t)(out->size - start - 1);
}

void put_close(struct buffer *out, uint16_t channel, const struct error *error, uint32_t method)
{
    enum amqp_reply_code code = reply_code_of(error);
    struct buffer text = {0};
    buffer_printf(&text, "%s - %s", amqp_reply_name(code), error->message);
    size_t start =
        amqp_method_begin(out, channel, channel ? AMQP_CHANNEL_CLOSE : AMQP_CONNECTION_CLOSE);
    put_be16(out, code);
    put_reply_text(out, buffer_slice(&text));
    put_be32(out, method);
    amqp_method_end(out, start);
    buffer_free(&text);
}
