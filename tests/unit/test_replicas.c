/* Three stores on simulated disks, which lead, follow, cut and copy while their power fails. The
 * test stands in for the network and for etcd. */
#include <errno.h>

#include "cluster/home.h"
#include "support/samples.h"
#include "support/unit.h"

enum {
    NODE_COUNT = 3,
    SEGMENT_BYTES = 256 * KIB,
    LARGE_BODY_BYTES = 300 * KIB,
    MESSAGES_MAX = 1000,
    SEED_COUNT = 12,
    STEP_COUNT = 3000,
};

struct node {
    struct rig rig; /* its store is the home's, and is set only while samples are loaded */
    struct manual_executor homework;
    struct home home;
    struct excerpt_reader reader;
    struct excerpt *excerpt;
    struct manifest manifest;
    enum {
        COMPARING,
        STREAMING,
        COPYING,
    } stage;
    bool has_manifest;
    bool is_in_sync;
};

struct sample {
    size_t size;
    uint64_t number; /* in the lane; UINT64_MAX once a leader lacks it */
    log_position position;
    bool is_confirmed;
    bool is_settled; /* by some leader, whether that was committed or not */
};

struct world {
    uint64_t seed;
    struct node nodes[NODE_COUNT];
    struct node *leader;
    struct log_tap tap;
    uint64_t epoch;
    log_position first_commit;
    log_position committed;
    uint64_t owner;
    struct sample samples[MESSAGES_MAX];
    uint64_t sample_count;
};

static struct {
    uint64_t cuts, copies, compactions, confirms;
} seen;

#define for_each_node(each, world) \
    for (struct node * (each) = (world)->nodes; (each) < (world)->nodes + NODE_COUNT; (each)++)

static bool chance(struct world *world, uint64_t odds)
{
    return unit_random(&world->seed, odds) == 0;
}

static bool step_one(struct node *node, uint64_t which)
{
    struct manual_executor *executors[] = {&node->rig.writing, &node->rig.reading,
                                           &node->rig.upkeep, &node->homework};
    return manual_executor_step(executors[which % COUNT_OF(executors)]);
}

static void settle_down(struct node *node)
{
    do {
        home_run(&node->home);
        if (node->home.store)
            store_flush(node->home.store, node->rig.clock.now_ms);
    } while (step_one(node, 0) || step_one(node, 1) || step_one(node, 2) || step_one(node, 3));
}

static void start(struct node *node)
{
    node->rig.disk.steps_left = -1;
    if (!home_open(&node->home, &node->rig.options, &node->homework.executor, &node->rig.error))
        fail_msg("%s", node->rig.error.message);
    if (node->home.member.phase == MEMBER_SOUND)
        home_reopen(&node->home, UINT64_MAX);
    settle_down(node);
    if (node->home.has_failed)
        fail_msg("%s", node->home.error.message);
    node->stage = COMPARING;
}

static void disconnect(struct node *node)
{
    if (node->excerpt)
        excerpt_cancel(node->excerpt);
    node->excerpt = NULL;
    segment_parts_free(&node->manifest.segments);
    node->stage = COMPARING;
}

static void cut_power(struct node *node)
{
    disconnect(node);
    node->rig.disk.steps_left = 0;
    if (node->home.store)
        store_halt(node->home.store);
    settle_down(node);
    home_close(&node->home);
    sim_disk_reboot(&node->rig.disk);
}

static struct store_lane *lane_of(const struct world *world)
{
    return store_open_lane(world->leader->home.store, world->owner, LANE_KIND_DURABLE);
}

