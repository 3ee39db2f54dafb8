#include "cli/remote.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "cli/commands.h"

#define SCHEME "stomp://"
#define DEFAULT_TIMEOUT_NS (60 * NS_PER_SECOND)
#define TIMEOUT_MIN_SECONDS 0.001
#define TIMEOUT_MAX_SECONDS 86400.0

void remote_init(struct remote *remote, const char *command)
{
    *remote =
        (struct remote){.command = command, .timeout_ns = DEFAULT_TIMEOUT_NS, .wire = {.fd = -1}};
    bench_url_parse(REMOTE_DEFAULT_URL, &remote->url, &(struct error){0});
    stomp_link_init(&remote->link, &remote->wire);
}

void remote_free(struct remote *remote)
{
    stomp_link_free(&remote->link);
    wire_close(&remote->wire);
}

static bool take_header(struct remote *remote, const char *text, struct error *error)
{
    static const char *const reserved[] = {"destination", "receipt", "content-length"};
    struct slice name = slice_of(text, strcspn(text, ":"));
    if (name.size == 0 || !text[name.size])
        return error_set(error, "-H is \"%s\"; use NAME:VALUE", text);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (slice_equals(name, slice_of_text(reserved[i])))
            return error_set(error, "-H cannot set %s, which the command sets itself", reserved[i]);
    }
    if (remote->header_count == COUNT_OF(remote->headers))
        return error_set(error, "there are more than %zu headers", COUNT_OF(remote->headers));
    remote->headers[remote->header_count++] =
        (struct stomp_header){name, slice_of_text(text + name.size + 1)};
    return true;
}

static bool take_url(struct remote *remote, const char *text, struct error *error)
{
    if (!slice_starts_with(slice_of_text(text), SLICE(SCHEME)))
        return error_set(error, "--url must look like " SCHEME "user:password@host:port");
    return bench_url_parse(text, &remote->url, error) || error_wrap(error, "--url");
}

static bool take_timeout(struct remote *remote, const char *text, struct error *error)
{
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= TIMEOUT_MIN_SECONDS && seconds <= TIMEOUT_MAX_SECONDS))
        return error_set(error, "--timeout is \"%s\"; use a number of seconds from %g to %g", text,
                         TIMEOUT_MIN_SECONDS, TIMEOUT_MAX_SECONDS);
    remote->timeout_ns = (uint64_t)(seconds * (double)NS_PER_SECOND);
    return true;
}

bool remote_take_option(struct remote *remote, int option, char **argv, struct error *error)
{
    const char *word = argv[optind - 1];
    switch (option) {
    case 'H':
        return take_header(remote, optarg, error);
    case 'u':
        return take_url(remote, optarg, error);
    case 't':
        return take_timeout(remote, optarg, error);
    case 'h':
        remote->wants_help = true;
        return true;
    case ':':
        return error_set(error, "%s needs a value", word);
    default:
        if (!optopt) /* without its value, which may hold a password */
            return error_set(error, "unknown option \"%.*s\"", (int)strcspn(word, "="), word);
        if (strncmp(word, "--", 2) == 0 && word[2] == optopt && strchr(word, '='))
            return error_set(error, "%.*s takes no value", (int)strcspn(word, "="), word);
        return error_set(error, "unknown option \"-%c\"", optopt);
    }
}

bool remote_take_destination(struct remote *remote, int argc, char **argv, int more,
                             struct error *error)
{
    if (optind == argc || !*argv[optind])
        return error_set(error, "the destination is missing, such as /queue/jobs");
    remote->destination = argv[optind++];
    if (argc - optind > more)
        return error_set(error, "unexpected argument \"%s\"", argv[optind + more]);
    return true;
}

const struct slice *remote_header(const struct remote *remote, const char *name)
{
    for (size_t i = 0; i < remote->header_count; i++) {
        if (slice_equals(remote->headers[i].name, slice_of_text(name)))
            return &remote->headers[i].value;
    }
    return NULL;
}

int remote_open(struct remote *remote)
{
    const struct bench_url *url = &remote->url;
    struct error error;

    if (!wire_connect(&remote->wire, url->host, url->port, remote->timeout_ns, &error)) {
        remote_fail(remote, EXIT_NO_BROKER, &error);
        if (error.code == ECONNREFUSED)
            fputs("Is the broker running, with STOMP on? It is off by default: set stomp.enable to "
                  "true in its\nconfiguration. For another address, pass --url.\n",
                  stderr);
        return EXIT_NO_BROKER;
    }

    struct stomp_frame connected;
    if (stomp_link_log_in(&remote->link, url, &connected, &error))
        return EXIT_SUCCESS;
    error_prefix(&error, "cannot log in to %s port %u as \"%s\"", url->host, url->port, url->user);
    return remote_fail(remote, EXIT_FAILURE, &error);
}

void remote_begin_frame(struct remote *remote, const char *command)
{
    struct buffer *out = &remote->wire.output;
    buffer_printf(out, "%s\n", command);
    stomp_link_put(&remote->link, "destination", remote->destination);
    for (size_t i = 0; i < remote->header_count; i++)
        stomp_put_header(out, remote->link.parser.version, remote->headers[i].name,
                         remote->headers[i].value);
}

void remote_put_default(struct remote *remote, const char *name, const char *value)
{
    if (!remote_header(remote, name))
        stomp_link_put(&remote->link, name, value);
}

int remote_fail(const struct remote *remote, int status, const struct error *error)
{
    fprintf(stderr, "stoatmq %s: %s", remote->command, error->message);
    if (status == EXIT_BAD_OPTIONS)
        fprintf(stderr, " (see stoatmq %s --help)", remote->command);
    fputc('\n', stderr);
    return status;
}
