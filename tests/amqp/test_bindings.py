"""Binding and unbinding queues, and the default, direct and fanout exchanges."""

import pytest

from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error

KINDS = ["direct", "fanout", "topic", "headers"]


def keys_in(channel: Channel, queue: str) -> list[str]:
    return [message.routing_key for message in channel.drain(queue)]


def test_the_default_exchange_routes_by_queue_name(channel: Channel, queue: str) -> None:
    bystander = channel.declare_queue()
    channel.publish("", queue, b"body")
    message = channel.get(queue)
    assert (message.exchange, message.routing_key, message.body) == ("", queue, b"body")
    assert channel.drain(bystander) == []


def test_direct_matches_the_whole_key_exactly(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    bound = {key: channel.bound_queue(exchange, key) for key in ["", "a", "A", "a.b", "#"]}
    twin = channel.bound_queue(exchange, "a")
    for key in [*bound, "unbound"]:
        channel.publish(exchange, key)
    for key, queue in bound.items():
        assert keys_in(channel, queue) == [key]
    assert keys_in(channel, twin) == ["a"]


def test_fanout_ignores_keys(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    queues = [channel.bound_queue(exchange, f"key{number}") for number in range(20)]
    channel.publish(exchange, "anything")
    for queue in queues:
        assert keys_in(channel, queue) == ["anything"]


@pytest.mark.parametrize("kind", KINDS)
def test_binding_twice_makes_one_binding(channel: Channel, queue: str, kind: str) -> None:
    exchange = channel.declare_exchange(kind)
    channel.bind(queue, exchange, "key")
    channel.bind(queue, exchange, "key")
    channel.publish(exchange, "key", b"bound")
    channel.unbind(queue, exchange, "key")
    channel.publish(exchange, "key", b"unbound")
    assert channel.drain_bodies(queue) == [b"bound"]


@pytest.mark.parametrize("kind", KINDS)
def test_arguments_tell_bindings_apart(channel: Channel, queue: str, kind: str) -> None:
    exchange = channel.declare_exchange(kind)
    headers = {"a": 1, "b": 2}
    channel.bind(queue, exchange, "key")
    channel.bind(queue, exchange, "key", headers)
    channel.publish(exchange, "key", b"two bindings", headers=headers)
    channel.unbind(queue, exchange, "key")
    channel.publish(exchange, "key", b"one binding", headers=headers)
    channel.unbind(queue, exchange, "key", headers)
    channel.publish(exchange, "key", b"no binding", headers=headers)
    assert channel.drain_bodies(queue) == [b"two bindings", b"one binding"]


def test_the_order_of_arguments_does_not_matter(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    queue = channel.bound_queue(exchange, "key", {"a": 1, "b": 2})
    channel.unbind(queue, exchange, "key", {"b": 2, "a": 1})
    channel.publish(exchange, "key")
    assert channel.drain(queue) == []


def test_a_durable_queue_may_be_bound_to_a_transient_exchange(channel: Channel) -> None:
    exchange, queue = channel.declare_exchange("fanout"), channel.declare_queue(durable=True)
    channel.bind(queue, exchange)
    channel.publish(exchange, "key")
    assert keys_in(channel, queue) == ["key"]


def test_binding_a_missing_queue(channel: Channel) -> None:
    name = unique_name()
    with channel_error(404, "queue.bind", f"no queue '{name}' in vhost '/'"):
        channel.bind(name, "amq.direct")


def test_binding_to_a_missing_exchange(channel: Channel, queue: str) -> None:
    name = unique_name()
    with channel_error(404, "queue.bind", f"no exchange '{name}' in vhost '/'"):
        channel.bind(queue, name)


def test_unbinding_what_is_missing_succeeds(channel: Channel, queue: str) -> None:
    channel.unbind(queue, "amq.direct", "never bound")
    channel.unbind(queue, unique_name())
    channel.unbind(unique_name(), "amq.direct")
