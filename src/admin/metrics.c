#include "admin/metrics.h"

#include <inttypes.h>

#include "broker/vhost.h"
#include "http/response.h"

static uint64_t count_queues(const struct broker *broker)
{
    uint64_t count = 0;
    map_for_each(struct vhost, vhost, &broker->vhosts)
        count += vhost->queues.count;
    return count;
}

void admin_metrics(void *context, struct http_call *call)
{
    const struct admin *admin = context;
    const bool *alarms = admin->broker->flow.alarms;
    const struct {
        const char *name;
        const char *help;
        uint64_t value;
    } gauges[] = {
        {"rabbitmq_connections", "Clients that are logged in.", admin->gate->client_count},
        {"rabbitmq_queues", "Queues and streams.", count_queues(admin->broker)},
        {"rabbitmq_alarms_memory_used_watermark", "1 during a memory alarm.", alarms[ALARM_MEMORY]},
        {"rabbitmq_alarms_free_disk_space_watermark",
         "1 while the disk is short of its mark, or full.",
         alarms[ALARM_DISK_SHORT] || alarms[ALARM_DISK_FULL]},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        buffer_printf(&text, "# HELP %s %s\n# TYPE %s gauge\n%s %" PRIu64 "\n", gauges[i].name,
                      gauges[i].help, gauges[i].name, gauges[i].name, gauges[i].value);
    http_begin(call, HTTP_OK);
    http_end(call, "text/plain; version=0.0.4; charset=utf-8", buffer_slice(&text));
    buffer_free(&text);
}
