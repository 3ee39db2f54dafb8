/* The numbers of AMQP 0-9-1, with RabbitMQ's extensions. */
#pragma once

#include <stdint.h>

#define AMQP_PROTOCOL_HEADER "AMQP\0\0\x09\x01"

enum amqp_frame_type {
    AMQP_FRAME_METHOD = 1,
    AMQP_FRAME_HEADER = 2,
    AMQP_FRAME_BODY = 3,
    AMQP_FRAME_HEARTBEAT = 8,
};

enum amqp_class {
    AMQP_CLASS_CONNECTION = 10,
    AMQP_CLASS_CHANNEL = 20,
    AMQP_CLASS_ACCESS = 30,
    AMQP_CLASS_EXCHANGE = 40,
    AMQP_CLASS_QUEUE = 50,
    AMQP_CLASS_BASIC = 60,
    AMQP_CLASS_CONFIRM = 85,
    AMQP_CLASS_TX = 90,
};

/* X(constant, class, id, name) */
#define AMQP_METHODS(X)                                                           \
    X(CONNECTION_START, CONNECTION, 10, "connection.start")                       \
    X(CONNECTION_START_OK, CONNECTION, 11, "connection.start_ok")                 \
    X(CONNECTION_SECURE, CONNECTION, 20, "connection.secure")                     \
    X(CONNECTION_SECURE_OK, CONNECTION, 21, "connection.secure_ok")               \
    X(CONNECTION_TUNE, CONNECTION, 30, "connection.tune")                         \
    X(CONNECTION_TUNE_OK, CONNECTION, 31, "connection.tune_ok")                   \
    X(CONNECTION_OPEN, CONNECTION, 40, "connection.open")                         \
    X(CONNECTION_OPEN_OK, CONNECTION, 41, "connection.open_ok")                   \
    X(CONNECTION_CLOSE, CONNECTION, 50, "connection.close")                       \
    X(CONNECTION_CLOSE_OK, CONNECTION, 51, "connection.close_ok")                 \
    X(CONNECTION_BLOCKED, CONNECTION, 60, "connection.blocked")                   \
    X(CONNECTION_UNBLOCKED, CONNECTION, 61, "connection.unblocked")               \
    X(CONNECTION_UPDATE_SECRET, CONNECTION, 70, "connection.update_secret")       \
    X(CONNECTION_UPDATE_SECRET_OK, CONNECTION, 71, "connection.update_secret_ok") \
    X(CHANNEL_OPEN, CHANNEL, 10, "channel.open")                                  \
    X(CHANNEL_OPEN_OK, CHANNEL, 11, "channel.open_ok")                            \
    X(CHANNEL_FLOW, CHANNEL, 20, "channel.flow")                                  \
    X(CHANNEL_FLOW_OK, CHANNEL, 21, "channel.flow_ok")                            \
    X(CHANNEL_CLOSE, CHANNEL, 40, "channel.close")                                \
    X(CHANNEL_CLOSE_OK, CHANNEL, 41, "channel.close_ok")                          \
    X(ACCESS_REQUEST, ACCESS, 10, "access.request")                               \
    X(ACCESS_REQUEST_OK, ACCESS, 11, "access.request_ok")                         \
    X(EXCHANGE_DECLARE, EXCHANGE, 10, "exchange.declare")                         \
    X(EXCHANGE_DECLARE_OK, EXCHANGE, 11, "exchange.declare_ok")                   \
    X(EXCHANGE_DELETE, EXCHANGE, 20, "exchange.delete")                           \
    X(EXCHANGE_DELETE_OK, EXCHANGE, 21, "exchange.delete_ok")                     \
    X(EXCHANGE_BIND, EXCHANGE, 30, "exchange.bind")                               \
    X(EXCHANGE_BIND_OK, EXCHANGE, 31, "exchange.bind_ok")                         \
    X(EXCHANGE_UNBIND, EXCHANGE, 40, "exchange.unbind")                           \
    X(EXCHANGE_UNBIND_OK, EXCHANGE, 51, "exchange.unbind_ok")                     \
    X(QUEUE_DECLARE, QUEUE, 10, "queue.declare")                                  \
    X(QUEUE_DECLARE_OK, QUEUE, 11, "queue.declare_ok")                            \
    X(QUEUE_BIND, QUEUE, 20, "queue.bind")                                        \
    X(QUEUE_BIND_OK, QUEUE, 21, "queue.bind_ok")                                  \
    X(QUEUE_PURGE, QUEUE, 30, "queue.purge")                                      \
    X(QUEUE_PURGE_OK, QUEUE, 31, "queue.purge_ok")                                \
    X(QUEUE_DELETE, QUEUE, 40, "queue.delete")                                    \
    X(QUEUE_DELETE_OK, QUEUE, 41, "queue.delete_ok")                              \
    X(QUEUE_UNBIND, QUEUE, 50, "queue.unbind")                                    \
    X(QUEUE_UNBIND_OK, QUEUE, 51, "queue.unbind_ok")                              \
    X(BASIC_QOS, BASIC, 10, "basic.qos")                                          \
    X(BASIC_QOS_OK, BASIC, 11, "basic.qos_ok")                                    \
    X(BASIC_CONSUME, BASIC, 20, "basic.consume")                                  \
    X(BASIC_CONSUME_OK, BASIC, 21, "basic.consume_ok")                            \
    X(BASIC_CANCEL, BASIC, 30, "basic.cancel")                                    \
    X(BASIC_CANCEL_OK, BASIC, 31, "basic.cancel_ok")                              \
    X(BASIC_PUBLISH, BASIC, 40, "basic.publish")                                  \
    X(BASIC_RETURN, BASIC, 50, "basic.return")                                    \
    X(BASIC_DELIVER, BASIC, 60, "basic.deliver")                                  \
    X(BASIC_GET, BASIC, 70, "basic.get")                                          \
    X(BASIC_GET_OK, BASIC, 71, "basic.get_ok")                                    \
    X(BASIC_GET_EMPTY, BASIC, 72, "basic.get_empty")                              \
    X(BASIC_ACK, BASIC, 80, "basic.ack")                                          \
    X(BASIC_REJECT, BASIC, 90, "basic.reject")                                    \
    X(BASIC_RECOVER_ASYNC, BASIC, 100, "basic.recover_async")                     \
    X(BASIC_RECOVER, BASIC, 110, "basic.recover")                                 \
    X(BASIC_RECOVER_OK, BASIC, 111, "basic.recover_ok")                           \
    X(BASIC_NACK, BASIC, 120, "basic.nack")                                       \
    X(CONFIRM_SELECT, CONFIRM, 10, "confirm.select")                              \
    X(CONFIRM_SELECT_OK, CONFIRM, 11, "confirm.select_ok")                        \
    X(TX_SELECT, TX, 10, "tx.select")                                             \
    X(TX_SELECT_OK, TX, 11, "tx.select_ok")                                       \
    X(TX_COMMIT, TX, 20, "tx.commit")                                             \
    X(TX_COMMIT_OK, TX, 21, "tx.commit_ok")                                       \
    X(TX_ROLLBACK, TX, 30, "tx.rollback")                                         \
    X(TX_ROLLBACK_OK, TX, 31, "tx.rollback_ok")