static void require_all_confirmed(struct world *world)
{
    struct rig *rig = &world->leader->rig;
    struct fetched_messages messages = {0};
    bool is_there[MESSAGES_MAX] = {0};
    rig->store = world->leader->home.store;
    if (!sample_load(rig, lane_of(world), &messages, &rig->error))
        fail_msg("%s", rig->error.message);
    rig->store = NULL;
    for (size_t i = 0; i < fetched_messages_count(&messages); i++) {
        const struct message *message = fetched_messages_at(&messages, i)->message;
        sample_check(message, message->serial);
        assert_int_equal(message->body_size, world->samples[message->serial].size);
        is_there[message->serial] = true;
    }
    for (uint64_t i = 0; i < world->sample_count; i++) {
        struct sample *sample = &world->samples[i];
        assert_true(is_there[i] || !sample->is_confirmed || sample->is_settled);
        if (!is_there[i])
            sample->number = UINT64_MAX;
        if (!sample->is_confirmed)
            sample->position = UINT64_MAX; /* its publisher is gone */
    }
    samples_free(&messages);
}

static void ignore_batch(struct log_tap *tap, const struct log_batch *batch)
{
    (void)tap;
    assert_true(batch_is_well_formed(batch->bytes));
}

static void elect(struct world *world, struct node *node)
{
    for_each_node(each, world) {
        disconnect(each);
        each->rig.disk.steps_left = -1;
        settle_down(each);
    }
    if (world->leader) {
        home_reopen(&world->leader->home, UINT64_MAX);
        settle_down(world->leader);
    }
    world->leader = node;
    world->first_commit = store_lead(node->home.store, ++world->epoch, &world->tap);
    if (world->owner)
        require_all_confirmed(world);
}

static void on_excerpt(struct excerpt_reader *reader, const struct log_batch *excerpt,
                       const struct error *failure)
{
    struct node *node = CONTAINER_OF(reader, struct node, reader);
    node->excerpt = NULL;
    if (failure) {
        assert_int_equal(failure->code, ENOENT);
        assert_false(node->is_in_sync);
        node->stage = COPYING;
        node->has_manifest = false;
    } else if (node->stage == STREAMING) {
        struct log_batch batch = *excerpt;
        for (struct reader rest = reader_of(excerpt->bytes); rest.left > 0;) {
            batch.bytes = read_bytes(&rest, batch_first_of(slice_of(rest.next, rest.left)).size);
            if (!store_follow(node->home.store, &batch, &node->rig.error))
                fail_msg("%s", node->rig.error.message);
            batch.after = batch.start += batch.bytes.size;
        }
    } else if (node->has_manifest) {
        home_extend_copy(&node->home, excerpt->bytes);
    } else {
        home_aim_copy(&node->home, &node->manifest, excerpt->bytes);
        node->has_manifest = true;
    }
}

static void compare(struct node *node, struct store *source)
{
    struct store *store = node->home.store;
    log_position common = store ? epochs_common_end(store_epochs(store), store_end(store),
                                                    store_epochs(source), store_end(source))
                                : 0;
    if (common == 0) {
        assert_false(node->is_in_sync);
        node->stage = COPYING;
        node->has_manifest = false;
    } else if (common < store_end(store)) {
        assert_true(common >= store_checkpointed(store) && common >= store_committed(store));
        home_reopen(&node->home, common);
        seen.cuts++;
    } else {
        node->stage = STREAMING;
    }
}

static void copy(struct world *world, struct node *node, struct store *source)
{
    const struct copy *copy = &node->home.copy;
    const struct segment_part *part = node->has_manifest ? copy_next_part(copy) : NULL;
    if (part) {
        node->excerpt = store_read_segment(source, part, copy->offset, &node->reader);
        node->has_manifest = node->excerpt != NULL;
    } else if (node->has_manifest && store_has_log_after(source, copy->manifest.position)) {
        struct member member = node->home.member;
        member.store = store_id(source);
        member.incarnation = unit_random(&world->seed, UINT64_MAX);
        home_install_copy(&node->home, &member);
        node->stage = COMPARING;
        seen.copies++;
    } else {
        segment_parts_free(&node->manifest.segments);
        node->has_manifest = false;
        if (store_make_manifest(source, &node->manifest))
            node->excerpt = store_read_checkpoint(source, node->manifest.checkpoint, &node->reader);
    }
}

