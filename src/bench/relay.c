#include "bench/relay.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/traffic.h"

#define CHUNK_BYTES (256 * KIB)

/* Consumers connect before publishers. Blocking calls, so that a chunk costs exactly two. */
static void forward(int listener)
{
    int consumer = accept(listener, NULL, NULL);
    int publisher = accept(listener, NULL, NULL);
    if (consumer < 0 || publisher < 0)
        return;
    setsockopt(consumer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    uint8_t *chunk = memory_alloc(CHUNK_BYTES);
    ssize_t size = 0;
    do
        size = recv(publisher, chunk, CHUNK_BYTES, 0);
    while (size > 0 && send(consumer, chunk, (size_t)size, MSG_NOSIGNAL) == size);
    free(chunk);
}

static bool start_relay(pid_t *pid, uint16_t *port, struct error *error)
{
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return error_set_errno(error, errno, "cannot start the relay");

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *pid = -1;
    if (bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 2) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0)
        *pid = fork();
    if (*pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        forward(listener);
        _exit(0);
    }

    bool ok = *pid > 0 || error_set_errno(error, errno, "cannot start the relay");
    close(listener);
    *port = be16toh(address.sin_port);
    return ok;
}

bool bench_relay_run(const struct bench_options *options, struct bench_report *report,
                     struct error *error)
{
    struct bench_options relayed = *options;
    relayed.url = (struct bench_url){.driver = options->url.driver, .host = "127.0.0.1"};
    pid_t pid = 0;
    if (!start_relay(&pid, &relayed.url.port, error))
        return false;

    bool ok = bench_traffic_run(&relayed, report, error);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return ok;
}
