#include "forward/link.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/decimal.h"

enum {
    ANSWER_MAX_BYTES = MIB, /* of a head, and of a body: an ERROR may bring a stack trace */
    WORDS_MAX_BYTES = 400,
    BEAT_MAX_MS = INT32_MAX,
};

/* Its socket frees it. */
struct link_session {
    struct session session;
    struct link *link; /* NULL once that has let go */
    struct transport *transport;
    struct stomp_parser parser;
    struct buffer unescaped;
    uint64_t beat_ms;    /* how often we must send something; 0 for never */
    uint64_t silence_ms; /* how long the remote broker may send nothing; 0 for ever */
};

static struct link_session *session_of(struct session *session)
{
    return CONTAINER_OF(session, struct link_session, session);
}

static const struct remote_config *remote_of(const struct link *link)
{
    return &link->plan->config->remote;
}

static struct output *begin_output(const struct link *link)
{
    transport_touch(link->session->transport);
    return &link->session->transport->output;
}

void link_close(struct link *link, bool is_orderly)
{
    if (link->dial)
        dial_cancel(link->dial);
    if (link->session) {
        if (is_orderly && link->is_open)
            put_bytes(&begin_output(link)->bytes, SLICE("DISCONNECT\n\n\0"));
        else
            output_free(begin_output(link));
        link->session->transport->is_closing = true;
        link->session->link = NULL;
    }
    link->dial = NULL;
    link->session = NULL;
    link->is_open = false;
    sender_free(&link->sender);
}

static void end(struct link *link, const struct error *cause)
{
    link_close(link, false);
    link->first_refusal.code = 0;
    link->calls->on_closed(link, cause);
}

static void fail(struct link *link, enum link_fault fault, const char *cause)
{
    struct error error;
    const char *what = link->is_open ? "lost the connection to" : "can't connect to";
    error_format(&error, link->is_open ? LINK_LOST : (int)fault, "%s %s:%" PRIu64 ": %s", what,
                 remote_of(link)->host, remote_of(link)->port, cause);
    end(link, &error);
}

/* The `message` header, and the first line of the body if that says more. */
static char *words_of(const struct stomp_frame *frame)
{
    const struct slice *header = stomp_header(frame, SLICE("message"));
    struct slice message = header ? slice_trim(*header, SLICE(" \r\n")) : SLICE("");
    struct reader body = reader_of(slice_trim(frame->body, SLICE(" \r\n")));
    struct slice detail = read_until(&body, SLICE("\r\n"));
    struct reader header_parts = reader_of(message);
    struct slice start = read_until(&header_parts, SLICE("\\")); /* Artemis escapes too early */
    bool repeats = start.size > 0 && detail.size >= start.size &&
                   memmem(detail.data, detail.size, start.data, start.size);
    message.size = repeats ? 0 : MIN(message.size, WORDS_MAX_BYTES);
    detail.size = MIN(detail.size, WORDS_MAX_BYTES);
    if (message.size + detail.size == 0)
        return memory_strdup("an ERROR without words");
    return memory_format("%.*s%s%.*s", SLICE_ARGS(message),
                         message.size > 0 && detail.size > 0 ? ": " : "", SLICE_ARGS(detail));
}

/* RabbitMQ wants one of its virtual hosts where the standard has the host's name. */
static void take_denial(struct link *link, const char *words)
{
    const struct remote_config *remote = remote_of(link);
    struct error error;
    error_format(&error, LINK_DENIED, "%s:%" PRIu64 " refuses the login: %s", remote->host,
                 remote->port, words);
    if (remote->virtual_host[0]) {
        end(link, &error);
        return;
    }
    link->asks_for_root = !link->asks_for_root;
    if (link->first_refusal.code != 0) {
        struct error for_root = link->asks_for_root ? link->first_refusal : error;
        end(link, &for_root);
        return;
    }
    link->first_refusal = error;
    link_close(link, false);
    link_open(link);
}

