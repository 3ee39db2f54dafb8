/* A connection between two nodes. Each proves that it has the secret, and then they exchange
 * frames: the size of the fields (4 bytes), a type (1), their XXH3 (8), and the fields.
 *
 *   listener   CHALLENGE   magic, version, nonce
 *   dialer     PROOF       nonce, HMAC of both nonces
 *   listener   PROOF       the same, with another label
 */
#pragma once

#include "base/reader.h"
#include "net/network.h"

/* Fields are varints and strings. A reader ignores fields and types that a later release adds. */
enum frame_type {
    FRAME_CHALLENGE = 1,
    FRAME_PROOF,
    FRAME_REFUSAL, /* why the sender hangs up; empty if nothing is wrong */

    /* The dialer's first frame. After the second, the bytes are a client's, both ways. */
    FRAME_FOLLOW, /* cluster, epoch, name, incarnation */
    FRAME_VISIT, /* service, flags, the client's address and the node's, its certificate's name, TLS
                  */

    /* From a follower. */
    FRAME_START, /* where its log ends, once it is cut */
    FRAME_ACK,   /* epoch, how far its log is synced; or 0 before it has started */
    FRAME_COPY,  /* the position of the copy that it has whole, or 0 */
    FRAME_READ,  /* a segment's number, salt and size; offset */

    /* From the leader. */
    FRAME_HISTORY,  /* where its log ends, count of its epochs, those */
    FRAME_BEAT,     /* committed position, whether it serves, then each node's standing */
    FRAME_BATCH,    /* committed position, the end before, start, size of segment, bytes */
    FRAME_MANIFEST, /* position, checkpoint's number, count of segments, those, checkpoint's bytes
                     */
    FRAME_BYTES,
    FRAME_INSTALL, /* the log still goes on from that copy */
    FRAME_GONE,    /* what was asked for has been reclaimed */
};

struct trunk_terms {
    struct network *network;
    const char *secret;
    const struct tls_context *tls; /* for dialing; NULL for plain TCP */
};

struct trunk;

struct trunk_calls {
    void (*on_open)(void *owner); /* this and the third may be NULL */
    /* Returning false hangs up, and tells the peer why. */
    bool (*on_frame)(void *owner, enum frame_type type, struct reader *fields, struct error *error);
    void (*on_sent)(void *owner);
    /* The trunk is gone. It is not called after trunk_close or trunk_release. */
    void (*on_closed)(void *owner, const char *cause);
};

/* `terms` must outlive the trunk. */
struct trunk *trunk_dial(const struct trunk_terms *terms, const char *address,
                         const struct trunk_calls *calls, void *owner);
struct trunk *trunk_accept(const struct trunk_terms *terms, struct transport *transport);
struct session *trunk_session(struct trunk *trunk);
/* Also ends the time that a new trunk has for its first frame. */
void trunk_adopt(struct trunk *trunk, const struct trunk_calls *calls, void *owner);
/* `cause` is for the peer, and may be NULL. */
void trunk_close(struct trunk *trunk, const char *cause);
/* Only from within on_open or on_frame: ends the trunk, and gives its socket to `successor`. */
void trunk_release(struct trunk *trunk, struct session *successor);

/* NULL until it is connected. Pausing that holds back the next frame. */
struct transport *trunk_transport(const struct trunk *trunk);
/* Where frames are put, once it is open. */
struct buffer *trunk_output(struct trunk *trunk);

/* Put the fields, then pass the result to frame_end. */
size_t frame_begin(struct buffer *out, enum frame_type type);
void frame_end(struct buffer *out, size_t start);
/* For a frame with nothing but that many varints. */
void trunk_send(struct trunk *trunk, enum frame_type type, const uint64_t *numbers, size_t count);
