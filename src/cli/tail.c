#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/decimal.h"
#include "bench/interrupt.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/remote.h"

#define READ_BYTES (256 * KIB)
#define PREFETCH_MAX UINT64_C(100)

static const char help[] =
    "Usage: stoatmq tail [OPTION]... DESTINATION\n"
    "\n"
    "Subscribes over STOMP, and prints each message's body as it comes, until Ctrl-C.\n"
    "A message is acknowledged once it is printed, which takes it out of a queue.\n"
    "On a terminal, control characters and invalid UTF-8 are shown as \\xNN.\n"
    "\n"
    "Destinations:\n"
    "  /queue/NAME  the messages that wait there, shared with other consumers\n"
    "  /topic/NAME  what is sent from now on; * stands for one word, # for any number\n"
    "  /store/NAME  the same, or a replay with -H start-from:first, last, sequence:N,\n"
    "               time:T or time-delta:SECONDS\n"
    "\n"
    "Options:\n"
    "  -n, --count N            stop after N messages\n"
    "  -v, --verbose            print each message's headers before its body\n"
    "  -r, --raw                add no newline to a body that lacks one\n"
    "  -q, --quiet              don't say on standard error when it has subscribed\n"
    "  -H, --header NAME:VALUE  add a header to the SUBSCRIBE; may be "
    "repeated\n" REMOTE_OPTIONS_HELP "\n"
    "Examples:\n"
    "  stoatmq tail /queue/jobs\n"
    "  stoatmq tail -v '/topic/orders.#' -H \"selector:region = 'eu'\"\n"
    "  stoatmq tail /store/orders -H start-from:first --count 10\n"
    "\n"
    "Exits with 0 after --count messages, 1 if the broker refused or the connection\n"
    "failed, 2 for bad options, and 3 if no broker could be reached.\n";

struct subscriber {
    struct remote remote;
    struct display display;
    uint64_t count; /* UINT64_MAX for no end */
    bool is_quiet;

    int signal_fd;
    bool acknowledges;
    bool is_subscribed;
    bool is_stopping; /* for a signal, or because the output failed; the connection is sound */
    uint64_t printed;
    struct buffer text;
};

static bool read_options(struct subscriber *subscriber, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"count", required_argument, NULL, 'n'},
        {"verbose", no_argument, NULL, 'v'},
        {"raw", no_argument, NULL, 'r'},
        {"quiet", no_argument, NULL, 'q'},
        REMOTE_LONG_OPTIONS,
        {0},
    };
    struct remote *remote = &subscriber->remote;
    for (int option;
         (option = getopt_long(argc, argv, REMOTE_SHORT_OPTIONS "n:vrq", options, NULL)) != -1;) {
        if (option == 'n') {
            if (!decimal_parse_clamped(slice_of_text(optarg), &subscriber->count) ||
                !subscriber->count)
                return error_set(error, "--count is \"%s\"; use a whole number from 1", optarg);
        } else if (option == 'v') {
            subscriber->display.with_headers = true;
        } else if (option == 'r') {
            subscriber->display.is_raw = true;
        } else if (option == 'q') {
            subscriber->is_quiet = true;
        } else if (!remote_take_option(remote, option, argv, error)) {
            return false;
        }
    }
    return remote->wants_help || remote_take_destination(remote, argc, argv, 0, error);
}

static void subscribe(struct subscriber *subscriber)
{
    struct remote *remote = &subscriber->remote;
    const struct slice *ack = remote_header(remote, "ack");
    subscriber->acknowledges = !ack || !slice_equals(*ack, SLICE("auto"));

    remote_begin_frame(remote, "SUBSCRIBE");
    stomp_link_put(&remote->link, "receipt", "subscribed");
    remote_put_default(remote, "id", "tail");
    remote_put_default(remote, "ack",
                       remote->link.parser.version == STOMP_1_0 ? "client" : "client-individual");
    if (subscriber->acknowledges && !remote_header(remote, "prefetch-count") &&
        !remote_header(remote, "activemq.prefetchSize")) {
        uint64_t prefetch = MIN(subscriber->count, PREFETCH_MAX);
        stomp_put_number_header(&remote->wire.output, SLICE("prefetch-count"), prefetch);
        stomp_put_number_header(&remote->wire.output, SLICE("activemq.prefetchSize"), prefetch);
    }
    stomp_put_body(&remote->wire.output, SLICE(""));
}

/* For as long as it takes, unless a signal comes. */
static bool wait_for(struct subscriber *subscriber, int fd, short events, struct error *error)
{
    struct pollfd watches[] = {{.fd = subscriber->signal_fd, .events = POLLIN},
                               {.fd = fd, .events = events}};
    if (poll(watches, COUNT_OF(watches), -1) < 0)
        return error_set_errno(error, errno, "poll");
    subscriber->is_stopping = watches[0].revents != 0;
    return !subscriber->is_stopping || error_set(error, "interrupted");
}