static void set_timer(struct link_session *session)
{
    const struct transport *transport = session->transport;
    uint64_t now_ms = session->link->clock->now_ms;
    uint64_t due_ms = UINT64_MAX;
    if (session->beat_ms > 0) {
        uint64_t beat_due_ms = transport->last_write_ms + session->beat_ms;
        due_ms = beat_due_ms > now_ms ? beat_due_ms : now_ms + session->beat_ms;
    }
    if (session->silence_ms > 0)
        due_ms = MIN(due_ms, transport->last_read_ms + session->silence_ms);
    transport_set_timer(session->transport, due_ms < UINT64_MAX ? due_ms : 0);
}

static uint64_t agree_on_ms(uint64_t ours_s, struct slice theirs)
{
    uint64_t theirs_ms;
    bool is_wanted = decimal_parse_clamped(slice_trim(theirs, SLICE(" ")), &theirs_ms) &&
                     theirs_ms > 0 && ours_s > 0;
    return is_wanted ? MIN(MAX(ours_s * 1000, theirs_ms), BEAT_MAX_MS) : 0;
}

static struct slice text_of(const struct stomp_frame *frame, struct slice name)
{
    const struct slice *value = stomp_header(frame, name);
    return value ? *value : SLICE("");
}

/* Our heart-beats go out at half the agreed interval, since ActiveMQ allows no lateness. The remote
 * broker's may take twice theirs. */
static void take_welcome(struct link *link, const struct stomp_frame *frame)
{
    struct link_session *session = link->session;
    struct slice version = text_of(frame, SLICE("version"));
    struct slice server = text_of(frame, SLICE("server"));
    struct reader beats = reader_of(text_of(frame, SLICE("heart-beat")));
    session->silence_ms =
        2 * agree_on_ms(remote_of(link)->heart_beat_incoming_s, read_past(&beats, SLICE(",")));
    session->beat_ms = agree_on_ms(remote_of(link)->heart_beat_outgoing_s, read_rest(&beats)) / 2;
    set_timer(session);
    session->parser.version = link->sender.version = slice_equals(version, SLICE("1.2")) ? STOMP_1_2
                                                     : slice_equals(version, SLICE("1.1"))
                                                         ? STOMP_1_1
                                                         : STOMP_1_0;
    link->sender.dialect = dialect_of(server);
    snprintf(link->server, sizeof link->server, "%.*s", SLICE_ARGS(server));
    link->first_refusal.code = 0;
    link->is_open = true;
    link->calls->on_open(link);
}

static void take_frame(struct link *link, const struct stomp_frame *frame)
{
    uint64_t receipt;
    if (!decimal_parse_clamped(text_of(frame, SLICE("receipt-id")), &receipt))
        receipt = 0;
    if (slice_equals(frame->command, SLICE("ERROR"))) {
        char *words = words_of(frame);
        if (link->is_open)
            link->calls->on_error(link, receipt, words);
        else
            take_denial(link, words);
        free(words);
    } else if (link->is_open && slice_equals(frame->command, SLICE("RECEIPT"))) {
        link->calls->on_receipt(link, receipt);
    } else if (!link->is_open && slice_equals(frame->command, SLICE("CONNECTED"))) {
        take_welcome(link, frame);
    } else {
        char *cause =
            memory_format("it sent '%.*s' instead of STOMP's %s", (int)MIN(frame->command.size, 40),
                          frame->command.data, link->is_open ? "RECEIPT" : "CONNECTED");
        fail(link, LINK_UNREACHABLE, cause);
        free(cause);
    }
}

static size_t receive(struct session *base, struct slice bytes)
{
    struct link_session *session = session_of(base);
    struct reader input = reader_of(bytes);
    while (session->link) {
        struct stomp_frame frame;
        struct error error;
        enum stomp_parse_result result = stomp_parse(&session->parser, &input, &frame, &error);
        if (result == STOMP_INCOMPLETE)
            return bytes.size - input.left;
        if (result == STOMP_PARSED) {
            take_frame(session->link, &frame);
        } else {
            error_prefix(&error, "its answer is not STOMP");
            fail(session->link, LINK_UNREACHABLE, error.message);
        }
    }
    return bytes.size;
}

static void on_sent(struct session *base)
{
    struct link *link = session_of(base)->link;
    if (link && link->is_open)
        link->calls->on_written(link);
}

