#include "admin/bindings.h"

#include <inttypes.h>
#include <xxhash.h>

#include "admin/endpoints.h"
#include "admin/exchanges.h"
#include "admin/listing.h"
#include "admin/survey.h"
#include "admin/table_json.h"
#include "base/percent.h"

enum {
    FEW_BINDINGS = 100 /* to one destination. More are found by a walk through its virtual host. */
};

const struct map *walk_bindings(const void *parent)
{
    const struct exchange *exchange = parent;
    return &exchange->bindings_by_identity;
}

struct binding_request binding_describe(const struct binding *binding)
{
    struct destination *to = binding->destination;
    return (struct binding_request){
        .source = binding->source->name,
        .destination = to->is_queue ? queue_of(to)->name : exchange_of(to)->name,
        .leads_to_queue = to->is_queue,
        .key = binding->key,
        .arguments = binding->arguments,
    };
}

struct binding_request binding_describe_implicit(const struct queue *queue)
{
    return (struct binding_request){
        .destination = queue->name, .leads_to_queue = true, .key = queue->name};
}

void binding_read(struct fields *fields, struct binding_request *binding, struct buffer *table)
{
    binding->key = fields_text(fields, "routing_key", "", UINT8_MAX);
    fields_table(fields, "arguments", table);
    binding->arguments = buffer_slice(table);
}

void binding_put_members(struct buffer *json, const struct binding_request *binding)
{
    json_put_string(json, "source", binding->source);
    json_put_string(json, "destination", binding->destination);
    json_put_text(json, "destination_type", binding->leads_to_queue ? "queue" : "exchange");
    json_put_string(json, "routing_key", binding->key);
    json_put_table(json, "arguments", binding->arguments);
}

/* A properties key tells apart the bindings between two ends. It is the routing key, escaped as in
 * a form; then, if there are arguments, a ~ and their hash. With neither it is only the ~. */

static void put_arguments_hash(struct buffer *out, struct slice arguments)
{
    struct buffer sorted = {0};
    table_put_sorted(&sorted, arguments);
    if (sorted.size > 0)
        buffer_printf(out, "%016" PRIx64, (uint64_t)XXH3_64bits(sorted.data, sorted.size));
    buffer_free(&sorted);
}

static void put_properties_key(struct buffer *out, const struct binding_request *binding)
{
    for (size_t i = 0; i < binding->key.size; i++) {
        if (binding->key.data[i] == ' ')
            put_u8(out, '+');
        else if (binding->key.data[i] == '~')
            put_bytes(out, SLICE("%7E"));
        else
            percent_encode(out, slice_of(binding->key.data + i, 1));
    }
    if (binding->key.size == 0 || binding->arguments.size > 0)
        put_u8(out, '~');
    put_arguments_hash(out, binding->arguments);
}

/* Returns the hash. */
static struct slice read_properties_key(struct slice text, struct buffer *key)
{
    struct reader parts = reader_of(text);
    for (struct reader words = reader_of(read_past(&parts, SLICE("~"))); !words.failed;) {
        percent_decode(key, read_past(&words, SLICE("+")));
        if (!words.failed)
            put_u8(key, ' ');
    }
    return read_rest(&parts);
}

static void put_binding(struct buffer *json, const struct vhost *vhost,
                        struct binding_request binding)
{
    struct buffer key = {0};
    put_properties_key(&key, &binding);
    json_put_opening(json, NULL, '{');
    json_put_string(json, "vhost", vhost->name);
    binding_put_members(json, &binding);
    json_put_string(json, "properties_key", buffer_slice(&key));
    put_u8(json, '}');
    buffer_free(&key);
}

/* The collections. A binding goes by the name of its source. */

static struct label label_of_implicit(void *const path[])
{
    const struct vhost *vhost = path[0];
    return (struct label){vhost->name, SLICE("")};
}

static void put_implicit(struct buffer *json, void *const path[])
{
    put_binding(json, path[0], binding_describe_implicit(path[1]));
}

static void put_order_of_implicit(struct buffer *key, void *const path[])
{
    const struct queue *queue = path[1];
    put_bytes(key, queue->name);
}

static const struct collection implicit = {{walk_vhosts, walk_queues},
                                           .label = label_of_implicit,
                                           .put = put_implicit,
                                           .is_shown = queue_is_shown,
                                           .put_order = put_order_of_implicit};

static struct label label_of_declared(void *const path[])
{
    const struct binding *binding = path[2];
    return (struct label){binding->source->vhost->name, binding->source->name};
}

static void put_declared(struct buffer *json, void *const path[])
{
    put_binding(json, path[0], binding_describe(path[2]));
}

