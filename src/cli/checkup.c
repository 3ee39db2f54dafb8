#include "cli/checkup.h"

#include <stdarg.h>
#include <unistd.h>

bool checkup_open(struct checkup *checkup, const struct setup *setup, struct error *error)
{
    *checkup = (struct checkup){
        .setup = setup,
        .logger = {.fd = STDERR_FILENO, .level = LOGGER_ERROR, .format = LOGGER_PLAIN},
    };
    int result = uv_loop_init(&checkup->loop);
    if (result < 0)
        return error_set_errno(error, -result, "can't make an event loop");
    uv_timer_init(&checkup->loop, &checkup->alarm);
    network_init(&checkup->network, &checkup->loop, &checkup->clock, &checkup->logger, 0);
    clock_update(&checkup->clock);
    return true;
}

void checkup_close(struct checkup *checkup)
{
    network_flush(&checkup->network);
    network_close(&checkup->network);
    uv_close((uv_handle_t *)&checkup->alarm, NULL);
    while (uv_loop_close(&checkup->loop) == UV_EBUSY)
        uv_run(&checkup->loop, UV_RUN_ONCE);
}

static void on_alarm(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

bool checkup_wait(struct checkup *checkup, const bool *is_done, uint64_t timeout_ms)
{
    uv_timer_start(&checkup->alarm, on_alarm, timeout_ms, 0);
    for (;;) {
        network_flush(&checkup->network);
        if (*is_done || !uv_is_active((uv_handle_t *)&checkup->alarm))
            return *is_done;
        uv_run(&checkup->loop, network_is_pending(&checkup->network) ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        clock_update(&checkup->clock);
    }
}

void checkup_report(struct checkup *checkup, enum finding finding, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FIX"};
    char text[2 * ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    logger_put_escaped(&line, slice_of_text(text), LOGGER_PLAIN);
    printf("%-4s  %.*s\n", labels[finding], SLICE_ARGS(buffer_slice(&line)));
    fflush(stdout);
    buffer_free(&line);
    checkup->fault_count += finding == FINDING_FAULT;
}
