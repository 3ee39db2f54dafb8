#include "server/memory_gauge.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#define STATM_PATH "/proc/self/statm"

enum {
    INTERVAL_MS = 100
};

void memory_gauge_open(struct memory_gauge *gauge, const struct logger *logger)
{
    *gauge = (struct memory_gauge){.fd = open(STATM_PATH, O_RDONLY | O_CLOEXEC)};
    if (gauge->fd < 0)
        log_warn(logger, "can't open " STATM_PATH ", so there will be no memory alarm");
}

void memory_gauge_close(struct memory_gauge *gauge)
{
    if (gauge->fd >= 0)
        close(gauge->fd);
}

/* The second field is a count of pages. */
static uint64_t resident_bytes(const struct memory_gauge *gauge)
{
    char text[128] = "";
    const char *space = pread(gauge->fd, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return space ? strtoull(space, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void memory_gauge_run(struct memory_gauge *gauge, struct broker *broker)
{
    if (broker->clock->now_ms < gauge->due_ms)
        return;
    gauge->due_ms = broker->clock->now_ms + INTERVAL_MS;
    spares_free(&broker->budget.spares); /* or sizes that nobody sends any more would fill it */
    uint64_t bytes = resident_bytes(gauge);
#ifdef __GLIBC__
    /* What the allocator keeps for later is no reason for an alarm. */
    if (bytes > flow_memory_mark(&broker->flow) && malloc_trim(0))
        bytes = resident_bytes(gauge);
#endif
    flow_note_memory(broker, bytes);
}
