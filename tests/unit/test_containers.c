/* The containers of base/, each against a plain array that does the same. */
#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/range_set.h"
#include "base/reader.h"
#include "base/spares.h"
#include "base/timer.h"
#include "support/unit.h"

enum {
    STEPS = 20000,
    UNIVERSE = 300,
};

DEFINE_DEQUE(integers, int);

TEST(a_deque_behaves_like_an_array)
{
    uint64_t seed = 1;
    struct integers deque = {0};
    int model[UNIVERSE];
    size_t count = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t index = unit_random(&seed, count + 1);
        uint64_t choice = unit_random(&seed, 8);
        if (choice < 5 && count < UNIVERSE) {
            index = choice < 2 ? count : index;
            if (choice < 2)
                integers_push(&deque, step);
            else
                integers_insert(&deque, index, step);
            memmove(model + index + 1, model + index, (count++ - index) * sizeof *model);
            model[index] = step;
        } else if (choice < 7 && count > 0) {
            assert_int_equal(integers_pop_first(&deque), model[0]);
            memmove(model, model + 1, --count * sizeof *model);
        } else {
            size_t removed = unit_random(&seed, MIN(count - index, 6) + 1);
            integers_remove(&deque, index, removed);
            count -= removed;
            memmove(model + index, model + index + removed, (count - index) * sizeof *model);
        }
        assert_int_equal(integers_count(&deque), count);
        if (count > 0)
            assert_memory_equal(integers_first(&deque), model, count * sizeof *model);
    }
    integers_free(&deque);
}

static void check_ranges(const struct range_set *set, const bool *model)
{
    size_t index = 0;
    for (uint64_t first = 0, end; first < UNIVERSE; first = end + 1) {
        for (end = first; end < UNIVERSE && model[end];)
            end++;
        if (end == first)
            continue;
        assert_int_equal(ranges_at(&set->ranges, index)->first, first);
        assert_int_equal(ranges_at(&set->ranges, index++)->end, end);
    }
    assert_int_equal(ranges_count(&set->ranges), index);
}

TEST(a_range_set_behaves_like_a_bitmap)
{
    uint64_t seed = 1;
    struct range_set set = {0};
    bool model[UNIVERSE] = {false};
    for (int step = 0; step < STEPS; step++) {
        struct range range = {.first = unit_random(&seed, UNIVERSE - 20)};
        range.end = range.first + 1 + unit_random(&seed, step % 7 ? 2 : 20);
        assert_int_equal(range_set_intersects(&set, range),
                         memchr(model + range.first, true, range.end - range.first) != NULL);
        bool is_adding = unit_random(&seed, 2);
        (is_adding ? range_set_add : range_set_remove)(&set, range);
        memset(model + range.first, is_adding, range.end - range.first);
        check_ranges(&set, model);
    }
    range_set_free(&set);
}

TEST(ranges_piled_in_any_order_sort_into_a_set)
{
    uint64_t seed = 1;
    for (int count = 0; count < 200; count++) {
        struct range_set set = {0};
        bool model[UNIVERSE] = {false};
        for (int i = 0; i < count; i++) {
            struct range range = {.first = unit_random(&seed, UNIVERSE - 20)};
            range.end = range.first + 1 + unit_random(&seed, i % 7 ? 2 : 20);
            range_set_pile(&set, range);
            memset(model + range.first, true, range.end - range.first);
        }
        range_set_sort(&set);
        check_ranges(&set, model);
        range_set_free(&set);
    }
}

/* Runs and gaps of up to `longest` numbers each. */
static struct range_set random_set(uint64_t *seed, uint64_t longest, bool *model, bool mark)
{
    struct range_set set = {0};
    for (uint64_t first = unit_random(seed, longest), end; first < UNIVERSE;
         first = end + 1 + unit_random(seed, longest)) {
        end = first + 1 + unit_random(seed, longest);
        end = MIN(end, (uint64_t)UNIVERSE);
        range_set_add(&set, (struct range){first, end});
        memset(model + first, mark, end - first);
    }
    return set;
}

TEST(one_range_set_is_removed_from_another)
{
    uint64_t seed = 1;
    for (uint64_t round = 0; round < 400; round++) {
        bool model[UNIVERSE] = {false};
        struct range_set set = random_set(&seed, 1 + round % 20, model, true);
        struct range_set holes = random_set(&seed, 1 + round / 20, model, false);
        range_set_remove_all(&set, &holes);
        check_ranges(&set, model);
        range_set_free(&set);
        range_set_free(&holes);
    }
}

TEST(a_map_finds_what_is_in_it_and_ends_without_memory)
{
    uint64_t seed = 1;
    struct map map = {0};
    uint64_t keys[UNIVERSE];
    bool is_there[UNIVERSE] = {false};
    for (uint64_t i = 0; i < UNIVERSE; i++)
        keys[i] = i;
    for (int step = 0; step < STEPS + UNIVERSE; step++) {
        size_t i = step < STEPS ? unit_random(&seed, UNIVERSE) : (size_t)step - STEPS;
        struct slice key = map_key_of_id(&keys[i]);
        assert_ptr_equal(map_get(&map, key), is_there[i] ? &keys[i] : NULL);
        if (is_there[i])
            map_remove(&map, key);
        else if (step < STEPS)
            map_put(&map, key, &keys[i]);
        is_there[i] = !is_there[i];
    }
    assert_int_equal(map.count, 0);
    assert_null(map.slots);
}

