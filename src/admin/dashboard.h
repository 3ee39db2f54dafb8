/* The dashboard's files, which are part of the binary. */
#pragma once

#include "admin/admin.h"

void dashboard_add_routes(struct http_routes *routes);
