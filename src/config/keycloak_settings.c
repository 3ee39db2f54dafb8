/* The rows of `keycloak`. */
#include "config/client_tls_rows.h"
#include "config/web_address.h"

static bool check_url(struct slice text, struct error *error)
{
    return text.size == 0 || web_address_is_valid(text) || setting_refuse(error);
}

/* clang-format off */
static const struct setting realm[] = {
    {"name", "The name of a realm.",
     SETTING_NAME, offsetof(struct realm_config, name),
     .default_item_text = "master", .min = 1, .max = 255, .is_unique = true},
};

static const char *const poll_starts[] = {
    [POLL_FROM_EARLIEST] = "earliest", [POLL_FROM_NOW] = "now", NULL,
};

DEFINE_KEY_STORE_ROWS(trust_store, struct config, keycloak.tls.trust_store);
DEFINE_KEY_STORE_ROWS(key_store, struct config, keycloak.tls.key_store);

static const struct setting tls[] = {
    CLIENT_TLS_ROWS(struct config, keycloak.tls, trust_store, key_store),
};

const struct setting keycloak_rows[] = {
    {"url", "Where Keycloak is, up to `/realms`. Without it, nothing is polled.",
     SETTING_TEXT, FIELD(keycloak.url), .default_text = "", .max = 2000, .check = check_url,
     .allowed = "a URL such as https://id.example.com, with no credentials or query"},
    {"client_id", "The client whose service account reads the events.",
     SETTING_NAME, FIELD(keycloak.client_id), .default_text = "stoatmq", .min = 1, .max = 255},
    {"client_secret", "Its secret, which `url` needs.",
     SETTING_SECRET, FIELD(keycloak.client_secret), OPTIONAL_SECRET},
    {"client_secret_file", "A file that holds the secret instead.",
     SETTING_PATH, FIELD(keycloak.client_secret_file), OPTIONAL_PATH},
    {"auth_realm", "The realm that the client is in.",
     SETTING_NAME, FIELD(keycloak.auth_realm), .default_text = "master", .min = 1, .max = 255},
    {"realms", "The realms to poll. With none, all that the client can see.",
     LIST(keycloak.realms, struct realm_config, realm),
     .is_plain = true, .may_be_text = true, .max = 1000},
    {"poll_interval", "The wait between polls.",
     SETTING_DURATION, FIELD(keycloak.poll_interval_ms),
     .default_text = "1s", .min = 10, .max = 3600 * SECOND_MS},
    {"overlap", "How far back to read again, for events that were stored late.",
     SETTING_DURATION, FIELD(keycloak.overlap_ms), .default_text = "60s", .max = DAY_MS},
    {"timeout", "How long a request may take.",
     SETTING_DURATION, FIELD(keycloak.timeout_ms),
     .default_text = "30s", .min = 10, .max = 3600 * SECOND_MS},
    {"page_size", "How many events a request asks for.",
     SETTING_NUMBER, FIELD(keycloak.page_size), .default_text = "500", .min = 1, .max = 10000},
    {"start_from", "Where to begin in a realm that was never polled.",
     SETTING_CHOICE, FIELD(keycloak.start_from),
     .default_text = "earliest", .choices = poll_starts},
    {"include_own_logins", "Also take the `CLIENT_LOGIN` events that the polling causes.",
     SETTING_BOOLEAN, FIELD(keycloak.include_own_logins), .default_text = "false"},
    {"tls", "For an https `url`.", SECTION(tls)},
    {"webhook_secret", "The key of the `X-Keycloak-Signature` that proves a call of the webhook.",
     SETTING_SECRET, FIELD(keycloak.webhook_secret), OPTIONAL_SECRET},
    {"webhook_secret_file", "A file that holds the key instead.",
     SETTING_PATH, FIELD(keycloak.webhook_secret_file), OPTIONAL_PATH},
    {"vhost",
     "Which of `vhosts` holds the events. By default `/` if that is listed, or else the first.",
     SETTING_NAME, FIELD(keycloak.vhost), .default_text = "", .max = 255},
};
/* clang-format on */
