/* Messages on their way into an answer. They are gathered first, and written a part in each turn,
 * since a body can be huge. */
#pragma once

#include "admin/api.h"

enum {
    EXHIBIT_COUNT_MAX = 1000,
    EXHIBIT_MAX_BYTES = 8 * MIB, /* the message that passes it is the last */
};

struct exhibit_item {
    struct message *message;
    uint32_t body_size;       /* before any cut */
    struct buffer json;       /* its first members */
    struct buffer properties; /* unless they are the message's */
};

DEFINE_DEQUE(exhibit_items, struct exhibit_item);

struct exhibit {
    size_t body_max_bytes;
    bool is_all_base64;
    bool keeps_characters_whole; /* where a body is cut */

    struct admin *admin;
    struct exhibit_items items;
    size_t held_bytes;
    /* Of the first item. */
    enum {
        EXHIBIT_CHECKS,
        EXHIBIT_WRITES_TEXT,
        EXHIBIT_WRITES_BASE64,
    } stage;
    size_t done_bytes;
    size_t shown_bytes;
};

/* False if too many answers are under way, and then the call is answered. */
bool exhibit_init(struct exhibit *exhibit, struct api_call *call);
void exhibit_free(struct exhibit *exhibit);

bool exhibit_is_full(const struct exhibit *exhibit);
/* Takes a reference to the message. Returns the item's JSON, for the caller to add members to. */
struct buffer *exhibit_add(struct exhibit *exhibit, const struct delivery *delivery);
/* Appends a turn's worth of the items, with commas between them. Returns whether more is left. */
bool exhibit_put_some(struct exhibit *exhibit, struct buffer *part);
