#include "cluster/follower.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cluster/membership.h"

enum {
    RETRY_MS = 50,
    RETRY_AFTER_FAULT_MS = 1000,
    FULL_DISK_PATIENCE_MS = 5000,
};

enum follower_fault {
    FAULT_OF_CONNECTION = 1,
    FAULT_OF_DATA = 2,
};

static uint64_t now_ms(const struct follower *follower)
{
    return follower->terms->network->clock->now_ms;
}

bool follower_is_stranded(const struct follower *follower)
{
    return now_ms(follower) >= follower->heard_ms + follower->config->follower_timeout_ms;
}

/* A new leader may not know yet that it is one, so the first refusals are no trouble. */
static void on_closed(void *owner, const char *cause)
{
    struct follower *follower = owner;
    bool is_news = follower->stage > FOLLOWER_GREETING || follower_is_stranded(follower);
    if (cause[0] && is_news)
        trouble_report(&follower->trouble, FAULT_OF_CONNECTION, cause);
    follower->trunk = NULL;
    follower->stage = FOLLOWER_CONNECTING;
    follower->resumes_ms = MAX(follower->resumes_ms, now_ms(follower) + RETRY_MS);
    follower->is_leader_serving = false;
    follower->standings.count = 0;
}

static void hang_up(struct follower *follower, const char *cause)
{
    if (follower->trunk)
        trunk_close(follower->trunk, cause);
    on_closed(follower, cause);
}

static void on_open(void *owner)
{
    struct follower *follower = owner;
    struct buffer *out = trunk_output(follower->trunk);
    size_t start = frame_begin(out, FRAME_FOLLOW);
    put_varint(out, follower->state.cluster);
    put_varint(out, follower->state.epoch);
    put_var_string(out, slice_of_text(follower->badge.name));
    put_varint(out, follower->badge.incarnation);
    frame_end(out, start);
    follower->stage = FOLLOWER_GREETING;
    transport_set_timer(trunk_transport(follower->trunk),
                        now_ms(follower) + follower->config->follower_timeout_ms);
}

static bool take_history(struct follower *follower, struct reader *fields, struct error *error)
{
    follower->leader_end = read_varint(fields);
    epochs_clear(&follower->leader_epochs);
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--)
        epochs_read_next(&follower->leader_epochs, fields);
    const struct epoch *last = epochs_last(&follower->leader_epochs);
    if (fields->failed || !last || last->number != follower->state.epoch)
        return error_set(error, "its log is not of epoch %" PRIu64, follower->state.epoch);
    trunk_transport(follower->trunk)->timer_ms = 0;
    trouble_end(&follower->trouble, FAULT_OF_CONNECTION);
    follower->stage = FOLLOWER_COMPARING;
    return true;
}

static void note_commit(struct follower *follower, log_position committed)
{
    if (follower->stage == FOLLOWER_STREAMING)
        store_set_replication(follower->home->store, (struct replication){.committed = committed});
}

static void take_beat(struct follower *follower, struct reader *fields)
{
    note_commit(follower, read_varint(fields));
    follower->is_leader_serving = read_varint(fields);
    standings_read(fields, &follower->standings);
}

static void give_up_for_now(struct follower *follower, const char *cause)
{
    trouble_report(&follower->trouble, FAULT_OF_DATA, cause);
    follower->resumes_ms =
        now_ms(follower) + RETRY_AFTER_FAULT_MS + backoff_next_ms(&follower->backoff);
    if (follower->trunk)
        trunk_close(follower->trunk, cause);
    on_closed(follower, "");
}

static void take_batch(struct follower *follower, struct reader *fields)
{
    struct store *store = follower->home->store;
    struct log_batch batch;
    struct error error;
    note_commit(follower, read_varint(fields));
    batch.after = read_varint(fields);
    batch.start = read_varint(fields);
    batch.segment_size_bytes = (uint32_t)read_varint(fields);
    batch.bytes = read_rest(fields);
    if (store_follow(store, &batch, &error)) {
        trunk_transport(follower->trunk)->is_paused = store_is_congested(store);
        trouble_end(&follower->trouble, FAULT_OF_DATA);
        return;
    }
    give_up_for_now(follower, error.message);
}

static void install_copy(struct follower *follower)
{
    struct member member = membership_anew(follower->home, &follower->state);
    log_info(follower->trouble.logger, "the copy is whole; joining as a new member");
    home_install_copy(follower->home, &member);
    follower->stage = FOLLOWER_COMPARING;
}

static void begin_copy(struct follower *follower)
{
    log_info(follower->trouble.logger, "copying the store of '%s'", follower->leader.badge.name);
    follower->stage = FOLLOWER_COPYING;
    follower->copier = (struct copier){.home = follower->home, .trunk = follower->trunk};
}

static bool on_frame(void *owner, enum frame_type type, struct reader *fields, struct error *error)
{
    struct follower *follower = owner;
    follower->heard_ms = now_ms(follower);
    if (follower->stage == FOLLOWER_GREETING)
        return type != FRAME_HISTORY || take_history(follower, fields, error);
    if (type == FRAME_BEAT)
        take_beat(follower, fields);
    else if (type == FRAME_BATCH && follower->stage == FOLLOWER_STREAMING)
        take_batch(follower, fields);
    else if (type == FRAME_GONE && follower->stage == FOLLOWER_STREAMING)
        begin_copy(follower);
    else if (follower->stage == FOLLOWER_COPYING)
        return copier_take_frame(&follower->copier, type, fields, error);
    return true;
}

