#include "keycloak/poller.h"

#include "base/json_text.h"
#include "http/response.h"
#include "keycloak/feed.h"
#include "keycloak/realms.h"

enum {
    LISTING_INTERVAL_MS = 10000,
    INSPECTION_INTERVAL_MS = 10000,
    EVENTS_PER_TURN = 1000,
};

struct poller {
    struct inlet *inlet;
    struct broker *broker;
    const struct keycloak_config *config;
    struct executor *parsing;
    struct keycloak_api api;
    struct trouble trouble; /* what is no one feed's */
    struct backoff backoff;
    struct timer timer;
    struct waiter waiter;
    bool is_stopped;

    struct list feeds;
    uint64_t since_ms;       /* for the feeds of realms that are new to the store */
    uint64_t listing_due_ms; /* UINT64_MAX if the settings name the realms */
    struct backoff listing_backoff;
    bool is_listing_suspect; /* like a feed */

    /* The turn that is under way. */
    struct feed *feed;
    struct page_query query;
    struct job job;
    bool is_parsing;
    struct buffer body;
    bool is_read;
    struct error fault;
    struct events page;
    size_t taken_count;
};

static struct poller *poller_of(struct keycloak_api *api)
{
    return CONTAINER_OF(api, struct poller, api);
}

static uint64_t now_ms(const struct poller *poller)
{
    return poller->broker->clock->now_ms;
}

static void end_turn(struct poller *poller, uint64_t pause_ms)
{
    poller->feed = NULL;
    page_free(&poller->page);
    timer_start(&poller->broker->timers, &poller->timer, now_ms(poller) + pause_ms);
}

static uint64_t wait_ms(const struct poller *poller, struct backoff *backoff)
{
    uint64_t own_ms = backoff_next_ms(backoff);
    return MAX(own_ms, poller->api.retry_after_ms);
}

static void note_answer(struct poller *poller)
{
    backoff_reset(&poller->backoff);
    trouble_end(&poller->trouble, API_GENERAL_FAULTS);
}

static bool *suspicion_of_turn(struct poller *poller)
{
    return poller->feed ? &poller->feed->is_suspect : &poller->is_listing_suspect;
}

/* A time-out looks like an outage. But if the question that began one fails again, after others
 * were answered, the fault is its own, or it would be logged anew in every round. */
static bool is_general(struct poller *poller, const struct error *failure)
{
    bool is_own = *suspicion_of_turn(poller) && !(poller->trouble.kinds & API_GENERAL_FAULTS);
    return failure->code & (is_own ? API_THROTTLED : API_GENERAL_FAULTS);
}

/* The question goes behind the others in any case, since it may be what was too slow. */
static void fail_turn(struct poller *poller, struct error failure)
{
    struct feed *feed = poller->feed;
    uint64_t *due_ms = feed ? &feed->due_ms : &poller->listing_due_ms;
    if (is_general(poller, &failure)) {
        *suspicion_of_turn(poller) |= !(poller->trouble.kinds & API_GENERAL_FAULTS);
        trouble_report(&poller->trouble, (uint32_t)failure.code, failure.message);
        *due_ms = now_ms(poller);
        end_turn(poller, wait_ms(poller, &poller->backoff));
        return;
    }
    *due_ms = now_ms(poller) + wait_ms(poller, feed ? &feed->backoff : &poller->listing_backoff);
    if (feed)
        keycloak_api_advise(poller->config, feed->realm, &failure);
    else if (failure.code & API_GENERAL_FAULTS)
        failure.code = API_FAILED; /* which the next answer to a feed doesn't end */
    trouble_report(feed ? &feed->trouble : &poller->trouble, (uint32_t)failure.code,
                   failure.message);
    note_answer(poller);
    end_turn(poller, 0);
}

static void take_events(struct poller *poller)
{
    struct feed *feed = poller->feed;
    size_t end = MIN(events_count(&poller->page), poller->taken_count + EVENTS_PER_TURN);
    while (poller->taken_count < end && !waiter_is_waiting(&poller->waiter)) {
        struct error error;
        enum inlet_result result =
            inlet_take(poller->inlet, events_at(&poller->page, poller->taken_count), FROM_POLL,
                       &poller->waiter, &error);
        feed->taken_count += result == INLET_TAKEN;
        poller->taken_count += result == INLET_TAKEN || result == INLET_PASSED;
        if (result != INLET_BLOCKED && result != INLET_REFUSED)
            continue;
        error_prefix(&error, "they wait in Keycloak, since this broker can't take them");
        error.code = FEED_HELD_UP;
        if (result == INLET_REFUSED)
            fail_turn(poller, error);
        else
            trouble_report(&feed->trouble, FEED_HELD_UP, error.message);
        return;
    }
    if (waiter_is_waiting(&poller->waiter))
        return;
    if (poller->taken_count < events_count(&poller->page)) {
        timer_start(&poller->broker->timers, &poller->timer, now_ms(poller) + 1);
        return;
    }
    feed_pass_page(feed, &poller->page, poller->inlet);
    end_turn(poller, 0);
}