/* In pieces that a pipe with room takes whole, so that a stalled reader can't keep out a signal. */
static bool print(struct subscriber *subscriber, const struct stomp_frame *message,
                  struct error *error)
{
    subscriber->text.size = 0;
    display_put(&subscriber->display, message, &subscriber->text);
    for (struct reader rest = reader_of(buffer_slice(&subscriber->text)); rest.left > 0;) {
        if (!wait_for(subscriber, STDOUT_FILENO, POLLOUT, error))
            return false;
        ssize_t size = write(STDOUT_FILENO, rest.next, MIN(rest.left, PIPE_BUF));
        if (size < 0 && errno != EAGAIN) {
            subscriber->is_stopping = true;
            return error_set_errno(error, errno, "cannot print the message");
        }
        read_bytes(&rest, (size_t)MAX(size, 0));
    }
    return true;
}

static bool take_frame(struct subscriber *subscriber, const struct stomp_frame *frame,
                       struct error *error)
{
    struct remote *remote = &subscriber->remote;
    bool is_message = stomp_link_is(frame, "MESSAGE");
    if (!is_message && !stomp_link_is(frame, "RECEIPT"))
        return stomp_link_refuse(frame, error);
    /* A backlog's first message may come before the receipt. */
    if (!subscriber->is_subscribed && !subscriber->is_quiet)
        fprintf(stderr, "Subscribed to %s. Ctrl-C stops.\n", remote->destination);
    subscriber->is_subscribed = true;
    if (!is_message)
        return true;

    if (!print(subscriber, frame, error))
        return false;
    subscriber->printed++;
    if (subscriber->acknowledges)
        stomp_link_put_ack(&remote->link, frame, &remote->wire.output);
    /* Now, since printing the next may take long. A failure shows when we next read, after any
     * ERROR that explains it. */
    wire_flush(&remote->wire, error);
    return true;
}

/* Only the answer to SUBSCRIBE has a time limit: a destination may be quiet for any time. */
static bool await_frame(struct subscriber *subscriber, struct stomp_frame *frame,
                        struct error *error)
{
    struct stomp_link *link = &subscriber->remote.link;
    struct wire *wire = link->wire;
    if (!subscriber->is_subscribed)
        return stomp_link_await(link, frame, error);
    for (;;) {
        enum stomp_parse_result result = stomp_link_next(link, frame, error);
        if (result != STOMP_INCOMPLETE)
            return result == STOMP_PARSED;
        wire_flush(wire, error);
        if (!wait_for(subscriber, wire->fd, wire->output.size ? POLLIN | POLLOUT : POLLIN, error) ||
            !wire_receive(wire, READ_BYTES, error))
            return false;
    }
}

static bool follow(struct subscriber *subscriber, struct error *error)
{
    subscribe(subscriber);
    bool ok = true;
    while (ok && subscriber->printed < subscriber->count) {
        struct stomp_frame frame;
        ok = await_frame(subscriber, &frame, error) && take_frame(subscriber, &frame, error);
    }

    /* Hanging up with input unread would reset the connection, and could lose the last ACKs. */
    struct stomp_link *link = &subscriber->remote.link;
    if (ok)
        return stomp_link_log_out(link, &(uint64_t){0}, error);
    if (subscriber->is_stopping)
        stomp_link_log_out(link, &(uint64_t){0}, &(struct error){0});
    return false;
}

/* A signal still ends the process, but only after it has logged out. */
static bool follow_until_signal(struct subscriber *subscriber, struct error *error)
{
    sigset_t signals;
    sigset_t previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPIPE);
    subscriber->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (subscriber->signal_fd < 0)
        return error_set_errno(error, errno, "signalfd");

    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    bool ok = follow(subscriber, error);
    close(subscriber->signal_fd);
    interrupt_allow(&previous);
    return ok;
}

static int run(struct subscriber *subscriber, int argc, char **argv)
{
    struct error error;
    if (!read_options(subscriber, argc, argv, &error))
        return remote_fail(&subscriber->remote, EXIT_BAD_OPTIONS, &error);
    if (subscriber->remote.wants_help) {
        fputs(help, stdout);
        return EXIT_SUCCESS;
    }
    int status = remote_open(&subscriber->remote);
    if (status == EXIT_SUCCESS && !follow_until_signal(subscriber, &error))
        return remote_fail(&subscriber->remote, EXIT_FAILURE, &error);
    return status;
}

int command_tail(int argc, char **argv)
{
    struct subscriber subscriber = {.display = {.is_terminal = isatty(STDOUT_FILENO)},
                                    .count = UINT64_MAX};
    remote_init(&subscriber.remote, "tail");
    int status = run(&subscriber, argc, argv);
    buffer_free(&subscriber.text);
    remote_free(&subscriber.remote);
    return status;
}
