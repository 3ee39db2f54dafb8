"""Declaring and deleting exchanges."""

from typing import Any

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error

BUILT_IN = {
    "amq.direct": "direct",
    "amq.fanout": "fanout",
    "amq.topic": "topic",
    "amq.headers": "headers",
    "amq.match": "headers",
}


@pytest.mark.parametrize("kind", ["direct", "fanout", "topic", "headers"])
def test_declare_twice_and_delete(channel: Channel, kind: str) -> None:
    exchange = channel.declare_exchange(kind)
    channel.declare_exchange(kind, exchange)
    assert channel.has_exchange(exchange)
    channel.call("exchange.delete", exchange=exchange)
    assert not channel.has_exchange(exchange)


def test_an_unknown_type(channel: Channel) -> None:
    with channel_error(406, "exchange.declare", "unknown exchange type 'sideways'"):
        channel.declare_exchange("sideways")


def test_passive_declare_of_a_missing_exchange(channel: Channel) -> None:
    name = unique_name()
    with channel_error(404, "exchange.declare", f"no exchange '{name}' in vhost '/'"):
        channel.declare_exchange("direct", name, passive=True)


def test_passive_declare_compares_nothing(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    channel.declare_exchange("sideways", exchange, passive=True, durable=True)


def test_redeclare_with_another_type(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    text = (
        f"inequivalent arg 'type' for exchange '{exchange}' in vhost '/': "
        "received 'topic' but current is 'direct'"
    )
    with channel_error(406, "exchange.declare", text):
        channel.declare_exchange("topic", exchange)


@pytest.mark.parametrize("flag", ["durable", "auto_delete", "internal"])
def test_redeclare_with_another_flag(channel: Channel, flag: str) -> None:
    exchange = channel.declare_exchange("direct")
    text = (
        f"inequivalent arg '{flag}' for exchange '{exchange}' in vhost '/': "
        "received 'true' but current is 'false'"
    )
    with channel_error(406, "exchange.declare", text):
        channel.declare_exchange("direct", exchange, **{flag: True})


def test_unknown_arguments_are_not_compared(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct", arguments={"x-mine": 1})
    channel.declare_exchange("direct", exchange, arguments={"x-mine": 2, "other": "yes"})


def test_the_built_in_exchanges_can_be_redeclared(broker: Broker) -> None:
    for vhost in ("/", "other"):
        channel = broker.connect(vhost=vhost).channel()
        for name, kind in BUILT_IN.items():
            channel.declare_exchange(kind, name, durable=True)


def test_redeclaring_a_built_in_exchange_differently(channel: Channel) -> None:
    with channel_error(406, "exchange.declare", "inequivalent arg 'durable'"):
        channel.declare_exchange("direct", "amq.direct")


def test_the_reserved_prefix(channel: Channel) -> None:
    text = "exchange name 'amq.mine' contains reserved prefix 'amq.*'"
    with channel_error(403, "exchange.declare", text):
        channel.declare_exchange("direct", "amq.mine")


@pytest.mark.parametrize("name", ["amq.direct", "amq.missing"])
def test_deleting_a_reserved_name(channel: Channel, name: str) -> None:
    text = f"deletion of system exchange '{name}' in vhost '/' not allowed"
    with channel_error(403, "exchange.delete", text):
        channel.call("exchange.delete", exchange=name)


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("exchange.declare", {"type": "direct", "durable": True}),
        ("exchange.declare", {"passive": True}),
        ("exchange.delete", {}),
        ("exchange.bind", {"source": "amq.direct"}),
        ("exchange.bind", {"destination": "amq.direct"}),
        ("exchange.unbind", {"destination": "amq.direct"}),
        ("queue.bind", {}),
        ("queue.unbind", {}),
    ],
)
@pytest.mark.usefixtures("queue")
def test_the_default_exchange_is_out_of_bounds(
    channel: Channel, method: str, fields: dict[str, Any]
) -> None:
    with channel_error(403, method, "operation not permitted on the default exchange"):
        channel.call(method, **fields)


def test_line_breaks_are_removed_from_the_name(channel: Channel) -> None:
    name = unique_name()
    channel.declare_exchange("direct", f"\r{name}\n")
    assert channel.has_exchange(name)


def test_deleting_a_missing_exchange_succeeds(channel: Channel) -> None:
    channel.call("exchange.delete", exchange=unique_name())


def test_delete_if_unused(channel: Channel) -> None:
    source, destination = channel.declare_exchange("fanout"), channel.declare_exchange("fanout")
    channel.bound_queue(source)
    channel.bind_exchange(destination, source)
    channel.call("exchange.delete", exchange=destination, if_unused=True)
    with channel_error(406, "exchange.delete", f"exchange '{source}' in vhost '/' in use"):
        channel.call("exchange.delete", exchange=source, if_unused=True)


def test_bindings_go_with_their_exchange(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    queue = channel.bound_queue(exchange)
    channel.call("exchange.delete", exchange=exchange)
    channel.declare_exchange("fanout", exchange)
    channel.publish(exchange, "")
    assert channel.drain(queue) == []
