#include "cluster/lobby.h"

#include <stdlib.h>

#include "net/visit.h"

enum {
    PATIENCE_MS = 10000,
    REDIAL_MS = 100,
    BACKLOG_MAX_BYTES = 256 * KIB, /* unsent at one end; with more, the other is not read from */

    VISIT_FROM_LOOPBACK = 1,
    VISIT_BY_OWNER = 2,
    VISIT_REFUSED = 4,
};

/* It is freed with the later of its two sessions. */
struct guest {
    struct session near_session;
    struct session far_session;
    struct transport *near; /* the client's */
    struct transport *far;  /* the leader's, once the tunnel is open */
    struct lobby *lobby;
    struct list link;
    enum service service;
    struct buffer first_words;
    bool has_spoken; /* so TLS has settled who it is */
    struct trunk *trunk;
    uint64_t dial_at_ms;
};

static uint64_t now_ms(const struct lobby *lobby)
{
    return lobby->terms->network->clock->now_ms;
}

static void hang_up(struct transport *transport)
{
    transport->is_closing = true;
    transport_touch(transport);
}

static size_t pass_on(struct transport *from, struct transport *to, struct slice bytes)
{
    if (!to)
        return bytes.size;
    put_bytes(&to->output.bytes, bytes);
    transport_touch(to);
    from->is_paused = output_size(&to->output) > BACKLOG_MAX_BYTES;
    return bytes.size;
}

static void make_room(struct transport *from, const struct transport *to)
{
    if (from && from->is_paused && output_size(&to->output) <= BACKLOG_MAX_BYTES)
        transport_resume(from);
}

static void end_tunnel(struct guest *guest, struct transport *other)
{
    list_remove(&guest->link);
    if (other) {
        other->twin = NULL;
        hang_up(other);
    } else {
        buffer_free(&guest->first_words);
        free(guest);
    }
}

static size_t receive_near(struct session *session, struct slice bytes)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, near_session);
    if (guest->far || guest->near->is_closing)
        return pass_on(guest->near, guest->far, bytes);
    guest->has_spoken |= bytes.size > 0;
    guest->near->is_paused = guest->has_spoken;
    return 0;
}

static size_t receive_far(struct session *session, struct slice bytes)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, far_session);
    return pass_on(guest->far, guest->near, bytes);
}

static void on_near_sent(struct session *session)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, near_session);
    make_room(guest->far, guest->near);
}

static void on_far_sent(struct session *session)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, far_session);
    make_room(guest->near, guest->far);
}

static void dismiss(struct session *session)
{
    hang_up(CONTAINER_OF(session, struct guest, near_session)->near);
}

static void free_near(struct session *session)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, near_session);
    if (guest->trunk)
        trunk_close(guest->trunk, NULL);
    guest->near->twin = NULL;
    guest->near = NULL;
    end_tunnel(guest, guest->far);
}

static void free_far(struct session *session)
{
    struct guest *guest = CONTAINER_OF(session, struct guest, far_session);
    guest->far = NULL;
    end_tunnel(guest, guest->near);
}

static void put_visit(struct buffer *out, const struct guest *guest)
{
    const struct transport *client = guest->near;
    struct transport_facts facts = transport_describe(client);
    struct tls_facts tls;
    tls_describe(&facts, &tls);
    size_t start = frame_begin(out, FRAME_VISIT);
    put_varint(out, guest->service);
    put_varint(out, (client->is_loopback ? VISIT_FROM_LOOPBACK : 0) |
                        (client->is_owner ? VISIT_BY_OWNER : 0) |
                        (client->refusal ? VISIT_REFUSED : 0));
    put_var_string(out, slice_of_text(client->peer));
    put_var_string(out, slice_of_text(facts.local));
    put_var_string(out, slice_of_text(client->certificate_user ? client->certificate_user : ""));
    tls_facts_put(out, &tls);
    frame_end(out, start);
}

/* A client that has finished sending may still be owed answers, so the leader ends the tunnel. */
static void on_trunk_open(void *owner)
{
    struct guest *guest = owner;
    struct transport *near = guest->near;
    struct transport *far = guest->far = trunk_transport(guest->trunk);
    struct buffer *out = trunk_output(guest->trunk);
    put_visit(out, guest);
    put_bytes(out, buffer_slice(&guest->first_words));
    buffer_free(&guest->first_words);
    trunk_release(guest->trunk, &guest->far_session);
    guest->trunk = NULL;

    near->twin = far;
    near->owes_output = near->wants_sent_calls = far->wants_sent_calls = true;
    near->timer_ms = 0;
    transport_resume(near);
    list_remove(&guest->link);
    list_append(&guest->lobby->tunnels, &guest->link);
}

static void on_trunk_closed(void *owner, const char *cause)
{
    struct guest *guest = owner;
    log_debug(guest->lobby->terms->network->logger, "can't pass %s on to the leader: %s",
              guest->near->peer, cause);
    guest->trunk = NULL;
    guest->dial_at_ms = now_ms(guest->lobby) + REDIAL_MS;
}