/* The even keys stay, while the odd ones come and go in waves that resize the map. */
TEST(a_walk_meets_once_what_stays_in_the_map)
{
    uint64_t seed = 1;
    static uint64_t keys[STEPS];
    static uint8_t visits[STEPS];
    struct map map = {.seed = 1};
    for (size_t i = 0; i < STEPS; i++) {
        keys[i] = i;
        if (i < UNIVERSE && i % 2 == 0)
            map_put(&map, map_key_of_id(&keys[i]), &keys[i]);
    }
    size_t odd_end = 1;
    struct map_place place = {0};
    for (uint64_t *key; (key = map_walk(&map, &place));) {
        assert_ptr_equal(map_at(&map, place), key);
        assert_int_equal(visits[*key]++, 0);
        size_t wanted_end = unit_random(&seed, 2) ? unit_random(&seed, 2000) : 0;
        for (; odd_end < wanted_end; odd_end += 2)
            map_put(&map, map_key_of_id(&keys[odd_end]), &keys[odd_end]);
        for (; odd_end > wanted_end + 2; odd_end -= 2)
            map_remove(&map, map_key_of_id(&keys[odd_end - 2]));
        assert_ptr_equal(map_at(&map, place), map_get(&map, map_key_of_id(key)));
    }
    for (size_t i = 0; i < UNIVERSE; i += 2)
        assert_int_equal(visits[i], 1);
    map_free(&map);
}

static uint64_t last_fired_ms;

static void note_firing(struct timer *timer)
{
    assert_true(timer->at_ms >= last_fired_ms);
    last_fired_ms = timer->at_ms;
}

TEST(timers_fire_in_order_however_they_were_moved)
{
    uint64_t seed = 1;
    struct timers heap = {0};
    struct timer timers[UNIVERSE] = {0};
    bool is_running[UNIVERSE] = {false};
    for (uint64_t now_ms = 0; now_ms < STEPS; now_ms++) {
        size_t i = unit_random(&seed, UNIVERSE);
        timers[i].fire = note_firing;
        is_running[i] = unit_random(&seed, 4) > 0;
        if (is_running[i])
            timer_start(&heap, &timers[i], now_ms + unit_random(&seed, 500));
        else
            timer_stop(&heap, &timers[i]);
        timers_run(&heap, now_ms);
        for (i = 0; i < UNIVERSE; i++)
            assert_int_equal(timer_is_running(&timers[i]),
                             is_running[i] && timers[i].at_ms > now_ms);
    }
    timers_free(&heap);
}

TEST(varints_come_back_and_a_cut_one_fails_for_good)
{
    const uint64_t values[] = {0, 127, 128, 16383, 16384, UINT32_MAX, UINT64_MAX};
    struct buffer buffer = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put_varint(&buffer, values[i]);
    struct reader reader = reader_of(buffer_slice(&buffer));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_int_equal(read_varint(&reader), values[i]);
    assert_true(reader_is_done(&reader));
    buffer_free(&buffer);

    reader = reader_of(SLICE("\x80"));
    read_varint(&reader);
    assert_int_equal(read_bytes(&reader, 0).size, 0);
    assert_true(reader.failed);
}

TEST(spares_are_large_enough_and_stay_within_their_limit)
{
    uint64_t seed = 1;
    struct spares spares = {.limit_bytes = 16 * KIB};
    void *blocks[UNIVERSE] = {0};
    size_t reused_count = 0;
    for (size_t step = 0; step < STEPS; step++) {
        void **block = &blocks[unit_random(&seed, UNIVERSE)];
        if (*block)
            spares_give(&spares, *block);
        assert_true(spares.kept_bytes < 24 * KIB);
        size_t kept_bytes = spares.kept_bytes;
        size_t size = 1 + unit_random(&seed, step % 50 == 0 ? 10 * KIB : 200);
        *block = memset(memory_check(spares_take(&spares, size)), 1, size);
        reused_count += spares.kept_bytes < kept_bytes;
        if (step % 1000 == 0)
            spares_free(&spares);
    }
    assert_true(reused_count > STEPS / 10);
    for (size_t i = 0; i < UNIVERSE; i++)
        free(blocks[i]);
    spares_free(&spares);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deque_behaves_like_an_array),
        cmocka_unit_test(a_range_set_behaves_like_a_bitmap),
        cmocka_unit_test(ranges_piled_in_any_order_sort_into_a_set),
        cmocka_unit_test(one_range_set_is_removed_from_another),
        cmocka_unit_test(a_map_finds_what_is_in_it_and_ends_without_memory),
        cmocka_unit_test(a_walk_meets_once_what_stays_in_the_map),
        cmocka_unit_test(timers_fire_in_order_however_they_were_moved),
        cmocka_unit_test(varints_come_back_and_a_cut_one_fails_for_good),
        cmocka_unit_test(spares_are_large_enough_and_stay_within_their_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
