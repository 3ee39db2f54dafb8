/* Selectors, against one message that has a header of every type. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "message/properties.h"
#include "message/selector.h"
#include "message/selector_parser.h"
#include "message/table.h"
#include "support/unit.h"

static struct buffer message;

static void put_field(struct buffer *table, const char *name, uint8_t type, struct slice bytes)
{
    put_short_string(table, slice_of_text(name));
    put_u8(table, type);
    put_bytes(table, bytes);
}

/* Frees `headers`. */
static void use_headers(struct buffer *headers)
{
    message.size = 0;
    put_be16(&message, property_flag(PROPERTY_HEADERS));
    put_long_string(&message, buffer_slice(headers));
    buffer_free(headers);
    struct error error;
    assert_true(properties_validate(buffer_slice(&message), &error));
}

static void use_text(struct slice text)
{
    struct buffer headers = {0};
    table_put_string(&headers, "s", text);
    use_headers(&headers);
}

static int use_sample(__attribute__((unused)) void **state)
{
    static const char *const texts[][2] = {
        {"color", "red"},       {"color", "blue"}, {"ten", "10"}, {"nine", "9"},
        {"price", "2.50"},      {"flag", "True"},  {"empty", ""}, {"quote", "it's"},
        {"größe", "é€🐿"}, {"x-a.b", "1"},    {"and", "2"},  {"a\"b", "3"},
        {"$_1", "4"},
    };
    struct buffer headers = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_put_string(&headers, texts[i][0], slice_of_text(texts[i][1]));
    table_put_boolean(&headers, "yes", true);
    table_put_boolean(&headers, "no", false);
    table_put_table(&headers, "nested", SLICE(""));
    put_field(&headers, "void", 'V', SLICE(""));
    put_field(&headers, "byte", 'b', SLICE("\xFF"));
    put_field(&headers, "octet", 'B', SLICE("\xFF"));
    put_field(&headers, "five", 'I', SLICE("\0\0\0\5"));
    put_field(&headers, "least", 'l', SLICE("\x80\0\0\0\0\0\0\0"));
    put_field(&headers, "time", 'T', SLICE("\0\0\0\0\0\0\1\0"));
    put_field(&headers, "single", 'f', SLICE("\x3F\x8C\xCC\xCD"));
    put_field(&headers, "double", 'd', SLICE("\x3F\xF8\0\0\0\0\0\0"));
    put_field(&headers, "nan", 'd', SLICE("\x7F\xF8\0\0\0\0\0\0"));
    put_field(&headers, "infinite", 'd', SLICE("\x7F\xF0\0\0\0\0\0\0"));
    put_field(&headers, "decimal", 'D', SLICE("\2\0\0\1\x3A"));
    put_field(&headers, "bytes", 'x', SLICE("\0\0\0\2hi"));
    use_headers(&headers);
    return 0;
}

static int free_message(__attribute__((unused)) void **state)
{
    buffer_free(&message);
    return 0;
}

static bool matches(const char *text)
{
    struct error error;
    struct selector *selector = selector_new(slice_of_text(text), &error);
    if (!selector)
        fail_msg("%s: %s", text, error.message);
    bool is_match = selector_matches(selector, buffer_slice(&message));
    selector_free(selector);
    return is_match;
}

/* Unknown shows in that neither a condition nor its negation matches. */
static void expect_truth(enum selector_truth expected, const char *text)
{
    char *negation = memory_format("NOT (%s)", text);
    if (matches(text) != (expected == TRUTH_TRUE) || matches(negation) != (expected == TRUTH_FALSE))
        fail_msg("%s is not %s", text, (const char *[]){"false", "unknown", "true"}[expected]);
    free(negation);
}

static void expect_each(enum selector_truth expected, const char *const *texts)
{
    for (; *texts; texts++)
        expect_truth(expected, *texts);
}

