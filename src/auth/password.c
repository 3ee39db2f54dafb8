#include "auth/password.h"

#include <crypt.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/reader.h"
#include "config/hash_form.h"

/* `setting` is a hash, or a new salt in the form of one. */
static bool run_bcrypt(struct slice password, const char *setting, struct buffer *hash)
{
    struct crypt_data *data = memory_zalloc(sizeof *data);
    slice_copy((uint8_t *)data->input,
               slice_of(password.data, MIN(password.size, PASSWORD_MAX_BYTES)));
    const char *result = crypt_rn(data->input, setting, data, sizeof *data);
    bool has_result = result != NULL;
    if (has_result)
        put_bytes(hash, slice_of_text(result));
    explicit_bzero(data, sizeof *data);
    free(data);
    return has_result;
}

bool password_hash(struct slice password, unsigned cost, struct buffer *hash, struct error *error)
{
    char salt[CRYPT_GENSALT_OUTPUT_SIZE];
    if (password.size == 0 || password.size > PASSWORD_MAX_BYTES || slice_has_byte(password, '\0'))
        return error_set(error, "a password must have 1 to %d bytes, and no NUL",
                         PASSWORD_MAX_BYTES);
    return (crypt_gensalt_rn("$2b$", cost, NULL, 0, salt, sizeof salt) &&
            run_bcrypt(password, salt, hash)) ||
           error_set_errno(error, errno, "can't make a bcrypt hash");
}

static bool equal_in_constant_time(struct slice a, struct slice b)
{
    return a.size == b.size && CRYPTO_memcmp(a.data, b.data, a.size) == 0;
}

/* Wipes and frees `text`. Returns the size of the digest. */
static size_t digest_and_wipe(const EVP_MD *algorithm, struct buffer *text, uint8_t *digest)
{
    unsigned size = 0;
    bool is_digested = EVP_Digest(text->data, text->size, digest, &size, algorithm, NULL);
    memory_check(is_digested ? digest : NULL);
    OPENSSL_cleanse(text->data, text->size);
    buffer_free(text);
    return size;
}

void password_hash_quickly(struct slice password, struct buffer *hash)
{
    uint8_t stored[RABBITMQ_SALT_BYTES + EVP_MAX_MD_SIZE];
    struct buffer salted = {0};
    random_fill(stored, RABBITMQ_SALT_BYTES);
    put_bytes(&salted, slice_of(stored, RABBITMQ_SALT_BYTES));
    put_bytes(&salted, password);
    size_t size = digest_and_wipe(EVP_sha512(), &salted, stored + RABBITMQ_SALT_BYTES);
    base64_encode(hash, slice_of(stored, RABBITMQ_SALT_BYTES + size));
}

static bool matches_salted(const EVP_MD *algorithm, const char *hash, struct slice password)
{
    struct buffer stored = {0};
    struct buffer salted = {0};
    uint8_t digest[EVP_MAX_MD_SIZE];
    base64_decode(slice_of_text(hash), &stored);
    struct reader parts = reader_of(buffer_slice(&stored));
    put_bytes(&salted, read_bytes(&parts, RABBITMQ_SALT_BYTES));
    put_bytes(&salted, password);
    size_t size = digest_and_wipe(algorithm, &salted, digest);
    bool matches = equal_in_constant_time(slice_of(digest, size), read_rest(&parts));
    buffer_free(&stored);
    return matches;
}

static bool matches_bcrypt(const char *hash, struct slice password)
{
    struct buffer computed = {0};
    bool matches = run_bcrypt(password, hash, &computed) && !slice_has_byte(password, '\0') &&
                   equal_in_constant_time(buffer_slice(&computed), slice_of_text(hash));
    buffer_free(&computed);
    return matches;
}

bool password_matches(const char *hash, struct slice password)
{
    switch (hash_form_of(slice_of_text(hash))) {
    case HASH_BCRYPT:
        return matches_bcrypt(hash, password);
    case HASH_SHA256:
        return matches_salted(EVP_sha256(), hash, password);
    case HASH_SHA512:
        return matches_salted(EVP_sha512(), hash, password);
    default:
        return false;
    }
}

struct password_token password_token_of(const uint8_t secret[PASSWORD_SECRET_BYTES],
                                        struct slice name, const char *hash, struct slice password)
{
    struct password_token token;
    struct buffer text = {0};
    put_bytes(&text, slice_of(secret, PASSWORD_SECRET_BYTES));
    put_var_string(&text, name);
    put_var_string(&text, slice_of_text(hash));
    put_var_string(&text, password);
    digest_and_wipe(EVP_sha256(), &text, token.bytes);
    return token;
}

bool password_tokens_equal(const struct password_token *a, const struct password_token *b)
{
    return CRYPTO_memcmp(a, b, sizeof *a) == 0;
}
