/* A feed on a simulated disk, against a model of Keycloak's table: events share milliseconds, come
 * back in any order within one, are committed late, and now and then lie in the future. Whenever
 * the power fails, each must end up in the queue exactly once. */
#include <inttypes.h>

#include "base/decimal.h"
#include "broker/event_exchange.h"
#include "keycloak/feed.h"
#include "message/properties.h"
#include "support/scene.h"
#include "support/unit.h"

enum {
    OVERLAP_MS = 50,
    ROWS_MAX = 400,
    SEED_COUNT = 14,
};

struct row {
    uint32_t number;
    uint64_t time_ms;
    uint64_t committed_ms;
    uint64_t rank; /* among those of its millisecond, in one answer */
};

struct world {
    struct scene scene;
    uint64_t seed;
    struct keycloak_config config;
    struct inlet inlet;
    struct feed *feed;
    struct row rows[ROWS_MAX];
    uint32_t row_count;
};

static bool restore_nothing(__attribute__((unused)) void *context,
                            __attribute__((unused)) struct error *error)
{
    return true;
}

static void open_feed(struct world *world)
{
    world->inlet = (struct inlet){.broker = world->scene.site.broker,
                                  .config = &world->config,
                                  .restore_routes = restore_nothing};
    inlet_open(&world->inlet, true);
    world->feed = feed_new(&world->inlet, "shop", USER_EVENT, 0);
}

