#include "cluster/view.h"

#include <stdlib.h>

#include "base/base64.h"
#include "base/json_text.h"

#define STATE_KEY "state"
#define LEADER_KEY "leader"
#define NODES_KEY "nodes/"
#define ALIVE_KEY "alive/"

const struct enrolment *view_find_node(const struct view *view, const char *name)
{
    for (size_t i = 0; i < view->node_count; i++)
        if (strcmp(view->nodes[i].badge.name, name) == 0)
            return &view->nodes[i];
    return NULL;
}

bool view_shows_alive(const struct view *view, const struct badge *badge)
{
    const struct enrolment *node = view_find_node(view, badge->name);
    return node && node->lease != 0 && badge_equals(&node->badge, badge);
}

/* Reading */

static bool read_badge(const json_t *object, struct badge *badge)
{
    return badge_init(badge, etcd_text_of(object, "name"), etcd_number_of(object, "incarnation"));
}

static bool read_state(const json_t *value, struct cluster_state *state)
{
    struct buffer id = {0};
    bool ok = base64_decode(etcd_text_of(value, "store"), &id) && id.size == sizeof state->store;
    if (ok)
        memcpy(&state->store, id.data, id.size);
    buffer_free(&id);
    state->cluster = etcd_number_of(value, "cluster");
    state->epoch = etcd_number_of(value, "epoch");
    const json_t *in_sync = json_object_get(value, "in_sync");
    struct badge badge;
    for (size_t i = 0; ok && i < json_array_size(in_sync); i++)
        ok = read_badge(json_array_get(in_sync, i), &badge) && badges_add(&state->in_sync, &badge);
    return ok && state->in_sync.count > 0;
}

static bool read_leader(const json_t *value, struct leadership *leader)
{
    snprintf(leader->address, sizeof leader->address, "%.*s",
             SLICE_ARGS(etcd_text_of(value, "address")));
    return read_badge(value, &leader->badge) &&
           host_parse_with_port(leader->address, &(struct host_and_port){0});
}

/* Keys come in order, so those who are alive get the room first. */
static bool read_node(struct view *view, const json_t *value, uint64_t lease)
{
    struct badge badge;
    if (!read_badge(value, &badge))
        return false;
    uint64_t run = etcd_number_of(value, "run");
    const struct enrolment *known = view_find_node(view, badge.name);
    size_t index = known ? (size_t)(known - view->nodes) : view->node_count;
    if (index == COUNT_OF(view->nodes))
        return true;
    if (!known)
        view->nodes[view->node_count++] =
            (struct enrolment){.badge = badge, .run = run, .lease = lease};
    if (lease == 0) {
        view->nodes[index].recorded = badge;
        view->nodes[index].recorded_run = run;
    }
    return true;
}

static bool read_entry(struct view *view, struct slice key, const json_t *entry,
                       const json_t *value)
{
    if (slice_equals(key, SLICE(STATE_KEY))) {
        view->state_revision = etcd_number_of(entry, "mod_revision");
        return read_state(value, &view->state);
    }
    if (slice_equals(key, SLICE(LEADER_KEY))) {
        view->leader_revision = etcd_number_of(entry, "mod_revision");
        view->leader.lease = etcd_number_of(entry, "lease");
        return read_leader(value, &view->leader);
    }
    bool is_node =
        slice_starts_with(key, SLICE(NODES_KEY)) || slice_starts_with(key, SLICE(ALIVE_KEY));
    return !is_node || read_node(view, value, etcd_number_of(entry, "lease"));
}

static bool decode_entry(struct view *view, size_t prefix_size, const json_t *entry,
                         struct error *error)
{
    struct buffer key = {0};
    struct buffer text = {0};
    bool ok = base64_decode(etcd_text_of(entry, "key"), &key) && key.size >= prefix_size &&
              base64_decode(etcd_text_of(entry, "value"), &text);
    json_t *value = text.size > 0 ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    ok = (ok && read_entry(view, slice_of(key.data + prefix_size, key.size - prefix_size), entry,
                           value)) ||
         error_set(error, "the key %.*s holds something that StoatMQ didn't write",
                   SLICE_ARGS(buffer_slice(&key)));
    json_decref(value);
    buffer_free(&text);
    buffer_free(&key);
    return ok;
}

bool view_read(struct view *view, const struct cluster_config *config, const json_t *answer,
               struct error *error)
{
    const json_t *responses = json_object_get(answer, "responses");
    const json_t *range = json_object_get(json_array_get(responses, json_array_size(responses) - 1),
                                          "response_range");
    if (!range)
        return error_set(error, "the answer to a transaction lacks the keys");
    const json_t *entries = json_object_get(range, "kvs");
    struct view fresh = {0};
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!decode_entry(&fresh, strlen(config->etcd_prefix) + 1, json_array_get(entries, i),
                          error))
            return false;
    *view = fresh;
    return true;
}

bool view_was_changed(const json_t *answer)
{
    return json_is_true(json_object_get(answer, "succeeded"));
}

/* Writing. Each buffer has the items of a JSON array. */

struct transaction {
    struct etcd *etcd;
    struct buffer conditions;
    struct buffer changes;
};

