"""Prefetch limits."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import connection_error
from tests.harness.frames import Method

BACKLOG = 20


@pytest.fixture
def queue(channel: Channel) -> str:
    name = channel.declare_queue()
    channel.fill(name, numbered(BACKLOG))
    channel.wait_for_ready(name, BACKLOG)
    return name


def exactly(count: int, channel: Channel, queue: str) -> list[Method]:
    """Takes `count` deliveries and requires that no more follow."""
    deliveries = channel.deliveries(count)
    assert channel.pending(queue) == []
    return deliveries


@pytest.mark.parametrize("global_", [False, True])
def test_every_way_of_settling_gives_credit(channel: Channel, queue: str, global_: bool) -> None:
    channel.qos(3, global_=global_)
    channel.consume(queue)
    exactly(3, channel, queue)
    channel.ack(2, multiple=True)
    exactly(2, channel, queue)
    channel.reject(3)
    exactly(1, channel, queue)
    channel.nack(4, requeue=True)
    exactly(1, channel, queue)
    channel.call("basic.recover", requeue=True)
    exactly(3, channel, queue)


def test_zero_is_no_limit(channel: Channel, queue: str) -> None:
    channel.qos(1)
    channel.qos(0)
    channel.consume(queue)
    exactly(BACKLOG, channel, queue)


def test_each_consumer_keeps_the_limit_that_it_started_with(channel: Channel, queue: str) -> None:
    channel.qos(2)
    first = channel.consume(queue)
    exactly(2, channel, queue)
    channel.qos(5)
    exactly(0, channel, queue)
    second = channel.consume(queue)
    assert {delivery.consumer_tag for delivery in exactly(5, channel, queue)} == {second}
    channel.ack(1)
    assert exactly(1, channel, queue)[0].consumer_tag == first


@pytest.mark.differs(reason="Celery needs a new limit to reach running consumers")
def test_for_py_amqp_a_new_limit_reaches_running_consumers(broker: Broker, queue: str) -> None:
    channel = broker.connect(client_properties={"product": "py-amqp"}).channel()
    channel.qos(2)
    channel.consume(queue)
    exactly(2, channel, queue)
    channel.qos(5)
    exactly(3, channel, queue)
    channel.qos(1)
    channel.ack(4, multiple=True)
    exactly(0, channel, queue)
    channel.ack(5)
    exactly(1, channel, queue)


def test_a_global_limit_is_shared_and_changes_at_once(channel: Channel, queue: str) -> None:
    channel.qos(3, global_=True)
    channel.consume(queue)
    channel.consume(queue)
    exactly(3, channel, queue)
    channel.qos(5, global_=True)
    exactly(2, channel, queue)
    channel.qos(1, global_=True)
    channel.ack(4, multiple=True)
    exactly(0, channel, queue)
    channel.ack(5)
    exactly(1, channel, queue)
    channel.qos(0, global_=True)
    exactly(BACKLOG - 6, channel, queue)


def test_global_credit_goes_to_whichever_queue_waits(channel: Channel, queue: str) -> None:
    other = channel.declare_queue()
    channel.qos(1, global_=True)
    channel.consume(other)
    channel.publish("", other)
    exactly(1, channel, other)
    channel.consume(queue)
    exactly(0, channel, queue)
    channel.ack(1)
    assert exactly(1, channel, queue)[0].routing_key == queue


def test_both_limits_hold_together(channel: Channel, queue: str) -> None:
    channel.qos(2)
    channel.qos(3, global_=True)
    channel.consume(queue)
    exactly(2, channel, queue)
    channel.consume(queue)
    exactly(1, channel, queue)


@pytest.mark.parametrize("global_", [False, True])
def test_no_limit_spans_channels(channel: Channel, queue: str, global_: bool) -> None:
    channel.qos(2, global_=global_)
    channel.consume(queue)
    exactly(2, channel, queue)
    sibling = channel.connection.channel()
    sibling.consume(queue)
    exactly(BACKLOG - 2, sibling, queue)


@pytest.mark.parametrize("global_", [False, True])
def test_get_ignores_the_limit(channel: Channel, queue: str, global_: bool) -> None:
    channel.qos(1, global_=global_)
    channel.get(queue)
    channel.get(queue)
    channel.consume(queue)
    exactly(1, channel, queue)
    channel.ack(channel.get(queue).delivery_tag)
    exactly(0, channel, queue)


@pytest.mark.parametrize("global_", [False, True])
def test_a_no_ack_consumer_ignores_the_limit(channel: Channel, queue: str, global_: bool) -> None:
    channel.qos(1, global_=global_)
    channel.consume(queue, no_ack=True)
    exactly(BACKLOG, channel, queue)


def test_a_prefetch_size(channel: Channel) -> None:
    with connection_error(540, "basic.qos", "prefetch_size!=0 (1024)"):
        channel.call("basic.qos", prefetch_size=1024)