/* Its old data makes way only while enough others have all that is committed. */
static void take_copy_failure(struct follower *follower, const struct view *view)
{
    struct home *home = follower->home;
    const struct badges *in_sync = &view->state.in_sync;
    home->has_copy_failed = false;
    error_prefix(&home->error, "can't copy the leader's store");
    give_up_for_now(follower, home->error.message);
    if (!error_is_lack_of_space(&home->error) || !home->has_data ||
        badges_have(in_sync, &follower->badge) || in_sync->count < follower->config->min_in_sync)
        return;
    struct member member = membership_anew(follower->home, &follower->state);
    log_warn(follower->trouble.logger, "removing this node's old data, to make room for the copy");
    home_clear(home, &member);
}

static void go_on_copying(struct follower *follower)
{
    if (follower->copier.is_finished)
        install_copy(follower);
    else
        copier_run(&follower->copier, now_ms(follower));
}

/* An elected leader has all that is committed, unless its disk or etcd was put back. One that was
 * promoted by force shares no epoch with us, and has only itself in its set. */
static bool compare_logs(struct follower *follower, const struct view *view, struct error *error)
{
    struct store *store = follower->home->store;
    if (!store) {
        begin_copy(follower);
        return true;
    }
    log_position end = store_end(store);
    log_position common =
        epochs_common_end(store_epochs(store), end, &follower->leader_epochs, follower->leader_end);
    if (common < MAX(store_committed(store), store_checkpointed(store)) &&
        (common != 0 || badges_have(&view->state.in_sync, &follower->badge)))
        return error_set(
            error,
            "the leader '%s' lacks what this node knows to be committed; if its "
            "data or etcd was restored, stop it and run `stoatmq cluster promote` here",
            follower->leader.badge.name);
    if (common == 0) {
        begin_copy(follower);
    } else if (common < end) {
        log_info(follower->trouble.logger,
                 "cutting %" PRIu64 " bytes of log that the leader '%s' doesn't have",
                 store_bytes_after(store, common), follower->leader.badge.name);
        home_reopen(follower->home, common);
    } else {
        trunk_send(follower->trunk, FRAME_START, &end, 1);
        follower->stage = FOLLOWER_STREAMING;
        follower->acked = 0;
        follower->synced_ms = now_ms(follower);
    }
    return true;
}

static void acknowledge(struct follower *follower)
{
    struct store *store = follower->stage == FOLLOWER_STREAMING ? follower->home->store : NULL;
    struct transport *transport = trunk_transport(follower->trunk);
    log_position synced = store ? store_synced(store) : 0;
    if (synced > follower->acked ||
        now_ms(follower) >= follower->acked_ms + beat_interval_ms(follower->config)) {
        trunk_send(follower->trunk, FRAME_ACK, (uint64_t[]){follower->state.epoch, synced}, 2);
        follower->acked = synced;
        follower->acked_ms = now_ms(follower);
    }
    if (transport->is_paused && !(store && store_is_congested(store)))
        transport_resume(transport);
    /* A large frame is a sign of life before it is whole. */
    follower->heard_ms =
        transport->is_paused ? now_ms(follower) : MAX(follower->heard_ms, transport->last_read_ms);
}

/* It can't write the settlements that would free its space. */
static bool is_stuck_on_full_disk(struct follower *follower)
{
    const struct store *store = follower->home->store;
    if (follower->stage != FOLLOWER_STREAMING)
        return false;
    if (!store_space(store).is_full || store_synced(store) == store_end(store) ||
        store_synced(store) > follower->acked)
        follower->synced_ms = now_ms(follower);
    return now_ms(follower) >= follower->synced_ms + FULL_DISK_PATIENCE_MS;
}

bool follower_run(struct follower *follower, const struct view *view, const struct badge *badge,
                  struct error *error)
{
    static const struct trunk_calls calls = {on_open, on_frame, NULL, on_closed};
    struct home *home = follower->home;
    if (follower->trunk && !badge_equals(badge, &follower->badge))
        hang_up(follower, "");
    if (!follower->trunk && now_ms(follower) >= follower->resumes_ms) {
        follower->badge = *badge;
        follower->trunk = trunk_dial(follower->terms, follower->leader.address, &calls, follower);
    }
    if (home->has_copy_failed && !home_is_busy(home))
        take_copy_failure(follower, view);
    if (follower->stage <= FOLLOWER_GREETING)
        return true;
    if (is_stuck_on_full_disk(follower) && !badges_have(&view->state.in_sync, badge))
        begin_copy(follower);
    if (follower->stage == FOLLOWER_COMPARING && !home_is_busy(home) &&
        !compare_logs(follower, view, error))
        return false;
    if (follower->stage == FOLLOWER_COPYING && !home_is_busy(home))
        go_on_copying(follower);
    acknowledge(follower);
    if (follower_is_stranded(follower))
        hang_up(follower, "nothing was heard of it within cluster.follower_timeout_ms");
    return true;
}

struct follower *follower_new(const struct cluster_config *config, const struct trunk_terms *terms,
                              struct home *home, const struct view *view)
{
    const struct network *network = terms->network;
    struct follower *follower = memory_alloc(sizeof *follower);
    *follower = (struct follower){
        .config = config,
        .terms = terms,
        .home = home,
        .state = view->state,
        .leader = view->leader,
        .trouble = {.logger = network->logger,
                    .clock = network->clock,
                    .subject = memory_format("following '%s'", view->leader.badge.name)},
        .heard_ms = network->clock->now_ms,
    };
    /* Two nodes may have different files of one name. */
    copy_forget(&home->copy);
    log_info(network->logger, "following '%s' at %s, in epoch %" PRIu64, view->leader.badge.name,
             view->leader.address, view->state.epoch);
    return follower;
}

void follower_free(struct follower *follower)
{
    hang_up(follower, "");
    epochs_free(&follower->leader_epochs);
    trouble_free(&follower->trouble);
    free(follower);
}
