#include "net/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "net/socket.h"

/* One for each address, since a handle can't be given another descriptor. */
struct attempt {
    uv_poll_t poll;
    struct dial *dial;
    int fd;
};

struct dial {
    struct network *network;
    struct dial_target target;
    char host[NI_MAXHOST];
    struct caller *caller; /* NULL once it is over */
    uint64_t deadline_ms;
    uv_timer_t timer;
    uv_getaddrinfo_t lookup;
    bool is_looking_up;
    bool is_timer_closed;
    struct addrinfo *addresses;
    const struct addrinfo *address; /* the one that is being tried */
    struct attempt *attempt;
    struct error failure; /* the latest */
};

static void try_address(struct dial *dial);

static void free_if_idle(struct dial *dial)
{
    if (!dial->is_timer_closed || dial->is_looking_up)
        return;
    uv_freeaddrinfo(dial->addresses);
    free(dial);
}

static void on_timer_closed(uv_handle_t *handle)
{
    struct dial *dial = CONTAINER_OF(handle, struct dial, timer);
    dial->is_timer_closed = true;
    free_if_idle(dial);
}

static void on_poll_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct attempt, poll));
}

/* Returns its descriptor. */
static int end_attempt(struct dial *dial)
{
    struct attempt *attempt = dial->attempt;
    dial->attempt = NULL;
    uv_close((uv_handle_t *)&attempt->poll, on_poll_closed);
    return attempt->fd;
}

void dial_cancel(struct dial *dial)
{
    dial->caller = NULL;
    if (dial->attempt)
        close(end_attempt(dial));
    if (dial->is_looking_up)
        uv_cancel((uv_req_t *)&dial->lookup);
    uv_close((uv_handle_t *)&dial->timer, on_timer_closed);
}

static void give_up(struct dial *dial)
{
    struct caller *caller = dial->caller;
    error_prefix(&dial->failure, "can't connect to %s:%u", dial->target.host, dial->target.port);
    dial_cancel(dial);
    caller->on_failure(caller, &dial->failure);
}

static void try_next_address(struct dial *dial, int number)
{
    error_format(&dial->failure, number, "%s", uv_strerror(-number));
    if (dial->attempt)
        close(end_attempt(dial));
    dial->address = dial->address->ai_next;
    try_address(dial);
}

static void on_timer(uv_timer_t *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, timer);
    clock_update(dial->network->clock);
    if (dial->attempt)
        try_next_address(dial, ETIMEDOUT);
    else
        give_up(dial);
    uv_stop(timer->loop); /* or libuv would wait for events before the turn ends */
}

static void on_connected(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct attempt *attempt = CONTAINER_OF(poll, struct attempt, poll);
    struct dial *dial = attempt->dial;
    struct caller *caller = dial->caller;
    int number = 0;
    clock_update(dial->network->clock);
    getsockopt(attempt->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number});
    if (number != 0 || status < 0) {
        try_next_address(dial, number != 0 ? number : -status);
        return;
    }
    if (socket_open_dialed(dial->network, end_attempt(dial), dial->address->ai_addr, &dial->target,
                           &caller->protocol, &dial->failure))
        dial_cancel(dial);
    else
        give_up(dial);
}

/* Returns 0 or an errno. */
static int begin_attempt(struct dial *dial)
{
    const struct addrinfo *address = dial->address;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct attempt *attempt = memory_alloc(sizeof *attempt);
    *attempt = (struct attempt){.dial = dial, .fd = fd};
    int number = connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS
                     ? -uv_poll_init(dial->network->loop, &attempt->poll, fd)
                     : errno;
    if (number != 0) {
        close(fd);
        free(attempt);
        return number;
    }
    uv_poll_start(&attempt->poll, UV_WRITABLE, on_connected);
    dial->attempt = attempt;
    return 0;
}

/* An address that doesn't answer leaves half of the time to those after it. */
static void try_address(struct dial *dial)
{
    uint64_t left_ms = dial->deadline_ms - MIN(dial->deadline_ms, dial->network->clock->now_ms);
    int number = dial->address ? begin_attempt(dial) : 0;
    if (number != 0)
        try_next_address(dial, number);
    else if (dial->address)
        uv_timer_start(&dial->timer, on_timer, dial->address->ai_next ? left_ms / 2 : left_ms, 0);
    else
        uv_timer_start(&dial->timer, on_timer, 0, 0);
}

static void take_addresses(struct dial *dial, int status, struct addrinfo *addresses)
{
    dial->address = dial->addresses = addresses;
    if (status < 0)
        error_format(&dial->failure, 0, "the name has no address: %s", uv_strerror(status));
    if (dial->caller)
        try_address(dial);
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    dial->is_looking_up = false;
    clock_update(dial->network->clock);
    take_addresses(dial, status, addresses);
    free_if_idle(dial);
}

/* An address in digits needs no thread, and so doesn't wait behind names that DNS is slow with. */
struct dial *dial_start(struct network *network, const struct dial_target *target,
                        struct caller *caller)
{
    struct dial *dial = memory_zalloc(sizeof *dial);
    dial->network = network;
    dial->target = *target;
    dial->target.host = dial->host;
    snprintf(dial->host, sizeof dial->host, "%s", target->host);
    dial->caller = caller;
    dial->deadline_ms = network->clock->now_ms + target->timeout_ms;
    error_format(&dial->failure, 0, "looking the name up took too long");
    uv_timer_init(network->loop, &dial->timer);
    uv_timer_start(&dial->timer, on_timer, target->timeout_ms, 0);

    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", target->port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV | AI_NUMERICHOST,
                             .ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses = NULL;
    int status = 0;
    if (getaddrinfo(target->host, service, &hints, &addresses) != 0) {
        hints.ai_flags = AI_NUMERICSERV;
        status = uv_getaddrinfo(network->loop, &dial->lookup, on_looked_up, target->host, service,
                                &hints);
        dial->is_looking_up = status == 0;
    }
    if (!dial->is_looking_up)
        take_addresses(dial, status, addresses);
    return dial;
}
