#include "admin/broker_metrics.h"

#include "admin/nodes.h"
#include "base/series.h"
#include "net/tls_expiry.h"
#include "store/activity.h"

/* A series without labels. */
struct reading {
    const char *name;
    const char *help;
    uint64_t value;
};

static void put_readings(struct buffer *text, const struct reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        series_put_plain_head(text, readings[i].name, readings[i].help);
        series_put_plain(text, readings[i].name, SLICE(""), readings[i].value);
    }
}

static void put_identity(struct buffer *text, const struct broker *broker)
{
    struct buffer labels = {0};
    series_put_label(&labels, "rabbitmq_node", slice_of_text(broker->node_name));
    series_put_label(&labels, "rabbitmq_cluster", registry_cluster_name(broker));
    series_put_plain_head(text, "rabbitmq_identity_info", "Which broker this is.");
    series_put(text, "rabbitmq_identity_info", buffer_slice(&labels), 1);
    buffer_free(&labels);
    series_put_plain_head(text, "rabbitmq_build_info", "Its version, and that of its API.");
    series_put(text, "rabbitmq_build_info",
               SLICE("product_name=\"StoatMQ\",product_version=\"" STOATMQ_VERSION
                     "\",rabbitmq_version=\"" API_LEVEL "\""),
               1);
}

static void put_clients(struct buffer *text, const struct roster *roster)
{
    const struct roster_group *all = &roster->all;
    const struct reading readings[] = {
        {"rabbitmq_connections", "Clients that are logged in.", all->connections.count},
        {"rabbitmq_connections_opened_total", "Clients that have logged in.",
         roster->opened_connection_count},
        {"rabbitmq_connections_closed_total", "Of those, the ones that are gone.",
         roster->opened_connection_count - all->connections.count},
        {"rabbitmq_channels", "Open channels. A STOMP connection has one.", all->channel_count},
        {"rabbitmq_channels_opened_total", "Channels that were opened.",
         roster->opened_channel_count},
        {"rabbitmq_channels_closed_total", "Of those, the ones that are closed.",
         roster->opened_channel_count - all->channel_count},
        {"rabbitmq_consumers", "Clients' consumers and subscriptions.", all->consumer_count},
    };
    put_readings(text, readings, COUNT_OF(readings));
}

#define MESSAGES(what) "rabbitmq_global_messages_" what "_total"

static void put_traffic(struct buffer *text, const struct arrival_counts *arrivals,
                        const struct traffic *traffic)
{
    const struct reading readings[] = {
        {MESSAGES("received"), "Messages from publishers.", arrivals->received},
        {MESSAGES("confirmed"), "Publisher confirms.", arrivals->confirmed},
        {MESSAGES("routed"), "Messages that entered a queue, once for each.", traffic->published},
        {MESSAGES("unroutable_dropped"), "Messages for no queue that were dropped.",
         arrivals_dropped(arrivals)},
        {MESSAGES("unroutable_returned"), "Messages for no queue that were returned.",
         arrivals->returned},
        {MESSAGES("delivered"), "Deliveries of all kinds.", traffic->delivered + traffic->got},
        {MESSAGES("delivered_consume_manual_ack"), "Deliveries to consumers that acknowledge.",
         traffic->delivered - traffic->delivered_no_ack},
        {MESSAGES("delivered_consume_auto_ack"), "Deliveries to consumers that don't.",
         traffic->delivered_no_ack},
        {MESSAGES("delivered_get_manual_ack"), "Gets that need an acknowledgement.",
         traffic->got - traffic->got_no_ack},
        {MESSAGES("delivered_get_auto_ack"), "Gets that need none.", traffic->got_no_ack},
        {MESSAGES("get_empty"), "Gets that found no message.", traffic->got_nothing},
        {MESSAGES("redelivered"), "Deliveries marked as redelivered.", traffic->redelivered},
        {MESSAGES("acknowledged"), "Deliveries that were acknowledged.", traffic->acknowledged},
    };
    put_readings(text, readings, COUNT_OF(readings));
}

