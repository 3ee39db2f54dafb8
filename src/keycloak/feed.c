#include "keycloak/feed.h"

#include "base/json_text.h"

enum {
    /* With more ids than this, the overlap gives way, before the inlet's limit brings repeats. */
    CROWDED_IDS = 500000
};

struct feed *feed_new(struct inlet *inlet, const char *realm, enum event_kind kind,
                      uint64_t since_ms)
{
    struct feed *feed = memory_alloc(sizeof *feed);
    *feed = (struct feed){
        .realm = memory_strdup(realm),
        .kind = kind,
        .bookmark = inlet_open_bookmark(inlet, slice_of_text(realm), kind, since_ms),
        .paging.page_rows = inlet->config->page_size,
        .trouble = {.logger = inlet->broker->logger,
                    .clock = inlet->broker->clock,
                    .subject = memory_format("polling the %s events of realm '%s'",
                                             kind == ADMIN_EVENT ? "admin" : "user", realm)},
    };
    return feed;
}

void feed_free(struct feed *feed)
{
    trouble_free(&feed->trouble);
    free(feed->realm);
    free(feed);
}

struct page_query feed_next_page(struct feed *feed, uint64_t wall_ms)
{
    paging_begin(&feed->paging, feed->bookmark->since_ms, wall_ms);
    return (struct page_query){feed->realm, feed->kind, feed->paging.from_ms,
                               feed->paging.max_rows};
}

void feed_pass_page(struct feed *feed, const struct events *page, const struct inlet *inlet)
{
    size_t count = events_count(page);
    bool is_crowded = feed->bookmark->window.count > CROWDED_IDS;
    bookmark_advance(feed->bookmark,
                     paging_pass(&feed->paging, count, count > 0 ? events_last(page)->time_ms : 0,
                                 is_crowded ? 0 : inlet->config->overlap_ms));
    feed->due_ms = inlet->broker->clock->now_ms +
                   (feed->paging.is_under_way ? 0 : inlet->config->poll_interval_ms);
    backoff_reset(&feed->backoff);
    trouble_end(&feed->trouble, TROUBLE_ALL & ~(uint32_t)FEED_NOT_STORED);
}

void feed_put_json(struct buffer *json, const struct feed *feed)
{
    json_put_opening(json, NULL, '{');
    json_put_text(json, "realm", feed->realm);
    json_put_text(json, "kind", feed->kind == ADMIN_EVENT ? "ADMIN_EVENT" : "USER_EVENT");
    json_put_number(json, "taken", feed->taken_count);
    json_put_time(json, "newest_event", feed->paging.newest_ms);
    json_put_time(json, "cursor", feed->bookmark->since_ms);
    trouble_put_json(json, &feed->trouble);
    put_u8(json, '}');
}