static void put_encoded(struct buffer *json, const char *name, struct slice bytes)
{
    struct buffer text = {0};
    base64_encode(&text, bytes);
    json_put_string(json, name, buffer_slice(&text));
    buffer_free(&text);
}

static void put_key(struct buffer *json, const char *name, const struct etcd *etcd, char separator,
                    const char *key)
{
    char *whole = memory_format("%s%c%s", etcd->config->etcd_prefix, separator, key);
    put_encoded(json, name, slice_of_text(whole));
    free(whole);
}

static void begin_request(struct buffer *json, const struct etcd *etcd, const char *kind,
                          const char *key)
{
    json_put_opening(json, NULL, '{');
    json_put_opening(json, kind, '{');
    put_key(json, "key", etcd, '/', key);
}

static void require(struct transaction *transaction, const char *key, uint64_t revision)
{
    struct buffer *json = &transaction->conditions;
    json_put_opening(json, NULL, '{');
    put_key(json, "key", transaction->etcd, '/', key);
    json_put_text(json, "target", "MOD");
    etcd_put_number(json, "mod_revision", revision);
    put_u8(json, '}');
}

static struct transaction begin_if_unchanged(struct etcd *etcd, const struct view *seen)
{
    struct transaction transaction = {.etcd = etcd};
    require(&transaction, STATE_KEY, seen->state_revision);
    require(&transaction, LEADER_KEY, seen->leader_revision);
    return transaction;
}

static void store(struct transaction *transaction, const char *key, const struct buffer *value,
                  uint64_t lease)
{
    struct buffer *json = &transaction->changes;
    begin_request(json, transaction->etcd, "request_put", key);
    put_encoded(json, "value", buffer_slice(value));
    etcd_put_number(json, "lease", lease);
    put_bytes(json, SLICE("}}"));
}

static void put_reading(struct buffer *json, const struct etcd *etcd)
{
    begin_request(json, etcd, "request_range", "");
    put_key(json, "range_end", etcd, '/' + 1, "");
    put_bytes(json, SLICE("}}]"));
}

static void submit(struct transaction *transaction)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_opening(&json, "compare", '[');
    put_bytes(&json, buffer_slice(&transaction->conditions));
    put_u8(&json, ']');
    json_put_opening(&json, "success", '[');
    put_bytes(&json, buffer_slice(&transaction->changes));
    put_reading(&json, transaction->etcd);
    json_put_opening(&json, "failure", '[');
    put_reading(&json, transaction->etcd);
    put_u8(&json, '}');
    buffer_free(&transaction->conditions);
    buffer_free(&transaction->changes);
    etcd_ask(transaction->etcd, "kv/txn", &json);
}

/* It leaves the object open. */
static void put_badge(struct buffer *json, const struct badge *badge)
{
    json_put_opening(json, NULL, '{');
    json_put_text(json, "name", badge->name);
    etcd_put_number(json, "incarnation", badge->incarnation);
}

static void store_state(struct transaction *transaction, const struct cluster_state *state)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    etcd_put_number(&json, "cluster", state->cluster);
    put_encoded(&json, "store", slice_of(&state->store, sizeof state->store));
    etcd_put_number(&json, "epoch", state->epoch);
    json_put_opening(&json, "in_sync", '[');
    for (size_t i = 0; i < state->in_sync.count; i++) {
        put_badge(&json, &state->in_sync.items[i]);
        put_u8(&json, '}');
    }
    put_bytes(&json, SLICE("]}"));
    store(transaction, STATE_KEY, &json, 0);
    buffer_free(&json);
}

static void store_leader(struct transaction *transaction, const struct leadership *leader)
{
    struct buffer json = {0};
    put_badge(&json, &leader->badge);
    json_put_text(&json, "address", leader->address);
    put_u8(&json, '}');
    store(transaction, LEADER_KEY, &json, leader->lease);
    buffer_free(&json);
}

void view_ask(struct etcd *etcd)
{
    submit(&(struct transaction){.etcd = etcd});
}

void view_enrol(struct etcd *etcd, const struct enrolment *node, bool records)
{
    struct transaction transaction = {.etcd = etcd};
    struct buffer json = {0};
    char *lasting_key = memory_format(NODES_KEY "%s", node->badge.name);
    char *leased_key = memory_format(ALIVE_KEY "%s", node->badge.name);
    put_badge(&json, &node->badge);
    etcd_put_number(&json, "run", node->run);
    put_u8(&json, '}');
    if (records)
        store(&transaction, lasting_key, &json, 0);
    store(&transaction, leased_key, &json, node->lease);
    submit(&transaction);
    free(leased_key);
    free(lasting_key);
    buffer_free(&json);
}

void view_change_state(struct etcd *etcd, const struct view *seen,
                       const struct cluster_state *state, const struct leadership *leader)
{
    struct transaction transaction = begin_if_unchanged(etcd, seen);
    store_state(&transaction, state);
    if (leader)
        store_leader(&transaction, leader);
    submit(&transaction);
}

void view_remove_leader(struct etcd *etcd, const struct view *seen)
{
    struct transaction transaction = begin_if_unchanged(etcd, seen);
    begin_request(&transaction.changes, etcd, "request_delete_range", LEADER_KEY);
    put_bytes(&transaction.changes, SLICE("}}"));
    submit(&transaction);
}
