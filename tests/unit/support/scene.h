/* A broker on a rig with one client, for tests of what queues do as time passes and across
 * restarts. Messages are known by their numbers. Tables are written as "name=value name=value". */
#pragma once

#include "broker/client.h"
#include "support/peer.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
};

#define DAY_MS (UINT64_C(24) * HOUR_MS)
#define YEAR_MS (365 * DAY_MS)

struct scene {
    struct site site;
    struct client client;
};

struct letter {
    const char *exchange; /* these four may be NULL */
    const char *key;      /* "q" by default */
    const char *id;
    const char *headers;
    uint32_t number;
    uint64_t delay_ms;
    size_t padding_bytes;
    bool is_transient;
};

struct arrival {
    uint32_t number;
    uint32_t return_count;
    uint64_t wall_ms;
};

DEFINE_DEQUE(arrivals, struct arrival);

/* A consumer that notes what it gets, and answers at once. */
struct watcher {
    struct consumer consumer;
    const struct clock *clock;
    delivery_outcome *answer;
    struct arrivals arrivals;
};

/* For cmocka: makes `*state` a scene. */
int scene_set_up(void **state);
int scene_tear_down(void **state);

#define SCENE_TEST(name)                   \
    static void name##_in(struct scene *); \
    static void name(void **state)         \
    {                                      \
        name##_in(*state);                 \
    }                                      \
    static void name##_in(struct scene *scene)
#define scene_test(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)

void scene_open(struct scene *scene, uint64_t seed);
void scene_close(struct scene *scene);
/* `end` is rig_stop, rig_kill or rig_cut_power. The new broker has not run yet. */
void scene_restart(struct scene *scene, void (*end)(struct rig *rig), uint64_t downtime_ms);

void scene_run(struct scene *scene);
/* Runs until every change so far is synced. */
void scene_sync(struct scene *scene);
/* Moves both clocks, and runs the broker whenever it has asked to be. */
void scene_wait(struct scene *scene, uint64_t duration_ms);
uint64_t scene_wall_ms(const struct scene *scene);
size_t scene_definition_count(const struct scene *scene);

/* A value is an integer, a float or a boolean if it looks like one, and otherwise a string. */
void table_put_text(struct buffer *out, const char *text);

/* All are durable. */
struct queue *scene_declare(struct scene *scene, const char *name, const char *arguments);
void scene_declare_exchange(struct scene *scene, const char *name, const char *type,
                            const char *arguments);
void scene_bind(struct scene *scene, const char *queue, const char *exchange, const char *key);
void scene_delete(struct scene *scene, const char *name);
/* NULL if there is none. */
struct queue *scene_queue(struct scene *scene, const char *name);
uint64_t scene_ready_count(struct scene *scene, const char *name);

/* The broker doesn't run. */
struct publication scene_publish(struct scene *scene, struct letter letter);
/* Publishes to that queue the numbers from `first` to before `end`. */
void scene_fill(struct scene *scene, const char *name, uint32_t first, uint32_t end);
/* There must be a message, and with that number. */
struct delivery scene_take(struct scene *scene, const char *name, uint32_t number);
/* Settles all that is ready, which must be the numbers from `first` to before `end`. */
void scene_drain(struct scene *scene, const char *name, uint32_t first, uint32_t end);

void watcher_start(struct watcher *watcher, struct scene *scene, const char *name,
                   delivery_outcome *answer);
void watcher_stop(struct watcher *watcher);
