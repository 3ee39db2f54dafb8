#include "admin/dashboard.h"

void dashboard_add_routes(struct http_routes *routes)
{
    (void)routes;
}
