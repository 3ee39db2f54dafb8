#include "message/selector_lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

enum {
    EXCERPT_MAX_BYTES = 40
};

static const char *const keywords[] = {"AND",  "BETWEEN", "ESCAPE", "IN", "IS",
                                       "LIKE", "NOT",     "NULL",   "OR"};
/* The longer ones first. */
static const char *const symbols[] = {"<>", "<=", ">=", "!=", "<", ">", "=",
                                      "+",  "-",  "*",  "/",  "(", ")", ","};

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

void selector_lexer_fail(struct selector_lexer *lexer, const uint8_t *at, const char *format, ...)
{
    if (lexer->failed)
        return;
    char message[ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    size_t position = 1;
    for (const uint8_t *byte = lexer->text.data; byte < at; byte++)
        position += !is_continuation(*byte);
    error_format(lexer->error, 0, "at character %zu: %s", position, message);
    lexer->failed = true;
    lexer->token.kind = TOKEN_END;
}

/* Short, on one line, and of whole characters. */
static struct slice excerpt_of(struct slice text)
{
    size_t size = 0;
    while (size < text.size && !iscntrl(text.data[size]) &&
           (size < EXCERPT_MAX_BYTES || is_continuation(text.data[size])))
        size++;
    return slice_of(text.data, size);
}

void selector_lexer_fail_expecting(struct selector_lexer *lexer, const char *wanted)
{
    struct slice source = lexer->token.source;
    struct slice found = lexer->token.kind == TOKEN_END ? SLICE("the end") : excerpt_of(source);
    selector_lexer_fail(lexer, source.data, "expected %s, found %.*s%s", wanted, SLICE_ARGS(found),
                        found.size < source.size ? "..." : "");
}

static uint8_t peek(const struct selector_lexer *lexer, size_t offset)
{
    struct reader ahead = lexer->rest;
    read_bytes(&ahead, offset);
    return read_u8(&ahead);
}

static bool is_letter(uint8_t byte)
{
    return isalpha(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

/* Text pasted from a document brings these. Taken as letters, they would make a name that no
 * message has, and the selector would silently match nothing. */
static bool is_at_typography(const struct selector_lexer *lexer)
{
    bool is_no_break_space = peek(lexer, 0) == 0xC2 && peek(lexer, 1) == 0xA0;
    bool is_punctuation = peek(lexer, 0) == 0xE2 && peek(lexer, 1) == 0x80;
    return is_no_break_space || is_punctuation;
}

static void read_word(struct selector_lexer *lexer)
{
    struct selector_token *token = &lexer->token;
    struct slice word = slice_of(lexer->rest.next, 0);
    while ((is_letter(peek(lexer, 0)) || isdigit(peek(lexer, 0))) && !is_at_typography(lexer))
        word.size += read_bytes(&lexer->rest, 1).size;

    token->kind = TOKEN_NAME;
    token->value = selector_of_text(word);
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (slice_spells(word, keywords[i]))
            token->kind = TOKEN_WORD;
    }
    if (slice_spells(word, "TRUE") || slice_spells(word, "FALSE")) {
        token->kind = TOKEN_LITERAL;
        token->value = selector_of_boolean(slice_spells(word, "TRUE"));
    }
}

/* Inside, a quote is written twice. */
static void read_quoted(struct selector_lexer *lexer, enum selector_token_kind kind)
{
    uint8_t quote = read_u8(&lexer->rest);
    struct slice text = slice_of(lexer->strings, 0);
    for (;; text.size++) {
        uint8_t byte = read_u8(&lexer->rest);
        if (lexer->rest.failed) {
            selector_lexer_fail(lexer, lexer->token.source.data, "this %c is never closed", quote);
            return;
        }
        if (byte == quote && peek(lexer, 0) != quote)
            break;
        if (byte == quote)
            read_u8(&lexer->rest);
        *lexer->strings++ = byte;
    }
    lexer->token.kind = kind;
    lexer->token.value = selector_of_text(text);
}

/* Returns what is wrong with `digits`, or NULL. */
static const char *parse_exact(const char *digits, struct selector_value *value)
{
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(digits, &end, 0);
    if (isdigit((unsigned char)*end))
        return "starts with 0, which makes it octal, but has an 8 or a 9";
    if (*end != '\0' && strcasecmp(end, "L") != 0)
        return "is not a number";
    /* 2^63 is there for the least number. It is held as that, and the parser looks for the sign. */
    if (errno != 0 || number > (uint64_t)INT64_MAX + 1)
        return "does not fit in 64 bits";
    *value = selector_of_exact((int64_t)number);
    return NULL;
}

static const char *parse_approximate(const char *digits, struct selector_value *value)
{
    char *end = NULL;
    double number = strtod(digits, &end);
    if (strcasecmp(end, "F") == 0)
        number = strtof(digits, NULL);
    else if (*end != '\0' && strcasecmp(end, "D") != 0)
        return "is not a number";
    *value = selector_of_approximate(number);
    return isfinite(number) ? NULL : "is too large";
}

static void read_number(struct selector_lexer *lexer)
{
    bool is_hex = peek(lexer, 0) == '0' && tolower(peek(lexer, 1)) == 'x';
    char digits[SELECTOR_NUMBER_MAX_BYTES + 1] = "";
    for (size_t size = 0;; size++) {
        uint8_t byte = peek(lexer, 0);
        bool is_sign = (byte == '+' || byte == '-') && !is_hex && size > 0 &&
                       tolower((unsigned char)digits[size - 1]) == 'e';
        if (!isalnum(byte) && byte != '_' && byte != '.' && !is_sign)
            break;
        if (size == SELECTOR_NUMBER_MAX_BYTES) {
            selector_lexer_fail(lexer, lexer->token.source.data,
                                "a number has more than %d characters", SELECTOR_NUMBER_MAX_BYTES);
            return;
        }
        digits[size] = (char)read_u8(&lexer->rest);
    }
    lexer->token.kind = TOKEN_LITERAL;
    const char *problem = is_hex || !strpbrk(digits, ".eEfFdD")
                              ? parse_exact(digits, &lexer->token.value)
                              : parse_approximate(digits, &lexer->token.value);
    if (problem)
        selector_lexer_fail(lexer, lexer->token.source.data, "%s %s", digits, problem);
}

static void read_symbol(struct selector_lexer *lexer)
{
    struct slice rest = slice_of(lexer->rest.next, lexer->rest.left);
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (slice_starts_with(rest, slice_of_text(symbols[i]))) {
            read_bytes(&lexer->rest, strlen(symbols[i]));
            lexer->token.kind = TOKEN_WORD;
            return;
        }
    }
    if (iscntrl(rest.data[0]))
        selector_lexer_fail(lexer, rest.data, "unexpected control character 0x%02x", rest.data[0]);
    else
        selector_lexer_fail(lexer, rest.data,
                            "unexpected %c; put a name in \"double quotes\" and a text in 'single'",
                            rest.data[0]);
}

void selector_lexer_advance(struct selector_lexer *lexer)
{
    if (lexer->failed)
        return;
    while (isspace(peek(lexer, 0)))
        read_u8(&lexer->rest);
    const uint8_t *start = lexer->rest.next;
    lexer->token = (struct selector_token){.kind = TOKEN_END, .source = slice_of(start, 0)};
    if (lexer->rest.left == 0)
        return;

    uint8_t first = peek(lexer, 0);
    if (is_at_typography(lexer))
        selector_lexer_fail(lexer, start, "a typographic quote, dash or space; use the ASCII one");
    else if (is_letter(first))
        read_word(lexer);
    else if (first == '\'' || first == '"')
        read_quoted(lexer, first == '"' ? TOKEN_NAME : TOKEN_LITERAL);
    else if (isdigit(first) || (first == '.' && isdigit(peek(lexer, 1))))
        read_number(lexer);
    else
        read_symbol(lexer);
    lexer->token.source.size = (size_t)(lexer->rest.next - start);
}

bool selector_lexer_is_at(const struct selector_lexer *lexer, const char *word)
{
    return lexer->token.kind == TOKEN_WORD && slice_spells(lexer->token.source, word);
}
