/* The store: definitions and numbered messages, kept in one log.
 *
 * It doesn't know what a queue is. A definition is bytes under an id, and a lane is an ascending
 * run of messages that such an id owns. A change takes effect in memory at once, and returns the
 * position that store_committed must reach before anyone is told that it is safe.
 *
 * Everything here is for the loop thread, and only store_open waits for the disk. */
#pragma once

#include "base/error.h"
#include "base/job.h"
#include "base/logger.h"
#include "base/range_set.h"
#include "config/config.h"
#include "message/message.h"
#include "store/disk.h"
#include "store/note.h"
#include "store/position.h"

struct store;
struct store_lane;
struct store_fetch;

struct store_options {
    struct disk *disk;
    const char *data_dir;
    const char *log_dir; /* these two are NULL or empty for their places in `data_dir` */
    const char *meta_dir;
    uint64_t segment_size_bytes;
    uint64_t brief_segment_bytes;  /* while consumers keep up; 0 for the full size then too */
    uint64_t segment_max_messages; /* 0 for no limit */
    uint64_t segment_count;
    uint64_t changes_per_checkpoint;
    bool spaces_checkpoints; /* by half as many changes as there are definitions, if that is more */
    struct flush_config flush;
    struct compaction_config compaction;
    uint64_t disk_free_bytes; /* with less free than this, the disk counts as short */
    uint64_t quota_bytes;     /* 0 for none */
    bool is_locked;           /* by the caller */
    bool is_replica;          /* see replication.h; it must exist */
    /* Separate, so that neither a backlog nor a checkpoint delays a confirm. */
    struct executor *writing;
    struct executor *reading;
    struct executor *upkeep;
    const struct logger *logger;
};

/* All that the settings decide. */
struct store_options store_options_of(const struct config *config);

/* Locks the directory, creating it if need be, and recovers what it holds. */
struct store *store_open(const struct store_options *options, struct error *error);
/* What to append to an error that came from here. Empty unless it is about damage. */
const char *store_advice_on(const struct error *error);
/* No job may be in flight. Without a stop first, the next start finds a crash. */
void store_free(struct store *store);

/* Ends a turn of the loop: hands work to the executors. Returns the time by which to call it
 * again, or UINT64_MAX. It also needs a call after any job has finished. */
uint64_t store_flush(struct store *store, uint64_t now_ms);
/* How far the log is synced: in a cluster, on every node of the in-sync set. Without one, and in a
 * flush mode other than `always`, how far it is written. */
log_position store_committed(const struct store *store);
/* The commit to await before anything that is in the log now leaves the cluster. 0 without one. */
log_position store_replicating(const struct store *store);
/* Whether that set is too small for messages. Some that were under way may be on too few nodes, at
 * positions for which the second is true until there are enough again. */
bool store_is_thin(const struct store *store);
bool store_is_thin_at(const struct store *store, log_position position);
/* Whether so much waits for the disk that those who append should pause. */
bool store_is_congested(const struct store *store);
/* Not NULL once a write or a sync has failed. Nothing is committed after that. */
const struct error *store_failure(const struct store *store);

/* Syncs everything and takes a last checkpoint, over the next calls to store_flush. Nothing may
 * change, and no fetch may be open, from here on. */
void store_stop(struct store *store);
bool store_has_stopped(const struct store *store);

/* Space */

struct store_space {
    uint64_t free_bytes;
    uint64_t used_bytes;

    bool is_full;  /* it lives on its reserve */
    bool is_short; /* of `disk_free_bytes` */
    bool is_over_quota;
};

/* A refusal by one of the next four is worth asking about again when this has changed. */
uint64_t store_room_serial(const struct store *store);
/* Whether the log has room for messages of that size. What is appended without room waits, and so
 * does everything after it, settlements included. */
bool store_has_room(struct store *store, size_t size_bound);
/* Likewise, for one that takes the place of a message which is settled with it. */
bool store_has_room_for_move(struct store *store, size_t size_bound);
bool store_has_staged_body(const struct store *store, const struct message *message);
/* On a full disk it takes only a few, so that the reserve is left for draining. */
bool store_has_room_for_definitions(const struct store *store);
struct store_space store_space(const struct store *store);
/* Counts from the next look at the disk. */
void store_set_disk_mark(struct store *store, uint64_t free_bytes);
/* The bodies that durable lanes have yet to settle, streams' aside. */
uint64_t store_backlog_bytes(const struct store *store);

/* Recovery applies all or none of the changes between these two. They nest. `size_bound` is that of
 * the messages among them. */
void store_group_begin(struct store *store, size_t size_bound);
void store_group_end(struct store *store);

/* Definitions */

struct stored_definition {
    uint64_t id;
    uint64_t kind;
    struct slice bytes;
};

DEFINE_DEQUE(stored_definitions, struct stored_definition);

/* Higher than any id that the store has ever held. */
uint64_t store_new_id(struct store *store);
log_position store_define(struct store *store, const struct stored_definition *definition);
/* These three are for state that changes often. They are written like a settlement, with no sync
 * made for them. The second appends to the bytes of a definition. */
void store_update(struct store *store, const struct stored_definition *definition);
void store_amend(struct store *store, uint64_t id, struct slice bytes);
void store_forget(struct store *store, uint64_t id);
/* Its durable lanes go with it, as with store_forget. */
log_position store_undefine(struct store *store, uint64_t id);
/* In order of id. The bytes last until the next change. */
void store_list_definitions(const struct store *store, struct stored_definitions *definitions);

