"""The methods and properties of AMQP 0-9-1, with RabbitMQ's extensions."""

DOMAINS = {
    "bit": """active auto_delete durable exclusive global_ if_empty if_unused immediate insist
        internal mandatory multiple no_ack no_local no_wait passive redelivered requeue""",
    "octet": "delivery_mode priority version_major version_minor",
    "short": "channel_max class_id heartbeat method_id prefetch_count reply_code ticket",
    "long": "consumer_count frame_max message_count prefetch_size",
    "longlong": "delivery_tag timestamp",
    "longstr": "channel_id locales mechanisms new_secret response",
    "table": "arguments client_properties headers server_properties",
}
_DOMAIN_OF_FIELD = {name: domain for domain, names in DOMAINS.items() for name in names.split()}

_CLOSE = "reply_code reply_text class_id method_id"
_EXCHANGE_BINDING = "ticket destination source routing_key no_wait arguments"

# Name: class id, method id, and the fields in order.
METHODS = {
    "connection.start": (
        10, 10, "version_major version_minor server_properties mechanisms locales",
    ),
    "connection.start-ok": (10, 11, "client_properties mechanism response locale"),
    "connection.tune": (10, 30, "channel_max frame_max heartbeat"),
    "connection.tune-ok": (10, 31, "channel_max frame_max heartbeat"),
    "connection.open": (10, 40, "virtual_host reserved insist"),
    "connection.open-ok": (10, 41, "reserved"),
    "connection.close": (10, 50, _CLOSE),
    "connection.close-ok": (10, 51, ""),
    "connection.blocked": (10, 60, "reason"),
    "connection.unblocked": (10, 61, ""),
    "connection.update-secret": (10, 70, "new_secret reason"),
    "connection.update-secret-ok": (10, 71, ""),
    "channel.open": (20, 10, "reserved"),
    "channel.open-ok": (20, 11, "channel_id"),
    "channel.flow": (20, 20, "active"),
    "channel.flow-ok": (20, 21, "active"),
    "channel.close": (20, 40, _CLOSE),
    "channel.close-ok": (20, 41, ""),
    "access.request": (30, 10, "realm exclusive passive active"),
    "access.request-ok": (30, 11, "ticket"),
    "exchange.declare": (
        40, 10, "ticket exchange type passive durable auto_delete internal no_wait arguments",
    ),
    "exchange.declare-ok": (40, 11, ""),
    "exchange.delete": (40, 20, "ticket exchange if_unused no_wait"),
    "exchange.delete-ok": (40, 21, ""),
    "exchange.bind": (40, 30, _EXCHANGE_BINDING),
    "exchange.bind-ok": (40, 31, ""),
    "exchange.unbind": (40, 40, _EXCHANGE_BINDING),
    "exchange.unbind-ok": (40, 51, ""),
    "queue.declare": (
        50, 10, "ticket queue passive durable exclusive auto_delete no_wait arguments",
    ),
    "queue.declare-ok": (50, 11, "queue message_count consumer_count"),
    "queue.bind": (50, 20, "ticket queue exchange routing_key no_wait arguments"),
    "queue.bind-ok": (50, 21, ""),
    "queue.purge": (50, 30, "ticket queue no_wait"),
    "queue.purge-ok": (50, 31, "message_count"),
    "queue.delete": (50, 40, "ticket queue if_unused if_empty no_wait"),
    "queue.delete-ok": (50, 41, "message_count"),
    "queue.unbind": (50, 50, "ticket queue exchange routing_key arguments"),
    "queue.unbind-ok": (50, 51, ""),
    "basic.qos": (60, 10, "prefetch_size prefetch_count global_"),
    "basic.qos-ok": (60, 11, ""),
    "basic.consume": (
        60, 20, "ticket queue consumer_tag no_local no_ack exclusive no_wait arguments",
    ),
    "basic.consume-ok": (60, 21, "consumer_tag"),
    "basic.cancel": (60, 30, "consumer_tag no_wait"),
    "basic.cancel-ok": (60, 31, "consumer_tag"),
    "basic.publish": (60, 40, "ticket exchange routing_key mandatory immediate"),
    "basic.return": (60, 50, "reply_code reply_text exchange routing_key"),
    "basic.deliver": (60, 60, "consumer_tag delivery_tag redelivered exchange routing_key"),
    "basic.get": (60, 70, "ticket queue no_ack"),
    "basic.get-ok": (60, 71, "delivery_tag redelivered exchange routing_key message_count"),
    "basic.get-empty": (60, 72, "reserved"),
    "basic.ack": (60, 80, "delivery_tag multiple"),
    "basic.reject": (60, 90, "delivery_tag requeue"),
    "basic.recover-async": (60, 100, "requeue"),
    "basic.recover": (60, 110, "requeue"),
    "basic.recover-ok": (60, 111, ""),
    "basic.nack": (60, 120, "delivery_tag multiple requeue"),
    "confirm.select": (85, 10, "no_wait"),
    "confirm.select-ok": (85, 11, ""),
    "tx.select": (90, 10, ""),
    "tx.select-ok": (90, 11, ""),
    "tx.commit": (90, 20, ""),
    "tx.commit-ok": (90, 21, ""),
    "tx.rollback": (90, 30, ""),
    "tx.rollback-ok": (90, 31, ""),
}  # fmt: skip
METHOD_NAMES = {(class_id, method_id): name for name, (class_id, method_id, _) in METHODS.items()}
METHODS_WITH_CONTENT = {"basic.return", "basic.deliver", "basic.get-ok"}

# In the order of their flags, from the highest bit down.
PROPERTIES = (
    "content_type", "content_encoding", "headers", "delivery_mode", "priority", "correlation_id",
    "reply_to", "expiration", "message_id", "timestamp", "type", "user_id", "app_id", "cluster_id",
)  # fmt: skip


def domain_of(field: str) -> str:
    return _DOMAIN_OF_FIELD.get(field, "shortstr")
