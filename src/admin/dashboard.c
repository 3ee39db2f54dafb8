#include "admin/dashboard.h"

#include "http/response.h"

/* With Trusted Types and no policy that makes one, the browser parses no string as HTML. */
#define CONTENT_SECURITY_POLICY                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const struct web_file *find_file(struct slice path)
{
    for (const struct web_file *file = web_files; file->path; file++)
        if (slice_equals(path, slice_of_text(file->path)))
            return file;
    return NULL;
}

/* The browser asks again at each visit, so that an upgrade never mixes old files with new. */
static void send_file(struct http_call *call, const struct web_file *file)
{
    bool is_known = http_has_token(call->request, "If-None-Match", file->etag);
    http_begin(call, is_known ? HTTP_NOT_MODIFIED : HTTP_OK);
    http_put_header(call, "ETag", slice_of_text(file->etag));
    http_put_header(call, "Cache-Control", SLICE("no-cache"));
    http_put_header(call, "Content-Security-Policy", SLICE(CONTENT_SECURITY_POLICY));
    http_put_header(call, "Cross-Origin-Resource-Policy", SLICE("same-origin"));
    http_put_header(call, "Referrer-Policy", SLICE("same-origin"));
    http_end(call, file->content_type, slice_of(file->bytes, is_known ? 0 : file->size));
}

static void serve(void *context, struct http_call *call)
{
    (void)context;
    struct slice path = call->request->path;
    const struct web_file *file =
        find_file(slice_equals(path, SLICE("/")) ? SLICE("/web/index.html") : path);
    if (file)
        send_file(call, file);
    else
        http_refuse(call, HTTP_NOT_FOUND, "there is nothing at this path");
}

void dashboard_add_routes(struct http_routes *routes)
{
    static const char *const paths[] = {"/", "/web/{file}", "/web/pages/{file}"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        http_routes_push(routes,
                         (struct http_route){.method = "GET", .path = paths[i], .handle = serve});
}
