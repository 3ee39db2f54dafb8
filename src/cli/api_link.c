#include "cli/api_link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sysexits.h>

#include "base/base64.h"
#include "base/decimal.h"
#include "cli/commands.h"
#include "cli/loop.h"
#include "cli/password_input.h"
#include "config/web_address.h"
#include "net/client_context.h"
#include "net/local_socket.h"
#include "net/socket.h"

#define ANSWER_MAX_BYTES GIB
#define FOR_TLS (TAKES(CA) | TAKES(CERT))
#define FOR_URL (TAKES(USER) | TAKES(PASSWORD_FILE) | FOR_TLS)
#define FOR_SOCKET (TAKES(CONFIG) | TAKES(DATA_DIR))

enum {
    USUAL_TIMEOUT_S = 60,
    TIMEOUT_MAX_S = 86400,
};

struct api_link {
    char *data_dir; /* NULL with a URL */
    char *url;      /* NULL unless `address` points into a copy */
    struct web_address address;
    struct tls_context *tls;
    struct buffer headers;
    uint64_t timeout_s;
};

static bool find_locally(struct api_link *link, const struct options *options, struct error *error)
{
    const char *stray = options_find(options, FOR_URL);
    const char *given = option_value(options, OPTION_DATA_DIR);
    const struct words *paths = &options->values[OPTION_CONFIG];
    if (stray)
        return error_set_code(error, EXIT_BAD_OPTIONS, "--%s needs --url", stray);
    if (given && paths->count > 0)
        return error_set_code(error, EXIT_BAD_OPTIONS, "give --config or --data-dir, not both");
    unsetenv(PASSWORD_VARIABLE); /* or it would be taken for a misspelled setting */
    struct config *config = given ? NULL : load_settings(paths->items, paths->count);
    if (!given && !config)
        return error_set_code(
            error, EX_CONFIG,
            "the settings can't be used; --data-dir finds the broker without them");
    link->data_dir = memory_strdup(given ? given : config->database.data_dir);
    link->address.authority = SLICE("localhost");
    if (config)
        config_free(config);
    return true;
}

static struct key_store_config store_at(const char *path)
{
    char *none = (char *)"";
    return (struct key_store_config){
        path ? (char *)path : none, none, none, {none, none, none, none}};
}

static bool set_up_tls(struct api_link *link, const struct options *options, struct error *error)
{
    const char *stray = options_find(options, FOR_TLS);
    if (!link->address.is_secure)
        return !stray || error_set(error, "--%s needs a URL with https", stray);
    struct client_tls_config config = {
        .trust_store = store_at(option_value(options, OPTION_CA)),
        .key_store = store_at(option_value(options, OPTION_CERT)),
    };
    const char *culprit;
    link->tls = client_context_new(&config, &culprit, error);
    return link->tls || error_wrap(error, culprit == config.key_store.path ? "--cert" : "--ca");
}

static void put_basic_login(struct api_link *link, const char *user, struct slice password)
{
    struct buffer pair = {0};
    buffer_printf(&pair, "%s:", user);
    put_bytes(&pair, password);
    put_bytes(&link->headers, SLICE("Authorization: Basic "));
    base64_encode(&link->headers, buffer_slice(&pair));
    put_bytes(&link->headers, SLICE("\r\n"));
    buffer_free(&pair);
}

static bool put_login(struct api_link *link, const struct options *options, struct error *error)
{
    const char *user = option_value(options, OPTION_USER);
    if (option_value(options, OPTION_CERT) &&
        !options_find(options, TAKES(USER) | TAKES(PASSWORD_FILE)))
        return true;
    struct buffer password = {0};
    bool ok = password_find(option_value(options, OPTION_PASSWORD_FILE), PASSWORD_VARIABLE,
                            user != NULL, "Your password: ", &password, error) &&
              (password.size > 0 ||
               error_set(error, "there is no password; use --password-file or " PASSWORD_VARIABLE));
    put_basic_login(link, user ? user : "guest", buffer_slice(&password));
    buffer_free(&password);
    return ok;
}

static bool find_by_url(struct api_link *link, const struct options *options, struct error *error)
{
    const char *stray = options_find(options, FOR_SOCKET);
    bool ok =
        (!stray || error_set(error, "give --%s or --url, not both", stray)) &&
        (web_address_parse(option_value(options, OPTION_URL), &link->address) ||
         error_set(error, "--url must look like http://host:15672, with no user or password")) &&
        set_up_tls(link, options, error) && put_login(link, options, error);
    error->code = EXIT_BAD_OPTIONS;
    return ok;
}

