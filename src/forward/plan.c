#include "forward/plan.h"

#include <stdlib.h>

#include "base/memory.h"
#include "net/client_context.h"

static struct route_plan load(const struct config *config, const struct route_config *route,
                              struct buffer *problems)
{
    struct route_plan plan = {.config = route};
    if (!route->enabled)
        return plan;
    char *section = memory_format("routes.%s.destination.tls", route->name);
    plan.tls = client_context_load(config, &route->remote.tls, section, problems);
    plan.realms = matchers_new(&route->realms);
    plan.events = matchers_new(&route->events);
    free(section);
    return plan;
}

void route_plans_load(struct route_plans *plans, const struct config *config,
                      struct buffer *problems)
{
    for (size_t i = 0; i < config->routes.count; i++)
        route_plans_push(plans, load(config, &config->routes.items[i], problems));
}

static void unload(struct route_plan *plan)
{
    tls_context_free(plan->tls);
    matchers_free(plan->realms);
    matchers_free(plan->events);
}

void route_plans_unload(struct route_plans *plans)
{
    for (size_t i = 0; i < route_plans_count(plans); i++)
        unload(route_plans_at(plans, i));
    route_plans_free(plans);
}

bool route_plan_accepts(const struct route_plan *plan, struct slice realm, struct slice type)
{
    return matchers_accept(plan->realms, realm) && matchers_accept(plan->events, type);
}
