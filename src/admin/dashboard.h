/* The dashboard's files, which are part of the binary. */
#pragma once

#include "admin/admin.h"

struct web_file {
    const char *path;
    const char *content_type;
    const char *etag;
    size_t size;
    const char *bytes;
};

/* web/embed.cmake writes it. The last has no path. */
extern const struct web_file web_files[];

void dashboard_add_routes(struct http_routes *routes);