static void on_woken(struct waiter *waiter)
{
    take_events(CONTAINER_OF(waiter, struct poller, waiter));
}

static void run_parse(struct job *job)
{
    struct poller *poller = CONTAINER_OF(job, struct poller, job);
    poller->is_read = page_read(buffer_slice(&poller->body), &poller->query, poller->config,
                                &poller->page, &poller->fault);
    buffer_free(&poller->body);
}

static void finish_parse(struct job *job)
{
    struct poller *poller = CONTAINER_OF(job, struct poller, job);
    poller->is_parsing = false;
    poller->taken_count = 0;
    if (poller->is_stopped)
        return;
    if (poller->is_read)
        take_events(poller);
    else
        fail_turn(poller, poller->fault);
}

static void on_page(struct keycloak_api *api, struct buffer *body, const struct error *failure)
{
    struct poller *poller = poller_of(api);
    if (failure) {
        if (failure->code == API_TOO_LARGE)
            paging_shrink(&poller->feed->paging);
        fail_turn(poller, *failure);
        return;
    }
    note_answer(poller);
    poller->feed->is_suspect = false;
    poller->body = *body;
    *body = (struct buffer){0};
    poller->is_parsing = true;
    poller->job = (struct job){.run = run_parse, .finish = finish_parse};
    poller->parsing->submit(poller->parsing, &poller->job);
}

/* If it fails, the page that comes next tells why. */
static void on_storage(struct keycloak_api *api, struct buffer *body, const struct error *failure)
{
    struct poller *poller = poller_of(api);
    struct feed *feed = poller->feed;
    if (failure && is_general(poller, failure)) {
        fail_turn(poller, *failure);
        return;
    }
    struct realm_storage storage;
    struct error error;
    if (body && realms_read_storage(buffer_slice(body), &storage, &error)) {
        if (realms_check_storage(&storage, feed->realm, feed->kind, &error))
            trouble_end(&feed->trouble, FEED_NOT_STORED);
        else
            trouble_report(&feed->trouble, FEED_NOT_STORED, error.message);
    }
    feed->inspection_due_ms = now_ms(poller) + INSPECTION_INTERVAL_MS;
    end_turn(poller, 0);
}

/* Moves the realm's feeds from `old` to the poller's, or makes them. */
static void follow_realm(struct poller *poller, const char *realm, struct list *old)
{
    list_for_each(link, old) {
        if (strcmp(CONTAINER_OF(link, struct feed, link)->realm, realm) == 0) {
            list_remove(link);
            list_append(&poller->feeds, link);
        }
    }
    list_for_each(link, &poller->feeds)
        if (strcmp(CONTAINER_OF(link, struct feed, link)->realm, realm) == 0)
            return;
    for (enum event_kind kind = USER_EVENT; kind < EVENT_KIND_COUNT; kind++)
        list_append(&poller->feeds, &feed_new(poller->inlet, realm, kind, poller->since_ms)->link);
}

static void free_feeds(struct list *feeds)
{
    while (!list_is_empty(feeds))
        feed_free(LIST_POP(feeds, struct feed, link));
}

static void on_names(struct keycloak_api *api, struct buffer *body, const struct error *failure)
{
    struct poller *poller = poller_of(api);
    struct realm_names names = {0};
    struct error error;
    if (!realms_read_names(poller->config, body, failure, &names, &error)) {
        fail_turn(poller, error);
        return;
    }
    struct list old;
    list_move_all(&old, &poller->feeds);
    for (size_t i = 0; i < realm_names_count(&names); i++)
        follow_realm(poller, *realm_names_at(&names, i), &old);
    list_for_each(link, &old)
        log_warn(poller->broker->logger, "%s has ended: Keycloak no longer lists that realm",
                 CONTAINER_OF(link, struct feed, link)->trouble.subject);
    free_feeds(&old);
    realms_free_names(&names);
    poller->listing_due_ms = now_ms(poller) + LISTING_INTERVAL_MS;
    poller->is_listing_suspect = false;
    backoff_reset(&poller->listing_backoff);
    trouble_end(&poller->trouble, TROUBLE_ALL);
    end_turn(poller, 0);
}

