/* Making and checking the hashes of passwords. With bcrypt, both are too slow for the loop. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    PASSWORD_MAX_BYTES = 72, /* bcrypt ignores the rest */
    PASSWORD_SECRET_BYTES = 32,
};

/* Stands for a name, a hash and a password together, and is useless without the secret. */
struct password_token {
    uint8_t bytes[32];
};

bool password_hash(struct slice password, unsigned cost, struct buffer *hash, struct error *error);
/* With RabbitMQ's salted SHA-512, which takes any length. */
void password_hash_quickly(struct slice password, struct buffer *hash);
bool password_matches(const char *hash, struct slice password);

struct password_token password_token_of(const uint8_t secret[PASSWORD_SECRET_BYTES],
                                        struct slice name, const char *hash, struct slice password);
bool password_tokens_equal(const struct password_token *a, const struct password_token *b);