static void put_order_of_declared(struct buffer *key, void *const path[])
{
    struct binding_request binding = binding_describe(path[2]);
    put_bytes(key, binding.destination);
    put_u8(key, 0);
    put_bytes(key, binding.key);
}

static const struct collection declared = {{walk_vhosts, walk_exchanges, walk_bindings},
                                           .label = label_of_declared,
                                           .put = put_declared,
                                           .put_order = put_order_of_declared};

/* For those that lead to one destination, the path is: virtual host, destination, source, binding.
 */

static const struct map *walk_possible_sources(const void *parent)
{
    struct destination *to = (struct destination *)parent;
    return walk_exchanges(to->is_queue ? queue_of(to)->vhost : exchange_of(to)->vhost);
}

static bool is_incoming(const struct login *login, void *const path[])
{
    const struct binding *binding = path[3];
    return binding->destination == path[1] && listing_may_see(login, path[0]);
}

static struct label label_of_incoming(void *const path[])
{
    return label_of_declared(path + 1);
}

static void put_incoming(struct buffer *json, void *const path[])
{
    put_binding(json, path[0], binding_describe(path[3]));
}

static void put_order_of_incoming(struct buffer *key, void *const path[])
{
    put_order_of_declared(key, path + 1);
}

/* By whether the destination is a queue. */
static const struct collection incoming[] = {
    {{walk_vhosts, walk_exchanges, walk_possible_sources, walk_bindings},
     .label = label_of_incoming,
     .put = put_incoming,
     .is_shown = is_incoming,
     .put_order = put_order_of_incoming},
    {{walk_vhosts, walk_queues, walk_possible_sources, walk_bindings},
     .label = label_of_incoming,
     .put = put_incoming,
     .is_shown = is_incoming,
     .put_order = put_order_of_incoming},
};

static void list_all(struct api_call *call)
{
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    listing_add_all(listing, call, &implicit, call->name_count);
    listing_add_all(listing, call, &declared, call->name_count);
    listing_answer(listing, call);
}

static void list_from_exchange(struct api_call *call)
{
    bool is_default = exchange_name_in_path(call->names[1]).size == 0;
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    listing_add_all(listing, call, is_default ? &implicit : &declared, is_default ? 1 : 2);
    listing_answer(listing, call);
}

static struct destination *find_destination(const struct vhost *vhost,
                                            const struct binding_request *ends)
{
    return map_get(ends->leads_to_queue ? &vhost->queues : &vhost->exchanges, ends->destination);
}

static bool has_few_bindings(const struct destination *destination)
{
    size_t count = 0;
    list_for_each(link, &destination->bindings)
        if (++count > FEW_BINDINGS)
            return false;
    return true;
}

static void add_if_from(struct listing *listing, const struct vhost *vhost,
                        struct binding_request binding, const struct slice *source)
{
    if (source && !slice_equals(binding.source, *source))
        return;
    struct buffer json = {0};
    put_binding(&json, vhost, binding);
    listing_add(listing, (struct label){vhost->name, binding.source}, &json);
}

/* From any exchange, if `source` is NULL. */
static void list_incoming(struct api_call *call, const struct binding_request *ends,
                          const struct slice *source)
{
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    struct destination *to = find_destination(call->vhost, ends);
    if (to && to->is_queue)
        add_if_from(listing, call->vhost, binding_describe_implicit(queue_of(to)), source);
    if (to && has_few_bindings(to)) {
        list_for_each(link, &to->bindings)
            add_if_from(listing, call->vhost,
                        binding_describe(CONTAINER_OF(link, struct binding, destination_link)),
                        source);
    } else if (to) {
        struct api_call pins = {.admin = call->admin,
                                .names = {call->names[0], ends->destination, ends->source}};
        listing_add_all(listing, &pins, &incoming[to->is_queue], source ? 3 : 2);
    }
    listing_answer(listing, call);
}

static void list_to_exchange(struct api_call *call)
{
    list_incoming(call, &(struct binding_request){.destination = call->names[1]}, NULL);
}

static void list_to_queue(struct api_call *call)
{
    struct binding_request ends = {.destination = call->names[1], .leads_to_queue = true};
    list_incoming(call, &ends, NULL);
}

static struct binding_request ends_in_path(const struct api_call *call)
{
    bool leads_to_queue = strstr(call->entrance->endpoint->path, "/q/") != NULL;
    return (struct binding_request){
        .source = exchange_name_in_path(call->names[1]),
        .destination = leads_to_queue ? call->names[2] : exchange_name_in_path(call->names[2]),
        .leads_to_queue = leads_to_queue,
    };
}

