/* Runs a whole broker on a simulated disk, with three peers, as a script says. Each line is a step
 * and its first byte says which; any text is a script, so no mutation is wasted.
 *
 *   a b c   That peer logs in if need be, and sends what its dialect makes of the line.
 *   A B C   It connects if need be, and sends the line as it is, with a newline for each '|'.
 *   x s     The peer named next hangs up; or it stops reading, or reads again.
 *   t       That many milliseconds pass.
 *   d j     The disk stalls, or goes on; a stalled disk does one job.
 *   m f     Memory, or the disk, runs short or has room again.
 *   u       The second peer's user loses permissions, then is removed, then comes back.
 *   r       The broker stops and starts. If '!' follows, it loses power. */
#pragma once

#include "support/fuzz.h"
#include "support/peer.h"

enum {
    ACTOR_COUNT = 3
};

enum port {
    PORT_AMQP,
    PORT_STOMP,
    PORT_HTTP,
};

struct actor {
    const struct dialect *dialect;
    const char *user; /* also its password */
    struct peer peer;
    bool is_connected;
    bool is_raw; /* it did not log in by itself */
    bool was_paused;
    bool is_stalled;
    struct buffer unsent;
    struct buffer heard;    /* what its dialect has yet to use */
    struct buffer recalled; /* the dialect's */
    size_t filler_bytes;    /* that it may still send */
};

/* These append what the actor sends to `actor->unsent`. */
struct dialect {
    enum port port;
    void (*log_in)(struct actor *actor);
    void (*say)(struct actor *actor, struct reader line);
    /* Checks the whole frames that the broker has sent, and takes them from `output`. */
    void (*hear)(struct actor *actor, struct reader *output);
};

extern const struct dialect amqp_dialect;
extern const struct dialect stomp_dialect;

/* The second peer's user has limited permissions. */
void script_run(const struct dialect *const dialects[ACTOR_COUNT], struct slice script);

/* For dialects. Fields end at a '|'. */
struct slice script_read_field(struct reader *line);
/* 0 unless it is a number. */
uint64_t script_read_number(struct reader *line);
/* Appends `text`, or if that is '*' and a number, so many KiB. */
void script_put_body(struct actor *actor, struct buffer *out, struct slice text);
