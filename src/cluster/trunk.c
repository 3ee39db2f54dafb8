#include "cluster/trunk.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <xxhash.h>

#include "base/random.h"
#include "config/host.h"
#include "net/dial.h"

#define MAGIC SLICE("StoatMQ node")

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_BYTES = 13,
    /* Only a leader that has proved itself sends larger ones. */
    SMALL_FRAME_MAX_BYTES = 4 * KIB,
    NONCE_BYTES = 16,
    DIAL_TIMEOUT_MS = 1000,
    OPENING_TIMEOUT_MS = 5000,
};

struct trunk {
    struct session session;
    const struct trunk_terms *terms;
    const struct trunk_calls *calls; /* NULL once the owner has let go */
    void *owner;
    struct caller caller;
    struct dial *dial;
    struct transport *transport;
    bool is_dialed;
    enum {
        AWAITING_CHALLENGE,
        AWAITING_PROOF,
        OPEN,
        RELEASED,
    } stage;
    struct {
        uint8_t listener[NONCE_BYTES];
        uint8_t dialer[NONCE_BYTES];
    } nonces;
};

size_t frame_begin(struct buffer *out, enum frame_type type)
{
    buffer_extend(out, FRAME_HEADER_BYTES)[4] = (uint8_t)type;
    return out->size - FRAME_HEADER_BYTES;
}

void frame_end(struct buffer *out, size_t start)
{
    uint8_t *header = out->data + start;
    size_t size = out->size - start - FRAME_HEADER_BYTES;
    assert(size <= UINT32_MAX);
    set_le32(header, (uint32_t)size);
    set_le64(header + 5, XXH3_64bits_withSeed(header + FRAME_HEADER_BYTES, size, header[4]));
}

struct transport *trunk_transport(const struct trunk *trunk)
{
    return trunk->transport;
}

struct session *trunk_session(struct trunk *trunk)
{
    return &trunk->session;
}

struct buffer *trunk_output(struct trunk *trunk)
{
    transport_touch(trunk->transport);
    return &trunk->transport->output.bytes;
}

void trunk_send(struct trunk *trunk, enum frame_type type, const uint64_t *numbers, size_t count)
{
    struct buffer *out = trunk_output(trunk);
    size_t start = frame_begin(out, type);
    for (size_t i = 0; i < count; i++)
        put_varint(out, numbers[i]);
    frame_end(out, start);
}

void trunk_close(struct trunk *trunk, const char *cause)
{
    if (!trunk->transport) {
        if (trunk->dial)
            dial_cancel(trunk->dial);
        free(trunk);
        return;
    }
    struct buffer *out = trunk_output(trunk);
    if (cause) {
        size_t start = frame_begin(out, FRAME_REFUSAL);
        put_bytes(out, slice_of_text(cause));
        frame_end(out, start);
    }
    trunk->calls = NULL;
    trunk->transport->is_closing = true;
}

static void fail(struct trunk *trunk, const char *cause, bool tells_peer)
{
    const struct trunk_calls *calls = trunk->calls;
    void *owner = trunk->owner;
    trunk_close(trunk, tells_peer ? cause : NULL);
    if (calls)
        calls->on_closed(owner, cause);
}

void trunk_adopt(struct trunk *trunk, const struct trunk_calls *calls, void *owner)
{
    trunk->calls = calls;
    trunk->owner = owner;
    trunk->transport->wants_sent_calls = calls->on_sent != NULL;
    if (trunk->stage == OPEN)
        trunk->transport->timer_ms = 0;
}

void trunk_release(struct trunk *trunk, struct session *successor)
{
    trunk->stage = RELEASED;
    trunk->calls = NULL;
    transport_replace_session(trunk->transport, successor);
}

/* Each side's has its own label, so that neither can be played back as the other's. */
static void make_proof(const struct trunk *trunk, bool is_of_dialer,
                       uint8_t proof[SHA256_DIGEST_LENGTH])
{
    uint8_t text[1 + sizeof trunk->nonces] = {is_of_dialer};
    memcpy(text + 1, &trunk->nonces, sizeof trunk->nonces);
    const char *secret = trunk->terms->secret;
    memory_check(HMAC(EVP_sha256(), secret, (int)strlen(secret), text, sizeof text, proof, NULL));
}

static void send_proof(struct trunk *trunk)
{
    struct buffer *out = trunk_output(trunk);
    size_t start = frame_begin(out, FRAME_PROOF);
    if (trunk->is_dialed)
        put_bytes(out, slice_of(trunk->nonces.dialer, NONCE_BYTES));
    make_proof(trunk, trunk->is_dialed, buffer_extend(out, SHA256_DIGEST_LENGTH));
    frame_end(out, start);
}

static bool take_challenge(struct trunk *trunk, struct reader *fields, struct error *error)
{
    bool is_ours = slice_equals(read_bytes(fields, MAGIC.size), MAGIC) &&
                   read_varint(fields) == PROTOCOL_VERSION;
    read_into(fields, trunk->nonces.listener, NONCE_BYTES);
    if (!is_ours || fields->failed)
        return error_set(error, "the peer speaks another version of the cluster's protocol");
    random_fill(trunk->nonces.dialer, NONCE_BYTES);
    send_proof(trunk);
    trunk->stage = AWAITING_PROOF;
    return true;
}

static bool take_proof(struct trunk *trunk, struct reader *fields, struct error *error)
{
    if (!trunk->is_dialed)
        read_into(fields, trunk->nonces.dialer, NONCE_BYTES);
    struct slice given = read_bytes(fields, SHA256_DIGEST_LENGTH);
    uint8_t expected[SHA256_DIGEST_LENGTH];
    make_proof(trunk, !trunk->is_dialed, expected);
    if (fields->failed || CRYPTO_memcmp(given.data, expected, sizeof expected) != 0)
        return error_set(error, "cluster.secret is not the same on both nodes");
    trunk->stage = OPEN;
    if (trunk->is_dialed)
        trunk->transport->timer_ms = 0;
    else
        send_proof(trunk);
    if (trunk->calls->on_open)
        trunk->calls->on_open(trunk->owner);
    return true;
}