#define expect_true(...) expect_each(TRUTH_TRUE, (const char *[]){__VA_ARGS__, NULL})
#define expect_false(...) expect_each(TRUTH_FALSE, (const char *[]){__VA_ARGS__, NULL})
#define expect_unknown(...) expect_each(TRUTH_UNKNOWN, (const char *[]){__VA_ARGS__, NULL})

static void expect_error(const char *text, const char *expected)
{
    struct error error;
    assert_null(selector_new(slice_of_text(text), &error));
    assert_string_equal(error.message, expected);
}

TEST(a_selector_keeps_its_own_copy_of_its_text)
{
    char text[] = " color = 'red' ";
    struct error error;
    struct selector *selector = selector_new(slice_of_text(text), &error);
    memset(text, 'x', strlen(text));
    assert_slice_equal(selector_text(selector), SLICE(" color = 'red' "));
    assert_true(selector_matches(selector, buffer_slice(&message)));
    selector_free(selector);
    selector_free(NULL);
}

TEST(an_empty_selector_matches_everything)
{
    assert_true(matches("") && matches(" \t\r\n\f"));
}

TEST(comparisons)
{
    expect_true("five = 5", "five <> 4", "five != 6", "five < 6", "five <= 5", "five > 4",
                "five >= 5", "5.0 = five", "color = 'red'", "color <> 'Red'", "yes = TRUE",
                "yes <> no", "empty = ''", "(five > 1) = yes",
                "9007199254740993 > 9007199254740992");
    expect_false("five <> 5", "five < 5", "five > 5", "five <= 4.9", "five >= 5.1",
                 "color = 'blue'", "color = 'red '", "no = true");
    expect_unknown("gone = 1", "gone <> 1", "gone = gone", "void = 'a'", "Color = 'red'");
}

TEST(unlike_types_compare_as_false)
{
    expect_false("yes = 1", "yes <> 1", "five = TRUE", "yes > no", "five LIKE '5'",
                 "yes BETWEEN 0 AND 1", "yes NOT BETWEEN 0 AND 1");
}

TEST(literals)
{
    expect_true("0x1F = 31", "0XeL = 14", "0xe+1 = 15", "017 = 15", "0 = -0", "57l = +57", "7. = 7",
                ".5 = 0.5", "7E3 = 7000", "-57.9e-1 = -5.79", "2d = 2F", "08.5 = 8.5",
                "least = -9223372036854775808", "quote = 'it''s'", "'''' <> ''", "tRuE");
}

TEST(names)
{
    expect_true("größe = 'é€🐿'", "\"x-a.b\" = 1", "\"and\" = 2", "\"a\"\"b\" = 3",
                "$_1 = 4", "\"color\"='red'and(five=5)", "android IS NULL", "\"\" IS NULL");
}

TEST(headers_of_every_type)
{
    expect_true("byte = -1", "octet = 255", "time = 256", "single = 1.1f", "single <> 1.1",
                "double = 1.5", "decimal = 3.14", "bytes = 'hi'", "infinite > 1e308",
                "void IS NULL", "gone is null", "empty IS NOT NULL", "nested IS NOT NULL",
                "nan IS NOT NULL");
    expect_unknown("nested = nested", "nested LIKE '%'", "nested", "nan <> 1", "nan + 1 > 0",
                   "infinite - infinite = 0");
}

TEST(text_converts_where_a_number_or_a_boolean_is_wanted)
{
    expect_true("ten = 10", "10.0 = ten", "ten > nine", "price = 2.5", "price <> '2.5'",
                "ten + nine = 19", "-ten = -10", "ten / 4 = 2", "five = '5'", "ten > '9'", "flag",
                "flag = TRUE", "flag = yes", "no = 'FALSE'", "ten BETWEEN nine AND 11");
    expect_unknown("color = 1", "color <> 1", "color > ten", "color + 1 = 1", "empty = 0", "color",
                   "ten = TRUE", "five", "yes + 1 = 2");
}

