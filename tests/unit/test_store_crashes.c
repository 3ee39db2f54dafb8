/* A power cut in a group that is larger than a segment. tests/simulation has the random crashes. */
#include "support/samples.h"
#include "support/unit.h"

enum {
    SEGMENT_BYTES = 64 * KIB
};

TEST(a_group_is_there_whole_or_not_at_all)
{
    bool outcomes[2] = {false, false};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct rig rig;
        rig_init(&rig, seed, SEGMENT_BYTES);
        rig_open(&rig);
        store_group_begin(rig.store, 0);
        for (uint64_t serial = 1; serial <= 40; serial++)
            sample_append(rig.store, sample_define(rig.store), serial, 3000);
        store_group_end(rig.store);
        rig.disk.steps_left = (int64_t)(seed % 16);
        rig_run(&rig);
        rig_cut_power(&rig);
        rig_open(&rig);

        struct stored_definitions definitions = {0};
        store_list_definitions(rig.store, &definitions);
        size_t count = stored_definitions_count(&definitions);
        assert_true(count == 0 || count == 40);
        outcomes[count > 0] = true;
        stored_definitions_free(&definitions);
        rig_free(&rig);
    }
    assert_true(outcomes[0] && outcomes[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_is_there_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
