"""Which consumer gets a message, and how long it may keep it."""

from typing import Any

import pytest

from tests.amqp.queues import LONG_MS, QUORUM, declare, let_time_pass, reopen
from tests.harness.bodies import bodies_of, numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.frames import method_frame
from tests.harness.stoatmq import StoatMQ

either_type = pytest.mark.parametrize("kind", [{}, QUORUM], ids=["classic", "quorum"])
prompt_timeout = pytest.mark.differs(reason="RabbitMQ looks for late consumers once a minute")


def receivers(channel: Channel, queue: str, count: int) -> list[str]:
    """Publishes one message at a time, and returns the tags of the consumers that get them."""
    tags = []
    for _ in range(count):
        channel.publish("", queue)
        tags.append(channel.delivery().consumer_tag)
    return tags


@either_type
def test_a_lower_priority_gets_what_the_higher_cannot_take(channel: Channel, kind: Any) -> None:
    queue = declare(channel, **kind)
    channel.qos(2)
    channel.consume(queue, consumer_tag="low", arguments={"x-priority": -1})
    channel.consume(queue, consumer_tag="plain")
    channel.consume(queue, consumer_tag="high", arguments={"x-priority": 10})
    assert receivers(channel, queue, 5) == ["high", "high", "plain", "plain", "low"]
    channel.ack(1)
    channel.inspect(queue)
    assert receivers(channel, queue, 2) == ["high", "low"]


def test_equal_priorities_take_turns(channel: Channel, queue: str) -> None:
    for tag, priority in (("low", 1), ("a", 5), ("b", 5)):
        channel.consume(queue, consumer_tag=tag, arguments={"x-priority": priority})
    assert receivers(channel, queue, 4) == ["a", "b", "a", "b"]
    channel.cancel("a")
    channel.cancel("b")
    assert receivers(channel, queue, 1) == ["low"]


def test_a_priority_that_is_no_integer(connection: Connection, queue: str) -> None:
    with channel_error(406, "basic.consume", "invalid arg 'x-priority'"):
        connection.channel().consume(queue, arguments={"x-priority": "high"})
    assert connection.channel().inspect(queue).consumer_count == 0


@either_type
def test_a_single_active_consumer(channel: Channel, kind: Any) -> None:
    queue = declare(channel, single_active_consumer=True, **kind)
    for tag in "abcd":
        channel.consume(queue, consumer_tag=tag, no_ack=True)
    assert receivers(channel, queue, 3) == ["a"] * 3
    channel.cancel("b")
    assert receivers(channel, queue, 1) == ["a"]
    channel.cancel("a")
    assert receivers(channel, queue, 2) == ["c"] * 2


@pytest.mark.parametrize(("kind", "count"), [({}, 3), (QUORUM, 1)], ids=["classic", "quorum"])
def test_how_waiting_consumers_are_counted(channel: Channel, kind: Any, count: int) -> None:
    queue = declare(channel, single_active_consumer=True, **kind)
    for _ in range(3):
        channel.consume(queue)
    assert channel.inspect(queue).consumer_count == count


@either_type
def test_the_next_inherits_in_order(broker: Broker, channel: Channel, kind: Any) -> None:
    queue = declare(channel, single_active_consumer=True, **kind)
    active = broker.connect().channel()
    active.qos(1)
    active.consume(queue)
    channel.consume(queue)
    channel.fill(queue, numbered(3))
    active.delivery()
    channel.wait_for_ready(queue, 2)
    assert channel.pending() == []
    active.end("socket")
    inherited = [(m.body, m.redelivered) for m in channel.deliveries(3)]
    assert inherited == [(b"0", True), (b"1", False), (b"2", False)]


def test_in_a_classic_queue_priority_does_not_unseat(channel: Channel) -> None:
    queue = declare(channel, single_active_consumer=True)
    channel.consume(queue, consumer_tag="first")
    channel.consume(queue, consumer_tag="high", arguments={"x-priority": 9})
    assert receivers(channel, queue, 2) == ["first"] * 2


def test_in_a_quorum_queue_priority_unseats_after_the_acks(channel: Channel) -> None:
    queue = declare(channel, single_active_consumer=True, **QUORUM)
    channel.consume(queue, consumer_tag="first")
    assert receivers(channel, queue, 1) == ["first"]
    channel.consume(queue, consumer_tag="high", arguments={"x-priority": 9})
    channel.publish("", queue)
    let_time_pass(channel.connection.channel(), 10)
    assert channel.pending(queue) == []
    channel.ack(1)
    assert channel.delivery().consumer_tag == "high"


def test_a_single_active_consumer_cannot_be_exclusive(channel: Channel) -> None:
    queue = declare(channel, single_active_consumer=True)
    with channel_error(403, "basic.consume"):
        channel.consume(queue, exclusive=True)


def test_exclusive_use_ends_with_its_consumer(channel: Channel, queue: str) -> None:
    channel.consume(queue, exclusive=True, consumer_tag="only")
    with channel_error(403, "basic.consume", "in exclusive use"):
        channel.connection.channel().consume(queue, arguments={"x-priority": 9})
    channel.cancel("only")
    for tag in "ab":
        channel.consume(queue, consumer_tag=tag)
    assert receivers(channel, queue, 2) == ["a", "b"]


@pytest.mark.stoatmq_only
def test_one_is_active_after_a_restart(stoatmq: StoatMQ, channel: Channel) -> None:
    declare(channel, "queue", single_active_consumer=True)
    channel = reopen(stoatmq)
    for tag in "ab":
        channel.consume("queue", consumer_tag=tag)
    assert receivers(channel, "queue", 2) == ["a", "a"]


@prompt_timeout
@pytest.mark.parametrize("owner", ["queue", "consumer", "get"])
def test_a_late_consumer_loses_its_channel(connection: Connection, owner: str) -> None:
    channel, late = connection.channel(), connection.channel()
    queue = declare(channel, consumer_timeout=LONG_MS if owner == "consumer" else 30)
    channel.publish("", queue, b"body")
    if owner == "get":
        late.get(queue)
    else:
        late.consume(queue, arguments={"x-consumer-timeout": 30} if owner == "consumer" else {})
        late.delivery()
    text = f"delivery acknowledgement on channel {late.number} timed out. Timeout value used: 30 ms"
    with channel_error(406, "none", text):
        late.receive()
    assert channel.take(queue).redelivered


@pytest.mark.stoatmq_only
def test_one_that_is_forgotten_among_many_times_out(channel: Channel) -> None:
    """The deadlines of those that were answered are dropped on the way, and its own must stay."""
    queue = declare(channel, consumer_timeout=500)
    channel.fill(queue, numbered(200))
    late = channel.connection.channel()
    get = method_frame(late.number, "basic.get", queue=queue)
    acks = (method_frame(late.number, "basic.ack", delivery_tag=tag) for tag in range(2, 201))
    late.connection.write(get + b"".join(get + ack for ack in acks))
    with channel_error(406, "none", "timed out"):
        for _ in range(201):
            late.receive()
    assert channel.drain_bodies(queue) == numbered(1)


def test_what_is_settled_does_not_time_out(channel: Channel) -> None:
    acked, automatic = (declare(channel, consumer_timeout=300) for _ in range(2))
    channel.consume(automatic, no_ack=True)
    channel.consume(acked)
    channel.fill(acked, numbered(3))
    channel.ack(channel.deliveries(3)[-1].delivery_tag, multiple=True)
    channel.fill(automatic, numbered(3))
    assert bodies_of(channel.deliveries(3)) == numbered(3)
    let_time_pass(channel, 320)
    assert channel.pending() == []
