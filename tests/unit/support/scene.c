#include "support/scene.h"

#include "message/properties.h"
#include "support/unit.h"

/* A real date, and no multiple of any bucket's span. */
#define START_WALL_MS UINT64_C(1790000000123)

enum {
    SEGMENT_BYTES = MIB
};

static void start(struct scene *scene)
{
    struct site *site = &scene->site;
    struct rig *rig = &site->rig;
    rig_open(rig);
    site->broker = broker_new(rig->store, &rig->logger, &rig->clock, &rig->error);
    if (!site->broker)
        fail_msg("%s", rig->error.message);
    client_init(&scene->client, vhost_declare(site->broker, SLICE("/")), &login_of_broker);
}

void scene_open(struct scene *scene, uint64_t seed)
{
    rig_init(&scene->site.rig, seed, SEGMENT_BYTES);
    scene->site.rig.clock.wall_ms = START_WALL_MS;
    scene->site.gate = (struct gate){0};
    list_init(&scene->site.touched);
    start(scene);
    scene_run(scene);
}

void scene_close(struct scene *scene)
{
    site_close(&scene->site);
}

int scene_set_up(void **state)
{
    *state = memory_zalloc(sizeof(struct scene));
    scene_open(*state, 1);
    return 0;
}

int scene_tear_down(void **state)
{
    scene_close(*state);
    free(*state);
    return 0;
}

static void pass_time(struct scene *scene, uint64_t duration_ms)
{
    scene->site.rig.clock.now_ms += duration_ms;
    scene->site.rig.clock.wall_ms += duration_ms;
}

void scene_restart(struct scene *scene, void (*end)(struct rig *rig), uint64_t downtime_ms)
{
    broker_begin_stop(scene->site.broker);
    broker_free(scene->site.broker);
    end(&scene->site.rig);
    pass_time(scene, downtime_ms);
    start(scene);
}

void scene_run(struct scene *scene)
{
    site_run(&scene->site);
}

void scene_sync(struct scene *scene)
{
    scene_run(scene);
    log_position position = store_sync_all(scene->site.rig.store);
    scene_run(scene);
    assert_true(broker_has_committed(scene->site.broker, position));
}

void scene_wait(struct scene *scene, uint64_t duration_ms)
{
    const struct clock *clock = &scene->site.rig.clock;
    scene_run(scene);
    for (uint64_t end_ms = clock->now_ms + duration_ms; clock->now_ms < end_ms;) {
        uint64_t next_ms = MAX(broker_deadline_ms(scene->site.broker), clock->now_ms + 1);
        pass_time(scene, MIN(next_ms, end_ms) - clock->now_ms);
        scene_run(scene);
    }
}

uint64_t scene_wall_ms(const struct scene *scene)
{
    return scene->site.rig.clock.wall_ms;
}

size_t scene_definition_count(const struct scene *scene)
{
    struct stored_definitions definitions = {0};
    store_list_definitions(scene->site.rig.store, &definitions);
    size_t count = stored_definitions_count(&definitions);
    stored_definitions_free(&definitions);
    return count;
}

static void put_value(struct buffer *out, const char *name, const char *value)
{
    char *end;
    double real = strtod(value, &end);
    if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0) {
        table_put_boolean(out, name, *value == 't');
    } else if (end == value || *end != '\0') {
        table_put_string(out, name, slice_of_text(value));
    } else if (!strchr(value, '.')) {
        table_put_integer(out, name, (int64_t)real);
    } else {
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        table_put_name(out, slice_of_text(name), 'd');
        put_be64(out, bits);
    }
}

void table_put_text(struct buffer *out, const char *text)
{
    char *copy = memory_check(strdup(text ? text : ""));
    char *rest = copy;
    for (char *entry; (entry = strsep(&rest, " ")) && *entry != '\0';) {
        const char *name = strsep(&entry, "=");
        put_value(out, name, entry ? entry : "");
    }
    free(copy);
}

struct queue *scene_declare(struct scene *scene, const char *name, const char *arguments)
{
    struct buffer table = {0};
    struct error error;
    table_put_text(&table, arguments);
    struct queue_declaration declaration = {
        .name = slice_of_text(name), .arguments = buffer_slice(&table), .is_durable = true};
    struct queue *queue = client_declare_queue(&scene->client, declaration, &error);
    if (!queue)
        fail_msg("%s", error.message);
    buffer_free(&table);
    return queue;
}

void scene_declare_exchange(struct scene *scene, const char *name, const char *type,
                            const char *arguments)
{
    struct buffer table = {0};
    struct error error;
    table_put_text(&table, arguments);
    struct exchange_declaration declaration = {.name = slice_of_text(name),
                                               .type = slice_of_text(type),
                                               .arguments = buffer_slice(&table),
                                               .is_durable = true};
    if (!client_declare_exchange(&scene->client, &declaration, &error))
        fail_msg("%s", error.message);
    buffer_free(&table);
}