/* The class in the high 16 bits and the method in the low: the first four bytes of its frame. */
enum amqp_method {
    AMQP_NO_METHOD = 0,
#define X(constant, class, id, name) AMQP_##constant = AMQP_CLASS_##class << 16 | (id),
    AMQP_METHODS(X)
#undef X
};

enum amqp_reply_code {
    AMQP_REPLY_SUCCESS = 200,
    AMQP_NO_ROUTE = 312,
    AMQP_CONNECTION_FORCED = 320,
    AMQP_ACCESS_REFUSED = 403,
    AMQP_NOT_FOUND = 404,
    AMQP_RESOURCE_LOCKED = 405,
    AMQP_PRECONDITION_FAILED = 406,
    AMQP_FRAME_ERROR = 501,
    AMQP_SYNTAX_ERROR = 502,
    AMQP_COMMAND_INVALID = 503,
    AMQP_CHANNEL_ERROR = 504,
    AMQP_UNEXPECTED_FRAME = 505,
    AMQP_RESOURCE_ERROR = 506,
    AMQP_NOT_ALLOWED = 530,
    AMQP_NOT_IMPLEMENTED = 540,
    AMQP_INTERNAL_ERROR = 541,
};

/* NULL for a method that doesn't exist. */
const char *amqp_method_name(uint32_t method);
const char *amqp_reply_name(enum amqp_reply_code code);