TEST(only_decimal_text_is_a_number)
{
    static const char *const tens[] = {"+10", "010", " 10\t", "1e1", "10.", "100E-1"};
    for (size_t i = 0; i < COUNT_OF(tens); i++) {
        use_text(slice_of_text(tens[i]));
        expect_true("s = 10");
    }
    const struct slice others[] = {
        SLICE("0xA"),   SLICE("10L"), SLICE("1 0"), SLICE("1,0"), SLICE("nan"),  SLICE("inf"),
        SLICE("1e999"), SLICE("-"),   SLICE("."),   SLICE("1e"),  SLICE("10\0"), SLICE("--1"),
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        use_text(others[i]);
        expect_unknown("s = 10");
    }
    use_text(SLICE("99999999999999999999"));
    expect_true("s = 1e20");

    char *digits = memory_format("%0*d", SELECTOR_NUMBER_MAX_BYTES + 1, 7);
    use_text(slice_of_text(digits + 1));
    expect_true("s = 7");
    use_text(slice_of_text(digits));
    expect_unknown("s = 7");
    free(digits);
}

TEST(arithmetic)
{
    expect_true("1 + 2 * 3 = 7", "(1 + 2) * 3 = 9", "10 - 3 - 2 = 5", "24 / 4 / 2 = 3", "7 / 2 = 3",
                "-7 / 2 = -3", "7 / 2.0 = 3.5", "- -five = +five", "2 * -(1 + 2) = -6", "5-1=4",
                "1 - -1 = 2", "10 - (3 - 2) = 9", "gone + 1 IS NULL");
}

TEST(arithmetic_never_wraps_or_faults)
{
    expect_true("9223372036854775807 + 1 > 0", "least - 1 < 0", "-least > 0", "least / -1 > 0",
                "least * least > 1e37");
    expect_unknown("1 / 0 = 0", "0 / 0 = 0", "1.0 / 0 > 0", "1 / -0.0 < 0", "1e308 * 10 > 0");
}

TEST(logic_has_three_values)
{
    static const char *const operands[] = {"no", "gone", "yes"};
    for (unsigned a = TRUTH_FALSE; a <= TRUTH_TRUE; a++) {
        for (unsigned b = TRUTH_FALSE; b <= TRUTH_TRUE; b++) {
            char *both = memory_format("%s AND %s", operands[a], operands[b]);
            char *either = memory_format("%s or %s", operands[a], operands[b]);
            expect_truth(MIN(a, b), both);
            expect_truth(MAX(a, b), either);
            free(both);
            free(either);
        }
    }
    expect_true("yes OR yes AND no", "NOT five = 4", "Not no And yes", "NOT NOT yes");
    expect_false("(yes OR yes) AND no", "NOT yes AND no");
}

TEST(between_and_in)
{
    expect_true("five BETWEEN 5 AND 5", "five between 2 + 2 and ten AND yes",
                "five NOT BETWEEN 6 AND gone", "color IN ('blue', 'red')", "color NOT IN ('')",
                "five IN (-5, 5)", "five IN ('5')", "ten IN (10)", "color IN (1, 'red')");
    expect_false("five BETWEEN 6 AND 4", "five NOT BETWEEN 5 AND 6", "color in ('RED')");
    expect_unknown("gone BETWEEN 1 AND 2", "five BETWEEN 1 AND gone", "gone IN ('a')",
                   "gone NOT IN ('a')", "color IN (1, 'blue')");
}

