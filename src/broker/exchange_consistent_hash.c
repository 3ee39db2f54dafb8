/* A message goes to one binding, by a hash of its routing key, or of a header or a property. A
 * binding's key is its weight. Each draws a lot from that hash and the best wins, so a binding that
 * comes or goes moves only its own share, and nothing has to be stored. */
#include <math.h>
#include <xxhash.h>

#include "base/decimal.h"
#include "broker/exchange.h"
#include "broker/refusal.h"
#include "message/properties.h"

static uint64_t weight_of(const struct binding *binding)
{
    uint64_t weight;
    return decimal_parse_clamped(binding->key, &weight) ? weight : 0;
}

static bool check_binding(const struct binding *binding, struct error *error)
{
    return weight_of(binding) > 0 ||
           error_set_code(error, REFUSED_PRECONDITION,
                          "The binding key must be an integer greater than 0: '%.*s'",
                          SLICE_ARGS(binding->key));
}

static enum property property_named(struct slice name)
{
    if (slice_equals(name, SLICE("timestamp")))
        return PROPERTY_TIMESTAMP;
    return slice_equals(name, SLICE("message_id")) ? PROPERTY_MESSAGE_ID : PROPERTY_CORRELATION_ID;
}

/* Those that lack the header or the property all go the same way. */
static uint64_t hash_of(const struct exchange *exchange, const struct message *message,
                        struct slice key)
{
    struct field name;
    struct field header = {0};
    if (table_find(exchange->arguments, SLICE("hash-property"), &name))
        key = properties_get(message_properties(message), property_named(name.bytes));
    else if (table_find(exchange->arguments, SLICE("hash-header"), &name))
        key = properties_find_header(message_properties(message), name.bytes, &header)
                  ? header.bytes
                  : SLICE("");
    uint8_t widened[sizeof(uint64_t)];
    if (key.size > 0 && header.kind == FIELD_INTEGER) {
        set_be64(widened, (uint64_t)field_integer(header));
        key = slice_of(widened, sizeof widened);
    }
    return XXH3_64bits(key.data, key.size);
}

static double lot_of(const struct binding *binding, uint64_t hash)
{
    uint8_t id[sizeof(uint64_t)];
    set_le64(id, binding->destination->id);
    double fraction = ((double)(XXH3_64bits_withSeed(id, sizeof id, hash) >> 12) + 0.5) * 0x1p-52;
    return (double)weight_of(binding) / -log(fraction);
}

/* NULL if it has no bindings. */
static const struct binding *choose(const struct exchange *exchange, const struct message *message,
                                    struct slice key)
{
    uint64_t hash = hash_of(exchange, message, key);
    const struct binding *winner = NULL;
    double best = 0;
    list_for_each(link, &exchange->bindings) {
        const struct binding *binding = CONTAINER_OF(link, struct binding, source_link);
        double lot = lot_of(binding, hash);
        if (lot > best) {
            best = lot;
            winner = binding;
        }
    }
    return winner;
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    const struct binding *winner = choose(exchange, message, key);
    if (winner)
        routing_reach(routing, winner->destination);
}

static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    const struct exchange *exchange = binding->source;
    if (!inquiry->chosen || inquiry->chosen->source != exchange)
        inquiry->chosen = choose(exchange, inquiry->message, inquiry->key);
    struct field name;
    const char *what = table_find(exchange->arguments, SLICE("hash-property"), &name) ? "property"
                       : table_find(exchange->arguments, SLICE("hash-header"), &name) ? "header"
                                                                                      : NULL;
    buffer_printf(&inquiry->words, "the hash of the %s '%.*s' picks one binding, and it is %s",
                  what ? what : "key", SLICE_ARGS(what ? name.bytes : inquiry->key),
                  inquiry->chosen == binding ? "this one" : "another");
    return inquiry->chosen == binding;
}

const struct exchange_type exchange_type_consistent_hash = {
    .name = "x-consistent-hash",
    .check_binding = check_binding,
    .route = route,
    .explain = explain,
};