struct session *lobby_admit(struct lobby *lobby, enum service service, struct transport *transport,
                            struct buffer *first_words)
{
    static const struct session_calls near_calls = {receive_near, on_near_sent, dismiss, dismiss,
                                                    free_near};
    static const struct session_calls far_calls = {receive_far, on_far_sent, NULL, NULL, free_far};
    struct guest *guest = memory_alloc(sizeof *guest);
    *guest = (struct guest){
        .near_session = {&near_calls},
        .far_session = {&far_calls},
        .near = transport,
        .lobby = lobby,
        .service = service,
        .first_words = *first_words,
        .has_spoken = first_words->size > 0,
    };
    *first_words = (struct buffer){0};
    list_append(&lobby->waiting, &guest->link);
    transport_set_timer(transport, now_ms(lobby) + PATIENCE_MS);
    return &guest->near_session;
}

static struct session *open_to_broker(const struct door *door, struct transport *transport)
{
    transport->uses_broker = true;
    return door->broker->open(door->broker, transport);
}

/* Freeing the session that the socket had frees the guest. */
static void serve_here(struct guest *guest)
{
    struct transport *transport = guest->near;
    struct buffer words = guest->first_words;
    guest->first_words = (struct buffer){0};
    transport->timer_ms = 0;
    transport_resume(transport);
    struct session *session = open_to_broker(&guest->lobby->doors[guest->service], transport);
    struct session *earlier = transport_replace_session(transport, session);
    earlier->calls->free(earlier);
    if (words.size > 0 && transport_feed(transport, buffer_slice(&words)) < words.size)
        hang_up(transport);
    buffer_free(&words);
}

void lobby_run(struct lobby *lobby)
{
    static const struct trunk_calls calls = {on_trunk_open, NULL, NULL, on_trunk_closed};
    list_for_each(link, &lobby->waiting) {
        struct guest *guest = CONTAINER_OF(link, struct guest, link);
        if (guest->near->is_closing)
            continue;
        if (lobby->is_serving)
            serve_here(guest);
        else if (lobby->leader_address && guest->has_spoken && !guest->trunk &&
                 now_ms(lobby) >= guest->dial_at_ms)
            guest->trunk = trunk_dial(lobby->terms, lobby->leader_address, &calls, guest);
    }
}

void lobby_close_tunnels(struct lobby *lobby)
{
    list_for_each(link, &lobby->waiting) {
        struct guest *guest = CONTAINER_OF(link, struct guest, link);
        if (guest->trunk)
            trunk_close(guest->trunk, NULL);
        guest->trunk = NULL;
    }
    while (!list_is_empty(&lobby->tunnels))
        hang_up(LIST_POP(&lobby->tunnels, struct guest, link)->near);
}

static void read_address(struct reader *fields, char address[ADDRESS_MAX_BYTES])
{
    struct slice text = read_var_string(fields);
    snprintf(address, ADDRESS_MAX_BYTES, "%.*s", SLICE_ARGS(text));
}

bool lobby_take_visit(struct lobby *lobby, struct trunk *trunk, struct reader *fields,
                      struct error *error)
{
    uint64_t service = read_varint(fields);
    uint64_t flags = read_varint(fields);
    struct visit visit = {.is_loopback = flags & VISIT_FROM_LOOPBACK,
                          .is_owner = flags & VISIT_BY_OWNER,
                          .is_refused = flags & VISIT_REFUSED};
    read_address(fields, visit.peer);
    read_address(fields, visit.local);
    visit.certificate_user = read_var_string(fields);
    tls_facts_read(fields, &visit.tls);
    if (fields->failed || service >= SERVICE_COUNT || !lobby->doors[service].broker)
        return error_set(error, "its client wants a protocol that is off on this node");
    struct transport *transport = trunk_transport(trunk);
    transport->timer_ms = 0;
    transport_take_visit(transport, &visit);
    trunk_release(trunk, open_to_broker(&lobby->doors[service], transport));
    return true;
}

static struct session *open_door(struct protocol *protocol, struct transport *transport)
{
    struct door *door = CONTAINER_OF(protocol, struct door, protocol);
    struct lobby *lobby = door->lobby;
    if (lobby->is_serving)
        return open_to_broker(door, transport);
    if (door->standby)
        return door->standby->open(door->standby, transport);
    return lobby_admit(lobby, (enum service)(door - lobby->doors), transport, &(struct buffer){0});
}

struct protocol *lobby_add_door(struct lobby *lobby, enum service service, struct protocol *broker)
{
    struct door *door = &lobby->doors[service];
    door->protocol.open = open_door;
    door->lobby = lobby;
    door->broker = broker;
    return &door->protocol;
}

void lobby_init(struct lobby *lobby, const struct trunk_terms *terms)
{
    *lobby = (struct lobby){.terms = terms};
    list_init(&lobby->waiting);
    list_init(&lobby->tunnels);
}
