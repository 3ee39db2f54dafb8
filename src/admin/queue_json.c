#include "admin/queue_json.h"

#include "admin/policies.h"
#include "admin/survey.h"
#include "admin/table_json.h"
#include "base/json_text.h"
#include "broker/arguments.h"

static const char *type_of(const struct queue *queue)
{
    enum argument_scope scope = arguments_queue_scope(queue->arguments);
    return scope == ARGUMENTS_OF_STREAM   ? "stream"
           : scope == ARGUMENTS_OF_QUORUM ? "quorum"
                                          : "classic";
}

static void put_definition(struct buffer *json, const struct queue *queue)
{
    json_put_string(json, "name", queue->name);
    json_put_string(json, "vhost", queue->vhost->name);
    json_put_text(json, "type", type_of(queue));
    json_put_flag(json, "durable", queue->destination.is_durable);
    json_put_flag(json, "auto_delete", queue->is_auto_delete);
    json_put_flag(json, "exclusive", queue->owner != NULL);
    json_put_table(json, "arguments", queue->arguments);
    json_put_text(json, "node", queue->broker->node_name);
    json_put_text(json, "state", "running");
    policies_put_applied(json, queue);
}

void queue_json_put_counts(struct buffer *json, const struct queue_figures *figures)
{
    json_put_number(json, "messages", figures->message_count);
    json_put_number(json, "messages_ready", figures->ready_count);
    json_put_number(json, "messages_unacknowledged", figures->unacked_count);
    json_put_number(json, "messages_delayed", figures->delayed_count);
    json_put_number(json, "messages_dlx", figures->dying_count);
    json_put_number(json, "message_bytes", figures->message_bytes);
    json_put_number(json, "message_bytes_ready", figures->ready_bytes);
    json_put_number(json, "message_bytes_unacknowledged", figures->unacked_bytes);
}

void queue_json_put_deliveries(struct buffer *json, const struct traffic *traffic)
{
    json_put_number(json, "deliver", traffic->delivered - traffic->delivered_no_ack);
    json_put_number(json, "deliver_no_ack", traffic->delivered_no_ack);
    json_put_number(json, "get", traffic->got - traffic->got_no_ack);
    json_put_number(json, "get_no_ack", traffic->got_no_ack);
    json_put_number(json, "get_empty", traffic->got_nothing);
    json_put_number(json, "deliver_get", traffic->delivered + traffic->got);
    json_put_number(json, "redeliver", traffic->redelivered);
    json_put_number(json, "ack", traffic->acknowledged);
}

void queue_json_put_stats(struct buffer *json, const struct traffic *traffic)
{
    json_put_opening(json, "message_stats", '{');
    json_put_number(json, "publish", traffic->published);
    queue_json_put_deliveries(json, traffic);
    put_u8(json, '}');
}

void queue_json_put(struct buffer *json, struct queue *queue)
{
    struct queue_figures figures = queue_figures(queue);
    put_definition(json, queue);
    json_put_number(json, "consumers", figures.consumer_count);
    queue_json_put_counts(json, &figures);
    uint64_t age_ms;
    if (queue_oldest_age_ms(queue, &age_ms))
        json_put_number(json, "oldest_message_age_ms", age_ms);
    else
        json_put_text(json, "oldest_message_age_ms", NULL);
    json_put_text(json, "stuck_reason", stuck_reason_name(queue_stuck_reason(queue)));
    queue_json_put_stats(json, &figures.traffic);
}
