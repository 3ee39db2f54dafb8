/* Takes messages from one virtual host of the source, over AMQP.
 *
 * It works in rounds: each asks for an exact number, and nothing more is on its way when that ends.
 * So a migration can stop without handing any back, which would count against a delivery limit.
 *
 * After a failure, only tap_close is left. If the source refused something, the error has its
 * reply code. */
#pragma once

#include "bench/amqp_client.h"

struct tap {
    struct wire wire;
    struct amqp_login login;
    struct bench_url url;
    const struct tls_context *tls;
    uint64_t timeout_ns;
    bool is_open;

    struct round {
        enum {
            ROUND_CONSUMES,
            ROUND_GETS, /* slower, but an auto-delete queue outlives it */
            ROUND_READS_STREAM,
        } manner;
        const char *queue;
        uint16_t count;
        uint64_t after_place; /* in a stream; TAP_LAST_CHUNK for its latest messages */
        bool is_patient;      /* the messages are known to be there, so a pause doesn't end it */
    } round;
    uint64_t round_serial;
    enum {
        TAP_STARTING,
        TAP_FLOWING,
        TAP_CANCELLING,
    } stage;
};

#define TAP_LAST_CHUNK UINT64_MAX

struct catch
{
    uint64_t tag;
    uint64_t place; /* as a parcel has it */
    uint64_t body_bytes;
};

enum tap_result {
    TAP_CAUGHT,
    TAP_ROUND_IS_OVER,
    TAP_FAILED,
};

/* Set `url`, `tls`, `timeout_ns` and `login.name` first. Does nothing if it is open. */
bool tap_open(struct tap *tap, struct error *error);
void tap_close(struct tap *tap);

/* Not between a round and tap_finish_queue. */
bool tap_count(struct tap *tap, const char *queue, uint64_t *ready, uint64_t *consumers,
               struct error *error);

void tap_begin_round(struct tap *tap, struct round round);
/* Appends the next message as a parcel, unless `parcels` is NULL or the body is too large. */
enum tap_result tap_next(struct tap *tap, struct buffer *parcels, uint64_t body_max_bytes,
                         struct catch *catch, struct error *error);
/* Waits for no more than are on their way. */
void tap_cut_round_short(struct tap *tap);
/* All up to `tag`, once the round is over. It is sent with whatever comes next. */
void tap_acknowledge(struct tap *tap, uint64_t tag);
/* Hands back what is unacknowledged. The source has then read all acknowledgements. */
bool tap_finish_queue(struct tap *tap, struct error *error);