TEST(like)
{
    expect_true("color LIKE 'red'", "color LIKE 'r_d'", "color like '%'", "color LIKE '%%e%%'",
                "empty LIKE '%'", "empty LIKE ''", "color NOT LIKE 'R%'", "größe LIKE '_€_'");
    expect_false("color LIKE 're'", "color LIKE 'red_'", "color LIKE 'r.d'", "empty LIKE '_'",
                 "größe LIKE '%____'");
    expect_unknown("gone LIKE '%'", "gone NOT LIKE '%'");

    use_text(SLICE("_5%\\é"));
    expect_true("s LIKE '\\_5\\%\\\\_' ESCAPE '\\'", "s LIKE 'é_%é%_éé' escape 'é'",
                "s LIKE '_5%%__' ESCAPE '%'", "s LIKE '%\\_'");
    expect_false("s LIKE '_!_%' ESCAPE '!'");
    use_text(SLICE("\xFF\0\xFE\xC3"));
    expect_true("s LIKE '____'", "s LIKE '%_'");
}

TEST(like_does_not_try_every_split)
{
    struct buffer text = {0};
    memset(buffer_extend(&text, 100000), 'a', 100000);
    use_text(buffer_slice(&text));
    text.size = 0;
    put_bytes(&text, SLICE("s LIKE '"));
    for (int i = 0; i < 2000; i++)
        put_bytes(&text, SLICE("%a"));
    put_bytes(&text, SLICE("%b'\0"));
    expect_false((const char *)text.data);
    buffer_free(&text);
}

static void use_all_properties(uint64_t timestamp)
{
    message.size = 0;
    put_be16(&message, 0xFFF8);
    put_bytes(&message, SLICE("\4json\4gzip"));
    put_long_string(&message, SLICE("\4typeS\0\0\0\6header"));
    put_bytes(&message, SLICE("\2\7\2id\5inbox\00260\3mid"));
    put_be64(&message, timestamp);
    put_bytes(&message, SLICE("\5order\5guest\0"));
    struct error error;
    assert_true(properties_validate(buffer_slice(&message), &error));
}

TEST(properties_have_their_jms_and_stomp_names)
{
    use_all_properties(1700000000);
    expect_true("JMSCorrelationID = 'id'", "JMSMessageID = 'mid'", "JMSType = 'order'",
                "JMSPriority = 7", "JMSDeliveryMode = 'PERSISTENT'", "JMSTimestamp = 1700000000000",
                "jmstype IS NULL");
    expect_true("\"content-type\" = 'json'", "\"content-encoding\" = 'gzip'", "persistent",
                "persistent = 'true'", "priority = '7'", "\"correlation-id\" = 'id'",
                "\"reply-to\" = 'inbox'", "expiration = 60", "\"amqp-message-id\" = 'mid'",
                "timestamp = 1700000000", "type = 'order'", "\"user-id\" = 'guest'",
                "\"app-id\" = ''");
    use_all_properties(1700000000123);
    expect_true("JMSTimestamp = 1700000000123", "timestamp = JMSTimestamp");
    use_all_properties(UINT64_MAX);
    expect_true("JMSTimestamp > 1e19");
}

TEST(an_absent_property_is_a_header_of_its_name_or_else_its_default)
{
    struct buffer headers = {0};
    table_put_string(&headers, "type", SLICE("header"));
    use_headers(&headers);
    expect_true("type = 'header'", "JMSType IS NULL");

    message.size = 0;
    put_be16(&message, 0);
    expect_true("JMSPriority = 4", "priority IS NULL", "JMSDeliveryMode = 'NON_PERSISTENT'",
                "NOT persistent", "JMSTimestamp IS NULL", "color IS NULL");
}