/* NULL if there are none. */
static struct feed *find_most_due(const struct poller *poller)
{
    struct feed *first = NULL;
    list_for_each(link, &poller->feeds) {
        struct feed *feed = CONTAINER_OF(link, struct feed, link);
        if (!first || feed->due_ms < first->due_ms)
            first = feed;
    }
    return first;
}

static void begin_turn(struct poller *poller)
{
    struct feed *feed = find_most_due(poller);
    uint64_t due_ms = MIN(feed ? feed->due_ms : UINT64_MAX, poller->listing_due_ms);
    if (due_ms > now_ms(poller)) {
        timer_start(&poller->broker->timers, &poller->timer, due_ms);
    } else if (!feed || poller->listing_due_ms <= feed->due_ms) {
        realms_ask_for_names(&poller->api, on_names);
    } else if (feed->inspection_due_ms <= now_ms(poller)) {
        poller->feed = feed;
        realms_ask_for_storage(&poller->api, feed->realm, on_storage);
    } else {
        poller->feed = feed;
        poller->query = feed_next_page(feed, poller->broker->clock->wall_ms);
        page_ask(&poller->api, &poller->query, on_page);
    }
}

static void on_timer(struct timer *timer)
{
    struct poller *poller = CONTAINER_OF(timer, struct poller, timer);
    if (poller->feed)
        take_events(poller);
    else
        begin_turn(poller);
}

/* A realm that is found later starts where the first ones did, so that it misses nothing. */
static uint64_t find_start(struct inlet *inlet)
{
    uint64_t wall_ms = inlet->broker->clock->wall_ms;
    if (inlet->config->start_from == POLL_FROM_EARLIEST)
        return 0;
    return inlet->config->realms.count > 0
               ? wall_ms
               : bookmark_open(inlet->client.vhost, SLICE("keycloak/start"), wall_ms)->since_ms;
}

struct poller *poller_new(struct inlet *inlet, struct network *network,
                          const struct tls_context *tls, struct executor *parsing)
{
    struct broker *broker = inlet->broker;
    const struct keycloak_config *config = inlet->config;
    struct poller *poller = memory_alloc(sizeof *poller);
    *poller = (struct poller){
        .inlet = inlet,
        .broker = broker,
        .config = config,
        .parsing = parsing,
        .trouble = {.logger = broker->logger,
                    .clock = broker->clock,
                    .subject = memory_format("Keycloak at %s", config->url)},
        .timer.fire = on_timer,
        .since_ms = find_start(inlet),
        .listing_due_ms = config->realms.count > 0 ? UINT64_MAX : 0,
    };
    keycloak_api_init(&poller->api, config, tls, network, broker->clock);
    waiter_init(&poller->waiter, on_woken);
    list_init(&poller->feeds);
    struct list none;
    list_init(&none);
    for (size_t i = 0; i < config->realms.count; i++)
        follow_realm(poller, config->realms.items[i].name, &none);
    end_turn(poller, 0);
    return poller;
}

void poller_stop(struct poller *poller)
{
    if (!poller)
        return;
    poller->is_stopped = true;
    keycloak_api_free(&poller->api);
    timer_stop(&poller->broker->timers, &poller->timer);
    waiter_cancel(&poller->waiter);
}

bool poller_is_busy(const struct poller *poller)
{
    return poller && poller->is_parsing;
}

void poller_free(struct poller *poller)
{
    if (!poller)
        return;
    assert(poller->is_stopped && !poller->is_parsing);
    page_free(&poller->page);
    free_feeds(&poller->feeds);
    trouble_free(&poller->trouble);
    free(poller);
}

static void answer_status(void *context, struct http_call *call)
{
    const struct poller *poller = *(struct poller **)context;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, "url", poller ? poller->config->url : NULL);
    trouble_put_json(&json, poller ? &poller->trouble : &(struct trouble){0});
    json_put_opening(&json, "feeds", '[');
    if (poller)
        list_for_each(link, &poller->feeds)
            feed_put_json(&json, CONTAINER_OF(link, struct feed, link));
    put_bytes(&json, SLICE("]}"));
    http_answer_json(call, &json);
}

struct http_route poller_status_route(struct poller **poller)
{
    return (struct http_route){.method = "GET",
                               .path = "/api/keycloak",
                               .handle = answer_status,
                               .context = poller,
                               .access = HTTP_FOR_MONITORS};
}
