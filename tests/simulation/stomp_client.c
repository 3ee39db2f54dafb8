#include "stomp_client.h"

#include "base/decimal.h"
#include "failure.h"

void stomp_client_connect(struct stomp_client *client, struct protocol *protocol,
                          struct list *touched)
{
    *client = (struct stomp_client){.transport = {.is_loopback = true, .touched = touched}};
    list_init(&client->transport.touched_link);
    client->session = protocol->open(protocol, &client->transport);
    put_bytes(&client->unsent, SLICE("CONNECT\naccept-version:1.2\n\n\0"));
}

void stomp_client_drop(struct stomp_client *client)
{
    if (!client->session)
        return;
    client->session->calls->free(client->session);
    list_remove(&client->transport.touched_link);
    output_free(&client->transport.output);
    buffer_free(&client->unsent);
    buffer_free(&client->received);
    *client = (struct stomp_client){0};
}

static bool take_output(struct stomp_client *client, uint64_t now_ms)
{
    struct transport *transport = &client->transport;
    if (output_size(&transport->output) == 0)
        return false;
    for (struct iovec vector; output_peek(&transport->output, &vector, 1) > 0;) {
        put_bytes(&client->received, slice_of(vector.iov_base, vector.iov_len));
        output_consume(&transport->output, vector.iov_len);
    }
    transport->last_write_ms = now_ms;
    if (transport->wants_sent_calls)
        client->session->calls->on_sent(client->session);
    return true;
}

bool stomp_client_exchange(struct stomp_client *client, uint64_t now_ms)
{
    struct transport *transport = &client->transport;
    struct session *session = client->session;
    if (!session)
        return false;
    bool has_offer = client->unsent.size > 0 || client->awaits_resume;
    bool is_offered = has_offer && !transport->is_paused && !transport->is_closing;
    if (is_offered) {
        transport->last_read_ms = now_ms;
        buffer_drop_front(&client->unsent,
                          session->calls->receive(session, buffer_slice(&client->unsent)));
        client->awaits_resume = transport->is_paused;
    }
    if (transport->timer_ms != 0 && transport->timer_ms <= now_ms) {
        transport->timer_ms = 0;
        session->calls->on_timer(session);
    }
    return take_output(client, now_ms) || is_offered;
}

bool stomp_client_is_heard(const struct stomp_client *client)
{
    return client->unsent.size == 0 && !client->awaits_resume;
}

bool stomp_client_next_frame(struct stomp_client *client, struct received_frame *frame)
{
    while (client->parsed_size < client->received.size &&
           client->received.data[client->parsed_size] == '\n') /* a heart-beat */
        client->parsed_size++;
    if (client->parsed_size == client->received.size) {
        client->parsed_size = client->received.size = 0;
        return false;
    }
    const uint8_t *start = client->received.data + client->parsed_size;
    size_t size = client->received.size - client->parsed_size;
    const uint8_t *blank_line = memmem(start, size, "\n\n", 2);
    require(blank_line, "a frame is cut short");
    const uint8_t *headers = memchr(start, '\n', size);
    frame->command = slice_of(start, (size_t)(headers - start));
    frame->headers = slice_of(headers, (size_t)(blank_line + 1 - headers));
    frame->body = slice_of(blank_line + 2, received_number(frame, "\ncontent-length:"));
    size_t frame_size = (size_t)(frame->body.data - start) + frame->body.size + 1;
    require(frame_size <= size && start[frame_size - 1] == 0, "a frame doesn't end where it says");
    client->parsed_size += frame_size;
    return true;
}

struct slice received_header(const struct received_frame *frame, const char *name)
{
    const uint8_t *found = memmem(frame->headers.data, frame->headers.size, name, strlen(name));
    if (!found)
        return SLICE("");
    const uint8_t *value = found + strlen(name);
    return slice_of(value, (size_t)((const uint8_t *)rawmemchr(value, '\n') - value));
}

uint64_t received_number(const struct received_frame *frame, const char *name)
{
    uint64_t number;
    return decimal_parse_clamped(received_header(frame, name), &number) ? number : 0;
}
