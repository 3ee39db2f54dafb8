"""The rules and defaults of x-queue-type: quorum."""

from typing import Any

import pytest

from tests.amqp.queues import QUORUM, Restart, deaths_of, declare, reopen, to
from tests.harness.bodies import bodies_of, numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.frames import Method
from tests.harness.stoatmq import StoatMQ

TYPE = {"x-queue-type": "quorum"}


def count_of(message: Method) -> Any:
    return message.properties.get("headers", {}).get("x-delivery-count")


def test_it_is_durable_and_shared(connection: Connection) -> None:
    for flags, text in (
        ({"durable": False}, "non-durable"),
        ({"durable": True, "exclusive": True}, "exclusive-owner"),
        ({"durable": True, "auto_delete": True}, "auto-delete"),
    ):
        name = unique_name()
        with channel_error(406, "queue.declare", f"invalid property '{text}' for queue '{name}'"):
            connection.channel().declare_queue(name, arguments=TYPE, **flags)
        assert not connection.channel().has_queue(name)


def test_the_type_is_compared(connection: Connection) -> None:
    for current, received in ((QUORUM, {}), ({}, QUORUM)):
        channel = connection.channel()
        queue = declare(channel, **current)
        declare(channel, queue, **current)
        with channel_error(406, "queue.declare", "inequivalent arg 'x-queue-type'"):
            declare(channel, queue, **received)


@pytest.mark.differs(reason="RabbitMQ closes the connection")
def test_a_global_prefetch(channel: Channel) -> None:
    channel.fill(queue := declare(channel, **QUORUM), numbered(3))
    channel.qos(2, global_=True)
    channel.consume(queue)
    assert channel.pending(queue) == ["basic.deliver"] * 2


@pytest.mark.parametrize(("limit", "deliveries"), [(0, 1), (2, 3), (None, 21)])
def test_the_delivery_limit(channel: Channel, limit: int | None, deliveries: int) -> None:
    arguments = {} if limit is None else {"delivery_limit": limit}
    queue = declare(channel, **QUORUM, **arguments, **to(dead := declare(channel)))
    channel.consume(queue)
    channel.publish("", queue)
    for number in range(deliveries):
        message = channel.delivery()
        assert (count_of(message), message.redelivered) == (number or None, number > 0)
        channel.nack(message.delivery_tag, requeue=True)
    assert deaths_of(channel.take(dead)) == [(queue, "delivery_limit", 1)]
    assert channel.pending(queue) == []


def test_a_negative_limit_is_none(channel: Channel) -> None:
    channel.consume(queue := declare(channel, **QUORUM, delivery_limit=-1))
    channel.publish("", queue)
    for _ in range(25):
        channel.reject(channel.delivery().delivery_tag, requeue=True)
    assert count_of(channel.delivery()) == 25


def test_lost_consumers_count(broker: Broker, channel: Channel) -> None:
    queue = declare(channel, **QUORUM, delivery_limit=2, **to(dead := declare(channel)))
    channel.publish("", queue)
    for number, how in enumerate(("socket", "channel", "connection")):
        consumer = broker.connect().channel()
        consumer.consume(queue)
        assert count_of(consumer.delivery()) == (number or None)
        consumer.end(how)
    assert deaths_of(channel.take(dead)) == [(queue, "delivery_limit", 1)]


def test_the_count_starts_again_in_the_next_queue(channel: Channel) -> None:
    second = declare(channel, **QUORUM, delivery_limit=1, **to(dead := declare(channel)))
    first = declare(channel, **QUORUM, delivery_limit=1, **to(second))
    channel.publish("", first)
    for queue in (first, first, second, second):
        channel.reject(channel.take(queue).delivery_tag, requeue=True)
    assert [death[0] for death in deaths_of(channel.take(dead))] == [second, first]


def test_two_priorities_share_two_to_one(channel: Channel) -> None:
    queue = declare(channel, **QUORUM)
    for priority in (0, 4, 1, 3, 5, 9, 6, 200, 7):
        channel.publish("", queue, b"%d" % priority, priority=priority)
    channel.wait_for_ready(queue, 9)
    channel.consume(queue)
    assert b" ".join(bodies_of(channel.deliveries(9))) == b"5 9 0 6 200 4 7 1 3"


def test_a_normal_message_does_not_overtake_an_older_high_one(channel: Channel) -> None:
    queue = declare(channel, **QUORUM)
    for priority in (5, 6, 7, 8, 0):
        channel.publish("", queue, b"%d" % priority, priority=priority)
    channel.wait_for_ready(queue, 5)
    assert b" ".join(channel.drain_bodies(queue)) == b"5 6 7 8 0"


def test_drop_head(channel: Channel) -> None:
    queue = declare(channel, **QUORUM, max_length=2, **to(dead := declare(channel)))
    channel.fill(queue, numbered(3))
    assert deaths_of(channel.take(dead)) == [(queue, "maxlen", 1)]
    assert channel.drain_bodies(queue) == numbered(2, 1)


@pytest.mark.differs(reason="RabbitMQ admits one message over the limit")
def test_reject_publish_is_exact(connection: Connection) -> None:
    channel = connection.channel(confirm=True)
    queue = declare(channel, **QUORUM, max_length=2, overflow="reject-publish")
    assert [channel.offer("", queue) for _ in range(3)] == [True, True, False]


@pytest.mark.stoatmq_only
def test_transient_messages_and_counts_outlive_a_restart(
    stoatmq: StoatMQ, restart: Restart
) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    declare(channel, "queue", **QUORUM, delivery_limit=2, **to(declare(channel, "dead", **QUORUM)))
    channel.fill("queue", numbered(2))
    channel.wait_for_confirms()
    for number in range(3):
        message = channel.get("queue")
        assert (message.body, count_of(message)) == (b"0", number or None)
        channel.reject(message.delivery_tag, requeue=True)
        declare(channel)
        channel = reopen(stoatmq, restart)
    assert deaths_of(channel.take("dead")) == [("queue", "delivery_limit", 1)]
    assert [(m.body, count_of(m)) for m in channel.drain("queue")] == [(b"1", None)]
