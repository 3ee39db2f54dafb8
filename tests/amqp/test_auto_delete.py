"""Queues that go with their last consumer, and exchanges that go with their last binding."""

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel


def test_a_queue_goes_with_its_last_consumer(channel: Channel) -> None:
    queue = channel.declare_queue(auto_delete=True)
    first, second = channel.consume(queue), channel.consume(queue)
    channel.cancel(first)
    assert channel.has_queue(queue)
    channel.cancel(second)
    channel.wait_for_deletion(queue)


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("ending", ["channel", "connection", "socket"])
def test_a_queue_goes_however_its_consumer_ends(
    broker: Broker, channel: Channel, ending: str, durable: bool
) -> None:
    queue = channel.declare_queue(auto_delete=True, durable=durable)
    channel.fill(queue, [b"unacked"], delivery_mode=PERSISTENT)
    consumer = broker.connect().channel()
    consumer.consume(queue)
    consumer.delivery()
    consumer.end(ending)
    channel.wait_for_deletion(queue)


def test_a_queue_that_never_had_a_consumer_stays(broker: Broker, channel: Channel) -> None:
    owner = broker.connect().channel()
    queue = owner.declare_queue(auto_delete=True)
    owner.publish("", queue)
    owner.get(queue, no_ack=True)
    owner.connection.close()
    assert channel.has_queue(queue)


def test_an_exchange_goes_with_its_last_binding(channel: Channel, queue: str) -> None:
    exchange = channel.declare_exchange("direct", auto_delete=True)
    channel.bind(queue, exchange, "a")
    channel.bind(queue, exchange, "b")
    channel.unbind(queue, exchange, "a")
    assert channel.has_exchange(exchange)
    channel.unbind(queue, exchange, "b")
    assert not channel.has_exchange(exchange)


def test_an_exchange_that_never_had_a_binding_stays(broker: Broker, channel: Channel) -> None:
    owner = broker.connect()
    exchange = owner.channel().declare_exchange("direct", auto_delete=True)
    owner.close()
    assert channel.has_exchange(exchange)


def test_a_binding_to_an_exchange_does_not_count(channel: Channel) -> None:
    source = channel.declare_exchange("fanout")
    destination = channel.declare_exchange("fanout", auto_delete=True)
    channel.bind_exchange(destination, source)
    channel.call("exchange.unbind", destination=destination, source=source)
    assert channel.has_exchange(destination)


@pytest.mark.parametrize("durable", [False, True])
def test_deletion_runs_up_a_chain(channel: Channel, durable: bool) -> None:
    chain = [
        channel.declare_exchange("fanout", auto_delete=True, durable=durable) for _ in range(3)
    ]
    queue = channel.declare_queue(auto_delete=True, durable=durable)
    channel.bind_exchange(chain[1], chain[0])
    channel.bind_exchange(chain[2], chain[1])
    channel.bind(queue, chain[2])
    channel.cancel(channel.consume(queue))
    for name in [queue, *chain]:
        channel.wait_for_deletion(name)


def test_deletion_runs_round_a_cycle(channel: Channel) -> None:
    ring = [channel.declare_exchange("fanout", auto_delete=True) for _ in range(3)]
    for index, exchange in enumerate(ring):
        channel.bind_exchange(exchange, ring[index - 1])
    channel.call("exchange.delete", exchange=ring[0])
    for name in ring:
        channel.wait_for_deletion(name)
