/* Freeing a dead file in steps. */
#include "store/disposal.h"
#include "support/sim_disk.h"
#include "support/unit.h"

enum {
    SEGMENT_BYTES = 256 * KIB,
    STEP_BYTES = SEGMENT_BYTES / 4,
};

struct scene {
    struct sim_disk sim;
    struct layout layout;
    uint64_t used_bytes;
    uint64_t largest_step_bytes;
};

static void watch_space(struct sim_disk *sim)
{
    struct scene *scene = CONTAINER_OF(sim, struct scene, sim);
    scene->largest_step_bytes = MAX(scene->largest_step_bytes, scene->used_bytes - sim->used_bytes);
    scene->used_bytes = sim->used_bytes;
}

/* With the segments 1 and 2. */
static void begin(struct scene *scene, uint64_t seed)
{
    *scene = (struct scene){0};
    sim_disk_init(&scene->sim, seed);
    layout_init(&scene->layout, &scene->sim.disk, "data", NULL, NULL);
    scene->layout.segment_size_bytes = SEGMENT_BYTES;
    for (uint64_t number = 1; number <= 2; number++) {
        struct file file;
        struct error error;
        assert_true(segment_file_create(&scene->layout, number, 0, SEGMENT_BYTES, &file, &error));
        file_close(&file);
    }
    scene->used_bytes = scene->sim.used_bytes;
    scene->sim.interleave = watch_space;
}

static void end(struct scene *scene)
{
    layout_free(&scene->layout);
    sim_disk_free(&scene->sim);
}

static uint64_t size_of(struct scene *scene, uint64_t number)
{
    const struct directory *directory = &scene->layout.segments;
    return directory_file_size(directory, directory_path_of(directory, number));
}

TEST(a_removed_segment_and_a_replaced_spare_are_freed_in_steps)
{
    for (int keeps = 0; keeps <= 1; keeps++) {
        struct scene scene;
        struct error error;
        begin(&scene, 1);
        assert_true(segment_file_retire(&scene.layout, 1, keeps, &error));
        assert_true(segment_file_retire(&scene.layout, 2, keeps, &error));
        watch_space(&scene.sim);
        assert_int_equal(scene.largest_step_bytes, STEP_BYTES);
        assert_int_equal(scene.sim.used_bytes, keeps ? SEGMENT_BYTES : 0);
        end(&scene);
    }
}

TEST(a_file_that_keeps_a_name_stays_whole)
{
    struct scene scene;
    begin(&scene, 1);
    struct disposal disposal =
        disposal_begin(&scene.layout, directory_path_of(&scene.layout.segments, 1));
    disposal_end(&disposal);
    assert_int_equal(size_of(&scene, 1), SEGMENT_BYTES);
    end(&scene);
}

TEST(a_power_cut_leaves_the_segment_whole_or_gone)
{
    for (uint64_t seed = 0; seed < 64; seed++) {
        struct scene scene;
        struct error error;
        begin(&scene, seed);
        scene.sim.steps_left = (int64_t)(seed % 6);
        segment_file_retire(&scene.layout, 1, false, &error);
        scene.sim.interleave = NULL;
        sim_disk_reboot(&scene.sim);
        assert_int_equal(size_of(&scene, 1) % SEGMENT_BYTES, 0);
        end(&scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_removed_segment_and_a_replaced_spare_are_freed_in_steps),
        cmocka_unit_test(a_file_that_keeps_a_name_stays_whole),
        cmocka_unit_test(a_power_cut_leaves_the_segment_whole_or_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