TEST(errors_say_what_and_where)
{
    static const char *const cases[][2] = {
        {"a =", "4: expected a name or a value, found the end"},
        {"é == 1", "4: expected a name or a value, found ="},
        {"a = 1 b", "7: expected an operator or the end, found b"},
        {"1 < a < 3", "7: expected an operator or the end, found <"},
        {"a 'b\nc'", "3: expected an operator or the end, found 'b..."},
        {"(a = 1", "7: expected ), found the end"},
        {"a = 'b", "5: this ' is never closed"},
        {"a = -'b", "6: this ' is never closed"},
        {"a.b = 1", "2: unexpected .; put a name in \"double quotes\" and a text in 'single'"},
        {"a\1", "2: unexpected control character 0x01"},
        {"a = '\xFF'", "6: not valid UTF-8"},
        {"a = ‘b’", "5: a typographic quote, dash or space; use the ASCII one"},
        {"a\u00A0= 1", "2: a typographic quote, dash or space; use the ASCII one"},
        {"a = 1x", "5: 1x is not a number"},
        {"a = 1.2.3", "5: 1.2.3 is not a number"},
        {"a = 09", "5: 09 starts with 0, which makes it octal, but has an 8 or a 9"},
        {"a = 1e999", "5: 1e999 is too large"},
        {"a = 9223372036854775808", "5: 9223372036854775808 does not fit in 64 bits"},
        {"a = -9223372036854775809", "6: 9223372036854775809 does not fit in 64 bits"},
        {"a = NULL", "5: NULL is not a value; use IS NULL or IS NOT NULL"},
        {"a IS TRUE", "6: expected NULL, found TRUE"},
        {"a NOT = 1", "7: expected BETWEEN, IN or LIKE, found ="},
        {"a BETWEEN 1 OR 2", "13: expected AND, found OR"},
        {"a IN ()", "7: expected a literal, found )"},
        {"a IN ('b', c)", "12: expected a literal, found c"},
        {"a LIKE \"b\"", "8: expected a text in 'single quotes', found \"b\""},
        {"a LIKE 'b' ESCAPE 'cd'", "19: ESCAPE takes exactly one character"},
        {"a LIKE 'b' ESCAPE ''", "19: ESCAPE takes exactly one character"},
        {"a LIKE 'b!' ESCAPE '!'", "8: the escape character must be followed by %, _ or itself"},
        {"a + 1", "1: expected a condition, found a number"},
        {"a AND 'b'", "7: expected a condition, found a text"},
        {"NOT 1", "5: expected a condition, found a number"},
        {"a > 'b'", "5: expected a number, found a text"},
        {"TRUE * 2 = 2", "1: expected a number, found a condition"},
        {"1 LIKE '1'", "1: expected a text, found a number"},
        {"1 = TRUE", "1: cannot compare a number with a condition"},
        {"content-type = 'a'", "1: cannot compare a number with a text; "
                               "a name with a hyphen needs \"double quotes\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *expected = memory_format("at character %s", cases[i][1]);
        expect_error(cases[i][0], expected);
        free(expected);
    }
}

/* `middle`, between `count` times `before` and as many times `after`. */
static char *surround(const char *before, const char *middle, const char *after, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; i < 2 * count + 1; i++)
        buffer_printf(&text, "%s", i == count ? middle : i < count ? before : after);
    put_u8(&text, 0);
    return (char *)text.data;
}

static void expect_limit(const char *before, const char *middle, const char *after, size_t count,
                         const char *error)
{
    char *allowed = surround(before, middle, after, count);
    char *refused = surround(before, middle, after, count + 1);
    assert_true(matches(allowed));
    expect_error(refused, error);
    free(allowed);
    free(refused);
}

TEST(length_and_nesting_are_limited_but_chains_are_not)
{
    expect_limit("", "yes", " ", SELECTOR_MAX_BYTES - 3, "4097 bytes long; the limit is 4096");
    expect_limit("1+", "1>0", "", 2046, "4097 bytes long; the limit is 4096");
    expect_limit("(", "yes", ")", SELECTOR_MAX_DEPTH, "at character 33: nested more than 32 deep");
    expect_limit("NOT ", "yes", "", SELECTOR_MAX_DEPTH,
                 "at character 129: nested more than 32 deep");
    expect_limit("-", "five=5", "", SELECTOR_MAX_DEPTH,
                 "at character 33: nested more than 32 deep");
    expect_limit("", "0=", "0", SELECTOR_NUMBER_MAX_BYTES,
                 "at character 3: a number has more than 100 characters");
}

