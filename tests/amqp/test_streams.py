"""Streams: queues that keep their messages, and are read from an offset."""

import time
from typing import Any

import pytest

from tests.harness.bodies import KIB, bodies_of, number_of, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error, connection_error
from tests.harness.fields import Field
from tests.harness.frames import Method
from tests.harness.waiting import wait_until

STREAM = {"x-queue-type": "stream"}


@pytest.fixture
def channel(connection: Connection) -> Channel:
    return connection.channel(confirm=True)


def declare(channel: Channel, name: str | None = None, arguments: Any = None) -> str:
    return channel.declare_queue(name, durable=True, arguments=STREAM | (arguments or {}))


@pytest.fixture
def stream(channel: Channel) -> str:
    return declare(channel)


def append(channel: Channel, stream: str, bodies: list[bytes]) -> None:
    """One at a time, so that each is a chunk of its own in RabbitMQ."""
    for body in bodies:
        channel.publish("", stream, body)
        channel.wait_for_confirms()


def read(connection: Connection, stream: str, offset: Any, prefetch: int = 100) -> Channel:
    reader = connection.channel()
    reader.qos(prefetch)
    reader.consume(stream, arguments=None if offset is None else {"x-stream-offset": offset})
    return reader


def offset_of(delivery: Method) -> int:
    return int(delivery.properties["headers"]["x-stream-offset"])


@pytest.mark.parametrize(
    ("offset", "first"),
    [
        (None, 5),
        ("next", 5),
        ("first", 0),
        ("last", 4),
        (0, 0),
        (3, 3),
        (Field("l", 3), 3),
        (Field("B", 3), 3),
        (5, 5),
        (Field("T", 1000), 0),
        ("1h", 0),
        ("7D", 0),
    ],
    ids=str,
)
def test_where_a_consumer_starts(channel: Channel, stream: str, offset: Any, first: int) -> None:
    append(channel, stream, numbered(5))
    reader = read(channel.connection, stream, offset)
    append(channel, stream, [b"5"])
    deliveries = reader.deliveries(6 - first)
    assert [(offset_of(d), int(d.body)) for d in deliveries] == [(n, n) for n in range(first, 6)]


def test_starting_at_a_time(channel: Channel, stream: str) -> None:
    append(channel, stream, [b"old"])
    border = int(time.time()) + 3
    wait_until(lambda: time.time() > border + 0.05, "the border to pass")
    append(channel, stream, [b"new"])
    assert read(channel.connection, stream, Field("T", border)).delivery().body == b"new"
    interval = f"{int(time.time()) - border + 2}s"
    assert read(channel.connection, stream, interval).delivery().body == b"new"


def test_an_offset_past_the_end_does_not_get_the_next_message(
    channel: Channel, stream: str
) -> None:
    append(channel, stream, numbered(2))
    reader = read(channel.connection, stream, 4)
    append(channel, stream, numbered(3, start=2))
    assert offset_of(reader.delivery()) == 4


def test_every_consumer_gets_every_message(channel: Channel, stream: str) -> None:
    channel.fill(stream, numbered(50))
    channel.wait_for_confirms()
    for _ in range(2):
        reader = read(channel.connection, stream, "first")
        deliveries = reader.deliveries(50)
        assert bodies_of(deliveries) == numbered(50)
        assert not any(delivery.redelivered for delivery in deliveries)
        reader.ack(50, multiple=True)
        reader.close()


def test_an_ack_gives_credit(channel: Channel, stream: str) -> None:
    append(channel, stream, numbered(5))
    reader = read(channel.connection, stream, "first", prefetch=2)
    reader.deliveries(2)
    assert reader.pending(stream) == []
    reader.ack(2, multiple=True)
    assert bodies_of(reader.deliveries(2)) == [b"2", b"3"]


@pytest.mark.parametrize("requeue", [False, True])
def test_a_reject_gives_credit_and_repeats_nothing(
    channel: Channel, stream: str, requeue: bool
) -> None:
    append(channel, stream, numbered(2))
    reader = read(channel.connection, stream, "first", prefetch=1)
    reader.reject(reader.delivery().delivery_tag, requeue=requeue)
    assert reader.delivery().body == b"1"


def test_a_delivery_keeps_its_route_and_properties(channel: Channel, stream: str) -> None:
    exchange = channel.declare_exchange("topic")
    channel.bind(stream, exchange, "#")
    channel.publish(exchange, "a.b", b"body", type="order", headers={"colour": "red"})
    delivery = read(channel.connection, stream, "first").delivery()
    assert (delivery.exchange, delivery.routing_key, delivery.body) == (exchange, "a.b", b"body")
    assert delivery.properties["type"] == "order"
    assert delivery.properties["headers"] == {"colour": "red", "x-stream-offset": 0}


