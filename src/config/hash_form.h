/* Telling the forms of a password's hash apart. */
#pragma once

#include "base/slice.h"

enum {
    BCRYPT_COST_MIN = 4,
    BCRYPT_COST_USUAL = 10,
    BCRYPT_COST_MAX = 15, /* each step doubles the time, and a login has ten seconds */
    RABBITMQ_SALT_BYTES = 4,
};

enum hash_form {
    HASH_INVALID,
    HASH_NONE, /* the empty text, which no password matches */
    HASH_BCRYPT,
    HASH_SHA256, /* RabbitMQ's two: base64 of a salt, and of the digest of that and the password */
    HASH_SHA512,
};

enum hash_form hash_form_of(struct slice hash);