/* One byte is one character here; `put_characters` writes e as a longer one. */
static bool is_like_by_definition(const char *text, const char *pattern)
{
    if (*pattern == '%')
        return is_like_by_definition(text, pattern + 1) ||
               (*text && is_like_by_definition(text + 1, pattern));
    if (!*text || !*pattern)
        return *text == *pattern;
    return (*pattern == '_' || *pattern == *text) && is_like_by_definition(text + 1, pattern + 1);
}

static void put_characters(struct buffer *out, char *letters, size_t max_count,
                           const char *alphabet, uint64_t *seed)
{
    size_t count = unit_random(seed, max_count + 1);
    for (size_t i = 0; i < count; i++) {
        letters[i] = alphabet[unit_random(seed, strlen(alphabet))];
        put_bytes(out, letters[i] == 'e' ? SLICE("€") : slice_of(&letters[i], 1));
    }
    letters[count] = '\0';
}

TEST(random_patterns_match_as_defined)
{
    uint64_t seed = 1;
    struct buffer out = {0};
    for (int round = 0; round < 20000; round++) {
        char text[9];
        char pattern[7];
        out.size = 0;
        put_characters(&out, text, sizeof text - 1, "aabe", &seed);
        use_text(buffer_slice(&out));
        out.size = 0;
        put_bytes(&out, SLICE("s LIKE '"));
        put_characters(&out, pattern, sizeof pattern - 1, "abe%%_", &seed);
        put_bytes(&out, SLICE("'\0"));
        if (matches((const char *)out.data) != is_like_by_definition(text, pattern))
            fail_msg("'%s' LIKE '%s'", text, pattern);
    }
    buffer_free(&out);
}

/* These two write an expression that relies on precedence, and return its value. */
static int64_t put_random_sum(struct buffer *out, int depth, uint64_t *seed)
{
    static const char *const names[] = {"byte", "0", "1", "2", "('3')", "4", "five"};
    int64_t sum = 0;
    for (uint64_t term = 0, terms = 1 + unit_random(seed, 3); term < terms; term++) {
        int64_t product = unit_random(seed, 2) ? 1 : -1;
        buffer_printf(out, "%s", product < 0 ? "-" : "+");
        for (uint64_t i = 0, factors = 1 + unit_random(seed, 2); i < factors; i++) {
            uint64_t choice = unit_random(seed, COUNT_OF(names) + (depth > 0));
            buffer_printf(out, "%s", i > 0 ? "*" : "");
            if (choice < COUNT_OF(names)) {
                buffer_printf(out, "%s", names[choice]);
                product *= (int64_t)choice - 1;
            } else {
                put_u8(out, '(');
                product *= put_random_sum(out, 0, seed);
                put_u8(out, ')');
            }
        }
        sum += product;
    }
    return sum;
}

static unsigned put_random_condition(struct buffer *out, int depth, uint64_t *seed)
{
    unsigned any = TRUTH_FALSE;
    unsigned all = TRUTH_TRUE;
    for (uint64_t i = 0, count = 1 + unit_random(seed, 4); i < count; i++) {
        bool starts_term = i > 0 && unit_random(seed, 2);
        bool is_negated = unit_random(seed, 3) == 0;
        buffer_printf(out, "%s%s",
                      i == 0        ? ""
                      : starts_term ? " OR "
                                    : " AND ",
                      is_negated ? "NOT " : "");
        unsigned truth = (unsigned)unit_random(seed, depth > 0 ? 4 : 3);
        if (truth <= TRUTH_TRUE) {
            buffer_printf(out, "%s", (const char *[]){"ten < 9", "color = 1", "flag"}[truth]);
        } else {
            put_u8(out, '(');
            truth = put_random_condition(out, depth - 1, seed);
            put_u8(out, ')');
        }
        truth = is_negated ? TRUTH_TRUE - truth : truth;
        any = starts_term ? MAX(any, all) : any;
        all = starts_term ? truth : MIN(all, truth);
    }
    return MAX(any, all);
}