def test_a_consumer_needs_a_prefetch(channel: Channel, stream: str) -> None:
    with channel_error(406, "basic.consume", "prefetch count is not set"):
        channel.consume(stream)


def test_a_consumer_must_acknowledge(channel: Channel, stream: str) -> None:
    channel.qos(1)
    with connection_error(540, "basic.consume", "automatic acknowledgement not supported"):
        channel.consume(stream, no_ack=True)


def test_there_is_no_get(channel: Channel, stream: str) -> None:
    with connection_error(540, "basic.get"):
        channel.try_get(stream)


def test_there_is_no_purge(channel: Channel, stream: str) -> None:
    with connection_error(540, "queue.purge"):
        channel.call("queue.purge", queue=stream)


@pytest.mark.differs(reason="RabbitMQ answers 541, or takes it")
@pytest.mark.parametrize("offset", ["oldest", "", "5x", True, 1.5, -1, [1]], ids=str)
def test_an_invalid_offset(channel: Channel, stream: str, offset: Any) -> None:
    with channel_error(406, "basic.consume", "x-stream-offset"):
        read(channel.connection, stream, offset)


@pytest.mark.parametrize("flags", [{"durable": False}, {"exclusive": True}, {"auto_delete": True}])
def test_a_stream_is_durable_and_shared(channel: Channel, flags: dict[str, bool]) -> None:
    with channel_error(406, "queue.declare", "invalid property"):
        channel.declare_queue(unique_name(), arguments=STREAM, **({"durable": True} | flags))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        pytest.param("x-max-age", "soon", marks=pytest.mark.differs(reason="541 in RabbitMQ")),
        ("x-max-age", "10"),
        ("x-max-age", 10),
        ("x-max-length-bytes", -1),
        ("x-max-length-bytes", "many"),
        ("x-message-ttl", 1000),
        ("x-max-priority", 5),
    ],
)
def test_an_invalid_argument(channel: Channel, name: str, value: Any) -> None:
    with channel_error(406, "queue.declare", name):
        declare(channel, arguments={name: value})


@pytest.mark.parametrize(
    "change", [{"x-queue-type": "classic"}, {"x-max-age": "2h"}, {"x-max-length-bytes": 2}], ids=str
)
def test_declaring_it_again(channel: Channel, change: dict[str, Any]) -> None:
    arguments = {"x-max-age": "1h", "x-max-length-bytes": 1_000_000}
    stream = declare(channel, arguments=arguments)
    declare(channel, stream, arguments)
    with channel_error(406, "queue.declare", f"inequivalent arg '{next(iter(change))}'"):
        declare(channel, stream, arguments | change)


def test_deleting_it_cancels_its_consumers(channel: Channel, stream: str) -> None:
    append(channel, stream, [b"old"])
    reader = read(channel.connection, stream, "next")
    channel.call("queue.delete", queue=stream)
    reader.receive("basic.cancel")
    append(channel, declare(channel, stream), [b"new"])
    delivery = read(channel.connection, stream, "first").delivery()
    assert (offset_of(delivery), delivery.body) == (0, b"new")


def oldest(connection: Connection, stream: str) -> int:
    reader = read(connection, stream, "first", prefetch=1)
    number = number_of(reader.delivery().body)
    reader.close()
    return number


def test_x_max_length_bytes(channel: Channel) -> None:
    """RabbitMQ lets go of whole segments only."""
    limits = {"x-max-length-bytes": 10 * KIB, "x-stream-max-segment-size-bytes": 2 * KIB}
    stream = declare(channel, arguments=limits)
    append(channel, stream, [sized_body(number, KIB) for number in range(40)])
    wait_until(lambda: oldest(channel.connection, stream) >= 25, "retention")
    assert oldest(channel.connection, stream) <= 35


def test_x_max_age(channel: Channel) -> None:
    """RabbitMQ looks at the age only when it starts a segment."""
    stream = declare(channel, arguments={"x-max-age": "1s", "x-stream-max-segment-size-bytes": KIB})
    started = time.monotonic()

    def has_lost_the_first() -> bool:
        append(channel, stream, [sized_body(channel.published, KIB)])
        return oldest(channel.connection, stream) > 0

    wait_until(has_lost_the_first, "retention")
    assert time.monotonic() - started > 0.95


def test_a_restart_keeps_even_transient_messages(broker: Broker) -> None:
    channel = broker.connect().channel(confirm=True)
    stream = declare(channel)
    append(channel, stream, numbered(3))
    broker.restart()
    channel = broker.connect().channel(confirm=True)
    append(channel, declare(channel, stream), [b"3"])
    deliveries = read(channel.connection, stream, 1).deliveries(3)
    assert [(offset_of(d), int(d.body)) for d in deliveries] == [(1, 1), (2, 2), (3, 3)]