/* Lanes */

/* A volatile lane is never synced for, is gone after a restart, and its owner needs no
 * definition. */
enum lane_kind {
    LANE_KIND_DURABLE,
    LANE_KIND_VOLATILE,
    LANE_KIND_STREAM, /* durable, and trimmed from the front instead of settled */
};

struct lane_contents {
    const struct range_set *numbers;
    uint64_t body_bytes;
    uint64_t next_number;
    uint64_t delivered_below; /* lower numbers may have reached a consumer */
    const struct notes *notes;
    bool may_expire;
};

struct store_target {
    struct store_lane *lane;
    uint64_t number; /* higher than any before it in that lane */
};

/* An owner has a lane of each kind for each priority. The first gives NULL if it was never opened.
 */
struct store_lane *store_find_ranked_lane(const struct store *store, uint64_t owner,
                                          enum lane_kind kind, uint8_t priority);
struct store_lane *store_open_ranked_lane(struct store *store, uint64_t owner, enum lane_kind kind,
                                          uint8_t priority);

static inline struct store_lane *store_find_lane(const struct store *store, uint64_t owner,
                                                 enum lane_kind kind)
{
    return store_find_ranked_lane(store, owner, kind, 0);
}

static inline struct store_lane *store_open_lane(struct store *store, uint64_t owner,
                                                 enum lane_kind kind)
{
    return store_open_ranked_lane(store, owner, kind, 0);
}

void store_drop_volatile_lane(struct store *store, struct store_lane *lane);
struct lane_contents store_lane_contents(const struct store_lane *lane);
/* For a clean stop to remember. */
void store_lane_set_delivered_below(struct store_lane *lane, uint64_t number);

/* The highest serial of any message that was stored. */
uint64_t store_last_serial(const struct store *store);
/* A large body can go ahead of its message, over several turns, so that appending costs little.
 * The store holds a reference meanwhile, and gives up if that is the last. */
bool store_body_is_large(const struct message *message);
/* Returns false if the disk is too small for that as it is. */
bool store_stage_body(struct store *store, struct message *message);
/* Stages it at no cost, from a live message that has the same body. */
void store_lend_body(struct store *store, struct message *message, const struct store_lane *lane,
                     uint64_t number);
/* The most that appending takes of the log, a large body aside. */
size_t store_size_bound(const struct message *message, size_t target_count);
/* Copies `message` into the log, once for all `targets`. Returns 0 if all are volatile. */
log_position store_append(struct store *store, struct message *message,
                          const struct store_target *targets, size_t target_count);
/* Removes live messages. That reaches the file within 100 ms, and no sync is made for it. */
void store_settle(struct store *store, struct store_lane *lane, struct range numbers,
                  uint64_t body_bytes);
/* A note is written like a settlement, and goes with its message. In a volatile lane it may be
 * about one that was never stored, and then has to be forgotten. */
void store_note(struct store *store, struct store_lane *lane, struct note note);
void store_forget_note(struct store_lane *lane, uint64_t number);
/* The position that covers every change so far, settlements included. */
log_position store_commit_all(struct store *store);
/* The same, but with a sync in every flush mode, as for definitions. */
log_position store_sync_all(struct store *store);

/* Streams' lanes. Ages and sizes are known to within a hundredth of the lane. */

struct retention {
    uint64_t since_ms;  /* what arrived before this goes */
    uint64_t max_bytes; /* and the oldest beyond this, but never the newest */
    uint64_t kept_from; /* numbers from here on stay in any case */
};

/* It takes effect at once, so the caller cancels the fetches of what has gone. */
void store_trim(struct store *store, struct store_lane *lane, const struct retention *retention);
/* The time that `since_ms` must pass for a trim to remove something. UINT64_MAX if it is empty. */
uint64_t store_lane_oldest_ms(const struct store_lane *lane);
/* When its first message arrived, or a little earlier. 0 if it is empty. */
uint64_t store_lane_earliest_ms(const struct store_lane *lane);
/* A number below which all arrived before `since_ms`. A fetch finds the exact place. */
uint64_t store_lane_first_since(const struct store_lane *lane, uint64_t since_ms);

/* Reading back */

struct fetched_message {
    uint64_t number;
    struct message *message;
    uint32_t body_size; /* before any cut */
};

DEFINE_DEQUE(fetched_messages, struct fetched_message);

/* It has some of the lowest numbers as messages or as passed over, or stopped at an oversized one,
 * or else has an error. */
struct fetch_result {
    struct fetched_messages *messages; /* which may be taken out */
    uint64_t passed_below;
    bool is_next_oversized;
    const struct error *error;
};

struct fetch_request {
    struct store_lane *lane;
    const struct range_set *numbers; /* live now; the fetch may fail on one that ends meanwhile */
    uint64_t below;                  /* and of those, only the ones below this */
    size_t limit_bytes;              /* the message that passes it is the last */
    bool takes_oversized;            /* a message that is larger than the limit by itself */
    uint64_t since_ms;               /* passes over those at the front that arrived before this */
    bool cuts_bodies;                /* to `body_max_bytes`, and reads no more of a large one */
    size_t body_max_bytes;
    void (*done)(void *context, const struct fetch_result *result);
    void *context;
};

/* The result lasts until `done` is called, which is never from in here, or until the cancel. */
struct store_fetch *store_fetch(struct store *store, const struct fetch_request *request);
void store_fetch_cancel(struct store_fetch *fetch);
