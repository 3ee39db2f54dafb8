/* The seam between a protocol and its socket. A session gets bytes through its calls, and answers
 * by changing its transport, which the network acts on at the end of the turn. So a session does
 * no I/O, is never freed by others inside a call, and can be tested with a transport that is only
 * a struct. */
#pragma once

#include "base/list.h"
#include "base/reader.h"
#include "net/output.h"

enum {
    ADDRESS_MAX_BYTES = 56,
    /* A blocked session sends a heartbeat this often. A peer's goodbye may be stuck behind what we
     * don't read, and then only a write finds out that it has gone. */
    BLOCKED_PROBE_MS = 2000,
};

DEFINE_DEQUE(frame_ends, uint64_t); /* values of output_end */

struct session;
struct transport_facts;

struct transport {
    struct list touched_link;
    struct session *session; /* NULL while a socket lingers without one */

    /* The session's to change, with a transport_touch afterwards. */
    struct output output;
    bool is_paused;        /* it wants no input. On resuming it gets what it left, first. */
    bool is_closing;       /* it is to be freed, and the socket closed once the output is sent */
    bool peer_ends_first;  /* when closing, the peer is left to hang up before we do */
    bool owes_output;      /* it has answers to come, even if the peer has finished sending */
    bool is_blocked;       /* it may be long, so a peer that has finished sending counts as gone */
    bool wants_sent_calls; /* `on_sent` */
    bool uses_broker;      /* in a cluster, it ends with the node's leadership */
    bool is_output_over;   /* it reads on, but the peer is to see the end once the output is sent */
    struct transport *twin; /* whose output is over when this one's input is; or NULL */
    uint64_t timer_ms;      /* when to call `on_timer`; 0 for never */

    /* For it to read. */
    char peer[ADDRESS_MAX_BYTES];
    bool is_loopback;
    bool is_owner;        /* it came through the local socket, which only we and root can open */
    bool is_foreign_page; /* a web page whose origin is neither loopback nor listed */
    const char *certificate_user; /* the common name of a verified client certificate, or NULL */
    const char *refusal; /* why there is no room for it, which is all that it is to say; or NULL */
    char *failure;       /* of one that we opened: why it broke, or NULL */
    uint64_t last_read_ms;
    uint64_t last_write_ms;
    /* For transport_facts.h. NULL in one that is only a struct. */
    void (*describe)(const struct transport *transport, struct transport_facts *facts);

    struct list *touched;

    /* Both are NULL unless it runs inside another transport, as over a WebSocket. `relay` passes
     * the session's changes on to that one, and returns it. */
    struct transport *(*relay)(struct transport *transport);
    struct frame_ends *frame_ends;
};

struct session_calls {
    /* Returns how much it has used. The rest comes again, with more behind it. */
    size_t (*receive)(struct session *session, struct slice bytes);
    void (*on_sent)(struct session *session);
    void (*on_timer)(struct session *session);
    /* The broker is stopping: say goodbye. NULL in one that we opened, whose owner ends it. */
    void (*on_stop)(struct session *session);
    void (*free)(struct session *session);
};

struct session {
    const struct session_calls *calls;
};

/* What a listener speaks. */
struct protocol {
    struct session *(*open)(struct protocol *protocol, struct transport *transport);
};

/* Gives the transport to `session`, and returns the one that it had, for the caller to free. A
 * session may replace itself, and free itself as the last thing in its `receive`. */
static inline struct session *transport_replace_session(struct transport *transport,
                                                        struct session *session)
{
    struct session *earlier = transport->session;
    transport->session = session;
    return earlier;
}

/* Offers `bytes` to the session, and what it leaves to any that replaces it meanwhile. Returns how
 * much was used. */
static inline size_t transport_feed(struct transport *transport, struct slice bytes)
{
    struct reader rest = reader_of(bytes);
    struct session *session;
    do {
        session = transport->session;
        read_bytes(&rest, session->calls->receive(session, slice_of(rest.next, rest.left)));
    } while (transport->session != session);
    return bytes.size - rest.left;
}

static inline void transport_touch(struct transport *transport)
{
    if (!list_is_linked(&transport->touched_link))
        list_append(transport->touched, &transport->touched_link);
}

static inline void transport_set_timer(struct transport *transport, uint64_t at_ms)
{
    transport->timer_ms = at_ms;
    transport_touch(transport);
}

static inline void transport_resume(struct transport *transport)
{
    transport->is_paused = false;
    transport_touch(transport);
}

/* Says that the output ends with a whole frame, which a WebSocket then sends as one message.
 * Frames that are not set apart like this may share a message. */
static inline void transport_end_frame(struct transport *transport)
{
    if (transport->frame_ends)
        frame_ends_push(transport->frame_ends, output_end(&transport->output));
}
