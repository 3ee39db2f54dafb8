/* Cuts a selector into tokens. Literals are written as in Java, and names and texts as in SQL. */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "message/selector_value.h"

enum selector_token_kind {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or a symbol */
    TOKEN_NAME,
    TOKEN_LITERAL,
};

struct selector_token {
    enum selector_token_kind kind;
    struct slice source;
    struct selector_value value; /* of a literal; for a name, its text */
};

struct selector_lexer {
    struct slice text; /* UTF-8 */
    struct reader rest;
    uint8_t *strings; /* room for all of `text`, where what is in quotes is written out */
    struct error *error;
    bool failed;
    struct selector_token token; /* the current one; the end, once anything has failed */
};

void selector_lexer_advance(struct selector_lexer *lexer);
/* Whether the current token is this keyword, in any case, or this symbol. */
bool selector_lexer_is_at(const struct selector_lexer *lexer, const char *word);

/* Sets the error, with the position of `at` in front. Only the first failure counts. */
__attribute__((format(printf, 3, 4))) void
selector_lexer_fail(struct selector_lexer *lexer, const uint8_t *at, const char *format, ...);
/* Fails because the current token is not `wanted`. */
void selector_lexer_fail_expecting(struct selector_lexer *lexer, const char *wanted);
