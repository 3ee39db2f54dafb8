#include "admin/nodes.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/endpoints.h"
#include "admin/listing.h"
#include "admin/overview.h"
#include "net/network.h"

/* Since Linux 6.2 that is the directory's size. Listing it would take too long. */
uint64_t node_open_file_count(void)
{
    struct stat status;
    return stat("/proc/self/fd", &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t node_open_file_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

uint64_t node_uptime_ms(const struct broker *broker)
{
    return broker->clock->wall_ms - MIN(broker->clock->wall_ms, broker->started_ms);
}

void node_put_exchange_types(struct buffer *json)
{
    json_put_opening(json, "exchange_types", '[');
    const struct exchange_type *type;
    for (size_t i = 0; (type = exchange_type_at(i)); i++) {
        json_put_opening(json, NULL, '{');
        json_put_text(json, "name", type->name);
        json_put_flag(json, "enabled", true);
        put_u8(json, '}');
    }
    put_u8(json, ']');
}

void node_put_alarms(struct buffer *json, const struct broker *broker)
{
    json_put_opening(json, "alarms", '[');
    for (enum alarm alarm = 0; alarm < ALARM_COUNT; alarm++) {
        if (!broker->flow.alarms[alarm])
            continue;
        json_put_opening(json, NULL, '{');
        json_put_text(json, "name", alarm_name(alarm));
        json_put_text(json, "reason", alarm_reason(alarm));
        json_put_text(json, "node", broker->node_name);
        json_put_text(json, "resource", alarm == ALARM_MEMORY ? "memory" : "disk");
        put_u8(json, '}');
    }
    put_u8(json, ']');
}

void node_put_listener(struct buffer *json, const struct admin *admin,
                       const struct admin_listener *listener)
{
    json_put_text(json, "node", admin->broker->node_name);
    json_put_text(json, "protocol", listener->protocol);
    json_put_text(json, "ip_address", listener->host);
    json_put_number(json, "port", listener->port);
    json_put_flag(json, "tls", listener->tls != NULL);
}

static void put_resources(struct buffer *json, const struct admin *admin)
{
    const struct flow *flow = &admin->broker->flow;
    struct store_space space = store_space(admin->broker->store);
    uint64_t file_count = node_open_file_count();
    json_put_number(json, "mem_used", flow->resident_bytes);
    json_put_number(json, "mem_limit", flow->limits.marks.memory_high_bytes);
    json_put_flag(json, "mem_alarm", flow->alarms[ALARM_MEMORY]);
    json_put_number(json, "disk_used", space.used_bytes);
    json_put_number(json, "disk_free", space.free_bytes);
    json_put_number(json, "disk_free_limit", flow->limits.marks.disk_free_bytes);
    json_put_flag(json, "disk_free_alarm", flow_lacks_disk(flow));
    if (file_count > 0)
        json_put_number(json, "fd_used", file_count);
    json_put_number(json, "fd_total", node_open_file_limit());
    json_put_number(json, "sockets_used", admin->network->connection_count);
    json_put_number(json, "sockets_total", admin->network->connection_limit);
    json_put_signed(json, "processors", sysconf(_SC_NPROCESSORS_ONLN));
}

static struct buffer json_of_node(const struct admin *admin)
{
    struct buffer json = {0};
    char *process_id = memory_format("%d", (int)getpid());
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, "name", admin->broker->node_name);
    json_put_text(&json, "type", "disc");
    json_put_flag(&json, "running", true);
    json_put_flag(&json, "being_drained", false);
    json_put_raw(&json, "partitions", SLICE("[]"));
    json_put_raw(&json, "cluster_links", SLICE("[]"));
    json_put_text(&json, "os_pid", process_id);
    json_put_number(&json, "uptime", node_uptime_ms(admin->broker));
    json_put_text(&json, "db_dir", admin->config->database.data_dir);
    put_resources(&json, admin);
    node_put_alarms(&json, admin->broker);
    node_put_exchange_types(&json);
    put_u8(&json, '}');
    free(process_id);
    return json;
}

static void list_nodes(struct api_call *call)
{
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    struct buffer json = json_of_node(call->admin);
    listing_add(listing, (struct label){.name = slice_of_text(call->broker->node_name)}, &json);
    listing_answer(listing, call);
}

static void get_node(struct api_call *call)
{
    if (!slice_equals(call->names[0], slice_of_text(call->broker->node_name))) {
        api_not_found(call);
        return;
    }
    struct buffer json = json_of_node(call->admin);
    api_answer(call, &json);
}

static void get_version(struct api_call *call)
{
    struct buffer json = {0};
    json_put_text(&json, NULL, API_LEVEL);
    api_answer(call, &json);
}

/* For things of which StoatMQ has none. */
static void list_nothing(struct api_call *call)
{
    struct listing *listing = listing_new(call);
    if (listing)
        listing_answer(listing, call);
}

const struct endpoint nodes_endpoints[] = {
    {"GET", "/api/overview", overview_answer, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/nodes", list_nodes, .access = HTTP_FOR_MONITORS},
    {"GET", "/api/nodes/{name}", get_node, .access = HTTP_FOR_MONITORS},
    {"GET", "/api/version", get_version, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/extensions", list_nothing, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/feature-flags", list_nothing, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/deprecated-features", list_nothing, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/deprecated-features/used", list_nothing, .access = HTTP_FOR_MANAGERS},
    {0},
};