static void follow(struct world *world, struct node *node)
{
    struct store *source = world->leader->home.store;
    if (node->excerpt || home_is_busy(&node->home))
        return;
    if (node->stage == COMPARING) {
        compare(node, source);
    } else if (node->stage == COPYING) {
        copy(world, node, source);
    } else if (store_end(node->home.store) < store_synced(source)) {
        node->excerpt = store_read_log(source, store_end(node->home.store), &node->reader);
        if (!node->excerpt)
            on_excerpt(&node->reader, NULL, &(struct error){.code = ENOENT});
    }
}

static log_position acked_by(const struct world *world, const struct node *node)
{
    return node == world->leader || node->stage == STREAMING ? store_synced(node->home.store) : 0;
}

static void commit(struct world *world)
{
    log_position least = UINT64_MAX;
    for_each_node(node, world) {
        node->is_in_sync |= acked_by(world, node) >= MAX(world->committed, world->first_commit);
        least = node->is_in_sync ? MIN(least, acked_by(world, node)) : least;
    }
    world->committed = MAX(world->committed, least);
    for_each_node(node, world)
        if (acked_by(world, node) > 0)
            store_set_replication(node->home.store, (struct replication){.committed = least});
    for (uint64_t i = 0; i < world->sample_count; i++) {
        seen.confirms += !world->samples[i].is_confirmed && world->samples[i].position <= least;
        world->samples[i].is_confirmed |= world->samples[i].position <= least;
    }
}

static void publish(struct world *world)
{
    uint64_t serial = world->sample_count++;
    struct sample *sample = &world->samples[serial];
    sample->size = chance(world, 60) ? LARGE_BODY_BYTES : unit_random(&world->seed, 20 * KIB);
    sample->number = store_lane_contents(lane_of(world)).next_number;
    sample->position = sample_append(world->leader->home.store, world->owner, serial, sample->size);
}

/* A few are never settled, so that compaction has something to keep. */
static void consume(struct world *world)
{
    struct store *store = world->leader->home.store;
    uint64_t age = 1 + unit_random(&world->seed, 6);
    uint64_t serial = world->sample_count - MIN(world->sample_count, age);
    struct sample *sample = &world->samples[serial];
    if (serial % 16 == 0 || sample->number == UINT64_MAX ||
        !range_set_intersects(store_lane_contents(lane_of(world)).numbers,
                              range_of_one(sample->number)))
        return;
    sample->is_settled = true;
    store_settle(store, lane_of(world), range_of_one(sample->number), sample->size);
    store_commit_all(store);
}

static struct node *any_node(struct world *world)
{
    return &world->nodes[unit_random(&world->seed, NODE_COUNT)];
}

static void fail_over(struct world *world)
{
    struct node *next = any_node(world);
    while (!next->is_in_sync)
        next = any_node(world);
    elect(world, next);
}

static void restart(struct world *world, struct node *node)
{
    bool was_leader = node == world->leader;
    if (was_leader) {
        for_each_node(each, world)
            disconnect(each);
        world->leader = NULL;
    }
    cut_power(node);
    start(node);
    if (was_leader)
        fail_over(world);
}

static bool has_lost_power(const struct node *node)
{
    return node->rig.disk.steps_left == 0;
}

static void take_step(struct world *world)
{
    if (world->sample_count < MESSAGES_MAX && chance(world, 3))
        publish(world);
    consume(world);
    for_each_node(node, world) {
        node->rig.clock.now_ms += 20;
        if (node != world->leader && (node->is_in_sync || world->sample_count / 50 % 3 > 0))
            follow(world, node);
        home_run(&node->home);
        if (node->home.store)
            store_flush(node->home.store, node->rig.clock.now_ms);
        for (uint64_t which = 0; which < 4; which++)
            if (!chance(world, 4))
                step_one(node, which);
        if (has_lost_power(node))
            restart(world, node);
    }
    commit(world);
    struct node *victim = any_node(world);
    if (chance(world, 60) || (victim->stage == COPYING && chance(world, 30)))
        victim->rig.disk.steps_left = 1 + (int64_t)unit_random(&world->seed, 30);
    else if (chance(world, 300))
        fail_over(world);
    else if (victim != world->leader && chance(world, 200))
        victim->is_in_sync = false;
}

