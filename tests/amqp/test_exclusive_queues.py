"""Queues that belong to one connection."""

from typing import Any

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import channel_error


def locked(queue: str) -> str:
    return f"cannot obtain exclusive access to locked queue '{queue}' in vhost '/'"


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("queue.declare", {"exclusive": True}),
        ("queue.declare", {"passive": True}),
        ("queue.bind", {"exchange": "amq.topic"}),
        ("queue.unbind", {"exchange": "amq.direct"}),
        ("queue.purge", {}),
        ("queue.delete", {}),
        ("basic.consume", {}),
        ("basic.get", {}),
    ],
)
def test_another_connection_is_locked_out(
    broker: Broker, channel: Channel, method: str, fields: dict[str, Any]
) -> None:
    queue = channel.declare_queue(exclusive=True)
    channel.bind(queue, "amq.direct")
    with channel_error(405, method, locked(queue)):
        broker.connect().channel().call(method, queue=queue, **fields)


def test_another_connection_may_publish_to_it(broker: Broker, channel: Channel) -> None:
    queue = channel.declare_queue(exclusive=True)
    channel.consume(queue)
    broker.connect().channel().publish("", queue, b"reply")
    assert channel.delivery().body == b"reply"


def test_it_belongs_to_the_connection_and_not_the_channel(channel: Channel) -> None:
    queue = channel.declare_queue(exclusive=True)
    channel.close()
    sibling = channel.connection.channel()
    sibling.inspect(queue)
    sibling.consume(queue)


@pytest.mark.parametrize("current", [False, True])
def test_redeclare_with_another_exclusive_flag(channel: Channel, current: bool) -> None:
    queue = channel.declare_queue(exclusive=current)
    with channel_error(405, "queue.declare", locked(queue)):
        channel.declare_queue(queue, exclusive=not current)


@pytest.mark.parametrize("current", [False, True])
def test_durable_is_ignored(channel: Channel, current: bool) -> None:
    queue = channel.declare_queue(exclusive=True, durable=current)
    channel.declare_queue(queue, exclusive=True, durable=not current)


@pytest.mark.parametrize("ending", ["connection", "socket"])
def test_it_goes_with_its_connection(broker: Broker, channel: Channel, ending: str) -> None:
    owner = broker.connect().channel()
    exchange = owner.declare_exchange("fanout", auto_delete=True)
    deleted_early = owner.declare_queue(exclusive=True)
    queue = owner.declare_queue(exclusive=True)
    owner.bind(queue, exchange)
    owner.fill(queue, [b"unacked", b"ready"])
    owner.get(queue)
    owner.call("queue.delete", queue=deleted_early)
    channel.declare_queue(deleted_early)

    owner.end(ending)
    channel.wait_for_deletion(queue)
    assert not channel.has_exchange(exchange)
    assert channel.has_queue(deleted_early)
