#include "admin/overview.h"

#include "admin/listing.h"
#include "admin/nodes.h"
#include "admin/queue_json.h"
#include "admin/survey.h"
#include "http/authorization.h"

struct overview {
    struct api_task task;
    struct survey survey;
    struct queue_figures sums;
    uint64_t queue_count;
    uint64_t stuck_count;

    struct map_place vhost_place;
    uint64_t exchange_count;
};

static void put_identity(struct buffer *json, const struct admin *admin)
{
    json_put_text(json, "product_name", "StoatMQ");
    json_put_text(json, "product_version", STOATMQ_VERSION);
    json_put_text(json, "rabbitmq_version", API_LEVEL);
    json_put_text(json, "management_version", API_LEVEL);
    json_put_string(json, "cluster_name", registry_cluster_name(admin->broker));
    json_put_text(json, "node", admin->broker->node_name);
    json_put_text(json, "rates_mode", "none");
    json_put_text(json, "default_queue_type", "classic");
    json_put_flag(json, "disable_stats", false);
    json_put_flag(json, "is_op_policy_updating_enabled", true);
    node_put_exchange_types(json);
}

static void put_totals(struct buffer *json, const struct overview *overview,
                       const struct roster_group *clients)
{
    json_put_opening(json, "object_totals", '{');
    json_put_number(json, "connections", clients->connections.count);
    json_put_number(json, "channels", clients->channel_count);
    json_put_number(json, "consumers", overview->sums.consumer_count);
    json_put_number(json, "exchanges", overview->exchange_count);
    json_put_number(json, "queues", overview->queue_count);
    json_put_number(json, "stuck_queues", overview->stuck_count);
    put_u8(json, '}');
    json_put_opening(json, "queue_totals", '{');
    queue_json_put_counts(json, &overview->sums);
    put_u8(json, '}');
}

static void put_all_traffic(struct buffer *json, const struct broker *broker)
{
    const struct arrival_counts *arrivals = &broker->arrivals;
    json_put_opening(json, "message_stats", '{');
    json_put_number(json, "publish", arrivals->received);
    json_put_number(json, "confirm", arrivals->confirmed);
    json_put_number(json, "return_unroutable", arrivals->returned);
    json_put_number(json, "drop_unroutable", arrivals_dropped(arrivals));
    queue_json_put_deliveries(json, &broker->traffic);
    put_u8(json, '}');
}

static void put_listeners(struct buffer *json, const struct admin *admin)
{
    json_put_opening(json, "listeners", '[');
    for (size_t i = 0; i < admin_listeners_count(&admin->listeners); i++) {
        json_put_opening(json, NULL, '{');
        node_put_listener(json, admin, admin_listeners_at(&admin->listeners, i));
        put_u8(json, '}');
    }
    put_u8(json, ']');
}

static void answer(const struct overview *overview, struct api_call *call)
{
    const struct roster *roster = &call->broker->roster;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    put_identity(&json, call->admin);
    node_put_alarms(&json, call->broker);
    if (http_has_access(call->login, HTTP_FOR_MONITORS)) {
        put_totals(&json, overview, &roster->all);
        put_all_traffic(&json, call->broker);
        put_listeners(&json, call->admin);
    } else {
        put_totals(&json, overview, roster_find_group(&roster->users, call->user));
        queue_json_put_stats(&json, &overview->sums.traffic);
    }
    put_u8(&json, '}');
    api_answer(call, &json);
}

/* These two return whether they are done. */
static bool count_queues(struct overview *overview, const struct login *login, struct pace *pace)
{
    for (struct queue *queue; (queue = survey_next(&overview->survey, login, pace));) {
        struct queue_figures figures = queue_figures(queue);
        queue_figures_add(&overview->sums, &figures);
        overview->queue_count++;
        overview->stuck_count += queue_stuck_reason(queue) != NOT_STUCK;
    }
    return overview->survey.walk.is_over;
}

static bool count_exchanges(struct overview *overview, const struct api_call *call,
                            struct pace *pace)
{
    while (pace_allows(pace)) {
        const struct vhost *vhost = map_walk(&call->broker->vhosts, &overview->vhost_place);
        if (!vhost)
            return true;
        if (listing_may_know_of(call->login, vhost))
            overview->exchange_count += vhost->exchanges.count + 1; /* with the default one */
    }
    return false;
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct overview *overview = CONTAINER_OF(task, struct overview, task);
    struct pace pace = pace_begin(call->admin);
    if (count_queues(overview, call->login, &pace) && count_exchanges(overview, call, &pace))
        answer(overview, call);
    else
        api_yield(call, task);
}

static void free_overview(struct api_task *task)
{
    free(CONTAINER_OF(task, struct overview, task));
}

void overview_answer(struct api_call *call)
{
    struct overview *overview = memory_alloc(sizeof *overview);
    *overview = (struct overview){.task = {.resume = resume, .free = free_overview},
                                  .survey = survey_begin(call->admin, NULL)};
    api_task_init(&overview->task, call);
    api_yield(call, &overview->task);
}
