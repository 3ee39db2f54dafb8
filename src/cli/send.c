#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/logger.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/remote.h"

#define READ_BYTES (64 * KIB)
#define BODY_MAX_BYTES GIB
#define REPLY_TO "/temp-queue/answer"

enum {
    /* Few enough for their receipts to fit in the socket while we write and don't read. */
    UNRECEIPTED_MAX = 256
};

static const char help[] =
    "Usage: stoatmq send [OPTION]... DESTINATION [BODY]\n"
    "\n"
    "Sends a message over STOMP, and waits for the broker's receipt. Without BODY, the\n"
    "body is standard input. For a query or a command, it also prints the answer.\n"
    "\n"
    "Destinations:\n"
    "  /queue/NAME    kept until one consumer takes it\n"
    "  /topic/NAME    a copy for each current subscriber\n"
    "  /store/NAME    kept, and can be replayed\n"
    "  /query/NAME    one responder answers with a body\n"
    "  /command/NAME  one responder says whether it was executed\n"
    "\n"
    "Options:\n"
    "  -H, --header NAME:VALUE  add a header; may be repeated\n"
    "  -l, --lines              send each line of standard input as a message\n" REMOTE_OPTIONS_HELP
    "\n"
    "Examples:\n"
    "  stoatmq send /queue/jobs 'hello, world'\n"
    "  stoatmq send /store/orders -H content-type:application/json < order.json\n"
    "  seq 100 | stoatmq send --lines /topic/numbers\n"
    "  stoatmq send /query/price -H timeout:2000 apples\n"
    "\n"
    "Exits with 0 once the broker has everything, 1 if it refused or the connection\n"
    "failed, 2 for bad options, 3 if no broker could be reached, and 4 if a query or a\n"
    "command failed.\n";

struct sender {
    struct remote remote;
    const char *body; /* or NULL */
    bool by_lines;
    bool is_query;
    bool awaits_answers;

    uint64_t sent;
    uint64_t receipts;
    uint64_t answers;
    bool request_failed;
};

static bool goes_to(const struct sender *sender, const char *prefix, const char *alias)
{
    struct slice destination = slice_of_text(sender->remote.destination);
    return slice_starts_with(destination, slice_of_text(prefix)) ||
           slice_starts_with(destination, slice_of_text(alias));
}

static bool read_options(struct sender *sender, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"lines", no_argument, NULL, 'l'},
        REMOTE_LONG_OPTIONS,
        {0},
    };
    struct remote *remote = &sender->remote;
    for (int option;
         (option = getopt_long(argc, argv, REMOTE_SHORT_OPTIONS "l", options, NULL)) != -1;) {
        if (option == 'l')
            sender->by_lines = true;
        else if (!remote_take_option(remote, option, argv, error))
            return false;
    }
    if (remote->wants_help)
        return true;
    if (!remote_take_destination(remote, argc, argv, 1, error))
        return false;
    sender->body = argv[optind];
    if (sender->body && sender->by_lines)
        return error_set(error, "--lines reads standard input, so it doesn't go with a BODY");

    sender->is_query = goes_to(sender, "/query/", "/queries/");
    bool is_request = sender->is_query || goes_to(sender, "/command/", "/commands/");
    sender->awaits_answers = is_request && !remote_header(remote, "reply-to");
    return true;
}

static bool refuse_answer(struct sender *sender, const struct stomp_frame *answer,
                          struct error *error)
{
    struct buffer reason = {0};
    logger_put_escaped(&reason, stomp_link_value(answer, "rpc-error"), LOGGER_PLAIN);
    error_format(error, 0, "the %s failed: %.*s", sender->is_query ? "query" : "command",
                 SLICE_ARGS(reason.size > 0 ? buffer_slice(&reason) : SLICE("no reason given")));
    buffer_free(&reason);
    sender->request_failed = true;
    return false;
}

static bool take_answer(struct sender *sender, const struct stomp_frame *answer,
                        struct error *error)
{
    if (stomp_header(answer, SLICE("rpc-error")) ||
        slice_equals(stomp_link_value(answer, "executed"), SLICE("false")))
        return refuse_answer(sender, answer, error);

    struct buffer text = {0};
    if (sender->is_query)
        display_put(&(struct display){.is_terminal = isatty(STDOUT_FILENO)}, answer, &text);
    else
        put_bytes(&text, SLICE("executed\n"));
    bool ok = (fwrite(text.data, 1, text.size, stdout) == text.size && fflush(stdout) == 0) ||
              error_set_errno(error, errno, "cannot print the answer");
    buffer_free(&text);
    sender->answers += ok;
    return ok;
}

