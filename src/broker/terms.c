#include "broker/terms.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "broker/argument_table.h"

enum {
    QUORUM_DELIVERY_LIMIT = 20,
    RETRY_MULTIPLIER = 2,
    RETRY_MAX_DELAY_MS = 3600 * 1000,
    DEDUP_SIZE = 100000,
    SOURCE_COUNT = 3,
};

struct lookup {
    const struct term_sources *sources;
    bool has_found_any;
};

/* The argument, the operator's policy and the policy. Those that are absent are FIELD_INVALID. */
static void find_all(struct lookup *lookup, const char *name, struct field fields[SOURCE_COUNT])
{
    const struct term_sources *sources = lookup->sources;
    const struct slice tables[SOURCE_COUNT] = {sources->arguments, sources->operator_policy,
                                               sources->policy};
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const char *key = i > 0 ? argument_policy_key(name) : name;
        if (!table_find(tables[i], slice_of_text(key), &fields[i]))
            fields[i] = (struct field){0};
        lookup->has_found_any |= fields[i].kind != FIELD_INVALID;
    }
}

/* The argument wins, and then the operator. */
static struct field choice_of(struct lookup *lookup, const char *name)
{
    struct field fields[SOURCE_COUNT];
    find_all(lookup, name, fields);
    size_t index = 0;
    while (index < SOURCE_COUNT - 1 && fields[index].kind == FIELD_INVALID)
        index++;
    return fields[index];
}

static bool says(struct lookup *lookup, const char *name, const char *value)
{
    return slice_equals(choice_of(lookup, name).bytes, slice_of_text(value));
}

static bool is_on(struct lookup *lookup, const char *name)
{
    struct field field = choice_of(lookup, name);
    return field.kind == FIELD_BOOLEAN && field_integer(field);
}

static uint64_t number_of(struct lookup *lookup, const char *name, uint64_t otherwise)
{
    struct field field = choice_of(lookup, name);
    return field.kind == FIELD_INTEGER ? (uint64_t)field_integer(field) : otherwise;
}

/* The lowest wins. A negative one is no limit. */
static uint64_t limit_of(struct lookup *lookup, const char *name, uint64_t otherwise)
{
    struct field fields[SOURCE_COUNT];
    find_all(lookup, name, fields);
    uint64_t limit = UNLIMITED;
    bool is_given = false;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        uint64_t value = UNLIMITED;
        if (fields[i].kind == FIELD_STRING)
            interval_read(fields[i].bytes, &value);
        else if (fields[i].kind == FIELD_INTEGER && field_integer(fields[i]) >= 0)
            value = (uint64_t)field_integer(fields[i]);
        is_given |= fields[i].kind != FIELD_INVALID;
        limit = MIN(limit, value);
    }
    return is_given ? limit : otherwise;
}

static void read_limits(struct lookup *lookup, struct queue_terms *terms)
{
    terms->message_ttl_ms = limit_of(lookup, "x-message-ttl", UNLIMITED);
    terms->expires_ms = limit_of(lookup, "x-expires", UNLIMITED);
    terms->max_length = limit_of(lookup, "x-max-length", UNLIMITED);
    terms->max_bytes = limit_of(lookup, "x-max-length-bytes", UNLIMITED);
    terms->delivery_limit =
        limit_of(lookup, "x-delivery-limit", terms->is_quorum ? QUORUM_DELIVERY_LIMIT : UNLIMITED);
    terms->consumer_timeout_ms = limit_of(lookup, "x-consumer-timeout", UNLIMITED);
    if (says(lookup, "x-overflow", "reject-publish"))
        terms->overflow = OVERFLOW_REJECT_PUBLISH;
    else if (says(lookup, "x-overflow", "reject-publish-dlx"))
        terms->overflow = OVERFLOW_REJECT_PUBLISH_DLX;
}

static void read_retry(struct lookup *lookup, struct queue_terms *terms)
{
    struct field multiplier = choice_of(lookup, "x-retry-multiplier");
    terms->retry_delay_ms = number_of(lookup, "x-retry-delay", 0);
    terms->retry_max_delay_ms = number_of(lookup, "x-retry-max-delay",
                                          MAX(terms->retry_delay_ms, (uint64_t)RETRY_MAX_DELAY_MS));
    terms->retry_multiplier =
        multiplier.kind == FIELD_FLOAT
            ? field_float(multiplier)
            : (double)number_of(lookup, "x-retry-multiplier", RETRY_MULTIPLIER);
}

bool terms_of_queue(const struct term_sources *sources, struct queue_terms *terms)
{
    struct lookup lookup = {sources, false};
    *terms = (struct queue_terms){.is_quorum = says(&lookup, "x-queue-type", "quorum")};
    lookup.has_found_any = terms->is_quorum;
    read_limits(&lookup, terms);
    read_retry(&lookup, terms);
    terms->max_priority = (uint8_t)number_of(&lookup, "x-max-priority", terms->is_quorum ? 1 : 0);
    terms->has_single_active_consumer = is_on(&lookup, "x-single-active-consumer");
    terms->dead_letter_exchange = choice_of(&lookup, "x-dead-letter-exchange").bytes;
    terms->dead_letter_key = choice_of(&lookup, "x-dead-letter-routing-key").bytes;
    /* Dead letters that wait would get round a length limit that makes more of them. */
    bool has_limit = terms->max_length != UNLIMITED || terms->max_bytes != UNLIMITED;
    terms->insists_on_dead_letters = says(&lookup, "x-dead-letter-strategy", "at-least-once") &&
                                     (!has_limit || terms->overflow == OVERFLOW_REJECT_PUBLISH);
    if (is_on(&lookup, "x-message-deduplication")) {
        terms->dedup_size = limit_of(&lookup, "x-cache-size", DEDUP_SIZE);
        terms->dedup_ttl_ms = limit_of(&lookup, "x-cache-ttl", UNLIMITED);
        terms->dedup_header = choice_of(&lookup, "x-deduplication-header").bytes;
    }
    return lookup.has_found_any;
}

struct stream_limits terms_of_stream(const struct term_sources *sources)
{
    struct lookup lookup = {sources, false};
    return (struct stream_limits){limit_of(&lookup, "x-max-age", 0),
                                  limit_of(&lookup, "x-max-length-bytes", 0)};
}

struct slice terms_alternate_exchange(const struct term_sources *sources)
{
    return choice_of(&(struct lookup){sources, false}, "alternate-exchange").bytes;
}

bool interval_read(struct slice text, uint64_t *duration_ms)
{
    static const char units[] = {'s', 'm', 'h', 'D', 'M', 'Y'};
    static const uint64_t seconds[] = {1, 60, 3600, 86400, 30 * 86400, 365 * 86400};
    const char *unit = text.size > 1 ? memchr(units, text.data[text.size - 1], sizeof units) : NULL;
    uint64_t count;
    return unit && decimal_parse_clamped(slice_of(text.data, text.size - 1), &count) &&
           !__builtin_mul_overflow(count, seconds[unit - units] * 1000, duration_ms);
}
