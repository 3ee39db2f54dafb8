/* What `send` and `tail` share: their common options, and the connection to a STOMP broker. */
#pragma once

#include <getopt.h>

#include "bench/stomp_link.h"

#define REMOTE_DEFAULT_URL "stomp://guest:guest@127.0.0.1:61613"

/* For a command's getopt_long, and its help. */
#define REMOTE_SHORT_OPTIONS ":H:h"
/* clang-format off */
#define REMOTE_LONG_OPTIONS                    \
    {"header", required_argument, NULL, 'H'},  \
    {"url", required_argument, NULL, 'u'},     \
    {"timeout", required_argument, NULL, 't'}, \
    {"help", no_argument, NULL, 'h'}
/* clang-format on */
#define REMOTE_OPTIONS_HELP                                                            \
    "      --url URL            stomp://[USER[:PASSWORD]@]HOST[:PORT][/VHOST]\n"       \
    "                           (default " REMOTE_DEFAULT_URL ")\n"                    \
    "      --timeout SECONDS    give up when an answer takes this long (default 60)\n" \
    "  -h, --help               show this text\n"

/* Points into argv, and must not move after remote_init. */
struct remote {
    const char *command;
    const char *destination;
    struct bench_url url;
    uint64_t timeout_ns;
    bool wants_help;
    size_t header_count;
    struct stomp_header headers[STOMP_HEADERS_MAX];

    struct wire wire;
    struct stomp_link link;
};

void remote_init(struct remote *remote, const char *command);
void remote_free(struct remote *remote);

/* Takes a result of getopt_long that is not the command's own. */
bool remote_take_option(struct remote *remote, int option, char **argv, struct error *error);
/* Takes the first argument after the options, and allows `more` after it. */
bool remote_take_destination(struct remote *remote, int argc, char **argv, int more,
                             struct error *error);
/* The value that -H gave, or NULL. */
const struct slice *remote_header(const struct remote *remote, const char *name);

/* Connects and logs in. Returns an exit status, and has said why if that is not 0. */
int remote_open(struct remote *remote);
/* Starts a frame with the destination and the headers of -H. */
void remote_begin_frame(struct remote *remote, const char *command);
/* Adds a header unless -H gave it. */
void remote_put_default(struct remote *remote, const char *name, const char *value);

/* Prints the error, and returns `status`. */
int remote_fail(const struct remote *remote, int status, const struct error *error);
