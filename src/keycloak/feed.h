/* The events of one kind in one realm: how far they are taken, and what is in their way. */
#pragma once

#include "base/backoff.h"
#include "base/trouble.h"
#include "keycloak/inlet.h"
#include "keycloak/page.h"
#include "keycloak/paging.h"

/* Kinds of trouble, beside those of the API. */
enum {
    FEED_NOT_STORED = API_LAST_FAULT << 1,
    FEED_HELD_UP = API_LAST_FAULT << 2, /* by this broker */
};

struct feed {
    struct list link;
    char *realm;
    enum event_kind kind;
    struct bookmark *bookmark;
    struct paging paging;
    uint64_t due_ms;
    uint64_t inspection_due_ms; /* of whether the realm stores such events */
    struct backoff backoff;
    bool is_suspect; /* what seemed an outage began with its question */
    struct trouble trouble;
    uint64_t taken_count;
};

/* The first time ever, it starts at `since_ms`. */
struct feed *feed_new(struct inlet *inlet, const char *realm, enum event_kind kind,
                      uint64_t since_ms);
void feed_free(struct feed *feed);

struct page_query feed_next_page(struct feed *feed, uint64_t wall_ms);
/* After all of that page is taken. */
void feed_pass_page(struct feed *feed, const struct events *page, const struct inlet *inlet);
void feed_put_json(struct buffer *json, const struct feed *feed);
