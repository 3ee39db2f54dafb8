/* What a queue's or an exchange's arguments and policies come to. */
#pragma once

#include "base/slice.h"

#define UNLIMITED UINT64_MAX

enum overflow {
    OVERFLOW_DROP_HEAD,
    OVERFLOW_REJECT_PUBLISH,
    OVERFLOW_REJECT_PUBLISH_DLX,
};

/* Tables that have passed their checks. Any may be empty. */
struct term_sources {
    struct slice arguments;
    struct slice policy;
    struct slice operator_policy;
};

/* Slices point into the sources, and have NULL data where there is none. */
struct queue_terms {
    uint64_t message_ttl_ms; /* these six may be UNLIMITED */
    uint64_t expires_ms;
    uint64_t max_length;
    uint64_t max_bytes;
    uint64_t delivery_limit;
    uint64_t consumer_timeout_ms;
    enum overflow overflow;
    uint8_t max_priority;
    bool is_quorum;
    bool has_single_active_consumer;

    struct slice dead_letter_exchange;
    struct slice dead_letter_key;
    bool insists_on_dead_letters;

    uint64_t retry_delay_ms; /* 0 for none */
    uint64_t retry_max_delay_ms;
    double retry_multiplier;

    uint64_t dedup_size; /* 0 for none */
    uint64_t dedup_ttl_ms;
    struct slice dedup_header;
};

/* 0 is no limit. */
struct stream_limits {
    uint64_t max_age_ms;
    uint64_t max_size_bytes;
};

/* Returns false if they ask for nothing but a plain queue. */
bool terms_of_queue(const struct term_sources *sources, struct queue_terms *terms);
struct stream_limits terms_of_stream(const struct term_sources *sources);
/* Empty if there is none. */
struct slice terms_alternate_exchange(const struct term_sources *sources);

/* A number and a unit, such as 7D. */
bool interval_read(struct slice text, uint64_t *duration_ms);
