"""Values that cover the field types and properties of AMQP."""

from typing import Any

from .fields import Field

EVERY_FIELD_TYPE = {
    "A": Field("A", [Field("s", 1), Field("S", "two"), Field("V", None), Field("A", [])]),
    "B": Field("B", 255),
    "D": Field("D", (2, 31415)),
    "F": Field("F", {"inner": Field("u", 7), "empty": Field("F", {})}),
    "I": Field("I", -(2**31)),
    "S": Field("S", "text"),
    "T": Field("T", 1_700_000_000),
    "V": Field("V", None),
    "b": Field("b", -128),
    "d": Field("d", -2.5e300),
    "f": Field("f", 1.5),
    "i": Field("i", 2**32 - 1),
    "l": Field("l", -(2**63)),
    "s": Field("s", -32768),
    "t": Field("t", True),
    "u": Field("u", 65535),
    "x": Field("x", b"\0\xff\xce"),
}

EVERY_PROPERTY: dict[str, Any] = {
    "content_type": "application/json",
    "content_encoding": "gzip",
    "headers": EVERY_FIELD_TYPE,
    "delivery_mode": 2,
    "priority": 9,
    "correlation_id": "correlation",
    "reply_to": "replies",
    "expiration": "3600000",
    "message_id": "message",
    "timestamp": 1_700_000_000,
    "type": "order.placed",
    "user_id": "guest",
    "app_id": "shop",
    "cluster_id": "cluster",
}
