/* The rows of one route. Their names are KETE's. */
#include <ctype.h>

#include "config/client_tls_rows.h"
#include "config/matchers.h"
#include "config/template.h"

#define ROUTE(member) .offset = offsetof(struct route_config, member)
#define TEXTS(member, rows, rule)                                                        \
    .type = SETTING_MAP, ITEMS_IN(struct route_config, member, struct named_text, rows), \
    .is_plain = true, .names = &(rule)

static bool is_route_name(struct slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum(name.data[i]) && !slice_has_byte(SLICE("-_"), name.data[i]))
            return false;
    }
    return name.size >= 1 && name.size <= 100;
}

static bool is_word(struct slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (iscntrl(name.data[i]) || slice_has_byte(SLICE(" :="), name.data[i]))
            return false;
    }
    return name.size >= 1 && name.size <= 255 && slice_is_utf8(name);
}

static bool is_header_name(struct slice name)
{
    static const char *const reserved[] = {"destination", "receipt", "content-length",
                                           "transaction", "message-id"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (slice_spells(name, reserved[i]))
            return false;
    }
    return is_word(name);
}

const struct name_rule route_names = {is_route_name, "1 to 100 letters, digits, - and _"};
static const struct name_rule matcher_names = {is_word, "1 to 255 bytes without a space, : or ="};
static const struct name_rule header_names = {
    is_header_name, "1 to 255 bytes without a space, : or =, and not STOMP's own destination, "
                    "receipt, content-length, transaction or message-id"};

/* clang-format off */
static const struct setting source[] = {
    {"queue", "A local queue to forward, instead of Keycloak's events.",
     SETTING_NAME, ROUTE(source.queue), .default_text = "", .max = 255},
    {"vhost", "The virtual host of that queue, one of `vhosts`. By default, `keycloak.vhost`.",
     SETTING_NAME, ROUTE(source.vhost), .default_text = "", .max = 255},
};

static const struct setting matcher[] = {
    {"pattern", "A matcher.",
     SETTING_TEXT, offsetof(struct named_text, value), .is_needed = true,
     .min = 1, .max = PATTERN_MAX_BYTES, .check = matcher_check,
     .allowed = "list:, glob:, regex: or sql:, then perhaps not:, then a pattern"},
};

static const char *const match_modes[] = {[MATCH_ANY] = "any", [MATCH_ALL] = "all", NULL};

static const struct setting retry[] = {
    {"enabled", "`false` is the same as a `max_attempts` of 1.",
     SETTING_BOOLEAN, ROUTE(retry.enabled), .default_text = "true"},
    {"max_attempts",
     "An event that the remote broker refuses this often is parked in a dead-letter queue. An "
     "outage uses up no attempts. Unset, there is no end to them.",
     SETTING_NUMBER, ROUTE(retry.max_attempts), .may_be_unset = true, .min = 1, .max = INT32_MAX},
    {"wait_duration",
     "The wait after a refusal. Bare digits are seconds, and ISO 8601 works too, as in `PT2S`. "
     "Unset, the wait grows.",
     SETTING_DURATION, ROUTE(retry.wait_ms), .may_be_unset = true, .min = 1, .max = 7 * DAY_MS,
     .takes_java_forms = true},
};

static const char *const serializer_kinds[] = {[SERIALIZER_JSON] = "json", NULL};

static const struct setting serializer[] = {
    {"kind", "The form of an event's body.",
     SETTING_CHOICE, ROUTE(serializer), .default_text = "json", .choices = serializer_kinds},
};

static const struct setting header[] = {
    {"value", "The value of a header.",
     SETTING_TEXT, offsetof(struct named_text, value), .default_text = "", .max = 4096},
};

static const struct setting pool[] = {
    {"min_idle", "How many connections are kept open.",
     SETTING_NUMBER, ROUTE(remote.pool.min_idle), .default_text = "1", .max = 1000},
    {"max_idle", "Unused connections beyond these are closed.",
     SETTING_NUMBER, ROUTE(remote.pool.max_idle), .default_text = "10", .min = 1, .max = 1000},
    {"max_total",
     "More connections are opened for more destinations, up to these. None of the three can be "
     "above the next, and a default gives way to what is set.",
     SETTING_NUMBER, ROUTE(remote.pool.max_total), .default_text = "20", .min = 1, .max = 1000},
};

/* They tune Java's pool of objects. */
static const char *const pool_foreign_keys[] = {
    "lifo", "fairness", "max_wait_seconds", "block_when_exhausted", "test_on_create",
    "test_on_borrow", "test_on_return", "test_while_idle", "num_tests_per_eviction_run",
    "time_between_eviction_runs_seconds", "min_evictable_idle_time_seconds",
    "soft_min_evictable_idle_time_seconds", NULL,
};

DEFINE_KEY_STORE_ROWS(trust_store, struct route_config, remote.tls.trust_store);
DEFINE_KEY_STORE_ROWS(key_store, struct route_config, remote.tls.key_store);

