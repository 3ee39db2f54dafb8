/* The client's side of one STOMP connection: the login, heart-beats, and the answers to SENDs. It
 * knows nothing of queues, and never tries again by itself. */
#pragma once

#include "base/clock.h"
#include "forward/plan.h"
#include "forward/sending.h"
#include "net/dial.h"

/* The values of `error.code`: one bit each, for trouble.h. */
enum link_fault {
    LINK_UNREACHABLE = 1 << 0,
    LINK_INSECURE = 1 << 1, /* TLS has failed */
    LINK_DENIED = 1 << 2,
    LINK_OPENING_FAULTS = LINK_UNREACHABLE | LINK_INSECURE | LINK_DENIED,
    LINK_LOST = 1 << 3,
    LINK_LAST_FAULT = LINK_LOST,
};

struct link;

/* Each may close the link, but none may free it. */
struct link_calls {
    void (*on_open)(struct link *link);
    void (*on_receipt)(struct link *link, uint64_t receipt);
    /* An ERROR frame. `receipt` is 0 if it names none. */
    void (*on_error)(struct link *link, uint64_t receipt, const char *words);
    void (*on_written)(struct link *link);
    /* It has failed to open, or has ended. Not after link_close. */
    void (*on_closed)(struct link *link, const struct error *cause);
};

/* Set the fields above the gap, and leave the rest zero. */
struct link {
    const struct link_calls *calls;
    struct network *network;
    const struct clock *clock;
    const struct route_plan *plan;

    bool is_open;
    char server[64]; /* what the remote broker calls itself */
    struct sender sender;
    bool asks_for_root;         /* as its virtual host, where the settings name none */
    struct error first_refusal; /* the code is 0 unless the other virtual host is being tried */
    struct caller caller;
    struct dial *dial;
    struct link_session *session;
};

static inline bool link_is_down(const struct link *link)
{
    return !link->dial && !link->session;
}

/* It must be down. */
void link_open(struct link *link);
/* With `is_orderly`, what is unsent still goes out, and a DISCONNECT. Harmless if it is down. */
void link_close(struct link *link, bool is_orderly);

/* The rest is for one that is open. */

const struct output *link_output(const struct link *link);
void link_send(struct link *link, struct slice destination, struct message *message,
               uint64_t receipt);
/* Asks for a receipt for something that does nothing. */
void link_probe(struct link *link, uint64_t receipt);
