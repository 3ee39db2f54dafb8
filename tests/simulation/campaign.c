#include "campaign.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "failure.h"
#include "run.h"

enum {
    SEED_LIMIT_S = 120,
    PROGRESS_CRASHES = 50000,
};

/* In memory that the processes share. */
struct board {
    _Atomic uint64_t next_seed;
    _Atomic uint64_t crash_count;
    atomic_bool has_failed;
    struct worker {
        pid_t pid;
        uint64_t seed;
        struct tally tally;
    } workers[CAMPAIGN_JOBS_MAX];
};

static void prepare_worker(void)
{
    /* cmocka's handlers would carry on with the next test, in the child. */
    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        signal(fatal_signals[i], SIG_DFL);
    /* Files come and go all the time, and fresh pages from the kernel would cost most of it. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
}

static void work(const struct campaign *campaign, struct board *board, struct worker *worker)
{
    prepare_worker();
    while (!board->has_failed && board->crash_count < campaign->crash_count) {
        uint64_t before = worker->tally.counts[EVENT_CRASH];
        worker->seed = board->next_seed++;
        alarm(SEED_LIMIT_S);
        run_seed(worker->seed, campaign->traces, &worker->tally);
        uint64_t added = worker->tally.counts[EVENT_CRASH] - before;
        uint64_t total = atomic_fetch_add(&board->crash_count, added) + added;
        if (total % PROGRESS_CRASHES < added)
            fprintf(stderr, "%" PRIu64 " crashes, at seed %" PRIu64 "\n", total, worker->seed);
    }
}

static void await_worker(struct board *board)
{
    int status;
    pid_t pid = wait(&status);
    require(pid > 0, "can't wait for a worker");
    if (status == 0)
        return;
    board->has_failed = true;
    const struct worker *worker = board->workers;
    while (worker->pid != pid)
        worker++;
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s\n",
                WTERMSIG(status) == SIGALRM ? "it hangs" : strsignal(WTERMSIG(status)));
    fprintf(stderr,
            "FAILED: seed %" PRIu64 ". Replay it with: ./dev simulate --seed %" PRIu64
            " --crashes 1 --jobs 1 --trace\n",
            worker->seed, worker->seed);
}

bool campaign_run(const struct campaign *campaign, struct tally *tally)
{
    struct board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(board != MAP_FAILED, "can't map memory for the workers");
    board->next_seed = campaign->first_seed;
    fflush(NULL);
    for (size_t i = 0; i < campaign->job_count; i++) {
        pid_t pid = fork();
        require(pid >= 0, "can't start a worker");
        if (pid == 0) {
            work(campaign, board, &board->workers[i]);
            exit(EXIT_SUCCESS);
        }
        board->workers[i].pid = pid;
    }
    for (size_t i = 0; i < campaign->job_count; i++)
        await_worker(board);

    *tally = (struct tally){0};
    for (size_t i = 0; i < campaign->job_count; i++)
        for (enum event event = 0; event < EVENT_KINDS; event++)
            tally->counts[event] += board->workers[i].tally.counts[event];
    bool has_passed = !board->has_failed;
    munmap(board, sizeof *board);
    return has_passed;
}