static const struct setting tls[] = {
    {"enabled", "Connect with TLS 1.2 or later.",
     SETTING_BOOLEAN, ROUTE(remote.tls.enabled), .default_text = "false"},
    CLIENT_TLS_ROWS(struct route_config, remote.tls, trust_store, key_store),
};

static const char *const tls_foreign_keys[] = {"version", NULL};
static const char *const remote_kinds[] = {[REMOTE_STOMP] = "stomp", NULL};

static const struct setting destination[] = {
    {"kind", "The protocol of the remote broker.",
     SETTING_CHOICE, ROUTE(remote.kind), .is_needed = true, .choices = remote_kinds},
    {"host", "The remote broker.",
     SETTING_HOST, ROUTE(remote.host), .is_needed = true, .min = 1, .max = HOST_MAX_BYTES},
    {"port", "Its port: by default 61613, or 61614 with TLS.",
     SETTING_NUMBER, ROUTE(remote.port), .may_be_unset = true, .min = 1, .max = UINT16_MAX},
    {"destination", "Where to send, perhaps with [variables](routes.md#templates).",
     SETTING_TEXT, ROUTE(remote.destination), .is_needed = true, .min = 1, .max = 1024,
     .check = template_check,
     .allowed = "a destination of up to 1024 bytes, such as /queue/${realmLowerCase}"},
    {"username", "The `login` of `CONNECT`.",
     SETTING_NAME, ROUTE(remote.username), .default_text = "", .max = 255},
    {"password", "Its `passcode`.", SETTING_SECRET, ROUTE(remote.password), OPTIONAL_SECRET},
    {"password_file", "A file that holds the password instead.",
     SETTING_PATH, ROUTE(remote.password_file), OPTIONAL_PATH},
    {"virtual_host", "The `host` of `CONNECT`. By default, the remote broker's name.",
     SETTING_NAME, ROUTE(remote.virtual_host), .default_text = "", .max = 255},
    {"headers", "More headers for each message. Variables are not expanded in them.",
     TEXTS(remote.headers, header, header_names), .max = 32},
    {"receipt_enabled",
     "An event leaves its queue only on its receipt. Otherwise it leaves once it is written, and "
     "can be lost.",
     SETTING_BOOLEAN, ROUTE(remote.receipt_enabled), .default_text = "true"},
    {"heart_beat_outgoing_seconds", "How often the route offers to send heart-beats. `0` is never.",
     SETTING_NUMBER, ROUTE(remote.heart_beat_outgoing_s), .default_text = "30", .max = 86400},
    {"heart_beat_incoming_seconds", "How often it asks for them. `0` is never.",
     SETTING_NUMBER, ROUTE(remote.heart_beat_incoming_s), .default_text = "30", .max = 86400},
    {"read_timeout_seconds", "How long to wait for an answer of the remote broker.",
     SETTING_NUMBER, ROUTE(remote.read_timeout_s), .default_text = "30", .min = 1, .max = 86400},
    {"max_in_flight", "How many sends may await their receipts, on each connection.",
     SETTING_NUMBER, ROUTE(remote.max_in_flight), .default_text = "256", .min = 1, .max = 10000},
    {"pool", "How many connections there are.", SECTION(pool), .foreign_keys = pool_foreign_keys},
    {"tls", "How they are encrypted.", SECTION(tls), .foreign_keys = tls_foreign_keys},
};

const struct setting route_rows[] = {
    {"enabled", "A route that is disabled sends nothing, and needs none of the required keys.",
     SETTING_BOOLEAN, ROUTE(enabled), .default_text = "true"},
    {"source", "What is forwarded.", SECTION(source)},
    {"realm_matchers",
     "[Matchers](routes.md#matchers) for the name of the realm. With none, all pass.",
     TEXTS(realms.patterns, matcher, matcher_names), .max = 64},
    {"realm_match_mode", "How many of them must match.",
     SETTING_CHOICE, ROUTE(realms.mode), .default_text = "any", .choices = match_modes},
    {"event_matchers", "Matchers for the type of the event, such as `LOGIN` or `USER_CREATE`.",
     TEXTS(events.patterns, matcher, matcher_names), .max = 64},
    {"event_match_mode", "How many of them must match.",
     SETTING_CHOICE, ROUTE(events.mode), .default_text = "any", .choices = match_modes},
    {"retry", "What follows a refusal.", SECTION(retry)},
    {"serializer", "How events are written.", SECTION(serializer)},
    {"destination", "The remote broker.", SECTION(destination)},
};

const struct setting kete_rows[] = {
    {"enabled", "`false` disables every route.",
     SETTING_BOOLEAN, FIELD(kete.enabled), .default_text = "true"},
    {"routes", "The same as `routes`.", ROUTES, .is_alias = true},
};

const char *const kete_foreign_keys[] = {"metrics", "support_the_project_message", NULL};
/* clang-format on */