static void submit(struct executor *executor, struct job *job)
{
    list_append(&CONTAINER_OF(executor, struct manual_executor, executor)->jobs, &job->link);
}

static void found(struct world *world)
{
    for_each_node(node, world) {
        rig_init(&node->rig, unit_random(&world->seed, UINT64_MAX), SEGMENT_BYTES);
        node->rig.options.compaction.interval_s = 1;
        node->homework.executor.submit = submit;
        list_init(&node->homework.jobs);
        node->reader.on_excerpt = on_excerpt;
    }
    struct rig *first = &world->nodes[0].rig;
    rig_open(first);
    world->owner = sample_define(first->store);
    struct member member = {.store = store_id(first->store)};
    rig_stop(first);
    assert_true(member_write(&first->disk.disk, "data", &member, &first->error));
    for_each_node(node, world)
        start(node);
    world->nodes[0].is_in_sync = true;
    fail_over(world);
}

TEST(nothing_that_was_committed_is_lost)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        struct world *world = memory_zalloc(sizeof *world);
        world->seed = seed;
        world->tap.on_batch = ignore_batch;
        found(world);
        for (int i = 0; i < STEP_COUNT; i++)
            take_step(world);
        fail_over(world);
        for_each_node(node, world) {
            seen.compactions += strstr(rig_log(&node->rig), "compacted") != NULL;
            cut_power(node);
            rig_free(&node->rig);
        }
        free(world);
    }
    print_message("%d cuts, %d copies, %d nodes that compacted, %d confirms\n", (int)seen.cuts,
                  (int)seen.copies, (int)seen.compactions, (int)seen.confirms);
    assert_true(seen.cuts > SEED_COUNT && seen.copies > UINT64_C(2) * SEED_COUNT);
    assert_true(seen.compactions > SEED_COUNT && seen.confirms > UINT64_C(100) * SEED_COUNT);
}

static log_position common_end(const struct epoch *ours, size_t our_count, log_position our_end,
                               const struct epoch *theirs, size_t their_count,
                               log_position their_end)
{
    struct epochs a = {0};
    struct epochs b = {0};
    for (size_t i = 0; i < our_count; i++)
        epochs_add(&a, ours[i]);
    for (size_t i = 0; i < their_count; i++)
        epochs_add(&b, theirs[i]);
    log_position end = epochs_common_end(&a, our_end, &b, their_end);
    assert_int_equal(epochs_common_end(&b, their_end, &a, our_end), end);
    epochs_free(&a);
    epochs_free(&b);
    return end;
}

TEST(two_logs_part_where_their_last_common_epoch_first_ends)
{
    const struct epoch one = {1, 7, 10};
    assert_int_equal(common_end(&one, 1, 50, &one, 1, 70), 50);
    assert_int_equal(common_end(&one, 1, 50, (struct epoch[]){one, {2, 8, 40}}, 2, 90), 40);
    assert_int_equal(common_end((struct epoch[]){one, {2, 8, 30}}, 2, 95,
                                (struct epoch[]){one, {3, 9, 40}}, 2, 90),
                     30);
    assert_int_equal(common_end((struct epoch[]){one, {2, 8, 30}}, 2, 95,
                                (struct epoch[]){one, {2, 9, 30}}, 2, 90),
                     30);
    assert_int_equal(common_end(&one, 1, 50, &(struct epoch){1, 8, 10}, 1, 50), 0);
    assert_int_equal(common_end(NULL, 0, 50, &one, 1, 50), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_that_was_committed_is_lost),
        cmocka_unit_test(two_logs_part_where_their_last_common_epoch_first_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
