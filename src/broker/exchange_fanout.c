/* Every binding matches. */
#include "broker/exchange.h"

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)message, (void)key;
    list_for_each(link, &exchange->bindings)
        routing_reach(routing, CONTAINER_OF(link, struct binding, source_link)->destination);
}

static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    (void)binding;
    buffer_printf(&inquiry->words, "a fanout exchange uses every binding, whatever the key");
    return true;
}

const struct exchange_type exchange_type_fanout = {
    .name = "fanout",
    .route = route,
    .explain = explain,
};
