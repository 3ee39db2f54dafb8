/* What the load tool needs from a protocol. The URL's scheme picks the driver, and nothing outside
 * a driver knows any frames. */
#pragma once

#include "base/range_set.h"
#include "bench/options.h"
#include "bench/stamp.h"
#include "bench/wire.h"

/* One connection. A driver keeps its own state in a struct that starts with this one. */
struct bench_client {
    const struct bench_options *options;
    const struct bench_driver *driver;
    struct wire wire;
};

enum bench_event_kind {
    BENCH_EVENT_NONE, /* the input holds no more */
    BENCH_EVENT_DELIVERY,
    BENCH_EVENT_CONFIRM,
};

struct bench_event {
    enum bench_event_kind kind;
    uint64_t size_bytes;    /* of a delivery's body */
    struct stamp stamp;     /* of a delivery that is large enough to have one */
    uint64_t tag;           /* of a delivery, for `acknowledge_one` */
    struct range confirmed; /* sequence numbers, perhaps some that were confirmed before */
};

/* A protocol leaves out the steps that it has no use for: `init` and `release`, `declare_queues`
 * and `delete_queues`, `start_publishing`, `number`, and `acknowledge_one`. */
struct bench_driver {
    size_t client_bytes; /* of the driver's struct, which starts as zeros */
    void (*init)(struct bench_client *client);
    void (*release)(struct bench_client *client);

    /* These wait for the broker's answer. A run through the relay calls none of them. */
    bool (*log_in)(struct bench_client *client, struct error *error);
    /* Adds the deliveries that came in the meantime to `*late_deliveries`. */
    bool (*log_out)(struct bench_client *client, uint64_t *late_deliveries, struct error *error);
    /* Counts the queues in `*made` as it goes, so that `delete_queues` can undo a part. */
    bool (*declare_queues)(struct bench_client *client, size_t *made, struct error *error);
    bool (*delete_queues)(struct bench_client *client, size_t count, struct error *error);
    bool (*start_publishing)(struct bench_client *client, struct error *error);
    bool (*start_consuming)(struct bench_client *client, size_t queue, struct error *error);

    /* Appends one message as `publisher` sends it, and returns where in `out` its body starts. */
    size_t (*encode)(const struct bench_client *client, size_t publisher, struct slice body,
                     struct buffer *out);
    /* In a run with confirms, makes what `encode` made ask for the confirm of `sequence`. */
    void (*number)(uint8_t *message, uint64_t sequence);
    /* Parses the wire's unread input. What `encode` makes must read as a delivery, because that
     * is what comes out of the relay. */
    bool (*next_event)(struct bench_client *client, struct bench_event *event, struct error *error);
    /* Appends to the wire's output an acknowledgement of all deliveries so far. */
    void (*acknowledge)(struct bench_client *client);
    /* The same for one delivery alone. */
    void (*acknowledge_one)(struct bench_client *client, uint64_t tag);
};

/* Connects, and logs in unless the other end is the relay. NULL on failure. */
struct bench_client *bench_client_new(const struct bench_options *options, struct error *error);
/* Hangs up without a word. Accepts NULL. */
void bench_client_free(struct bench_client *client);
