#include "message/selector_value.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* STOMP doesn't trim values, and people write "name: value". */
#define BLANKS SLICE(" \t")

static enum selector_truth truth_of(bool is_true)
{
    return is_true ? TRUTH_TRUE : TRUTH_FALSE;
}

static struct selector_value finite_or_null(double number)
{
    return isfinite(number) ? selector_of_approximate(number) : SELECTOR_NULL;
}

static struct selector_value parse_number(struct slice text)
{
    char digits[SELECTOR_NUMBER_MAX_BYTES + 1];
    if (text.size == 0 || text.size > SELECTOR_NUMBER_MAX_BYTES)
        return SELECTOR_NULL;
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    /* strtod alone would also take "nan", "infinity" and hexadecimal. */
    if (strspn(digits, "0123456789+-.eE") < text.size)
        return SELECTOR_NULL;

    char *end = NULL;
    errno = 0;
    int64_t exact = strtoll(digits, &end, 10);
    if (*end == '\0' && errno == 0)
        return selector_of_exact(exact);
    double approximate = strtod(digits, &end);
    return *end == '\0' ? finite_or_null(approximate) : SELECTOR_NULL;
}

struct selector_value selector_to_number(struct selector_value value)
{
    if (value.kind == SELECTOR_TEXT)
        return parse_number(slice_trim(value.text, BLANKS));
    return selector_is_number(value) ? value : SELECTOR_NULL;
}

static struct selector_value to_boolean(struct selector_value value)
{
    if (value.kind == SELECTOR_TEXT && slice_spells(slice_trim(value.text, BLANKS), "true"))
        return selector_of_boolean(true);
    if (value.kind == SELECTOR_TEXT && slice_spells(slice_trim(value.text, BLANKS), "false"))
        return selector_of_boolean(false);
    return value.kind == SELECTOR_BOOLEAN ? value : SELECTOR_NULL;
}

enum selector_truth selector_to_truth(struct selector_value value)
{
    value = to_boolean(value);
    return value.kind == SELECTOR_BOOLEAN ? truth_of(value.boolean) : TRUTH_UNKNOWN;
}

static double double_of(struct selector_value number)
{
    return number.kind == SELECTOR_EXACT ? (double)number.exact : number.approximate;
}

static bool calculate_exactly(int64_t a, uint8_t symbol, int64_t b, int64_t *result)
{
    switch (symbol) {
    case '+':
        return !__builtin_add_overflow(a, b, result);
    case '-':
        return !__builtin_sub_overflow(a, b, result);
    case '*':
        return !__builtin_mul_overflow(a, b, result);
    default:
        if (b == 0 || (a == INT64_MIN && b == -1))
            return false;
        *result = a / b;
        return true;
    }
}

struct selector_value selector_calculate(struct selector_value a, uint8_t symbol,
                                         struct selector_value b)
{
    a = selector_to_number(a);
    b = selector_to_number(b);
    if (a.kind == SELECTOR_UNKNOWN || b.kind == SELECTOR_UNKNOWN)
        return SELECTOR_NULL;
    int64_t exact = 0;
    if (a.kind == SELECTOR_EXACT && b.kind == SELECTOR_EXACT &&
        calculate_exactly(a.exact, symbol, b.exact, &exact))
        return selector_of_exact(exact);

    double x = double_of(a);
    double y = double_of(b);
    switch (symbol) {
    case '+':
        return finite_or_null(x + y);
    case '-':
        return finite_or_null(x - y);
    case '*':
        return finite_or_null(x * y);
    default:
        return y == 0 ? SELECTOR_NULL : finite_or_null(x / y);
    }
}

static unsigned order_of(bool is_less, bool is_greater)
{
    if (is_less)
        return ORDER_LESS;
    return is_greater ? ORDER_GREATER : ORDER_EQUAL;
}

static struct selector_value convert_to_meet(struct selector_value value, unsigned orders,
                                             struct selector_value other)
{
    if (value.kind != SELECTOR_TEXT)
        return value.kind == SELECTOR_OPAQUE ? SELECTOR_NULL : value;
    if (selector_is_ordering(orders) || selector_is_number(other))
        return selector_to_number(value);
    return other.kind == SELECTOR_BOOLEAN ? to_boolean(value) : value;
}

enum selector_truth selector_compare(struct selector_value a, unsigned orders,
                                     struct selector_value b)
{
    a = convert_to_meet(a, orders, b);
    b = convert_to_meet(b, orders, a);
    if (a.kind == SELECTOR_UNKNOWN || b.kind == SELECTOR_UNKNOWN)
        return TRUTH_UNKNOWN;
    if (a.kind == SELECTOR_EXACT && b.kind == SELECTOR_EXACT)
        return truth_of(orders & order_of(a.exact < b.exact, b.exact < a.exact));
    if (selector_is_number(a) && selector_is_number(b))
        return truth_of(orders &
                        order_of(double_of(a) < double_of(b), double_of(b) < double_of(a)));
    /* JMS makes every comparison of unlike types false, <> included. */
    if (a.kind != b.kind || selector_is_ordering(orders))
        return TRUTH_FALSE;
    bool is_equal = a.kind == SELECTOR_TEXT ? slice_equals(a.text, b.text) : a.boolean == b.boolean;
    return truth_of(is_equal == (orders == ORDER_EQUAL));
}

/* A byte that is not UTF-8 counts as a character. */
static size_t character_size(struct slice text, size_t at)
{
    if (text.data[at] < 0x80)
        return 1;
    size_t size = slice_utf8_character_size(slice_of(text.data + at, text.size - at));
    return MAX(size, 1);
}

/* On a mismatch only the latest % takes more: whatever an earlier one could take, it can too. */
static bool matches_pattern(struct slice text, struct slice pattern)
{
    size_t at = 0;
    size_t step = 0;
    size_t retry_at = 0;
    size_t retry_step = 0; /* just after the latest %; 0 before the first */
    while (at < text.size) {
        int wanted = step < pattern.size ? pattern.data[step++] : -1;
        if (wanted == PATTERN_ANY) {
            if (step == pattern.size)
                return true;
            retry_at = at;
            retry_step = step;
        } else if (wanted == PATTERN_ONE) {
            at += character_size(text, at);
        } else if (wanted == text.data[at]) {
            at++;
        } else if (retry_step > 0) {
            retry_at += character_size(text, retry_at);
            at = retry_at;
            step = retry_step;
        } else {
            return false;
        }
    }
    while (step < pattern.size && pattern.data[step] == PATTERN_ANY)
        step++;
    return step == pattern.size;
}

enum selector_truth selector_like(struct selector_value value, struct slice pattern)
{
    if (value.kind == SELECTOR_UNKNOWN || value.kind == SELECTOR_OPAQUE)
        return TRUTH_UNKNOWN;
    return truth_of(value.kind == SELECTOR_TEXT && matches_pattern(value.text, pattern));
}
