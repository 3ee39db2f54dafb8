"""Messages between STOMP and AMQP."""

import time

import pytest

from tests.harness.bodies import MIB, check_body, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.fields import Field
from tests.harness.samples import EVERY_FIELD_TYPE
from tests.harness.stomp_client import StompClient

BODY = bytes(range(256)) + "\0\n\ngröße".encode()
TAGS = {"plain": "text", "a:b\nc": "d:e\r\nf\\g", "größe": "日本語", "empty": "", "number": "12"}
HEADERS = {
    "content-type": "application/json;charset=utf-8",
    "content-encoding": "gzip",
    "correlation-id": "a:b\nç",
    "reply-to": "/queue/replies",
    "priority": "9",
    "type": "order.placed",
    "app-id": "shop",
    "user-id": "guest",
    "persistent": "true",
    "expiration": "3600000",
    "timestamp": "1700000000123",
    "amqp-message-id": "order-1",
}
PROPERTIES = {
    "content_type": "application/json;charset=utf-8",
    "content_encoding": "gzip",
    "correlation_id": "a:b\nç",
    "reply_to": "/queue/replies",
    "priority": 9,
    "type": "order.placed",
    "app_id": "shop",
    "user_id": "guest",
    "delivery_mode": PERSISTENT,
    "expiration": "3600000",
    "timestamp": 1_700_000_000_123,
    "message_id": "order-1",
}


def test_to_amqp_and_back(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    client.send(queue, BODY, HEADERS | TAGS)
    crossed = channel.get(name, no_ack=True)
    properties = crossed.properties
    assert (crossed.exchange, crossed.routing_key, crossed.body) == ("", name, BODY)
    assert TAGS.items() <= properties["headers"].items()
    assert properties == PROPERTIES | {"headers": properties["headers"]}

    channel.publish("", name, crossed.body, **properties)
    client.subscribe(queue)
    message = client.message()
    assert {header: message[header] for header in HEADERS | TAGS} == HEADERS | TAGS
    assert message.body == BODY


@pytest.mark.differs(reason="RabbitMQ passes on receipt and content-length")
def test_amqp_gets_the_tags_and_nothing_else(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.send(queue, BODY, HEADERS | TAGS)
    assert channel.get(name).properties["headers"] == TAGS


def test_to_stomp_and_back(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    client.subscribe(queue)
    channel.publish("", name, BODY, headers=TAGS, **PROPERTIES)
    message = client.message()
    passed_on = {header: message[header] for header in HEADERS | TAGS}
    client.send(f"{queue}-back", message.body, passed_on)
    back = channel.get(f"{name}-back")
    assert PROPERTIES.items() <= back.properties.items()
    assert TAGS.items() <= back.properties["headers"].items()
    assert back.body == BODY


def test_an_event_is_on_amq_topic(client: StompClient, channel: Channel, name: str) -> None:
    queue = channel.bound_queue("amq.topic", f"{name}.*")
    client.subscribe(f"/topic/{name}.b")
    client.send(f"/topic/{name}.a", b"from STOMP")
    crossed = channel.get(queue)
    assert (crossed.exchange, crossed.routing_key) == ("amq.topic", f"{name}.a")
    channel.publish("amq.topic", f"{name}.b", b"from AMQP")
    assert client.message().body == b"from AMQP"


def test_typed_headers_become_text(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    headers = {"int": -7, "long": Field("l", 2**40)}
    channel.publish("", name, headers=headers)
    message = client.message()
    assert [message[header] for header in headers] == ["-7", str(2**40)]


@pytest.mark.differs(reason="RabbitMQ leaves most types out")
def test_every_field_type_can_be_delivered(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    channel.publish("", name, b"body", headers=EVERY_FIELD_TYPE)
    message = client.message()
    for kind in "BIbilsuTdf":
        assert float(message[kind]) == EVERY_FIELD_TYPE[kind].value, kind
    assert (message["D"], message["t"], message.body) == ("314.15", "true", b"body")


@pytest.mark.differs(reason="RabbitMQ leaves most types out")
def test_a_negative_decimal_keeps_its_sign(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    decimals = {"-1.50": (2, -150), "-0.005": (3, -5), "-2147483648": (0, -(2**31))}
    client.subscribe(queue)
    channel.publish("", name, headers={text: Field("D", parts) for text, parts in decimals.items()})
    message = client.message()
    assert [message[text] for text in decimals] == list(decimals)


@pytest.mark.differs(reason="RabbitMQ fails on it")
@pytest.mark.parametrize("size", [255, 256])
def test_a_property_too_long_for_amqp_travels_as_a_header(
    client: StompClient, channel: Channel, queue: str, name: str, size: int
) -> None:
    text = "c" * size
    for _ in range(2):
        client.send(queue, correlation_id=text)
    properties = channel.get(name, no_ack=True).properties
    seen = properties.get("correlation_id"), properties.get("headers", {}).get("correlation-id")
    assert seen == ((text, None) if size == 255 else (None, text))
    client.subscribe(queue)
    assert client.message()["correlation-id"] == text


@pytest.mark.differs(reason="RabbitMQ has no expires")
@pytest.mark.parametrize(
    ("expiration", "expires_in_ms", "wanted_ms"),
    [
        (None, 600_000, 600_000),
        (900_000, 600_000, 600_000),
        (300_000, 600_000, 300_000),
        (300_000, None, 300_000),
    ],
)
def test_the_earlier_of_expires_and_expiration_wins(
    client: StompClient,
    channel: Channel,
    name: str,
    expiration: int | None,
    expires_in_ms: int | None,
    wanted_ms: int,
) -> None:
    expires = round(time.time() * 1000) + expires_in_ms if expires_in_ms else 0
    client.send(f"/queue/{name}", expiration=expiration, expires=expires)
    assert int(channel.get(name).properties["expiration"]) == pytest.approx(wanted_ms, abs=60_000)


def test_a_large_body(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    size = 3 * MIB + 1
    client.send(queue, sized_body(1, size))
    channel.publish("", name, channel.get(name, no_ack=True).body)
    client.subscribe(queue)
    check_body(client.message().body, 1, size)


def test_consumers_of_both_protocols_share_a_queue(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue, ack="client", prefetch_count=1)
    channel.qos(1)
    channel.consume(name)
    client.fill(queue, [b"a", b"b"])
    assert {client.message().body, channel.delivery().body} == {b"a", b"b"}
