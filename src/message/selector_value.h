/* The values that a selector computes with. STOMP headers are all text, so a text converts to a
 * number or a boolean where one is wanted. */
#pragma once

#include "base/slice.h"

enum {
    SELECTOR_NUMBER_MAX_BYTES = 100 /* in a literal, or in a text that is to convert */
};

enum selector_kind {
    SELECTOR_UNKNOWN, /* SQL's NULL */
    SELECTOR_BOOLEAN,
    SELECTOR_EXACT,
    SELECTOR_APPROXIMATE, /* never NaN */
    SELECTOR_TEXT,
    SELECTOR_OPAQUE, /* not NULL, but of no use to any other operator: a table, say */
};

struct selector_value {
    enum selector_kind kind;
    union {
        bool boolean;
        int64_t exact;
        double approximate;
        struct slice text;
    };
};

/* In this order AND is the lesser of two, and OR the greater. */
enum selector_truth {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
};

/* A comparison is the set of outcomes that make it true. */
enum {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
};

/* In a LIKE pattern, % and _ are replaced by these bytes, which UTF-8 never holds. */
enum {
    PATTERN_ANY = 0xFF,
    PATTERN_ONE = 0xFE,
};

#define SELECTOR_NULL ((struct selector_value){.kind = SELECTOR_UNKNOWN})

static inline struct selector_value selector_of_boolean(bool boolean)
{
    return (struct selector_value){SELECTOR_BOOLEAN, .boolean = boolean};
}

static inline struct selector_value selector_of_exact(int64_t exact)
{
    return (struct selector_value){SELECTOR_EXACT, .exact = exact};
}

static inline struct selector_value selector_of_approximate(double approximate)
{
    return (struct selector_value){SELECTOR_APPROXIMATE, .approximate = approximate};
}

static inline struct selector_value selector_of_text(struct slice text)
{
    return (struct selector_value){SELECTOR_TEXT, .text = text};
}

static inline bool selector_is_number(struct selector_value value)
{
    return value.kind == SELECTOR_EXACT || value.kind == SELECTOR_APPROXIMATE;
}

/* Whether the comparison is one of <, <=, > and >=. */
static inline bool selector_is_ordering(unsigned orders)
{
    return !(orders & ORDER_LESS) != !(orders & ORDER_GREATER);
}

/* Each gives unknown for what is not, and doesn't spell, what is wanted. */
struct selector_value selector_to_number(struct selector_value value);
enum selector_truth selector_to_truth(struct selector_value value);

/* `symbol` is +, -, * or /. An exact result beyond 64 bits becomes approximate. Division by zero,
 * and a result beyond the range of a double, are unknown. */
struct selector_value selector_calculate(struct selector_value a, uint8_t symbol,
                                         struct selector_value b);
enum selector_truth selector_compare(struct selector_value a, unsigned orders,
                                     struct selector_value b);
/* At worst, takes time in proportion to the product of the two lengths. */
enum selector_truth selector_like(struct selector_value value, struct slice pattern);
