#include "forward/sending.h"

#include "message/event_headers.h"
#include "stomp/translation.h"

/* RabbitMQ takes these for names, and allows no further slash in the last one. */
static const struct {
    struct slice prefix;
    size_t name_count;
} rabbitmq_patterns[] = {
    {SLICE_INIT("/queue/"), 1},
    {SLICE_INIT("/topic/"), 1},
    {SLICE_INIT("/amq/queue/"), 1},
    {SLICE_INIT("/exchange/"), 2},
};

/* A user is one of this broker's, a delay is over, and whatever is forwarded is persistent. */
static const struct slice local_headers[] = {SLICE_INIT("user-id"), SLICE_INIT("x-delay"),
                                             SLICE_INIT("persistent")};

enum dialect dialect_of(struct slice server)
{
    if (slice_starts_with(server, SLICE("RabbitMQ")))
        return DIALECT_RABBITMQ;
    if (server.size > 0 && memmem(server.data, server.size, "Artemis", strlen("Artemis")))
        return DIALECT_ARTEMIS;
    return slice_starts_with(server, SLICE("ActiveMQ")) ? DIALECT_ACTIVEMQ : DIALECT_PLAIN;
}

void sender_free(struct sender *sender)
{
    buffer_free(&sender->memo.properties);
    buffer_free(&sender->memo.headers);
    buffer_free(&sender->destination);
    *sender = (struct sender){0};
}

static struct slice spell_for_rabbitmq(struct buffer *spelled, struct slice destination)
{
    for (size_t i = 0; i < COUNT_OF(rabbitmq_patterns); i++) {
        if (!slice_starts_with(destination, rabbitmq_patterns[i].prefix))
            continue;
        struct reader rest = reader_of(destination);
        spelled->size = 0;
        put_bytes(spelled, read_bytes(&rest, rabbitmq_patterns[i].prefix.size));
        for (size_t count = 1; rest.left > 0; count++) {
            put_bytes(spelled, read_past(&rest, SLICE("/")));
            if (!rest.failed)
                put_bytes(spelled,
                          count < rabbitmq_patterns[i].name_count ? SLICE("/") : SLICE("%2F"));
        }
        return buffer_slice(spelled);
    }
    return destination;
}

static bool is_custom(const struct route_config *route, struct slice name)
{
    for (size_t i = 0; i < route->remote.headers.count; i++)
        if (slice_equals(name, slice_of_text(route->remote.headers.items[i].name)))
            return true;
    return false;
}

static bool stays_here(const struct route_config *route, struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(local_headers); i++)
        if (slice_equals(name, local_headers[i]))
            return true;
    return !route->source.queue[0] && (slice_starts_with(name, SLICE(EVENT_LOCAL_PREFIX)) ||
                                       slice_equals(name, SLICE("amqp-message-id")));
}

/* Brokers disagree on which of two headers of one name counts, so a custom one is the only one. */
static void put_own_headers(struct sender *sender, struct buffer *out,
                            const struct route_config *route, const struct message *message)
{
    struct reader lines = reader_of(
        translate_to_headers(&sender->memo, sender->version, message_properties(message), false));
    while (lines.left > 0) {
        struct slice line = read_past(&lines, SLICE("\n"));
        struct reader parts = reader_of(line);
        struct slice name = read_until(&parts, SLICE(":"));
        if (!stays_here(route, name) && !is_custom(route, name))
            put_bytes(out, slice_of(line.data, line.size + 1));
    }
}

void sender_put_frame(struct sender *sender, struct output *out, const struct route_config *route,
                      struct slice destination, struct message *message, uint64_t receipt)
{
    struct buffer *head = &out->bytes;
    const struct named_texts *custom = &route->remote.headers;
    put_bytes(head, SLICE("SEND\n"));
    stomp_put_header(head, sender->version, SLICE("destination"),
                     sender->dialect == DIALECT_RABBITMQ
                         ? spell_for_rabbitmq(&sender->destination, destination)
                         : destination);
    if (receipt > 0)
        stomp_put_number_header(head, SLICE("receipt"), receipt);
    for (size_t i = 0; i < custom->count; i++)
        stomp_put_header(head, sender->version, slice_of_text(custom->items[i].name),
                         slice_of_text(custom->items[i].value));
    if (!is_custom(route, SLICE("persistent")))
        put_bytes(head, SLICE("persistent:true\n"));
    if (sender->dialect == DIALECT_ARTEMIS && slice_starts_with(destination, SLICE("/queue/")) &&
        !is_custom(route, SLICE("destination-type")))
        put_bytes(head, SLICE("destination-type:ANYCAST\n"));
    put_own_headers(sender, head, route, message);
    stomp_put_number_header(head, SLICE("content-length"), message->body_size);
    put_u8(head, '\n');
    output_put_body(out, message_body(message), message);
    put_u8(head, '\0');
}