/* How many messages have all that they wait for. */
static uint64_t settled(const struct sender *sender)
{
    return sender->awaits_answers ? MIN(sender->receipts, sender->answers) : sender->receipts;
}

static bool settle(struct sender *sender, struct error *error)
{
    while (settled(sender) < sender->sent) {
        struct stomp_frame frame;
        if (!stomp_link_await(&sender->remote.link, &frame, error))
            return false;
        if (stomp_link_is(&frame, "RECEIPT"))
            sender->receipts++;
        else if (!sender->awaits_answers || !stomp_link_is(&frame, "MESSAGE"))
            return stomp_link_refuse(&frame, error);
        else if (!take_answer(sender, &frame, error))
            return false;
    }
    return true;
}

/* Requests go one at a time, so that their answers are printed in order. */
static bool send_message(struct sender *sender, struct slice body, struct error *error)
{
    struct remote *remote = &sender->remote;
    remote_begin_frame(remote, "SEND");
    stomp_put_number_header(&remote->wire.output, SLICE("receipt"), ++sender->sent);
    if (sender->awaits_answers)
        stomp_link_put(&remote->link, "reply-to", REPLY_TO);
    stomp_put_body(&remote->wire.output, body);
    bool has_room = !sender->awaits_answers && sender->sent - sender->receipts < UNRECEIPTED_MAX;
    return has_room || settle(sender, error);
}

/* Sends the whole lines and drops them. The first `old_bytes` are known to have no line break. */
static bool send_lines(struct sender *sender, struct buffer *input, size_t old_bytes,
                       struct error *error)
{
    size_t start = 0;
    for (size_t i = old_bytes; i < input->size; i++) {
        if (input->data[i] != '\n')
            continue;
        if (!send_message(sender, slice_of(input->data + start, i - start), error))
            return false;
        start = i + 1;
    }
    buffer_drop_front(input, start);
    return settle(sender, error); /* now, since the next line may be long in coming */
}

static bool send_input(struct sender *sender, struct buffer *input, struct error *error)
{
    if (isatty(STDIN_FILENO))
        fprintf(stderr, "Type %s, and end with Ctrl-D.\n",
                sender->by_lines ? "a message on each line" : "the body");
    for (;;) {
        size_t old_bytes = input->size;
        ssize_t size = read(STDIN_FILENO, buffer_reserve(input, READ_BYTES), READ_BYTES);
        if (size < 0)
            return error_set_errno(error, errno, "cannot read standard input");
        if (size == 0)
            break;
        input->size += (size_t)size;
        if (sender->by_lines && !send_lines(sender, input, old_bytes, error))
            return false;
        if (input->size > BODY_MAX_BYTES)
            return error_set(error, "the body is larger than %zu GiB", BODY_MAX_BYTES / GIB);
    }
    return (sender->by_lines && input->size == 0) ||
           send_message(sender, buffer_slice(input), error);
}

static int send_all(struct sender *sender)
{
    struct error error;
    struct buffer input = {0};
    bool ok = sender->body ? send_message(sender, slice_of_text(sender->body), &error)
                           : send_input(sender, &input, &error);
    buffer_free(&input);
    if (ok && settle(sender, &error)) {
        /* Everything has its receipt, so a failure here is of no consequence. */
        stomp_link_log_out(&sender->remote.link, &(uint64_t){0}, &error);
        return EXIT_SUCCESS;
    }
    if (sender->by_lines)
        error_prefix(&error, "after %" PRIu64 " confirmed %s", settled(sender),
                     settled(sender) == 1 ? "line" : "lines");
    return remote_fail(&sender->remote, sender->request_failed ? EXIT_REQUEST_FAILED : EXIT_FAILURE,
                       &error);
}

static int run(struct sender *sender, int argc, char **argv)
{
    struct error error;
    if (!read_options(sender, argc, argv, &error))
        return remote_fail(&sender->remote, EXIT_BAD_OPTIONS, &error);
    if (sender->remote.wants_help) {
        fputs(help, stdout);
        return EXIT_SUCCESS;
    }
    int status = remote_open(&sender->remote);
    return status == EXIT_SUCCESS ? send_all(sender) : status;
}

int command_send(int argc, char **argv)
{
    struct sender sender = {0};
    remote_init(&sender.remote, "send");
    int status = run(&sender, argc, argv);
    remote_free(&sender.remote);
    return status;
}