static bool report_stranger(struct error *error)
{
    return error_set(error, "the peer is no StoatMQ node, or cluster.tls is set on only one side");
}

static bool take_frame(struct trunk *trunk, uint8_t type, struct reader *fields,
                       struct error *error)
{
    if (type == FRAME_REFUSAL) {
        struct slice cause = read_rest(fields);
        error_format(error, 0, "%.*s", SLICE_ARGS(cause));
        fail(trunk, error->message, false);
        return true;
    }
    if (trunk->stage == AWAITING_CHALLENGE && type == FRAME_CHALLENGE)
        return take_challenge(trunk, fields, error);
    if (trunk->stage == AWAITING_PROOF && type == FRAME_PROOF)
        return take_proof(trunk, fields, error);
    if (trunk->stage != OPEN)
        return report_stranger(error);
    return trunk->calls->on_frame(trunk->owner, (enum frame_type)type, fields, error) &&
           (!fields->failed || error_set(error, "a frame of type %u is malformed", type));
}

/* Leaves `input` alone if the frame is not all there. */
static bool read_frame(struct trunk *trunk, struct reader *input, struct error *error)
{
    struct reader rest = *input;
    uint32_t size = read_le32(&rest);
    uint8_t type = read_u8(&rest);
    uint64_t checksum = read_le64(&rest);
    if (size > SMALL_FRAME_MAX_BYTES && !(trunk->is_dialed && trunk->stage == OPEN))
        return report_stranger(error);
    struct slice fields = read_bytes(&rest, size);
    if (rest.failed)
        return true;
    if (checksum != XXH3_64bits_withSeed(fields.data, fields.size, type))
        return trunk->stage == OPEN ? error_set(error, "a frame was damaged on its way")
                                    : report_stranger(error);
    *input = rest;
    struct reader reader = reader_of(fields);
    return take_frame(trunk, type, &reader, error);
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct trunk *trunk = CONTAINER_OF(session, struct trunk, session);
    struct reader input = reader_of(bytes);
    struct error error;
    for (size_t left = 0; trunk->calls && !trunk->transport->is_paused && input.left != left;) {
        left = input.left;
        if (!read_frame(trunk, &input, &error) && trunk->calls)
            fail(trunk, error.message, true);
    }
    if (trunk->stage == RELEASED)
        free(trunk);
    return bytes.size - input.left;
}

static void on_sent(struct session *session)
{
    struct trunk *trunk = CONTAINER_OF(session, struct trunk, session);
    if (trunk->calls && trunk->calls->on_sent)
        trunk->calls->on_sent(trunk->owner);
}

static void on_timer(struct session *session)
{
    fail(CONTAINER_OF(session, struct trunk, session),
         "no answer came in time; the peer may be cut off, or have cluster.tls while we don't",
         false);
}

static void free_trunk(struct session *session)
{
    struct trunk *trunk = CONTAINER_OF(session, struct trunk, session);
    const char *failure = trunk->transport->failure;
    if (trunk->calls)
        trunk->calls->on_closed(trunk->owner, failure ? failure : "the connection was closed");
    free(trunk);
}

static struct trunk *trunk_new(const struct trunk_terms *terms)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, NULL, free_trunk};
    struct trunk *trunk = memory_alloc(sizeof *trunk);
    *trunk = (struct trunk){.session = {&calls}, .terms = terms};
    return trunk;
}

static void attach(struct trunk *trunk, struct transport *transport)
{
    trunk->transport = transport;
    transport_set_timer(transport, trunk->terms->network->clock->now_ms + OPENING_TIMEOUT_MS);
}

struct trunk *trunk_accept(const struct trunk_terms *terms, struct transport *transport)
{
    struct trunk *trunk = trunk_new(terms);
    attach(trunk, transport);
    trunk->stage = AWAITING_PROOF;
    random_fill(trunk->nonces.listener, NONCE_BYTES);
    struct buffer *out = trunk_output(trunk);
    size_t start = frame_begin(out, FRAME_CHALLENGE);
    put_bytes(out, MAGIC);
    put_varint(out, PROTOCOL_VERSION);
    put_bytes(out, slice_of(trunk->nonces.listener, NONCE_BYTES));
    frame_end(out, start);
    return trunk;
}

static struct session *on_connected(struct protocol *protocol, struct transport *transport)
{
    struct trunk *trunk = CONTAINER_OF(protocol, struct trunk, caller.protocol);
    trunk->dial = NULL;
    attach(trunk, transport);
    return &trunk->session;
}

static void on_unreachable(struct caller *caller, const struct error *error)
{
    struct trunk *trunk = CONTAINER_OF(caller, struct trunk, caller);
    trunk->dial = NULL;
    fail(trunk, error->message, false);
}

struct trunk *trunk_dial(const struct trunk_terms *terms, const char *address,
                         const struct trunk_calls *calls, void *owner)
{
    struct trunk *trunk = trunk_new(terms);
    struct host_and_port target;
    host_parse_with_port(address, &target);
    trunk->calls = calls;
    trunk->owner = owner;
    trunk->is_dialed = true;
    trunk->caller = (struct caller){{on_connected}, on_unreachable};
    trunk->dial = dial_start(
        terms->network,
        &(struct dial_target){target.host, target.port, terms->tls, true, DIAL_TIMEOUT_MS},
        &trunk->caller);
    return trunk;
}
