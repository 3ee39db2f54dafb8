#include "http/routing.h"

#include "http/response.h"

/* Some clients add a slash to the path that they are given. */
static struct reader segments_of(struct slice path)
{
    if (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return reader_of(path);
}

bool http_match_path(const struct http_route *route, struct slice path,
                     struct slice names[HTTP_PATH_NAMES_MAX])
{
    struct reader wanted = reader_of(slice_of_text(route->path));
    struct reader given = segments_of(path);
    size_t count = 0;
    while (!wanted.failed && !given.failed) {
        struct slice pattern = read_past(&wanted, SLICE("/"));
        struct slice segment = read_past(&given, SLICE("/"));
        if (slice_starts_with(pattern, SLICE("{"))) {
            assert(count < HTTP_PATH_NAMES_MAX);
            names[count++] = segment;
        } else if (!slice_equals(pattern, segment)) {
            return false;
        }
    }
    return wanted.failed && given.failed;
}

static bool is_at(const struct http_route *route, const struct http_request *request)
{
    struct slice names[HTTP_PATH_NAMES_MAX];
    return http_match_path(route, request->path, names);
}

const struct http_route *http_find_route(const struct http_service *service,
                                         const struct http_request *request)
{
    struct slice method =
        slice_equals(request->method, SLICE("HEAD")) ? SLICE("GET") : request->method;
    for (size_t i = 0; i < service->route_count; i++) {
        const struct http_route *route = &service->routes[i];
        if (slice_equals(method, slice_of_text(route->method)) && is_at(route, request))
            return route;
    }
    return service->fallback;
}

void http_refuse_unrouted(const struct http_service *service, struct http_call *call)
{
    struct buffer allowed = {0};
    for (size_t i = 0; i < service->route_count; i++)
        if (is_at(&service->routes[i], call->request))
            buffer_printf(&allowed, "%s%s", allowed.size > 0 ? ", " : "",
                          service->routes[i].method);
    if (allowed.size == 0) {
        http_refuse(call, HTTP_NOT_FOUND, "there is nothing at this path");
        return;
    }
    http_begin(call, HTTP_METHOD_NOT_ALLOWED);
    http_put_header(call, "Allow", buffer_slice(&allowed));
    http_end_with_text(call, "this path doesn't take that method");
    buffer_free(&allowed);
}
