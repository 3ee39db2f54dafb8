/* stoatmq migrate: its options, the two logins, and the last word. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "base/logger.h"
#include "base/memory.h"
#include "bench/interrupt.h"
#include "cli/api_link.h"
#include "cli/commands.h"
#include "cli/password_input.h"
#include "migrate/migration.h"
#include "net/client_context.h"

#define OWN_OPTIONS \
    (TAKES(FROM) | TAKES(FROM_PASSWORD_FILE) | TAKES(FROM_CA) | TAKES(ONLY) | TAKES(DRY_RUN))

enum {
    EXIT_INTERRUPTED = 130
};

static int print_help(void)
{
    struct buffer out = {0};
    options_put_help(&out, OWN_OPTIONS);
    put_bytes(&out,
              SLICE("  -p, --vhost NAME          move only this virtual host; may be repeated\n"
                    "      --json                print the report for a script\n"));
    options_put_help(&out, TAKES(HELP));
    put_bytes(&out, SLICE("\nWhich broker to move them into:\n"));
    options_put_help(&out, COMMON_OPTIONS & ~(TAKES(JSON) | TAKES(HELP)));
    printf(
        "Usage: stoatmq migrate --from URL [OPTION]...\n"
        "\n"
        "Moves a running RabbitMQ into a running StoatMQ: its definitions, and then its queued\n"
        "messages, which are acknowledged there only once they are on disk here. It can be\n"
        "interrupted, and run again.\n"
        "\n"
        "The URL is http[s]://USER@HOST:PORT of the management API, or amqp[s]://USER@HOST:PORT.\n"
        "Give both if the one can't be told from the other. The user must be an administrator.\n"
        "\n"
        "Options:\n%.*s"
        "\n"
        "Exits with 0 if all is moved, 1 if something is left, 2 for bad options, 3 if a broker\n"
        "doesn't answer, 4 if one refuses, 5 if there is no such virtual host, and 130 after an\n"
        "interrupt.\n",
        SLICE_ARGS(buffer_slice(&out)));
    buffer_free(&out);
    return EXIT_SUCCESS;
}

static int fail(int status, const struct error *error)
{
    struct buffer line = {0};
    logger_put_escaped(&line, slice_of_text(error->message), LOGGER_PLAIN);
    fprintf(stderr, "stoatmq migrate: %.*s%s\n", SLICE_ARGS(buffer_slice(&line)),
            status == EXIT_BAD_OPTIONS ? "; see stoatmq migrate --help" : "");
    buffer_free(&line);
    return status;
}

static bool find_password(const struct options *options, struct bench_url *url, struct error *error)
{
    const char *path = option_value(options, OPTION_FROM_PASSWORD_FILE);
    bool is_named = url->user[0] != '\0';
    if (!is_named)
        snprintf(url->user, sizeof url->user, "guest");
    if (url->password[0])
        return !path || error_set(error, "give the password in the URL or in a file, not both");
    struct buffer password = {0};
    bool ok =
        password_find(path, FROM_PASSWORD_VARIABLE, is_named, "The source's password: ", &password,
                      error) &&
        (password.size > 0 ||
         error_set(
             error,
             "the source has no password; use --from-password-file or " FROM_PASSWORD_VARIABLE)) &&
        (password.size < sizeof url->password ||
         error_set(error, "the source's password is longer than %d bytes", URL_PART_BYTES - 1));
    snprintf(url->password, sizeof url->password, "%.*s", SLICE_ARGS(buffer_slice(&password)));
    buffer_free(&password);
    return ok;
}

static bool read_origin(const struct options *options, struct origin_urls *origin,
                        struct error *error)
{
    const struct words *urls = &options->values[OPTION_FROM];
    if (urls->count == 0)
        return error_set(error, "--from is missing");
    for (size_t i = 0; i < urls->count; i++)
        if (!origin_add_url(origin, urls->items[i], error))
            return error_wrap(error, "--from");
    if (!origin_complete(origin, error) || !find_password(options, &origin->api, error))
        return false;
    origin_complete(origin, error); /* one user is asked only once */
    if (option_value(options, OPTION_FROM_CA) && !origin->api.has_tls && !origin->amqp.has_tls)
        return error_set(error, "--from-ca needs a URL with https or amqps");
    return origin->amqp.password[0] || find_password(options, &origin->amqp, error);
}

