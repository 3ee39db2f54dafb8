#include "admin/account_fields.h"
#include "admin/accounts.h"
#include "config/hash_form.h"

#define MD5_ALGORITHM "rabbit_password_hashing_md5"

enum {
    GIVEN_PASSWORD_MAX_BYTES = 4096,
    HASH_MAX_BYTES = 255,
};

static const char *const algorithms[] = {
    [HASH_NONE] = "rabbit_password_hashing_sha256",
    [HASH_BCRYPT] = "bcrypt",
    [HASH_SHA256] = "rabbit_password_hashing_sha256",
    [HASH_SHA512] = "rabbit_password_hashing_sha512",
};

static struct slice read_algorithm(struct fields *fields)
{
    return fields_text(fields, "hashing_algorithm", "", ACCOUNT_NAME_MAX_BYTES);
}

/* A hash shows its own algorithm, so the one that is named only has to agree. */
static struct slice read_hash(struct fields *fields)
{
    struct slice hash = fields_text(fields, "password_hash", "", HASH_MAX_BYTES);
    struct slice algorithm = read_algorithm(fields);
    enum hash_form form = hash_form_of(hash);
    if (form == HASH_NONE || slice_spells(algorithm, MD5_ALGORITHM))
        return SLICE("");
    if (form == HASH_INVALID)
        fields_fail(fields, "'password_hash' is neither bcrypt, nor RabbitMQ's salted SHA-256 or "
                            "SHA-512 in base64");
    else if (algorithm.size > 0 && !slice_spells(algorithm, algorithms[form]))
        fields_fail(fields, "'hashing_algorithm' must be %s for that hash", algorithms[form]);
    return hash;
}

static struct slice read_password(struct fields *fields)
{
    return fields_plain_text(fields, "password", "", GIVEN_PASSWORD_MAX_BYTES);
}

static struct user_declaration read_user(struct fields *fields, struct buffer *tags)
{
    struct user_declaration user = {.name = fields_name(fields, "name")};
    user.password_hash = read_hash(fields);
    if (read_password(fields).size > 0 && user.password_hash.size > 0)
        fields_fail(fields, "give 'password' or 'password_hash', and not both");
    if (fields_find(fields, "tags"))
        fields_tags(fields, "tags", tags);
    else if (!fields_find(fields, "administrator"))
        fields_fail(fields, "'tags' is missing");
    else if (fields_flag(fields, "administrator", false)) /* RabbitMQ's form from before tags */
        put_bytes(tags, SLICE("administrator"));
    user.tags = buffer_slice(tags);
    return user;
}

bool user_json_check(json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    struct buffer tags = {0};
    read_user(&fields, &tags);
    buffer_free(&tags);
    return fields_end(&fields, error);
}

static bool has_items(const json_t *value)
{
    return json_object_size(value) > 0 || json_array_size(value) > 0;
}

const char *user_json_find_unheeded(json_t *object)
{
    struct fields fields = {.object = object};
    if (slice_spells(read_algorithm(&fields), MD5_ALGORITHM) &&
        json_string_length(fields_find(&fields, "password_hash")) > 0)
        return "an MD5 hash can't be used; the user needs a new password";
    if (has_items(fields_find(&fields, "limits")))
        return "users have no limits of their own; those of vhosts are enforced";
    if (has_items(fields_find(&fields, "permissions")))
        return "a user's permissions must be set on their own";
    return NULL;
}

/* bcrypt would ignore the end of a long password. One that everyone knows gains nothing by it, and
 * must stay recognisable: see `users->guest`. */
bool user_json_hash_password(json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    struct slice password = read_password(&fields);
    if (password.size == 0)
        return true;
    struct buffer hash = {0};
    bool ok = true;
    if (slice_equals(password, SLICE("guest")))
        put_bytes(&hash, SLICE(GUEST_HASH));
    else if (password.size > PASSWORD_MAX_BYTES)
        password_hash_quickly(password, &hash);
    else
        ok = password_hash(password, BCRYPT_COST_USUAL, &hash, error);
    if (ok) {
        json_object_set_new(object, "password_hash", json_stringn((char *)hash.data, hash.size));
        json_object_del(object, "hashing_algorithm");
        json_object_del(object, "password");
    }
    buffer_free(&hash);
    return ok;
}

bool user_json_apply(struct admin *admin, json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    struct buffer tags = {0};
    struct user_declaration user = read_user(&fields, &tags);
    assert(!fields.failed && read_password(&fields).size == 0);
    bool ok = registry_set_user(admin->broker, &user, error);
    buffer_free(&tags);
    return ok;
}

void user_json_put_tags(struct buffer *json, const struct user_config *user)
{
    json_put_opening(json, "tags", '[');
    for (size_t i = 0; i < user->tags.count; i++)
        json_put_text(json, NULL, user->tags.items[i].tag);
    put_u8(json, ']');
}

void user_json_put(struct buffer *json, const struct user *user)
{
    const struct user_config *config = user->config;
    json_put_opening(json, NULL, '{');
    json_put_string(json, "name", user->name);
    json_put_text(json, "password_hash", config->password_hash);
    json_put_text(json, "hashing_algorithm",
                  algorithms[hash_form_of(slice_of_text(config->password_hash))]);
    user_json_put_tags(json, config);
    json_put_raw(json, "limits", SLICE("{}"));
    if (user->setting)
        json_put_text(json, "defined_by", user->setting);
    put_u8(json, '}');
}

const struct map *walk_users(const void *parent)
{
    const struct admin *admin = parent;
    return &admin->gate->users->by_name;
}
