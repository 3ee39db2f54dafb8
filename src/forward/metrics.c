#include "forward/metrics.h"

#include "base/series.h"
#include "forward/outlet.h"

static uint64_t connections(const struct outlet *outlet)
{
    return outlet->pool.open_count;
}

static uint64_t is_failing(const struct outlet *outlet)
{
    return outlet->trouble.kinds != 0;
}

static uint64_t in_flight(const struct outlet *outlet)
{
    return pool_in_flight_count(&outlet->pool);
}

static uint64_t oldest_age_ms(const struct outlet *outlet)
{
    return pool_oldest_age_ms(&outlet->pool);
}

static uint64_t forwarded(const struct outlet *outlet)
{
    return outlet->pool.forwarded_count;
}

static uint64_t parked(const struct outlet *outlet)
{
    return outlet->parked_count;
}

static const struct {
    const char *name;
    const char *help;
    uint64_t (*value)(const struct outlet *outlet);
} families[] = {
    {"stoatmq_route_connections", "Open connections to the remote broker.", connections},
    {"stoatmq_route_failing", "1 while a fault is not over.", is_failing},
    {"stoatmq_route_backlog_messages", "Messages without a receipt yet.", outlet_backlog_count},
    {"stoatmq_route_in_flight_messages", "Of those, the ones that are sent.", in_flight},
    {"stoatmq_route_oldest_message_age_seconds", "The age of the oldest of those.", oldest_age_ms},
    {"stoatmq_route_forwarded_total", "Messages that got a receipt.", forwarded},
    {"stoatmq_route_parked_total", "Messages that were refused too often.", parked},
};

void forwarder_put_metrics(struct buffer *text, const struct forwarder *forwarder)
{
    const struct outlets *outlets = &forwarder->outlets;
    struct buffer labels = {0};
    for (size_t i = 0; i < COUNT_OF(families) && outlets_count(outlets) > 0; i++) {
        series_put_plain_head(text, families[i].name, families[i].help);
        for (size_t k = 0; k < outlets_count(outlets); k++) {
            const struct outlet *outlet = *outlets_at(outlets, k);
            if (!outlet->plan.config->enabled)
                continue;
            labels.size = 0;
            series_put_label(&labels, "route", slice_of_text(outlet->plan.config->name));
            series_put_plain(text, families[i].name, buffer_slice(&labels),
                             families[i].value(outlet));
        }
    }
    buffer_free(&labels);
}
