#include "base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument,
                  struct error *error)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int result = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (result != 0)
        return error_set_errno(error, result, "can't start a thread");
    pthread_setname_np(*thread, name);
    return true;
}
