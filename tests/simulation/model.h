/* What the clients have asked for and been told since the last recovery. It knows nothing of the
 * log: only which changes were made, which were confirmed, and what each did to the queues. */
#pragma once

#include <stdbool.h>

#include "base/deque.h"
#include "store/position.h"

/* Each is one name, under which queues come and go. */
enum slot {
    SLOT_KEEPER, /* seldom emptied, so that old messages pin segments */
    SLOT_PLAIN,
    SLOT_REJECTING, /* has a dead-letter exchange */
    SLOT_DEAD_LETTERS,
    SLOT_RULED, /* see ruled.h; the model doesn't know the order of its messages */
    SLOT_STREAM,
    SLOT_COUNT,
    SLOT_POLICY, /* is no queue, but is declared, deleted and found like one */
    SLOT_END,
};

/* An index into the model's changes. */
typedef uint32_t change_id;

enum {
    CHANGE_NONE,      /* never happens */
    CHANGE_RECOVERED, /* all that the last recovery showed */
};

enum {
    RETURNS_TRACKED = 4
};

/* Something that must survive a crash whole or not at all. */
struct change {
    const char *what;
    /* It took effect between these two, in the model's ticks. They differ if its session paused. */
    uint64_t begun;
    uint64_t ended;
    uint64_t confirmed_ms; /* 0 if it wasn't */
    log_position position; /* whose commit confirms it, if no receipt does */
    uint32_t message_count;
    change_id original;    /* of a duplicate: what it is confirmed in the place of */
    bool is_always_synced; /* before its confirm, whatever the flush mode */
    bool has_happened;     /* the verdict's */
};

/* A message in one queue. */
struct copy {
    uint64_t number;
    size_t body_size;
    bool is_durable;
    uint64_t stuck_until; /* nobody acknowledges it before that many recoveries */
    change_id added_by;
    change_id removed_by;
    bool is_held; /* by the queue's subscriber */
    bool was_delivered;
    bool is_found; /* after the crash */
    char ack_id[64];

    /* In SLOT_RULED only. */
    uint64_t due_ms; /* these two are the earliest that it may come, on the wall clock */
    uint64_t retry_ms;
    uint64_t delay_ms;
    uint32_t return_count;
    uint32_t recovered_return_count;
    change_id returned_by[RETURNS_TRACKED]; /* the first few times since that recovery */
    uint32_t found_return_count;            /* these two after the crash */
    bool is_key_found;
};

DEFINE_DEQUE(changes, struct change);
DEFINE_DEQUE(copies, struct copy);

struct model_queue {
    enum slot slot;
    uint64_t id; /* the broker's, which tells it from others of that name */
    change_id declared_by;
    change_id bound_by;
    change_id deleted_by;
    bool is_found; /* these two after the crash */
    bool is_found_bound;
    struct copies copies; /* in order of arrival */
};

DEFINE_DEQUE(model_queues, struct model_queue *);

struct model {
    struct changes changes;
    struct model_queues queues;            /* deleted ones too */
    struct model_queue *current[SLOT_END]; /* NULL where there is none */
    uint64_t ticks;
    uint64_t last_number;
    uint64_t recovery_count;
};

const char *slot_name(enum slot slot);

void model_init(struct model *model);
void model_free(struct model *model);

static inline struct change *model_change(const struct model *model, change_id id)
{
    return changes_at(&model->changes, id);
}

change_id model_begin_change(struct model *model, const char *what);
void model_end_change(struct model *model, change_id id);
void model_confirm(struct model *model, change_id id, uint64_t now_ms);

void model_declare(struct model *model, enum slot slot, uint64_t id, change_id change);
/* Gives the queue in `slot` a message like `copy`. Returns whether it must keep it. */
bool model_add(struct model *model, enum slot slot, struct copy copy);

static inline bool copy_is_ready(const struct copy *copy)
{
    return copy->removed_by == CHANGE_NONE && !copy->is_held;
}

/* NULL if it has none with that number. */
struct copy *model_find_copy(const struct model_queue *queue, uint64_t number);
/* NULL if none is. */
struct copy *model_first_ready(const struct model_queue *queue);
size_t model_ready_count(const struct model_queue *queue);
/* Held ones too. */
size_t model_live_count(const struct model_queue *queue);

/* Makes what was found after a crash the state that the next changes start from. */
void model_rebase(struct model *model);
