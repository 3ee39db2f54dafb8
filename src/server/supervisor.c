#include "server/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

enum {
    /* A lost READY fails the start, so a full socket is worth a short wait. */
    SEND_TIMEOUT_S = 1
};

static bool send_to(const char *name, const char *message, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(name);
    if ((name[0] != '/' && name[0] != '@') || size >= sizeof address.sun_path)
        return error_set(error, "it must start with / or @, and have at most %zu bytes",
                         sizeof address.sun_path - 1);
    memcpy(address.sun_path, name, size);
    if (name[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set_errno(error, errno, "can't make a socket");
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = SEND_TIMEOUT_S},
               sizeof(struct timeval));
    ssize_t sent;
    do
        sent = sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size));
    while (sent < 0 && errno == EINTR);
    bool ok = sent >= 0 || error_set_errno(error, errno, "can't send");
    close(fd);
    return ok;
}

static void tell(struct logger *logger, const char *message)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct error error;
    if (name && name[0] && !send_to(name, message, &error))
        log_warn(logger, "the service manager was not told %.*s: NOTIFY_SOCKET is '%s': %s",
                 (int)strcspn(message, "\n"), message, name, error.message);
}

void supervisor_tell_ready(struct logger *logger)
{
    tell(logger, "READY=1\n");
}

/* By the time, systemd knows that this reload began after its own request. */
void supervisor_tell_reloading(struct logger *logger)
{
    struct timespec now;
    char message[64];
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(message, sizeof message, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64 "\n",
             (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000);
    tell(logger, message);
}

void supervisor_tell_stopping(struct logger *logger)
{
    tell(logger, "STOPPING=1\n");
}
