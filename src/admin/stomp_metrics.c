#include "admin/stomp_metrics.h"

#include "base/series.h"
#include "stomp/service.h"

#define CONNECTIONS "stoatmq_stomp_connections"
#define OPERATIONS "stoatmq_stomp_operations_total"
#define DURATION "stoatmq_stomp_operation_duration_seconds"

enum {
    SUCCEEDS = 1 << OPERATION_SUCCEEDED,
    FAILS = 1 << OPERATION_FAILED,
    DROPS = 1 << OPERATION_DROPPED,
};

/* Those that can both succeed and fail have durations. */
static const struct {
    const char *name;
    unsigned statuses;
} operations[OPERATION_COUNT] = {
    [OPERATION_CONNECT] = {"connect", SUCCEEDS | FAILS},
    [OPERATION_SEND] = {"send", SUCCEEDS | FAILS},
    [OPERATION_SUBSCRIBE] = {"subscribe", SUCCEEDS | FAILS},
    [OPERATION_UNSUBSCRIBE] = {"unsubscribe", SUCCEEDS | FAILS},
    [OPERATION_ACK] = {"ack", SUCCEEDS | FAILS},
    [OPERATION_NACK] = {"nack", SUCCEEDS | FAILS},
    [OPERATION_BEGIN] = {"begin", SUCCEEDS | FAILS},
    [OPERATION_COMMIT] = {"commit", SUCCEEDS | FAILS},
    [OPERATION_ABORT] = {"abort", SUCCEEDS | FAILS},
    [OPERATION_DISCONNECT] = {"disconnect", SUCCEEDS | FAILS},
    [OPERATION_REQUEST] = {"request", SUCCEEDS | FAILS},
    [OPERATION_MESSAGE] = {"message", SUCCEEDS | DROPS},
    [OPERATION_INVALID] = {"invalid", FAILS},
};

static void put_counts(struct buffer *text, const struct stomp_service *service)
{
    static const char *const statuses[OPERATION_STATUS_COUNT] = {"success", "error", "dropped"};
    struct buffer labels = {0};
    for (size_t i = 0; i < OPERATION_COUNT; i++) {
        for (size_t status = 0; status < OPERATION_STATUS_COUNT; status++) {
            if (!(operations[i].statuses & 1U << status))
                continue;
            labels.size = 0;
            series_put_label(&labels, "operation", slice_of_text(operations[i].name));
            series_put_label(&labels, "status", slice_of_text(statuses[status]));
            series_put(text, OPERATIONS, buffer_slice(&labels),
                       service->operations[i].counts[status]);
        }
    }
    buffer_free(&labels);
}

static void put_durations(struct buffer *text, const struct stomp_service *service)
{
    struct buffer labels = {0};
    for (size_t i = 0; i < OPERATION_COUNT; i++) {
        if (operations[i].statuses != (SUCCEEDS | FAILS))
            continue;
        labels.size = 0;
        series_put_label(&labels, "operation", slice_of_text(operations[i].name));
        series_put_histogram(text, DURATION, buffer_slice(&labels),
                             &service->operations[i].durations);
    }
    buffer_free(&labels);
}

void stomp_metrics_put(struct buffer *text, const struct stomp_service *service)
{
    series_put_head(text, CONNECTIONS, "gauge", "STOMP connections, logged in or not.");
    series_put(text, CONNECTIONS, SLICE(""), service->connection_count);
    series_put_head(text, OPERATIONS, "counter", "STOMP frames and requests, by how they ended.");
    put_counts(text, service);
    series_put_head(text, DURATION, "histogram",
                    "From a frame until it is done or has its receipt; from a request until its "
                    "answer. Of frames, one of a kind is timed in each millisecond.");
    put_durations(text, service);
}