TEST(random_expressions_have_the_value_that_they_were_built_with)
{
    uint64_t seed = 2;
    struct buffer out = {0};
    for (int round = 0; round < 2000; round++) {
        out.size = 0;
        int64_t sum = put_random_sum(&out, 1, &seed);
        buffer_printf(&out, " = %" PRId64 " AND (", sum);
        unsigned truth = put_random_condition(&out, 2, &seed);
        put_bytes(&out, SLICE(")\0"));
        expect_truth(truth, (const char *)out.data);
    }
    buffer_free(&out);
}

/* Under the sanitizers, this finds the leaks and overruns of the error paths. */
TEST(random_tokens_give_a_selector_or_an_error)
{
    static const char *const tokens[] = {
        "color",    "least",     "nested", "ten",    "yes",  " AND ",
        " OR ",     " NOT ",     " IS ",   " NULL ", " IN ", " LIKE ",
        " ESCAPE ", " BETWEEN ", "(",      ")",      ",",    "=",
        "<",        ">",         "+",      "-",      "*",    "/",
        "0",        "1",         ".",      "e",      "'%_'", "'%'",
        "''",       "'",         "\"",     "é",      "\xC3", "9223372036854775808",
    };
    uint64_t seed = 3;
    size_t valid_count = 0;
    for (int round = 0; round < 100000; round++) {
        struct buffer text = {0};
        for (uint64_t count = 1 + unit_random(&seed, 7); count > 0; count--)
            put_bytes(&text, slice_of_text(tokens[unit_random(&seed, COUNT_OF(tokens))]));
        struct error error;
        struct selector *selector = selector_new(buffer_slice(&text), &error);
        if (selector)
            selector_matches(selector, buffer_slice(&message));
        else
            assert_true(slice_starts_with(slice_of_text(error.message), SLICE("at character ")));
        valid_count += selector != NULL;
        selector_free(selector);
        buffer_free(&text);
    }
    assert_true(valid_count > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_selector_keeps_its_own_copy_of_its_text, use_sample),
        cmocka_unit_test_setup(an_empty_selector_matches_everything, use_sample),
        cmocka_unit_test_setup(comparisons, use_sample),
        cmocka_unit_test_setup(unlike_types_compare_as_false, use_sample),
        cmocka_unit_test_setup(literals, use_sample),
        cmocka_unit_test_setup(names, use_sample),
        cmocka_unit_test_setup(headers_of_every_type, use_sample),
        cmocka_unit_test_setup(text_converts_where_a_number_or_a_boolean_is_wanted, use_sample),
        cmocka_unit_test_setup(only_decimal_text_is_a_number, use_sample),
        cmocka_unit_test_setup(arithmetic, use_sample),
        cmocka_unit_test_setup(arithmetic_never_wraps_or_faults, use_sample),
        cmocka_unit_test_setup(logic_has_three_values, use_sample),
        cmocka_unit_test_setup(between_and_in, use_sample),
        cmocka_unit_test_setup(like, use_sample),
        cmocka_unit_test_setup(like_does_not_try_every_split, use_sample),
        cmocka_unit_test_setup(properties_have_their_jms_and_stomp_names, use_sample),
        cmocka_unit_test_setup(an_absent_property_is_a_header_of_its_name_or_else_its_default,
                               use_sample),
        cmocka_unit_test_setup(errors_say_what_and_where, use_sample),
        cmocka_unit_test_setup(length_and_nesting_are_limited_but_chains_are_not, use_sample),
        cmocka_unit_test_setup(random_patterns_match_as_defined, use_sample),
        cmocka_unit_test_setup(random_expressions_have_the_value_that_they_were_built_with,
                               use_sample),
        cmocka_unit_test_setup(random_tokens_give_a_selector_or_an_error, use_sample),
    };
    return cmocka_run_group_tests(tests, NULL, free_message);
}