static bool read_scope(const struct options *options, struct migration *migration,
                       const char **url_vhost, struct error *error)
{
    const char *stray = options_find(options, ~(OWN_OPTIONS | TAKES(VHOST) | COMMON_OPTIONS));
    const char *only = option_value(options, OPTION_ONLY);
    const struct words *vhosts = &options->values[OPTION_VHOST];
    if (stray)
        return error_set(error, "--%s is not for migrate", stray);
    if (options->operands.count > 0) /* which may be a URL with a password */
        return error_set(error, "it takes only options; put --from before the URL");
    migration->moves_definitions = !only || strcmp(only, "definitions") == 0;
    migration->moves_messages = !only || strcmp(only, "messages") == 0;
    if (!migration->moves_definitions && !migration->moves_messages)
        return error_set(error, "--only is '%s'; use definitions or messages", only);
    if (!read_origin(options, &migration->origin, error))
        return false;
    *url_vhost = migration->origin.amqp.vhost;
    if (**url_vhost && vhosts->count > 0)
        return error_set(error, "name virtual hosts in the URL or with --vhost, not both");
    migration->chosen_vhosts = **url_vhost ? url_vhost : vhosts->items;
    migration->chosen_count = **url_vhost ? 1 : vhosts->count;
    migration->is_dry_run = option_value(options, OPTION_DRY_RUN) != NULL;
    return true;
}

/* The error's code is an exit status. */
static bool link_both(const struct options *options, struct migration *migration,
                      struct tls_context **tls, struct error *error)
{
    const struct origin_urls *origin = &migration->origin;
    const char *user = option_value(options, OPTION_USER);
    unsetenv(FROM_PASSWORD_VARIABLE); /* or it would be taken for a misspelled setting */
    migration->destination =
        (struct peer){"the destination", api_link_new(options, error), .ask = api_link_ask};
    if (!migration->destination.link)
        return false;
    migration->timeout_s = api_link_timeout_s(migration->destination.link);
    if (option_value(options, OPTION_URL))
        migration->own_user = user ? user : "guest";

    const char *ca = option_value(options, OPTION_FROM_CA);
    struct buffer url = {0};
    origin_put_api_url(origin, &url);
    struct api_login login = {(const char *)url.data, origin->api.user, origin->api.password, ca};
    migration->source = (struct peer){
        "the source", api_link_new_at(&login, migration->timeout_s, error), .ask = api_link_ask};
    buffer_free(&url);
    bool ok =
        migration->source.link &&
        (!origin->amqp.has_tls || (migration->tls = *tls = client_context_trusting(ca, error)));
    error->code = EXIT_BAD_OPTIONS;
    return ok || error_wrap(error, "the source");
}

static void print_json(struct migration *migration, bool is_counted)
{
    json_t *json = migration->report.json;
    json_object_set_new(json, "dry_run", json_boolean(migration->is_dry_run));
    json_object_set_new(json, "moved", json_integer((json_int_t)migration->moved_count));
    json_object_set_new(json, "left",
                        is_counted ? json_integer((json_int_t)migration->left_count) : json_null());
    char *text = memory_check(json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII));
    puts(text);
    free(text);
}

static int status_of(const struct error *error)
{
    return error->code == MIGRATION_INTERRUPTED ? EXIT_INTERRUPTED
           : error->code == MIGRATION_NO_VHOST  ? EXIT_NOT_FOUND
           : error->code == MIGRATION_REFUSED   ? EXIT_REQUEST_FAILED
                                                : EXIT_NO_BROKER;
}

static int run(struct migration *migration, bool prints_json)
{
    struct report *report = &migration->report;
    struct error error;
    report_init(report, !prints_json);
    signal(SIGPIPE, SIG_IGN); /* a reader of the output that goes must not end a round */
    interrupt_defer(&(sigset_t){0});
    bool ok = migration_run(migration, &error);
    size_t problem_count = report_problem_count(report);
    const char *verdict = migration->is_dry_run ? "dry run, nothing is changed" : "done";
    if (prints_json)
        print_json(migration, ok && migration->moves_messages);
    if (ok && !migration->moves_messages)
        report_line(report, "%s: %zu problems", verdict, problem_count);
    else if (ok)
        report_line(report, "%s: %" PRIu64 " messages %s, %" PRIu64 " left, %zu problems", verdict,
                    migration->moved_count, migration->is_dry_run ? "to move" : "moved",
                    migration->left_count, problem_count);
    else if (migration->moved_count > 0 && !migration->is_dry_run)
        report_line(report, "stopped: %" PRIu64 " messages moved; run it again for the rest",
                    migration->moved_count);
    report_free(report);
    if (!ok)
        return fail(status_of(&error), &error);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        error_format(&error, 0, "can't write the output");
        return fail(EX_IOERR, &error);
    }
    return problem_count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_migrate(int argc, char **argv)
{
    struct options options;
    struct migration migration = {0};
    struct tls_context *tls = NULL;
    const char *url_vhost;
    struct error error;
    bool ok = options_read(&options, argc, argv, &error);
    int status;
    if (ok && option_value(&options, OPTION_HELP))
        status = print_help();
    else if (!ok || !read_scope(&options, &migration, &url_vhost, &error))
        status = fail(EXIT_BAD_OPTIONS, &error);
    else if (!link_both(&options, &migration, &tls, &error))
        status = fail(error.code, &error);
    else
        status = run(&migration, option_value(&options, OPTION_JSON) != NULL);
    if (tls)
        tls_context_free(tls);
    api_link_free(migration.source.link);
    api_link_free(migration.destination.link);
    options_free(&options);
    return status;
}