static void list_between(struct api_call *call)
{
    struct binding_request ends = ends_in_path(call);
    list_incoming(call, &ends, &ends.source);
}

/* Relative to the request's path, as RabbitMQ's is. */
static void confirm_binding(struct api_call *call, const struct binding_request *binding)
{
    struct slice path = call->http->request->path;
    struct buffer key = {0};
    struct buffer location = {0};
    if (path.data[path.size - 1] != '/') {
        percent_encode(&location, binding->destination);
        put_u8(&location, '/');
    }
    put_properties_key(&key, binding);
    percent_encode(&location, buffer_slice(&key));
    api_confirm_at(call, buffer_slice(&location));
    buffer_free(&location);
    buffer_free(&key);
}

static void create_binding(struct api_call *call)
{
    struct fields fields = {.object = call->body};
    struct buffer table = {0};
    struct binding_request binding = ends_in_path(call);
    binding_read(&fields, &binding, &table);
    if (!fields.failed && client_bind(&call->client, &binding, &fields.error))
        confirm_binding(call, &binding);
    else
        api_refuse_for(call, &fields.error);
    buffer_free(&table);
}

static const struct binding *find_declared(struct exchange *source, struct destination *to,
                                           struct slice key, struct slice hash)
{
    const struct binding *found = NULL;
    if (hash.size == 0) {
        struct binding *sought = binding_new(source, to, key, SLICE(""));
        found = binding_find_equal(sought);
        free(sought);
        return found;
    }
    struct buffer its_hash = {0};
    for (struct list *link = to->bindings.next; !found && link != &to->bindings;
         link = link->next) {
        const struct binding *binding = CONTAINER_OF(link, struct binding, destination_link);
        its_hash.size = 0;
        if (binding->source == source && slice_equals(binding->key, key))
            put_arguments_hash(&its_hash, binding->arguments);
        found = slice_equals(buffer_slice(&its_hash), hash) ? binding : NULL;
    }
    buffer_free(&its_hash);
    return found;
}

/* Answers the call if there is none. */
static bool find_binding(struct api_call *call, struct binding_request *binding)
{
    *binding = ends_in_path(call);
    struct buffer key = {0};
    struct slice hash = read_properties_key(call->names[3], &key);
    struct exchange *source = map_get(&call->vhost->exchanges, binding->source);
    struct destination *to = find_destination(call->vhost, binding);
    const struct binding *found =
        source && to ? find_declared(source, to, buffer_slice(&key), hash) : NULL;
    bool is_implicit = to && to->is_queue && binding->source.size == 0 && hash.size == 0 &&
                       slice_equals(buffer_slice(&key), binding->destination);
    buffer_free(&key);
    if (found)
        *binding = binding_describe(found);
    else if (is_implicit)
        *binding = binding_describe_implicit(queue_of(to));
    else
        api_not_found(call);
    return found || is_implicit;
}

static void show_binding(struct api_call *call)
{
    struct binding_request binding;
    if (!find_binding(call, &binding))
        return;
    struct buffer json = {0};
    put_binding(&json, call->vhost, binding);
    api_answer(call, &json);
}

static void delete_binding(struct api_call *call)
{
    struct binding_request binding;
    struct error error;
    if (find_binding(call, &binding))
        api_conclude(call, client_unbind(&call->client, &binding, &error), false, &error);
}

#define TO_QUEUE "/api/bindings/{vhost}/e/{source}/q/{destination}"
#define TO_EXCHANGE "/api/bindings/{vhost}/e/{source}/e/{destination}"

const struct endpoint bindings_endpoints[] = {
    {"GET", "/api/bindings", list_all, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/bindings/{vhost}", list_all, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/exchanges/{vhost}/{name}/bindings/source", list_from_exchange, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/exchanges/{vhost}/{name}/bindings/destination", list_to_exchange,
     HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/queues/{vhost}/{name}/bindings", list_to_queue, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", TO_QUEUE, list_between, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"POST", TO_QUEUE, create_binding, HTTP_FOR_MANAGERS, .flags = ENDPOINT_READS_JSON},
    {"GET", TO_QUEUE "/{props}", show_binding, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"DELETE", TO_QUEUE "/{props}", delete_binding, .access = HTTP_FOR_MANAGERS},
    {"GET", TO_EXCHANGE, list_between, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"POST", TO_EXCHANGE, create_binding, HTTP_FOR_MANAGERS, .flags = ENDPOINT_READS_JSON},
    {"GET", TO_EXCHANGE "/{props}", show_binding, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"DELETE", TO_EXCHANGE "/{props}", delete_binding, .access = HTTP_FOR_MANAGERS},
    {0},
};
