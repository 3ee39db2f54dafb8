#include "config/hash_form.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/decimal.h"
#include "base/reader.h"

enum {
    BCRYPT_TAIL_BYTES = 53, /* the salt and the digest */
    SHA256_BYTES = 32,
    SHA512_BYTES = 64,
};

/* Nothing else may reach crypt(3), which would take a plain word for DES. */
static bool is_bcrypt(struct slice hash)
{
    struct reader rest = reader_of(hash);
    bool has_prefix = slice_equals(read_bytes(&rest, 2), SLICE("$2")) &&
                      slice_has_byte(SLICE("aby"), read_u8(&rest)) && read_u8(&rest) == '$';
    uint64_t cost;
    if (!has_prefix || !decimal_parse_clamped(read_bytes(&rest, 2), &cost) ||
        cost < BCRYPT_COST_MIN || cost > BCRYPT_COST_MAX || read_u8(&rest) != '$' ||
        rest.left != BCRYPT_TAIL_BYTES)
        return false;
    while (rest.left > 0) {
        uint8_t byte = read_u8(&rest);
        if (!isalnum(byte) && byte != '.' && byte != '/')
            return false;
    }
    return true;
}

enum hash_form hash_form_of(struct slice hash)
{
    if (hash.size == 0)
        return HASH_NONE;
    if (is_bcrypt(hash))
        return HASH_BCRYPT;
    struct buffer bytes = {0};
    size_t size = base64_decode(hash, &bytes) ? bytes.size : 0;
    buffer_free(&bytes);
    if (size == RABBITMQ_SALT_BYTES + SHA256_BYTES)
        return HASH_SHA256;
    return size == RABBITMQ_SALT_BYTES + SHA512_BYTES ? HASH_SHA512 : HASH_INVALID;
}
