#include "config/secrets.h"

#include "base/memory.h"
#include "config/hash_form.h"
#include "config/text.h"

#define PEM_MARK "-----BEGIN"

/* Kubernetes keeps its secrets in base64, and people copy them from there. */
static const char *const marks[] = {PEM_MARK, "LS0tLS1CRUdJTi", "$2a$", "$2b$", "$2x$", "$2y$"};

static const uint8_t *find(struct slice text, const char *mark)
{
    return text.size > 0 ? memmem(text.data, text.size, mark, strlen(mark)) : NULL;
}

bool secret_has_pem(struct slice text)
{
    return find(text, PEM_MARK) != NULL;
}

size_t secret_offset(struct slice text)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const uint8_t *mark = find(text, marks[i]);
        if (mark)
            text.size = (size_t)(mark - text.data) + strlen(marks[i]);
    }
    return text.size;
}

bool secret_may_be_hash(struct slice text)
{
    return hash_form_of(text) > HASH_NONE;
}

bool secret_is_promised_by(struct slice key)
{
    static const char *const keys[] = {"data", "client_secret", "webhook_secret", "secret",
                                       "etcd_password"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (config_text_is_key(key, keys[i]))
            return true;
    }
    return config_text_starts_with(key, "pass");
}

size_t secret_offset_in_url(struct slice text)
{
    const uint8_t *at = find(text, "@");
    const uint8_t *colon = find(text, ":");
    return at && colon && colon < at ? (size_t)(colon + 1 - text.data) : text.size;
}