static void add_rows(struct world *world)
{
    uint64_t wall_ms = scene_wall_ms(&world->scene);
    for (uint64_t left = unit_random(&world->seed, 12); left > 0 && world->row_count < ROWS_MAX;
         left--) {
        bool is_late = unit_random(&world->seed, 4) == 0;
        bool is_future = unit_random(&world->seed, 100) == 0;
        world->rows[world->row_count] = (struct row){
            .number = world->row_count,
            .time_ms = wall_ms + (is_future ? HOUR_MS : 0),
            .committed_ms = wall_ms + (is_late ? unit_random(&world->seed, OVERLAP_MS) : 0),
        };
        world->row_count++;
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void answer(struct world *world, const struct page_query *query, struct buffer *json)
{
    for (uint32_t i = 0; i < world->row_count; i++)
        world->rows[i].rank = unit_random(&world->seed, UINT32_MAX);
    qsort(world->rows, world->row_count, sizeof *world->rows, compare_rows);
    put_u8(json, '[');
    for (uint64_t i = 0, count = 0; i < world->row_count && count < query->max_rows; i++) {
        const struct row *row = &world->rows[i];
        if (row->time_ms >= query->from_ms && row->committed_ms <= scene_wall_ms(&world->scene))
            buffer_printf(json, "%s{\"id\":\"%u\",\"time\":%" PRIu64 ",\"type\":\"LOGIN\"}",
                          count++ > 0 ? "," : "", row->number, row->time_ms);
    }
    put_u8(json, ']');
}

static void take(struct world *world, const struct event *event)
{
    struct waiter waiter;
    struct error error;
    waiter_init(&waiter, NULL);
    while (inlet_take(&world->inlet, event, FROM_POLL, &waiter, &error) == INLET_BUSY) {
        waiter_cancel(&waiter);
        scene_run(&world->scene);
    }
    waiter_cancel(&waiter);
}

/* Takes no more than `max_count` of the next page. */
static void poll_page(struct world *world, size_t max_count)
{
    struct page_query query = feed_next_page(world->feed, scene_wall_ms(&world->scene));
    struct buffer json = {0};
    struct events page = {0};
    struct error error;
    answer(world, &query, &json);
    assert_true(page_read(buffer_slice(&json), &query, &world->config, &page, &error));
    for (size_t i = 0; i < MIN(max_count, events_count(&page)); i++)
        take(world, events_at(&page, i));
    if (max_count >= events_count(&page))
        feed_pass_page(world->feed, &page, &world->inlet);
    page_free(&page);
    buffer_free(&json);
}

/* Somewhere in a page, and somewhere in the writing of what it has brought. */
static void cut_power(struct world *world)
{
    struct rig *rig = &world->scene.site.rig;
    poll_page(world, unit_random(&world->seed, 8));
    store_sync_all(rig->store);
    store_flush(rig->store, rig->clock.now_ms);
    rig->disk.steps_left = (int64_t)unit_random(&world->seed, 3);
    manual_executor_step(&rig->writing);
    feed_free(world->feed);
    scene_restart(&world->scene, rig_cut_power, unit_random(&world->seed, 3 * OVERLAP_MS));
    open_feed(world);
}

static void check_queue(struct world *world, uint64_t seed)
{
    uint32_t counts[ROWS_MAX] = {0};
    while (scene_ready_count(&world->scene, "q") > 0) {
        struct delivery delivery;
        if (queue_take(scene_queue(&world->scene, "q"), &delivery) != TAKE_DONE) {
            scene_run(&world->scene);
            continue;
        }
        uint64_t number;
        struct slice properties = message_properties(delivery.entry.message);
        assert_true(
            decimal_parse_clamped(properties_get(properties, PROPERTY_MESSAGE_ID), &number));
        counts[number]++;
        delivery_settle(&delivery);
    }
    for (uint32_t number = 0; number < ROWS_MAX; number++)
        if (counts[number] != 1)
            fail_msg("seed %" PRIu64 ": event %u came %u times", seed, number, counts[number]);
}

static void run_world(uint64_t seed)
{
    static char empty[] = "";
    static char root[] = "/";
    struct world *world = memory_zalloc(sizeof *world);
    world->seed = seed;
    world->config = (struct keycloak_config){
        .url = empty, .vhost = root, .overlap_ms = OVERLAP_MS, .page_size = 1 + seed % 7};
    scene_open(&world->scene, seed);
    open_feed(world);
    scene_declare(&world->scene, "q", "");
    scene_bind(&world->scene, "q", EVENT_EXCHANGE, "shop.EVENT.LOGIN");
    scene_sync(&world->scene);
    while (world->row_count < ROWS_MAX) {
        add_rows(world);
        for (uint64_t left = unit_random(&world->seed, 12); left > 0; left--)
            poll_page(world, SIZE_MAX);
        if (unit_random(&world->seed, 10) == 0)
            cut_power(world);
        scene_wait(&world->scene, unit_random(&world->seed, OVERLAP_MS));
    }
    scene_wait(&world->scene, OVERLAP_MS);
    for (int thorough_count = 0; thorough_count < 2;) {
        poll_page(world, SIZE_MAX);
        thorough_count += world->feed->paging.is_thorough && !world->feed->paging.is_under_way;
    }
    check_queue(world, seed);
    feed_free(world->feed);
    scene_close(&world->scene);
    free(world);
}

TEST(each_event_is_taken_once_through_ties_lateness_and_power_cuts)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++)
        run_world(seed);
}

SCENE_TEST(a_bookmark_forgets_the_pages_that_it_has_passed)
{
    struct bookmark *bookmark = bookmark_open(scene->client.vhost, SLICE("b"), 0);
    size_t definition_count = scene_definition_count(scene);
    for (uint64_t i = 0; i < 1000; i++) {
        XXH128_canonical_t digest = key_digest_of(map_key_of_id(&i));
        key_window_add(&bookmark->window, (struct seen_key){digest, i == 0 ? 5000 : i, true});
    }
    bookmark_advance(bookmark, 900);
    bookmark_advance(bookmark, 100);
    scene_restart(scene, rig_stop, 0);
    bookmark = bookmark_find(scene->client.vhost, SLICE("b"));
    assert_int_equal(bookmark->since_ms, 900);
    assert_int_equal(scene_definition_count(scene) - definition_count, 2);
    for (uint64_t i = 0; i < 1000; i++)
        assert_int_equal(key_window_find(&bookmark->window, key_digest_of(map_key_of_id(&i))) !=
                             NULL,
                         i < 128 || i >= 896);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_event_is_taken_once_through_ties_lateness_and_power_cuts),
        scene_test(a_bookmark_forgets_the_pages_that_it_has_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
