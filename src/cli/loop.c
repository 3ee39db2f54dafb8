#include "cli/loop.h"

#include <unistd.h>

bool command_loop_open(struct command_loop *loop, struct error *error)
{
    *loop = (struct command_loop){
        .logger = {.fd = STDERR_FILENO, .level = LOGGER_ERROR, .format = LOGGER_PLAIN},
    };
    int result = uv_loop_init(&loop->events);
    if (result < 0)
        return error_set_errno(error, -result, "can't make an event loop");
    uv_timer_init(&loop->events, &loop->alarm);
    network_init(&loop->network, &loop->events, &loop->clock, &loop->logger, 0);
    clock_update(&loop->clock);
    return true;
}

void command_loop_close(struct command_loop *loop)
{
    network_flush(&loop->network);
    network_close(&loop->network);
    uv_close((uv_handle_t *)&loop->alarm, NULL);
    while (uv_loop_close(&loop->events) == UV_EBUSY)
        uv_run(&loop->events, UV_RUN_ONCE);
}

static void on_alarm(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

bool command_loop_wait(struct command_loop *loop, const bool *is_done, uint64_t timeout_ms)
{
    uv_timer_start(&loop->alarm, on_alarm, timeout_ms, 0);
    for (;;) {
        network_flush(&loop->network);
        if (*is_done || !uv_is_active((uv_handle_t *)&loop->alarm))
            return *is_done;
        uv_run(&loop->events, network_is_pending(&loop->network) ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        clock_update(&loop->clock);
    }
}
