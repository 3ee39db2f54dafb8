#include "admin/exchanges.h"

#include "admin/endpoints.h"
#include "admin/listing.h"
#include "admin/table_json.h"
#include "broker/policy.h"

/* In the broker it is only a rule. */
static const struct exchange default_exchange = {
    .destination.is_durable = true,
    .type = &exchange_type_direct,
};

const struct map *walk_exchanges(const void *parent)
{
    const struct vhost *vhost = parent;
    return &vhost->exchanges;
}

void exchange_read(struct fields *fields, struct exchange_declaration *declaration,
                   struct buffer *table)
{
    declaration->type = fields_text(fields, "type", "direct", UINT8_MAX);
    declaration->is_durable = fields_flag(fields, "durable", declaration->is_durable);
    declaration->is_auto_delete = fields_flag(fields, "auto_delete", false);
    declaration->is_internal = fields_flag(fields, "internal", false);
    fields_table(fields, "arguments", table);
    declaration->arguments = buffer_slice(table);
}

void exchange_put_declaration(struct buffer *json, const struct exchange *exchange)
{
    json_put_text(json, "type", exchange->type->name);
    json_put_flag(json, "durable", exchange->destination.is_durable);
    json_put_flag(json, "auto_delete", exchange->is_auto_delete);
    json_put_flag(json, "internal", exchange->is_internal);
    json_put_table(json, "arguments", exchange->arguments);
}

static void put_exchange(struct buffer *json, const struct vhost *vhost,
                         const struct exchange *exchange)
{
    json_put_opening(json, NULL, '{');
    json_put_string(json, "name", exchange->name);
    json_put_string(json, "vhost", vhost->name);
    exchange_put_declaration(json, exchange);
    const struct policy *policy =
        exchange == &default_exchange
            ? NULL
            : policies_matching(vhost, ARGUMENTS_OF_EXCHANGE, exchange->name).ordinary;
    if (policy)
        json_put_string(json, "policy", policy->declared.name);
    put_u8(json, '}');
}

static struct label label_of_named(void *const path[])
{
    const struct exchange *exchange = path[1];
    return (struct label){exchange->vhost->name, exchange->name};
}

static void put_named(struct buffer *json, void *const path[])
{
    put_exchange(json, path[0], path[1]);
}

static struct label label_of_default(void *const path[])
{
    const struct vhost *vhost = path[0];
    return (struct label){vhost->name, SLICE("")};
}

static void put_default(struct buffer *json, void *const path[])
{
    put_exchange(json, path[0], &default_exchange);
}

static void list_exchanges(struct api_call *call)
{
    static const struct collection named = {
        {walk_vhosts, walk_exchanges}, .label = label_of_named, .put = put_named};
    static const struct collection defaults = {
        {walk_vhosts}, .label = label_of_default, .put = put_default};
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    if (call->vhost) {
        struct buffer json = {0};
        put_exchange(&json, call->vhost, &default_exchange);
        listing_add(listing, (struct label){call->vhost->name, SLICE("")}, &json);
    } else {
        listing_add_all(listing, call, &defaults, 0);
    }
    listing_add_all(listing, call, &named, call->name_count);
    listing_answer(listing, call);
}

static const struct exchange *find_exchange(const struct api_call *call)
{
    struct slice name = exchange_name_in_path(call->names[1]);
    return name.size > 0 ? map_get(&call->vhost->exchanges, name) : &default_exchange;
}

static void show_exchange(struct api_call *call)
{
    const struct exchange *exchange = find_exchange(call);
    if (!exchange) {
        api_not_found(call);
        return;
    }
    struct buffer json = {0};
    put_exchange(&json, call->vhost, exchange);
    api_answer(call, &json);
}

static void declare_exchange(struct api_call *call)
{
    struct fields fields = {.object = call->body};
    struct buffer table = {0};
    struct exchange_declaration declaration = {.name = exchange_name_in_path(call->names[1])};
    fields_check_name(&fields, declaration.name);
    exchange_read(&fields, &declaration, &table);
    bool is_new = !find_exchange(call);
    bool ok = !fields.failed && client_declare_exchange(&call->client, &declaration, &fields.error);
    api_conclude(call, ok, is_new, &fields.error);
    buffer_free(&table);
}

static void delete_exchange(struct api_call *call)
{
    struct error error;
    if (!find_exchange(call))
        api_not_found(call);
    else if (client_delete_exchange(&call->client, exchange_name_in_path(call->names[1]),
                                    api_query_flag(call, "if-unused"), &error))
        api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
    else
        api_refuse_for(call, &error);
}

const struct endpoint exchanges_endpoints[] = {
    {"GET", "/api/exchanges", list_exchanges, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/exchanges/{vhost}", list_exchanges, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/exchanges/{vhost}/{name}", show_exchange, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"PUT", "/api/exchanges/{vhost}/{name}", declare_exchange, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_READS_JSON},
    {"DELETE", "/api/exchanges/{vhost}/{name}", delete_exchange, .access = HTTP_FOR_MANAGERS},
    {0},
};
