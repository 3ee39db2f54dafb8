"""Alternate exchanges, and the CC and BCC headers."""

import pytest

from tests.amqp.queues import Restart, declare, reopen
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ


def with_alternate(channel: Channel, alternate: str, name: str | None = None) -> str:
    arguments = {"alternate-exchange": alternate}
    return channel.declare_exchange("direct", name, durable=True, arguments=arguments)


def test_the_alternate_gets_only_what_is_unroutable(channel: Channel) -> None:
    rest = channel.bound_queue(alternate := channel.declare_exchange("fanout", internal=True))
    exchange = with_alternate(channel, alternate)
    matched = channel.bound_queue(exchange, "known")
    for key in ("known", "unknown"):
        channel.publish(exchange, key, key.encode(), mandatory=True)
    assert channel.drain_bodies(matched) == [b"known"]
    assert [(m.exchange, m.routing_key) for m in channel.drain(rest)] == [(exchange, "unknown")]
    assert channel.pending() == []


def test_a_ring_of_alternates(channel: Channel) -> None:
    names = [unique_name() for _ in range(3)]
    for index, name in enumerate(names):
        with_alternate(channel, names[(index + 1) % 3], name)
    queue = channel.bound_queue(names[2], "known")
    for key in ("known", "unknown"):
        channel.publish(names[0], key, key.encode(), mandatory=True)
    returned = channel.receive("basic.return")
    assert (returned.exchange, returned.body) == (names[0], b"unknown")
    assert channel.drain_bodies(queue) == [b"known"]


def test_the_alternate_may_come_and_go(channel: Channel, queue: str) -> None:
    exchange = with_alternate(channel, alternate := unique_name())
    channel.publish(exchange, "", b"early", mandatory=True)
    channel.bind(queue, channel.declare_exchange("fanout", alternate))
    channel.publish(exchange, "", b"routed", mandatory=True)
    channel.call("exchange.delete", exchange=alternate)
    channel.publish(exchange, "", b"late", mandatory=True)
    assert [channel.receive("basic.return").body for _ in range(2)] == [b"early", b"late"]
    assert channel.drain_bodies(queue) == [b"routed"]


def test_the_default_exchange_is_no_alternate(channel: Channel, queue: str) -> None:
    channel.publish(with_alternate(channel, ""), queue, mandatory=True)
    assert channel.drain(queue) == []
    assert channel.pending() == ["basic.return"]


def test_a_binding_to_an_exchange_is_a_route(channel: Channel) -> None:
    rest = channel.bound_queue(alternate := channel.declare_exchange("fanout"))
    exchange = with_alternate(channel, alternate)
    channel.bind_exchange(channel.declare_exchange("fanout"), exchange)
    channel.publish(exchange, "", mandatory=True)
    channel.receive("basic.return")
    assert channel.drain(rest) == []


def test_an_exchange_on_the_way_uses_its_alternate(channel: Channel) -> None:
    rest = channel.bound_queue(alternate := channel.declare_exchange("fanout"))
    direct = channel.bound_queue(entrance := channel.declare_exchange("fanout"))
    channel.bind_exchange(with_alternate(channel, alternate), entrance)
    channel.publish(entrance, "", b"body")
    assert channel.drain_bodies(rest) == channel.drain_bodies(direct) == [b"body"]


def test_the_alternate_is_checked_and_compared(connection: Connection) -> None:
    name = unique_name()
    with channel_error(406, "exchange.declare", "arg 'alternate-exchange'"):
        connection.channel().declare_exchange("direct", name, arguments={"alternate-exchange": 1})
    assert not connection.channel().has_exchange(name)
    with_alternate(connection.channel(), "one", name)
    with channel_error(406, "exchange.declare", "inequivalent arg 'alternate-exchange'"):
        with_alternate(connection.channel(), "other", name)


@pytest.mark.parametrize("kind", ["direct", "topic"])
def test_cc_and_bcc_add_keys(channel: Channel, kind: str) -> None:
    exchange = channel.declare_exchange(kind)
    queues = [channel.bound_queue(exchange, key) for key in ("to", "cc", "bcc")]
    channel.bind(queues[0], exchange, "cc")
    other = channel.bound_queue(exchange, "other")
    headers = {"CC": ["cc", "to", "none"], "BCC": ["bcc", "cc"], "cc": ["other"]}
    channel.publish(exchange, "to", headers=headers)
    del headers["BCC"]
    for queue in queues:
        (message,) = channel.drain(queue)
        assert (message.routing_key, message.properties["headers"]) == ("to", headers)
    assert channel.drain(other) == []


def test_on_the_default_exchange_they_name_queues(channel: Channel, queue: str) -> None:
    blind = channel.declare_queue()
    headers = {"CC": [1, None, queue, queue], "BCC": [blind]}
    channel.publish("", "nowhere", b"body", headers=headers, mandatory=True)
    assert channel.drain_bodies(queue) == channel.drain_bodies(blind) == [b"body"]
    assert channel.pending() == []


def test_a_match_by_cc_keeps_it_from_the_alternate(channel: Channel) -> None:
    alternate = channel.declare_exchange("direct")
    rest = channel.bound_queue(alternate, "b")
    queue = channel.bound_queue(exchange := with_alternate(channel, alternate), "a")
    channel.publish(exchange, "b", b"matched", headers={"CC": ["a"]})
    channel.publish(exchange, "none", b"unmatched", headers={"BCC": ["b"]})
    assert channel.drain_bodies(queue) == [b"matched"]
    assert channel.drain_bodies(rest) == [b"unmatched"]


def test_bcc_is_hidden_from_readers_of_a_stream(channel: Channel) -> None:
    stream = declare(channel, queue_type="stream")
    channel.publish("", "nowhere", headers={"BCC": [stream], "mine": "kept"})
    channel.qos(1)
    channel.consume(stream, arguments={"x-stream-offset": "first"})
    assert "BCC" not in channel.delivery().properties["headers"]


def test_a_header_that_is_no_array(connection: Connection, queue: str) -> None:
    for name in ("CC", "BCC"):
        channel = connection.channel()
        channel.publish("", queue, headers={name: "key"})
        with channel_error(406, "basic.publish", f'unacceptable_type_in_header,"{name}"'):
            channel.round_trip()
    assert connection.channel().try_get(queue) is None


@pytest.mark.stoatmq_only
def test_after_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    with_alternate(channel, "amq.direct", "entrance")
    channel.bind(declare(channel, "queue"), "amq.direct", "blind")
    options = {"headers": {"CC": ["seen"], "BCC": ["blind"]}, "delivery_mode": PERSISTENT}
    assert channel.offer("entrance", "key", **options)
    channel = reopen(stoatmq, restart)
    assert channel.offer("entrance", "key", **options)
    assert [m.properties["headers"] for m in channel.drain("queue")] == [{"CC": ["seen"]}] * 2
