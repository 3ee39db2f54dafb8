"""The x-consistent-hash exchange. Which queue gets a key is each broker's own business."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import pytest

from tests.amqp.queues import Restart, declare, reopen
from tests.harness.channel import Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ

KIND = "x-consistent-hash"


def ring(channel: Channel, weights: list[int], arguments: Any = None) -> tuple[str, list[str]]:
    exchange = channel.declare_exchange(KIND, durable=True, arguments=arguments)
    queues = [declare(channel) for _ in weights]
    for queue, weight in zip(queues, weights, strict=True):
        channel.bind(queue, exchange, str(weight))
    return exchange, queues


def spread(
    channel: Channel,
    exchange: str,
    queues: list[str],
    count: int = 200,
    address: Callable[[int], dict[str, Any]] = lambda number: {"key": f"key-{number}"},
) -> dict[int, str]:
    """Returns the queue that each message went to, and requires that there is just one."""
    reader = channel.connection.channel(confirm=True)
    for number in range(count):
        reader.publish(exchange, body=b"%d" % number, **address(number))
    reader.wait_for_confirms()
    for queue in queues:
        reader.consume(queue, consumer_tag=queue, no_ack=True)
    places = {int(message.body): message.consumer_tag for message in reader.deliveries(count)}
    assert len(places) == count
    assert all(reader.pending(queue) == [] for queue in queues)
    reader.close()
    return places


def test_keys_are_shared_by_weight_and_stay_put(channel: Channel) -> None:
    exchange, queues = ring(channel, [10, 10, 40])
    places = spread(channel, exchange, queues, 900)
    shares = Counter(places.values())
    assert [shares[queue] for queue in queues] == pytest.approx([150, 150, 600], abs=75)
    assert spread(channel, exchange, queues).items() <= places.items()


def test_a_new_binding_only_takes_keys(channel: Channel) -> None:
    exchange, queues = ring(channel, [1, 1, 1])
    before = spread(channel, exchange, queues)
    channel.bind(new := declare(channel), exchange, "1")
    after = spread(channel, exchange, [*queues, new])
    assert {queue for key, queue in after.items() if queue != before[key]} == {new}
    channel.unbind(new, exchange, "1")
    assert spread(channel, exchange, queues) == before


@pytest.mark.differs(reason="RabbitMQ renumbers the later bindings, which moves their keys too")
def test_a_deleted_queue_gives_up_only_its_own_keys(channel: Channel) -> None:
    exchange, (first, *rest) = ring(channel, [1, 1, 1])
    before = spread(channel, exchange, [first, *rest])
    channel.call("queue.delete", queue=first)
    after = spread(channel, exchange, rest)
    assert {queue for key, queue in before.items() if queue != after[key]} == {first}


@pytest.mark.parametrize("source", ["header", "message_id", "correlation_id", "timestamp"])
def test_hashing_something_else(channel: Channel, source: str) -> None:
    arguments = {"hash-header": "h"} if source == "header" else {"hash-property": source}
    exchange, queues = ring(channel, [1, 1], arguments)

    def address(number: int) -> dict[str, Any]:
        value = number % 50 if source == "timestamp" else str(number % 50)
        carrier = {"headers": {"h": value}} if source == "header" else {source: value}
        return {"key": str(number), **carrier}

    places = spread(channel, exchange, queues, 100, address)
    assert all(places[number] == places[number + 50] for number in range(50))
    assert set(places.values()) == set(queues)
    assert len(set(spread(channel, exchange, queues, 20).values())) == 1


def test_without_bindings_nothing_is_routed(channel: Channel) -> None:
    channel.publish(channel.declare_exchange(KIND), "key", mandatory=True)
    assert channel.receive("basic.return").reply_code == 312


def test_a_weight_is_a_positive_integer(connection: Connection, queue: str) -> None:
    exchange = connection.channel().declare_exchange(KIND)
    for key in ("heavy", "1.5", "0", "-1"):
        with channel_error(406, "queue.bind", "The binding key must be"):
            connection.channel().bind(queue, exchange, key)


def test_invalid_arguments(connection: Connection) -> None:
    for arguments in (
        {"hash-property": "colour"},
        {"hash-property": "message_id", "hash-header": "h"},
    ):
        name = unique_name()
        with channel_error(406, "exchange.declare"):
            connection.channel().declare_exchange(KIND, name, arguments=arguments)
        assert not connection.channel().has_exchange(name)


@pytest.mark.stoatmq_only
def test_keys_stay_put_through_a_restart(
    stoatmq: StoatMQ, channel: Channel, restart: Restart
) -> None:
    exchange, queues = ring(channel, [1, 2, 3])
    before = spread(channel, exchange, queues)
    assert spread(reopen(stoatmq, restart), exchange, queues) == before
