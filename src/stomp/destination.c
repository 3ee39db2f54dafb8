#include "stomp/destination.h"

#include "stomp/connection.h"

#define EVENTS_EXCHANGE "amq.topic"

static const struct prefix {
    struct slice text;
    enum pattern pattern;
} prefixes[] = {
    {SLICE_INIT("/queue/"), PATTERN_QUEUE},
    {SLICE_INIT("/topic/"), PATTERN_EVENTS},
    {SLICE_INIT("/store/"), PATTERN_STORE},
    {SLICE_INIT("/exchange/"), PATTERN_EXCHANGE},
    {SLICE_INIT("/amq/queue/"), PATTERN_EXISTING_QUEUE},
    {SLICE_INIT("/reply-queue/"), PATTERN_REPLY_QUEUE},
    {SLICE_INIT("/command/"), PATTERN_COMMAND},
    {SLICE_INIT("/query/"), PATTERN_QUERY},
    {SLICE_INIT("/temp-queue/"), PATTERN_TEMP_QUEUE},
    {SLICE_INIT("/reply/"), PATTERN_REPLY},
    {SLICE_INIT("/queues/"), PATTERN_QUEUE},
    {SLICE_INIT("/events/"), PATTERN_EVENTS},
    {SLICE_INIT("/topic-store/"), PATTERN_STORE},
    {SLICE_INIT("/events-store/"), PATTERN_STORE},
    {SLICE_INIT("/commands/"), PATTERN_COMMAND},
    {SLICE_INIT("/queries/"), PATTERN_QUERY},
};

static const struct prefix bare_prefixes[] = {
    [STOMP_DEFAULT_EVENTS] = {SLICE_INIT(""), PATTERN_EVENTS},
    [STOMP_DEFAULT_QUEUES] = {SLICE_INIT(""), PATTERN_QUEUE},
    [STOMP_DEFAULT_STORE] = {SLICE_INIT(""), PATTERN_STORE},
};

/* What comes before NAME in the broker's name for it. */
static const struct slice namespaces[PATTERN_REPLY + 1] = {
    [PATTERN_STORE] = SLICE_INIT("store."),
    [PATTERN_COMMAND] = SLICE_INIT("command."),
    [PATTERN_QUERY] = SLICE_INIT("query."),
};

static const struct prefix *find_prefix(struct slice text, enum stomp_default_pattern fallback)
{
    if (!slice_starts_with(text, SLICE("/")))
        return fallback == STOMP_DEFAULT_NONE ? NULL : &bare_prefixes[fallback];
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (slice_starts_with(text, prefixes[i].text))
            return &prefixes[i];
    return NULL;
}

static struct slice copy_decoded(uint8_t **cursor, struct slice text)
{
    uint8_t *start = *cursor;
    for (size_t i = 0; i < text.size; i++) {
        bool is_slash = text.data[i] == '%' && text.size - i >= 3 && text.data[i + 1] == '2' &&
                        (text.data[i + 2] == 'F' || text.data[i + 2] == 'f');
        *(*cursor)++ = is_slash ? '/' : text.data[i];
        i += is_slash ? 2 : 0;
    }
    return slice_of(start, (size_t)(*cursor - start));
}

/* These two return what is wrong, or NULL. */
static const char *parse_name(struct stomp_destination *destination, struct reader name)
{
    uint8_t *cursor = destination->storage;
    slice_copy_to(&cursor, namespaces[destination->pattern]);
    for (;;) {
        struct slice segment = read_until(&name, SLICE("./"));
        bool is_tail = slice_equals(segment, SLICE(">"));
        if (is_tail || slice_equals(segment, SLICE("*")) || slice_equals(segment, SLICE("#")))
            destination->has_wildcard = true;
        if (is_tail && name.left > 0)
            return "> may only be its last segment";
        copy_decoded(&cursor, is_tail ? SLICE("*.#") : segment);
        if (name.left == 0)
            break;
        destination->has_slashes |= read_u8(&name) == '/';
        *cursor++ = '.';
    }
    destination->key = slice_of(destination->storage, (size_t)(cursor - destination->storage));
    if (destination->pattern == PATTERN_EVENTS)
        destination->exchange = SLICE(EVENTS_EXCHANGE);
    else if (destination->has_wildcard)
        return "wildcards are for subscribing to events";
    return NULL;
}

static const char *parse_rest(struct stomp_destination *destination, struct reader rest)
{
    uint8_t *cursor = destination->storage;
    if (rest.left == 0)
        return "it has no name";
    switch (destination->pattern) {
    case PATTERN_EXCHANGE:
        destination->exchange = copy_decoded(&cursor, read_past(&rest, SLICE("/")));
        destination->key = copy_decoded(&cursor, read_rest(&rest));
        return destination->exchange.size > 0 ? NULL : "it names no exchange";
    case PATTERN_EXISTING_QUEUE:
        destination->key = copy_decoded(&cursor, read_rest(&rest));
        return NULL;
    case PATTERN_REPLY_QUEUE:
        destination->key = read_rest(&rest);
        return NULL;
    default:
        return parse_name(destination, rest);
    }
}

bool destination_parse(struct stomp_destination *destination, struct slice text,
                       enum stomp_default_pattern default_pattern, struct error *error)
{
    if (text.size > DESTINATION_MAX_BYTES)
        return error_set_code(error, STOMP_INVALID_DESTINATION,
                              "the destination has %zu bytes, and the limit is %d", text.size,
                              DESTINATION_MAX_BYTES);
    const struct prefix *prefix = find_prefix(text, default_pattern);
    const char *problem = "start it with /queue/, /topic/, /store/, /command/, /query/, "
                          "/temp-queue/, /reply/, /exchange/ or /amq/queue/";
    if (prefix) {
        destination->pattern = prefix->pattern;
        destination->text = text;
        destination->prefix_size = prefix->text.size;
        destination->has_wildcard = destination->has_slashes = false;
        destination->exchange = SLICE("");
        struct reader rest = reader_of(text);
        read_bytes(&rest, prefix->text.size);
        problem = slice_is_utf8(text) ? parse_rest(destination, rest) : "it is not UTF-8";
    }
    return !problem ||
           error_set_code(error, STOMP_INVALID_DESTINATION, "'%.*s' is not a valid destination: %s",
                          SLICE_ARGS(text), problem);
}

void destination_put_name(struct buffer *out, struct slice key, bool with_slashes)
{
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] == '/')
            put_bytes(out, SLICE("%2F"));
        else
            put_u8(out, with_slashes && key.data[i] == '.' ? '/' : key.data[i]);
    }
}

void destination_put_route(struct buffer *out, const struct message *message)
{
    struct slice exchange = message_exchange(message);
    if (exchange.size == 0) {
        put_bytes(out, SLICE("/queue/"));
    } else if (slice_equals(exchange, SLICE(EVENTS_EXCHANGE))) {
        put_bytes(out, SLICE("/topic/"));
    } else {
        put_bytes(out, SLICE("/exchange/"));
        destination_put_name(out, exchange, false);
        if (message->routing_key_size > 0)
            put_u8(out, '/');
    }
    destination_put_name(out, message_routing_key(message), false);
}
