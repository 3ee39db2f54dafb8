#include "keycloak/inlet.h"

#include "broker/clearance.h"
#include "broker/event_exchange.h"

#define WEBHOOK_BOOKMARK SLICE("keycloak/webhook")

/* How many ids each source remembers. A poll forgets sooner, as its bookmark moves. */
static const uint64_t ids_max[] = {[FROM_POLL] = 1000000, [FROM_WEBHOOK] = 100000};

static bool restore(struct inlet *inlet, struct error *error)
{
    if (!event_exchange_declare(&inlet->client, error))
        return false;
    if (inlet->restored_at != inlet->broker->definitions_position &&
        !inlet->restore_routes(inlet->context, error))
        return false;
    inlet->restored_at = inlet->broker->definitions_position;
    return true;
}

void inlet_open(struct inlet *inlet, bool declares)
{
    client_init(&inlet->client, vhost_find(inlet->broker, slice_of_text(inlet->config->vhost)),
                &login_of_broker);
    inlet->restored_at = UINT64_MAX;
    struct error error;
    if (declares && !event_exchange_declare(&inlet->client, &error))
        log_warn(inlet->broker->logger, "can't declare " EVENT_EXCHANGE " yet: %s", error.message);
}

static struct buffer name_bookmark(struct slice realm, enum event_kind kind)
{
    struct buffer name = {0};
    buffer_printf(&name, "keycloak/%s/", event_kind_name(kind));
    put_bytes(&name, realm);
    return name;
}

struct bookmark *inlet_open_bookmark(struct inlet *inlet, struct slice realm, enum event_kind kind,
                                     uint64_t since_ms)
{
    struct buffer name = name_bookmark(realm, kind);
    struct bookmark *bookmark = bookmark_open(inlet->client.vhost, buffer_slice(&name), since_ms);
    buffer_free(&name);
    return bookmark;
}

/* NULL if that source has none for it. */
static struct bookmark *find_bookmark(const struct inlet *inlet, const struct event *event,
                                      enum event_source source)
{
    if (source == FROM_WEBHOOK)
        return bookmark_find(inlet->client.vhost, WEBHOOK_BOOKMARK);
    struct buffer name = name_bookmark(event->realm, event->kind);
    struct bookmark *bookmark = bookmark_find(inlet->client.vhost, buffer_slice(&name));
    buffer_free(&name);
    return bookmark;
}

/* With the realm, so that a sender that may speak for only one can't suppress another's events. */
static XXH128_canonical_t digest_of(const struct event *event)
{
    struct buffer key = {0};
    put_var_string(&key, event->realm);
    put_bytes(&key, event->id);
    XXH128_canonical_t digest = key_digest_of(buffer_slice(&key));
    buffer_free(&key);
    return digest;
}

static bool is_known_to(const struct inlet *inlet, const struct event *event,
                        enum event_source source)
{
    const struct bookmark *bookmark = find_bookmark(inlet, event, source);
    return bookmark && event->id.size > 0 && key_window_find(&bookmark->window, digest_of(event));
}

static void remember(struct inlet *inlet, const struct event *event, enum event_source source)
{
    if (event->id.size == 0)
        return;
    struct bookmark *bookmark = source == FROM_WEBHOOK
                                    ? bookmark_open(inlet->client.vhost, WEBHOOK_BOOKMARK, 0)
                                    : find_bookmark(inlet, event, source);
    key_window_add(&bookmark->window, (struct seen_key){digest_of(event), event->time_ms, true});
    key_window_trim(&bookmark->window, ids_max[source], 0);
}

/* A queue that is full and rejects publishes refuses it for all, or it would miss the event. */
static struct clearance clear(struct inlet *inlet, struct message *message)
{
    const struct flow *flow = &inlet->broker->flow;
    struct demand demand = {.is_atomic = true};
    if (flow->memory_reason || flow->disk_reason)
        return (struct clearance){DEFERRED,
                                  flow->memory_reason ? flow->memory_reason : flow->disk_reason, 0};
    demand_add(&demand, &inlet->client, message, NULL);
    return client_clear_all(&inlet->client, &demand);
}

static enum inlet_result publish(struct inlet *inlet, const struct event *event,
                                 enum event_source source, struct waiter *waiter,
                                 struct error *error)
{
    struct broker *broker = inlet->broker;
    struct clearance clearance = clear(inlet, event->message);
    if (clearance.reason)
        error_format(error, 0, "%s", clearance.reason);
    if (clearance.verdict == REFUSED)
        return INLET_REFUSED;
    if (clearance.verdict == DEFERRED) {
        waiter_join(waiter, &broker->flow.waiters);
        return clearance.reason ? INLET_BLOCKED : INLET_BUSY;
    }
    struct publication publication = {0};
    store_group_begin(broker->store, clearance.log_bytes);
    bool is_published = client_publish_cleared(&inlet->client, &clearance, event->message, NULL,
                                               &publication, error);
    if (is_published)
        remember(inlet, event, source);
    store_group_end(broker->store);
    if (is_published && !publication.is_routed && !inlet->has_warned_of_loss) {
        log_warn(broker->logger,
                 "dropping Keycloak's events: no route or queue is bound to " EVENT_EXCHANGE
                 " for them");
        inlet->has_warned_of_loss = true;
    }
    if (publication.waiters)
        waiter_join(waiter, publication.waiters);
    return is_published ? INLET_TAKEN : INLET_REFUSED;
}

enum inlet_result inlet_take(struct inlet *inlet, const struct event *event,
                             enum event_source source, struct waiter *waiter, struct error *error)
{
    if (event->is_left_out || is_known_to(inlet, event, source))
        return INLET_PASSED;
    struct store *store = inlet->broker->store;
    if (store_is_congested(store)) {
        waiter_join(waiter, &inlet->broker->relief_waiters);
        return INLET_BUSY;
    }
    if (is_known_to(inlet, event, source == FROM_POLL ? FROM_WEBHOOK : FROM_POLL)) {
        store_group_begin(store, 0);
        remember(inlet, event, source);
        store_group_end(store);
        return INLET_PASSED;
    }
    return restore(inlet, error) ? publish(inlet, event, source, waiter, error) : INLET_REFUSED;
}
