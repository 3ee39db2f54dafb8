/* The short simulation, which runs with the unit tests. */
#include "base/memory.h"
#include "campaign.h"
#include "support/unit.h"

static struct tally simulate(uint64_t first_seed, uint64_t crash_count)
{
    struct campaign campaign = {first_seed, crash_count, .job_count = 1};
    struct tally tally;
    assert_true(campaign_run(&campaign, &tally));
    return tally;
}

TEST(the_broker_keeps_its_promises_through_every_kind_of_trouble)
{
    struct tally tally = simulate(1, 3000);
    for (enum event event = 0; event < EVENT_KINDS; event++)
        if (tally.counts[event] == 0)
            fail_msg("the run had no %s", event_title(event));
}

TEST(a_seed_runs_the_same_way_alone_as_after_others)
{
    struct tally together = simulate(1, 150);
    struct tally apart = {0};
    for (uint64_t seed = 1; seed <= together.counts[EVENT_SEED]; seed++) {
        struct tally alone = simulate(seed, 1);
        for (enum event event = 0; event < EVENT_KINDS; event++)
            apart.counts[event] += alone.counts[event];
    }
    assert_memory_equal(&apart, &together, sizeof apart);
}

/* These found a fault when they were added. */
TEST(seeds_that_failed_before)
{
    static const uint64_t seeds[] = {9476};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        simulate(seeds[i], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_broker_keeps_its_promises_through_every_kind_of_trouble),
        cmocka_unit_test(a_seed_runs_the_same_way_alone_as_after_others),
        cmocka_unit_test(seeds_that_failed_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
