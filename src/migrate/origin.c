#include "migrate/origin.h"

#include "base/memory.h"
#include "migrate/peer.h"

enum {
    AMQP_PORT = 5672,
    AMQPS_PORT = 5671,
    API_PORT_DISTANCE = 10000, /* from the AMQP port, by RabbitMQ's defaults and by custom */
};

static const struct scheme {
    const char *prefix;
    bool is_api;
    bool has_tls;
    uint16_t port;
} schemes[] = {
    {"http://", true, false, 80},
    {"https://", true, true, 443},
    {"amqp://", false, false, AMQP_PORT},
    {"amqps://", false, true, AMQPS_PORT},
};

/* An address that is copied from the browser or from a script has more than the path. */
static void trim_path(char *path)
{
    size_t size = strcspn(path, "#?");
    while (size > 0 && path[size - 1] == '/')
        size--;
    size_t api = strlen("api");
    if (size >= api && strncmp(path + size - api, "api", api) == 0 &&
        (size == api || path[size - api - 1] == '/'))
        size -= api;
    path[size] = '\0';
}

bool origin_add_url(struct origin_urls *origin, const char *text, struct error *error)
{
    for (const struct scheme *scheme = schemes; scheme < schemes + COUNT_OF(schemes); scheme++) {
        size_t length = strlen(scheme->prefix);
        if (strncmp(text, scheme->prefix, length) != 0)
            continue;
        struct bench_url *url = scheme->is_api ? &origin->api : &origin->amqp;
        if (url->port != 0)
            return error_set(error, "give at most one http[s] URL and one amqp[s] URL");
        *url = (struct bench_url){.has_tls = scheme->has_tls, .port = scheme->port};
        if (!bench_url_parse_rest(slice_of_text(text + length), url, error))
            return false;
        if (scheme->is_api)
            trim_path(url->vhost);
        else if (strchr(url->host, '?') || strchr(url->vhost, '?'))
            return error_set(error, "an amqp[s] URL can't have a query");
        /* With a slash in a password, the rest of that would be shown as a path. */
        const char *path = strchr(text + length, '/');
        return !path || !strchr(path, '@') ||
               error_set(error, "write a / in a password as %%2F, and an @ in a path as %%40");
    }
    return error_set(error, "it must start with http://, https://, amqp:// or amqps://");
}

static void borrow(struct bench_url *url, const struct bench_url *other)
{
    if (!url->host[0]) {
        memcpy(url->host, other->host, sizeof url->host);
        url->has_tls = other->has_tls;
    }
    if (!url->user[0])
        memcpy(url->user, other->user, sizeof url->user);
    if (!url->password[0] && strcmp(url->user, other->user) == 0)
        memcpy(url->password, other->password, sizeof url->password);
}

bool origin_complete(struct origin_urls *origin, struct error *error)
{
    if (origin->api.port == 0 && origin->amqp.port > UINT16_MAX - API_PORT_DISTANCE)
        return error_set(error, "give the URL of the management API too");
    if (origin->api.port == 0)
        origin->api.port = (uint16_t)(origin->amqp.port + API_PORT_DISTANCE);
    borrow(&origin->api, &origin->amqp);
    borrow(&origin->amqp, &origin->api);
    return true;
}

void origin_put_api_url(const struct origin_urls *origin, struct buffer *out)
{
    const struct bench_url *url = &origin->api;
    bool is_ipv6 = strchr(url->host, ':') != NULL;
    buffer_printf(out, "http%s://%s%s%s:%u/%s%c", url->has_tls ? "s" : "", is_ipv6 ? "[" : "",
                  url->host, is_ipv6 ? "]" : "", url->port, url->vhost, 0);
}

void origin_find_amqp_port(struct origin_urls *origin, const json_t *overview)
{
    struct bench_url *url = &origin->amqp;
    const json_t *listeners = json_object_get(overview, "listeners");
    for (size_t i = 0; i < json_array_size(listeners) && url->port == 0; i++) {
        const json_t *listener = json_array_get(listeners, i);
        if (strcmp(member_text(listener, "protocol"), url->has_tls ? "amqp/ssl" : "amqp") == 0 &&
            strcmp(member_text(listener, "node"), member_text(overview, "node")) == 0)
            url->port = (uint16_t)member_count(listener, "port", 0);
    }
    if (url->port == 0)
        url->port = url->has_tls ? AMQPS_PORT : AMQP_PORT;
}