static void on_timer(struct session *base)
{
    struct link_session *session = session_of(base);
    struct link *link = session->link;
    if (!link)
        return;
    struct transport *transport = session->transport;
    uint64_t now_ms = link->clock->now_ms;
    if (!link->is_open) {
        fail(link, LINK_UNREACHABLE, "no answer to CONNECT came within the read time-out");
    } else if (session->silence_ms > 0 && now_ms >= transport->last_read_ms + session->silence_ms) {
        fail(link, LINK_LOST, "its heart-beats have stopped");
    } else {
        bool is_beat_due =
            session->beat_ms > 0 && now_ms >= transport->last_write_ms + session->beat_ms;
        if (is_beat_due && output_size(&transport->output) == 0)
            put_u8(&transport->output.bytes, '\n');
        set_timer(session);
    }
}

static void free_session(struct session *base)
{
    struct link_session *session = session_of(base);
    const char *failure = session->transport->failure;
    struct link *link = session->link;
    if (link && failure)
        fail(link, link->plan->tls ? LINK_INSECURE : LINK_UNREACHABLE, failure);
    else if (link)
        fail(link, LINK_UNREACHABLE,
             link->is_open
                 ? "it hung up"
                 : "it hung up without answering CONNECT; check the port and tls.enabled");
    stomp_parser_free(&session->parser);
    buffer_free(&session->unescaped);
    free(session);
}

static void put_text_header(struct buffer *out, struct slice name, const char *value)
{
    if (value[0])
        stomp_put_header(out, STOMP_1_0, name, slice_of_text(value));
}

static void put_connect(struct buffer *out, const struct link *link)
{
    const struct remote_config *remote = remote_of(link);
    const char *usual_host = link->asks_for_root ? "/" : remote->host;
    buffer_printf(out, "CONNECT\naccept-version:1.0,1.1,1.2\nheart-beat:%" PRIu64 ",%" PRIu64 "\n",
                  remote->heart_beat_outgoing_s * 1000, remote->heart_beat_incoming_s * 1000);
    put_text_header(out, SLICE("host"),
                    remote->virtual_host[0] ? remote->virtual_host : usual_host);
    put_text_header(out, SLICE("login"), remote->username);
    put_text_header(out, SLICE("passcode"), remote->password);
    stomp_put_body(out, SLICE(""));
}

static struct session *on_connected(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, NULL, free_session};
    struct link *link = CONTAINER_OF(protocol, struct link, caller.protocol);
    struct link_session *session = memory_alloc(sizeof *session);
    *session = (struct link_session){
        .session = {&calls},
        .link = link,
        .transport = transport,
        .parser = {.body_max_bytes = ANSWER_MAX_BYTES,
                   .unescaped = &session->unescaped,
                   .lenient_head_max_bytes = ANSWER_MAX_BYTES},
    };
    link->dial = NULL;
    link->session = session;
    put_connect(&transport->output.bytes, link);
    transport->wants_sent_calls = true;
    transport_set_timer(transport, link->clock->now_ms + remote_of(link)->read_timeout_s * 1000);
    return &session->session;
}

static void on_unreachable(struct caller *caller, const struct error *failure)
{
    struct link *link = CONTAINER_OF(caller, struct link, caller);
    struct error error = *failure;
    error.code = LINK_UNREACHABLE;
    link->dial = NULL;
    end(link, &error);
}

void link_open(struct link *link)
{
    assert(link_is_down(link));
    const struct remote_config *remote = remote_of(link);
    link->caller = (struct caller){{on_connected}, on_unreachable};
    link->dial = dial_start(link->network,
                            &(struct dial_target){remote->host, (uint16_t)remote->port,
                                                  link->plan->tls, remote->tls.verify_hostname,
                                                  remote->read_timeout_s * 1000},
                            &link->caller);
}

const struct output *link_output(const struct link *link)
{
    return &link->session->transport->output;
}

void link_send(struct link *link, struct slice destination, struct message *message,
               uint64_t receipt)
{
    sender_put_frame(&link->sender, begin_output(link), link->plan->config, destination, message,
                     receipt);
}

void link_probe(struct link *link, uint64_t receipt)
{
    struct buffer *out = &begin_output(link)->bytes;
    put_bytes(out, SLICE("BEGIN\ntransaction:probe\n\n\0ABORT\ntransaction:probe\n"));
    stomp_put_number_header(out, SLICE("receipt"), receipt);
    stomp_put_body(out, SLICE(""));
}
