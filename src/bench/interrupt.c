#include "bench/interrupt.h"

#include <stddef.h>

void interrupt_defer(sigset_t *previous)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, previous);
}

bool interrupt_is_waiting(void)
{
    sigset_t waiting;
    sigpending(&waiting);
    return sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM);
}

bool interrupt_check(struct error *error)
{
    return !interrupt_is_waiting() || error_set(error, "interrupted");
}

void interrupt_allow(const sigset_t *previous)
{
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}
