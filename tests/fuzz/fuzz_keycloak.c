/* What Keycloak and its extensions send, and the frames that it becomes. */
#include "config/template.h"
#include "forward/sending.h"
#include "keycloak/page.h"
#include "keycloak/realms.h"
#include "keycloak/senders.h"
#include "message/event_headers.h"
#include "message/properties.h"
#include "stomp/frame.h"
#include "support/fuzz.h"

static char empty[] = "";
static char master[] = "master";
static const struct keycloak_config config = {
    .url = master, .client_id = master, .auth_realm = master};

/* Whatever the event holds, it is one frame, for one destination of three words. */
static void check_frame(struct message *message, enum stomp_version version)
{
    struct event_facts facts;
    struct buffer destination = {0};
    event_headers_read(message_properties(message), &facts);
    template_render(&destination, SLICE("/topic/${realmLowerCase}.${eventTypeUpperCase}.x"),
                    &facts);
    size_t mark_count = 0;
    for (size_t i = 0; i < destination.size; i++)
        mark_count += slice_has_byte(SLICE("/.,*#>:%?\n"), destination.data[i]);
    assert(mark_count == 4);

    struct sender sender = {.dialect = DIALECT_RABBITMQ, .version = version};
    struct output out = {0};
    sender_put_frame(&sender, &out, &(struct route_config){.source.queue = empty},
                     buffer_slice(&destination), message, 1);
    struct buffer unescaped = {0};
    struct stomp_parser parser = {.version = version,
                                  .body_max_bytes = MIB,
                                  .unescaped = &unescaped,
                                  .lenient_head_max_bytes = MIB};
    struct reader wire = reader_of(buffer_slice(&out.bytes));
    struct stomp_frame frame;
    struct error error;
    if (out.spliced_bytes == 0) {
        assert(stomp_parse(&parser, &wire, &frame, &error) == STOMP_PARSED && wire.left == 0);
        assert(frame.header_count <= 11 && slice_equals(frame.body, message_body(message)));
    }
    stomp_parser_free(&parser);
    buffer_free(&unescaped);
    output_free(&out);
    sender_free(&sender);
    buffer_free(&destination);
}

static void check_event(const struct event *event)
{
    struct error error;
    struct slice key = message_routing_key(event->message);
    assert(key.size <= UINT8_MAX && slice_is_utf8(key));
    assert(properties_validate(message_properties(event->message), &error));
    json_t *body = json_parse(message_body(event->message), &error);
    assert(json_is_object(body) && slice_equals(json_text_of(body, "realmName"), event->realm));
    json_decref(body);
    check_frame(event->message, STOMP_1_0);
    check_frame(event->message, STOMP_1_2);
}

/* A line for the realm in the URL, and then the body. */
static void fuzz_webhook(struct slice input)
{
    struct reader reader = reader_of(input);
    struct slice realm = fuzz_read_line(&reader);
    struct event event = {0};
    struct error error;
    if (senders_read_event(&event, read_rest(&reader), realm, &config, &error))
        check_event(&event);
    event_free(&event);
}

static void fuzz_page(struct slice input)
{
    for (enum event_kind kind = USER_EVENT; kind < EVENT_KIND_COUNT; kind++) {
        struct events events = {0};
        struct error error;
        page_read(input, &(struct page_query){"shop", kind, 1, 10}, &config, &events, &error);
        for (size_t i = 0; i < events_count(&events); i++)
            check_event(events_at(&events, i));
        page_free(&events);
    }
}

static void fuzz_realms(struct slice input)
{
    struct buffer body = {0};
    struct realm_names names = {0};
    struct realm_storage storage;
    struct error error;
    put_bytes(&body, input);
    realms_read_names(&config, &body, NULL, &names, &error);
    realms_read_storage(input, &storage, &error);
    realms_free_names(&names);
    buffer_free(&body);
}

void fuzz_keycloak(struct slice input)
{
    static const struct fuzz_choice choices[] = {
        {'w', fuzz_webhook}, {'p', fuzz_page}, {'r', fuzz_realms}};
    fuzz_choose(choices, COUNT_OF(choices), input);
}