static void put_process(struct buffer *text, const struct broker *broker)
{
    const struct flow *flow = &broker->flow;
    const struct reading files = {"rabbitmq_process_open_fds", "Open file descriptors.",
                                  node_open_file_count()};
    const struct reading readings[] = {
        {"rabbitmq_process_max_fds", "The limit on file descriptors.", node_open_file_limit()},
        {"rabbitmq_process_resident_memory_bytes", "Resident memory.", flow->resident_bytes},
        {"rabbitmq_resident_memory_limit_bytes", "The mark of the memory alarm.",
         flow->limits.marks.memory_high_bytes},
        {"stoatmq_held_message_bytes", "Memory that queues and deliveries hold.",
         broker->budget.held_bytes},
        {"stoatmq_uptime_seconds", "The time since the start.", node_uptime_ms(broker)},
    };
    put_readings(text, &files, files.value > 0);
    put_readings(text, readings, COUNT_OF(readings));
}

static void put_store(struct buffer *text, const struct broker *broker)
{
    struct store_space space = store_space(broker->store);
    struct store_activity activity = store_activity(broker->store);
    const struct reading readings[] = {
        {"rabbitmq_disk_space_available_bytes", "Free space on the log's disk.", space.free_bytes},
        {"rabbitmq_disk_space_available_limit_bytes", "The mark of the disk alarm.",
         broker->flow.limits.marks.disk_free_bytes},
        {"stoatmq_disk_used_bytes", "What the log and the checkpoints hold.", space.used_bytes},
        {"stoatmq_backlog_bytes", "Unacknowledged bodies that are durable, streams aside.",
         store_backlog_bytes(broker->store)},
        {"stoatmq_log_segments", "The log's segments.", activity.segment_count},
        {"stoatmq_log_written_bytes_total", "What was appended to the log.",
         activity.written_bytes},
        {"stoatmq_log_unwritten_bytes", "What waits for the disk.", activity.unwritten_bytes},
        {"stoatmq_compactions_total", "Finished compactions.", activity.compaction_count},
        {"stoatmq_compaction_reclaimed_bytes_total", "What those freed.", activity.reclaimed_bytes},
        {"stoatmq_compaction_running", "1 while one is under way.", activity.is_compacting},
    };
    put_readings(text, readings, COUNT_OF(readings));
    const char *syncs = "stoatmq_sync_duration_seconds";
    series_put_head(text, syncs, "histogram", "How long the log's syncs took.");
    series_put_histogram(text, syncs, SLICE(""), &activity.syncs);
}

static void put_alarms(struct buffer *text, const struct flow *flow)
{
    const struct reading readings[] = {
        {"rabbitmq_alarms_memory_used_watermark", "1 during a memory alarm.",
         flow->alarms[ALARM_MEMORY]},
        {"rabbitmq_alarms_free_disk_space_watermark",
         "1 while the disk is short of its mark, or full.", flow_lacks_disk(flow)},
    };
    put_readings(text, readings, COUNT_OF(readings));
    series_put_plain_head(text, "stoatmq_alarm", "1 while that alarm is raised.");
    struct buffer labels = {0};
    for (enum alarm alarm = 0; alarm < ALARM_COUNT; alarm++, labels.size = 0) {
        series_put_label(&labels, "alarm", slice_of_text(alarm_name(alarm)));
        series_put(text, "stoatmq_alarm", buffer_slice(&labels), flow->alarms[alarm]);
    }
    buffer_free(&labels);
}

static void put_certificates(struct buffer *text, const struct admin_listeners *listeners)
{
    struct reading reading = {"stoatmq_certificate_expiry_timestamp_seconds",
                              "When the first of the listeners' certificates expires.", UINT64_MAX};
    for (size_t i = 0; i < admin_listeners_count(listeners); i++) {
        const struct tls_context *tls = admin_listeners_at(listeners, i)->tls;
        reading.value = tls ? MIN(reading.value, tls_expiry_ms(tls)) : reading.value;
    }
    put_readings(text, &reading, reading.value < UINT64_MAX);
}

void broker_metrics_put(struct buffer *text, const struct admin *admin)
{
    const struct broker *broker = admin->broker;
    put_identity(text, broker);
    put_clients(text, &broker->roster);
    put_traffic(text, &broker->arrivals, &broker->traffic);
    put_process(text, broker);
    put_store(text, broker);
    put_alarms(text, &broker->flow);
    put_certificates(text, &admin->listeners);
}