static bool read_timeout(struct api_link *link, const char *text, struct error *error)
{
    link->timeout_s = USUAL_TIMEOUT_S;
    return !text ||
           (decimal_parse_clamped(slice_of_text(text), &link->timeout_s) && link->timeout_s >= 1 &&
            link->timeout_s <= TIMEOUT_MAX_S) ||
           error_set_code(error, EXIT_BAD_OPTIONS, "--timeout is '%s'; use 1 to %d", text,
                          TIMEOUT_MAX_S);
}

struct api_link *api_link_new(const struct options *options, struct error *error)
{
    struct api_link *link = memory_zalloc(sizeof *link);
    if (read_timeout(link, option_value(options, OPTION_TIMEOUT), error) &&
        (option_value(options, OPTION_URL) ? find_by_url : find_locally)(link, options, error))
        return link;
    api_link_free(link);
    return NULL;
}

struct api_link *api_link_new_at(const struct api_login *login, uint64_t timeout_s,
                                 struct error *error)
{
    struct api_link *link = memory_zalloc(sizeof *link);
    link->url = memory_strdup(login->url);
    link->timeout_s = timeout_s;
    put_basic_login(link, login->user, slice_of_text(login->password));
    if ((web_address_parse(link->url, &link->address) ||
         error_set(error, "its host or path can't be part of a URL")) &&
        (!link->address.is_secure || (link->tls = client_context_trusting(login->ca, error))))
        return link;
    api_link_free(link);
    return NULL;
}

void api_link_free(struct api_link *link)
{
    if (!link)
        return;
    if (link->tls)
        tls_context_free(link->tls);
    buffer_free(&link->headers);
    free(link->data_dir);
    free(link->url);
    free(link);
}

uint64_t api_link_timeout_s(const struct api_link *link)
{
    return link->timeout_s;
}

static bool connect_locally(struct http_client *client, const char *data_dir, struct error *error)
{
    int fd = local_socket_connect(data_dir, error);
    if (fd >= 0)
        return socket_open_dialed(client->network, fd, &(struct sockaddr){.sa_family = AF_UNIX},
                                  &client->server, http_client_protocol(client), error);
    if (error->code == ENOENT || error->code == ECONNREFUSED)
        return error_set(
            error, "no broker is running in %s; for another, use --config, --data-dir or --url",
            data_dir);
    if (error->code == EACCES)
        return error_set(error,
                         "%s/" LOCAL_SOCKET_NAME " is only for the user that the broker runs as, "
                         "and root; become one of them, or use --url",
                         data_dir);
    return false;
}

struct inquiry {
    struct http_client client;
    struct buffer *answer;
    struct error *error;
    int status;
    bool is_over;
};

static void on_reply(struct http_client *client, struct http_reply *reply,
                     const struct error *failure)
{
    struct inquiry *inquiry = CONTAINER_OF(client, struct inquiry, client);
    inquiry->is_over = true;
    if (!reply) {
        error_format(inquiry->error, 0, "no answer from the broker: %s", failure->message);
        return;
    }
    inquiry->status = reply->status;
    *inquiry->answer = reply->body;
    reply->body = (struct buffer){0};
}

static void send_request(const struct api_link *link, struct http_client *client,
                         struct http_outgoing request)
{
    struct buffer target = {0};
    struct buffer headers = {0};
    buffer_printf(&target, "%.*s/api/%.*s", SLICE_ARGS(link->address.path),
                  SLICE_ARGS(request.target));
    put_bytes(&headers, buffer_slice(&link->headers));
    put_bytes(&headers, request.headers);
    if (request.body.size > 0 && !slice_starts_with(request.headers, SLICE("Content-Type:")))
        put_bytes(&headers, SLICE("Content-Type: application/json\r\n"));
    request.target = buffer_slice(&target);
    request.headers = buffer_slice(&headers);
    http_client_send(client, &request);
    buffer_free(&headers);
    buffer_free(&target);
}

int api_link_ask(struct api_link *link, const struct http_outgoing *request, struct buffer *answer,
                 struct error *error)
{
    struct command_loop loop;
    buffer_free(answer);
    if (!command_loop_open(&loop, error))
        return 0;
    const struct host_and_port *server = &link->address.server;
    struct inquiry inquiry = {
        .client.network = &loop.network,
        .client.clock = &loop.clock,
        .client.server = {server->host, server->port, link->tls, true, link->timeout_s * 1000},
        .client.authority = link->address.authority,
        .client.body_max_bytes = ANSWER_MAX_BYTES,
        .client.on_reply = on_reply,
        .answer = answer,
        .error = error,
    };
    if (!link->data_dir || connect_locally(&inquiry.client, link->data_dir, error)) {
        send_request(link, &inquiry.client, *request);
        command_loop_wait(&loop, &inquiry.is_over, UINT32_MAX); /* it times itself */
    }
    http_client_close(&inquiry.client);
    command_loop_close(&loop);
    return inquiry.status;
}
