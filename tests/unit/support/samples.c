#include "support/samples.h"

#include "support/unit.h"

static uint8_t byte_of(uint64_t serial, size_t size, size_t index)
{
    return (uint8_t)(serial * 31 + size + index + (index >> 10));
}

struct message *sample_new(uint64_t serial, size_t body_size)
{
    struct message *message =
        message_new(SLICE("exchange"), SLICE("key"), SLICE("\0\0"), body_size);
    message->serial = serial;
    message->arrival_ms = 1000 + serial;
    message->persistent = true;
    for (size_t i = 0; i < body_size; i++)
        message_body_space(message)[i] = byte_of(serial, body_size, i);
    return message;
}

void sample_check(const struct message *message, uint64_t serial)
{
    struct message *expected = sample_new(serial, message->body_size);
    assert_int_equal(message->serial, serial);
    assert_int_equal(message->arrival_ms, expected->arrival_ms);
    assert_true(message->persistent);
    assert_slice_equal(message_exchange(message), message_exchange(expected));
    assert_slice_equal(message_routing_key(message), message_routing_key(expected));
    assert_slice_equal(message_properties(message), message_properties(expected));
    assert_true(slice_equals(message_body(message), message_body(expected)));
    message_unref(expected);
}

uint64_t sample_define(struct store *store)
{
    uint64_t id = store_new_id(store);
    store_define(store, &(struct stored_definition){id, 1, SLICE("sample")});
    return id;
}

log_position sample_append(struct store *store, uint64_t owner, uint64_t serial, size_t body_size)
{
    struct store_lane *lane = store_open_lane(store, owner, LANE_KIND_DURABLE);
    struct message *message = sample_new(serial, body_size);
    log_position position = store_append(
        store, message, &(struct store_target){lane, store_lane_contents(lane).next_number}, 1);
    message_unref(message);
    return position;
}

struct loading {
    struct range_set missing;
    struct fetched_messages *messages;
    struct error *error;
    bool is_answered;
    bool has_failed;
};

static void on_fetched(void *context, const struct fetch_result *result)
{
    struct loading *loading = context;
    struct fetched_messages *messages = result->messages;
    const struct error *error = result->error;
    loading->is_answered = true;
    loading->has_failed = error != NULL;
    if (error)
        *loading->error = *error;
    while (fetched_messages_count(messages) > 0) {
        struct fetched_message fetched = fetched_messages_pop_first(messages);
        assert_int_equal(fetched.number, range_set_lowest(&loading->missing));
        range_set_remove(&loading->missing, range_of_one(fetched.number));
        fetched_messages_push(loading->messages, fetched);
    }
}

bool sample_load(struct rig *rig, struct store_lane *lane, struct fetched_messages *messages,
                 struct error *error)
{
    struct loading loading = {.messages = messages, .error = error};
    if (lane)
        range_set_add_all(&loading.missing, store_lane_contents(lane).numbers);
    while (!range_set_is_empty(&loading.missing) && !loading.has_failed) {
        loading.is_answered = false;
        store_fetch(rig->store, &(struct fetch_request){.lane = lane,
                                                        .numbers = &loading.missing,
                                                        .below = UINT64_MAX,
                                                        .limit_bytes = 20 * KIB,
                                                        .takes_oversized = true,
                                                        .done = on_fetched,
                                                        .context = &loading});
        rig_run(rig);
        assert_true(loading.is_answered);
    }
    range_set_free(&loading.missing);
    return !loading.has_failed;
}

void samples_free(struct fetched_messages *messages)
{
    while (fetched_messages_count(messages) > 0)
        message_unref(fetched_messages_pop_last(messages).message);
    fetched_messages_free(messages);
}
