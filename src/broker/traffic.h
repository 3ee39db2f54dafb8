/* What has happened to messages since the start, in one queue or in all. */
#pragma once

#include <stdint.h>

struct traffic {
    uint64_t published;        /* once for each queue that it enters */
    uint64_t delivered;        /* to consumers, redeliveries included */
    uint64_t delivered_no_ack; /* of those */
    uint64_t got;              /* by a client that asks for one */
    uint64_t got_no_ack;       /* of those */
    uint64_t got_nothing;
    uint64_t redelivered;
    uint64_t acknowledged;
};

/* What publishers have sent, before it reaches any queue. */
struct arrival_counts {
    uint64_t received;
    uint64_t unroutable; /* of those */
    uint64_t returned;   /* of those. The protocols count this and the next. */
    uint64_t confirmed;
};

static inline uint64_t arrivals_dropped(const struct arrival_counts *arrivals)
{
    return arrivals->unroutable > arrivals->returned ? arrivals->unroutable - arrivals->returned
                                                     : 0;
}

/* In the broker's totals too, which must not go back when a queue is deleted. */
#define TRAFFIC_COUNT(queue, what) ((queue)->traffic.what++, (queue)->broker->traffic.what++)

static inline void traffic_count_passing(struct traffic *traffic)
{
    traffic->published++;
    traffic->delivered++;
    traffic->delivered_no_ack++;
}

static inline void traffic_add(struct traffic *sum, const struct traffic *more)
{
    sum->published += more->published;
    sum->delivered += more->delivered;
    sum->delivered_no_ack += more->delivered_no_ack;
    sum->got += more->got;
    sum->got_no_ack += more->got_no_ack;
    sum->got_nothing += more->got_nothing;
    sum->redelivered += more->redelivered;
    sum->acknowledged += more->acknowledged;
}
