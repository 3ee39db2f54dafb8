/* One frame being handled. A handler reads all the fields of its method, asks call_is_sound, and
 * only then acts. When it fails, the error's code, which is a reply code or the broker's refusal,
 * decides whether that closes the channel or the connection. */
#pragma once

#include "amqp/connection.h"

struct call {
    struct connection *connection;
    struct channel *channel; /* NULL on channel 0, and on one that isn't open */
    uint16_t channel_number;
    uint32_t method; /* the one to blame */
    struct reader fields;
    struct error *error;
    bool has_error;
};

/* Room for any short string. */
struct name {
    uint8_t size;
    uint8_t bytes[UINT8_MAX];
};

static inline struct slice name_slice(const struct name *name)
{
    return slice_of(name->bytes, name->size);
}

static inline void name_set(struct name *name, struct slice text)
{
    assert(text.size <= UINT8_MAX);
    name->size = (uint8_t)slice_copy_to(&(uint8_t *){name->bytes}, text).size;
}

/* Many methods start with a field that AMQP 0-8 had for an access ticket, and 0-9-1 reserves. */
static inline void call_skip_ticket(struct call *call)
{
    read_be16(&call->fields);
}

/* A short string that must be UTF-8. */
struct slice call_read_text(struct call *call);
/* The same without its CRs and LFs, which RabbitMQ drops from the names that it is given. */
struct slice call_read_stripped(struct call *call, struct name *storage);
struct slice call_read_table(struct call *call);
/* Always fails. */
bool call_report_unsound(struct call *call);

static inline bool call_is_sound(struct call *call)
{
    return reader_is_done(&call->fields) || call_report_unsound(call);
}

/* Closes the channel or the connection, for a handler that has failed. */
void call_report_failure(const struct call *call);

enum amqp_reply_code reply_code_of(const struct error *error);
/* connection.close on channel 0, and channel.close on any other. */
void put_close(struct buffer *out, uint16_t channel, const struct error *error, uint32_t method);
