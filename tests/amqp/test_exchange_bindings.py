"""Exchange-to-exchange bindings."""

from itertools import pairwise

import pytest

from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error


def test_each_exchange_on_the_way_applies_its_own_rule(channel: Channel) -> None:
    outer = channel.declare_exchange("topic")
    inner = channel.declare_exchange("headers", internal=True)
    channel.bind_exchange(inner, outer, "orders.*")
    queue = channel.bound_queue(inner, "", {"urgent": True})
    channel.publish(outer, "orders.new", b"both", headers={"urgent": True})
    channel.publish(outer, "orders.new", b"key only")
    channel.publish(outer, "refunds.new", b"header only", headers={"urgent": True})
    (message,) = channel.drain(queue)
    assert (message.exchange, message.routing_key, message.body) == (outer, "orders.new", b"both")


def test_several_routes_give_one_copy(channel: Channel, queue: str) -> None:
    top, left, right = (channel.declare_exchange("topic") for _ in range(3))
    for exchange in (left, right):
        channel.bind_exchange(exchange, top, "#")
    for exchange in (top, left, right):
        channel.bind(queue, exchange, "#")
        channel.bind(queue, exchange, "*")
    channel.publish(top, "key")
    assert [(m.exchange, m.routing_key) for m in channel.drain(queue)] == [(top, "key")]


@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_cycle_gives_one_copy(channel: Channel, length: int) -> None:
    ring = [channel.declare_exchange("fanout") for _ in range(length)]
    for source, destination in pairwise([*ring, ring[0]]):
        channel.bind_exchange(destination, source)
    queues = [channel.bound_queue(exchange) for exchange in ring]
    channel.publish(ring[0], "", b"first")
    channel.publish(ring[-1], "", b"second")
    for queue in queues:
        assert channel.drain_bodies(queue) == [b"first", b"second"]


def test_a_long_chain(channel: Channel) -> None:
    chain = [channel.declare_exchange("fanout") for _ in range(200)]
    for source, destination in pairwise(chain):
        channel.bind_exchange(destination, source)
    queue = channel.bound_queue(chain[-1])
    channel.publish(chain[0], "", b"far")
    assert channel.drain_bodies(queue) == [b"far"]


def test_unbind(channel: Channel) -> None:
    source, destination = channel.declare_exchange("direct"), channel.declare_exchange("fanout")
    queue = channel.bound_queue(destination)
    for key in ("kept", "removed"):
        channel.bind_exchange(destination, source, key)
    channel.call("exchange.unbind", destination=destination, source=source, routing_key="removed")
    for key in ("kept", "removed"):
        channel.publish(source, key)
    assert [message.routing_key for message in channel.drain(queue)] == ["kept"]


def test_a_binding_goes_with_its_destination(channel: Channel) -> None:
    source, destination = channel.declare_exchange("fanout"), channel.declare_exchange("fanout")
    channel.bind_exchange(destination, source)
    channel.call("exchange.delete", exchange=destination)
    queue = channel.bound_queue(channel.declare_exchange("fanout", destination))
    channel.publish(source, "")
    assert channel.drain(queue) == []


def test_a_queue_and_an_exchange_may_share_a_name(channel: Channel, queue: str) -> None:
    source = channel.declare_exchange("fanout")
    behind = channel.bound_queue(channel.declare_exchange("fanout", queue))
    channel.bind(queue, source)
    channel.bind_exchange(queue, source)
    channel.unbind(queue, source)
    channel.publish(source, "", b"body")
    assert (channel.drain_bodies(queue), channel.drain_bodies(behind)) == ([], [b"body"])


@pytest.mark.parametrize("missing", ["source", "destination"])
def test_a_missing_end(channel: Channel, missing: str) -> None:
    name = unique_name()
    ends = {"source": "amq.direct", "destination": "amq.fanout", missing: name}
    channel.call("exchange.unbind", **ends)
    with channel_error(404, "exchange.bind", f"no exchange '{name}' in vhost '/'"):
        channel.call("exchange.bind", **ends)
