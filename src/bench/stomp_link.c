#include "bench/stomp_link.h"

#include <ctype.h>

#include "base/logger.h"

#define BODY_MAX_BYTES GIB
#define HEAD_MAX_BYTES MIB
#define LAST_WORDS_BYTES (64 * KIB)
#define QUOTE_MAX_BYTES ((size_t)400)
#define GOODBYE "goodbye"

void stomp_link_init(struct stomp_link *link, struct wire *wire)
{
    *link = (struct stomp_link){
        .wire = wire,
        .parser = {.body_max_bytes = BODY_MAX_BYTES,
                   .unescaped = &link->unescaped,
                   .lenient_head_max_bytes = HEAD_MAX_BYTES},
    };
}

void stomp_link_free(struct stomp_link *link)
{
    stomp_parser_free(&link->parser);
    buffer_free(&link->unescaped);
}

/* No more than the first line: ActiveMQ goes on with a stack trace. */
static void put_quote(struct buffer *out, struct slice text)
{
    size_t size = 0;
    while (size < MIN(text.size, QUOTE_MAX_BYTES) && text.data[size] != '\n')
        size++;
    while (size > 0 && isspace(text.data[size - 1]))
        size--;
    logger_put_escaped(out, slice_of(text.data, size), LOGGER_PLAIN);
}

bool stomp_link_refuse(const struct stomp_frame *frame, struct error *error)
{
    struct buffer words = {0};
    put_quote(&words, frame->command);
    if (stomp_link_is(frame, "ERROR")) {
        put_bytes(&words, SLICE(" \""));
        put_quote(&words, stomp_link_value(frame, "message"));
        put_bytes(&words, frame->body.size > 0 ? SLICE("\": ") : SLICE("\""));
        put_quote(&words, frame->body);
    } else {
        put_bytes(&words, SLICE(" out of turn"));
    }
    error_format(error, 0, "the broker sent %.*s", SLICE_ARGS(buffer_slice(&words)));
    buffer_free(&words);
    return false;
}

enum stomp_parse_result stomp_link_next(struct stomp_link *link, struct stomp_frame *frame,
                                        struct error *error)
{
    enum stomp_parse_result result = stomp_parse(&link->parser, &link->wire->unread, frame, error);
    if (result == STOMP_FAILED) {
        struct buffer cause = {0};
        put_quote(&cause, slice_of_text(error->message));
        error_format(error, error->code, "the answer is not STOMP: %.*s",
                     SLICE_ARGS(buffer_slice(&cause)));
        buffer_free(&cause);
    } else if (result == STOMP_PARSED && stomp_link_is(frame, "ERROR")) {
        stomp_link_refuse(frame, error);
        return STOMP_FAILED;
    }
    return result;
}

/* A broker that refuses a frame may hang up while we are still writing. Its ERROR then says more
 * than the failed write does. */
static void prefer_last_words(struct stomp_link *link, struct stomp_frame *frame,
                              struct error *error)
{
    struct error last_words;
    if (!wire_receive(link->wire, LAST_WORDS_BYTES, &last_words))
        return;
    enum stomp_parse_result result = STOMP_PARSED;
    while (result == STOMP_PARSED)
        result = stomp_link_next(link, frame, &last_words);
    if (result == STOMP_FAILED)
        *error = last_words;
}

bool stomp_link_await(struct stomp_link *link, struct stomp_frame *frame, struct error *error)
{
    for (;;) {
        enum stomp_parse_result result = stomp_link_next(link, frame, error);
        if (result != STOMP_INCOMPLETE)
            return result == STOMP_PARSED;
        if (!wire_exchange(link->wire, error)) {
            prefer_last_words(link, frame, error);
            return false;
        }
    }
}

void stomp_link_put(struct stomp_link *link, const char *name, const char *value)
{
    stomp_put_header(&link->wire->output, link->parser.version, slice_of_text(name),
                     slice_of_text(value));
}

void stomp_link_put_ack(const struct stomp_link *link, const struct stomp_frame *message,
                        struct buffer *out)
{
    enum stomp_version version = link->parser.version;
    put_bytes(out, SLICE("ACK\n"));
    if (version == STOMP_1_2) {
        stomp_put_header(out, version, SLICE("id"), stomp_link_value(message, "ack"));
    } else {
        stomp_put_header(out, version, SLICE("message-id"),
                         stomp_link_value(message, "message-id"));
        stomp_put_header(out, version, SLICE("subscription"),
                         stomp_link_value(message, "subscription"));
    }
    stomp_put_body(out, SLICE(""));
}

bool stomp_link_log_in(struct stomp_link *link, const struct bench_url *url,
                       struct stomp_frame *connected, struct error *error)
{
    put_bytes(&link->wire->output, SLICE("CONNECT\naccept-version:1.0,1.1,1.2\nheart-beat:0,0\n"));
    stomp_link_put(link, "host", url->vhost);
    stomp_link_put(link, "login", url->user);
    stomp_link_put(link, "passcode", url->password);
    stomp_put_body(&link->wire->output, SLICE(""));
    if (!stomp_link_await(link, connected, error))
        return false;
    if (!stomp_link_is(connected, "CONNECTED"))
        return stomp_link_refuse(connected, error);

    struct slice version = stomp_link_value(connected, "version");
    if (slice_equals(version, SLICE("1.2")))
        link->parser.version = STOMP_1_2;
    else if (slice_equals(version, SLICE("1.1")))
        link->parser.version = STOMP_1_1;
    return true;
}

bool stomp_link_log_out(struct stomp_link *link, uint64_t *late_messages, struct error *error)
{
    put_bytes(&link->wire->output, SLICE("DISCONNECT\nreceipt:" GOODBYE "\n\n\0"));
    struct stomp_frame frame;
    while (stomp_link_await(link, &frame, error)) {
        if (stomp_link_is(&frame, "MESSAGE"))
            ++*late_messages;
        else if (!stomp_link_is(&frame, "RECEIPT"))
            return stomp_link_refuse(&frame, error);
        else if (slice_equals(stomp_link_value(&frame, "receipt-id"), SLICE(GOODBYE)))
            return true;
    }
    return false;
}