void scene_bind(struct scene *scene, const char *queue, const char *exchange, const char *key)
{
    struct binding_request request = {.source = slice_of_text(exchange),
                                      .destination = slice_of_text(queue),
                                      .leads_to_queue = true,
                                      .key = slice_of_text(key)};
    struct error error;
    assert_true(client_bind(&scene->client, &request, &error));
}

void scene_delete(struct scene *scene, const char *name)
{
    uint64_t count;
    struct error error;
    assert_true(
        client_delete_queue(&scene->client, slice_of_text(name), false, false, &count, &error));
}

struct queue *scene_queue(struct scene *scene, const char *name)
{
    return vhost_find_queue(scene->client.vhost, slice_of_text(name));
}

uint64_t scene_ready_count(struct scene *scene, const char *name)
{
    scene_run(scene);
    return queue_ready_count(scene_queue(scene, name));
}

static uint8_t padding_at(uint32_t number, size_t offset)
{
    return (uint8_t)((number + offset) % 251);
}

static uint32_t check_body(const struct message *message)
{
    struct slice body = message_body(message);
    struct reader reader = reader_of(body);
    uint32_t number = read_le32(&reader);
    assert_int_equal(read_le32(&reader), body.size);
    for (size_t i = body.size - reader.left; i < body.size; i++)
        if (body.data[i] != padding_at(number, i))
            fail_msg("message %u is wrong at offset %zu", number, i);
    return number;
}

static struct message *message_of(const struct letter *letter)
{
    struct buffer headers = {0};
    struct buffer properties = {0};
    struct property_values values = {0};
    table_put_text(&headers, letter->headers);
    if (letter->delay_ms > 0)
        table_put_integer(&headers, "x-delay", (int64_t)letter->delay_ms);
    if (headers.size > 0)
        property_values_set(&values, PROPERTY_HEADERS, buffer_slice(&headers));
    if (letter->id)
        property_values_set(&values, PROPERTY_MESSAGE_ID, slice_of_text(letter->id));
    properties_put(&properties, &values);

    size_t size = 2 * sizeof(uint32_t) + letter->padding_bytes;
    struct message *message = memory_check(message_new(
        slice_of_text(letter->exchange ? letter->exchange : ""),
        slice_of_text(letter->key ? letter->key : "q"), buffer_slice(&properties), size));
    uint8_t *body = message_body_space(message);
    for (size_t i = 0; i < size; i++)
        body[i] = padding_at(letter->number, i);
    set_le32(body, letter->number);
    set_le32(body + sizeof(uint32_t), (uint32_t)size);
    message->persistent = !letter->is_transient;
    buffer_free(&properties);
    buffer_free(&headers);
    return message;
}

struct publication scene_publish(struct scene *scene, struct letter letter)
{
    struct message *message = message_of(&letter);
    struct publication publication;
    struct error error;
    assert_true(client_publish(&scene->client, message, &publication, &error));
    message_unref(message);
    return publication;
}

void scene_fill(struct scene *scene, const char *name, uint32_t first, uint32_t end)
{
    for (uint32_t number = first; number < end; number++)
        scene_publish(scene, (struct letter){.key = name, .number = number});
    scene_run(scene);
}

struct delivery scene_take(struct scene *scene, const char *name, uint32_t number)
{
    struct delivery delivery;
    enum take_result result;
    while ((result = queue_take(scene_queue(scene, name), &delivery)) == TAKE_LATER)
        scene_run(scene);
    assert_int_equal(result, TAKE_DONE);
    assert_int_equal(check_body(delivery.entry.message), number);
    return delivery;
}

void scene_drain(struct scene *scene, const char *name, uint32_t first, uint32_t end)
{
    assert_int_equal(scene_ready_count(scene, name), end - first);
    for (uint32_t number = first; number < end; number++) {
        struct delivery delivery = scene_take(scene, name, number);
        delivery_settle(&delivery);
    }
}

static bool has_room(__attribute__((unused)) struct consumer *consumer)
{
    return true;
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    struct watcher *watcher = CONTAINER_OF(consumer, struct watcher, consumer);
    arrivals_push(&watcher->arrivals,
                  (struct arrival){check_body(delivery->entry.message), delivery->return_count,
                                   watcher->clock->wall_ms});
    watcher->answer(delivery);
}

static void on_cancelled(__attribute__((unused)) struct consumer *consumer)
{
}

void watcher_start(struct watcher *watcher, struct scene *scene, const char *name,
                   delivery_outcome *answer)
{
    static const struct consumer_calls calls = {
        .has_room = has_room, .deliver = deliver, .on_cancelled = on_cancelled};
    struct consume_options options = {.start.kind = START_AT_FIRST};
    struct error error;
    *watcher = (struct watcher){
        .consumer.calls = &calls, .clock = &scene->site.rig.clock, .answer = answer};
    assert_true(consumer_start(&watcher->consumer, scene_queue(scene, name), &options, &error));
}

void watcher_stop(struct watcher *watcher)
{
    consumer_stop(&watcher->consumer);
    arrivals_free(&watcher->arrivals);
}
