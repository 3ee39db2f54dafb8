"""Publisher confirms."""

import random

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.client import Connection

pytestmark = pytest.mark.threads


@pytest.fixture
def channel(connection: Connection) -> Channel:
    return connection.channel(confirm=True)


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("delivery_mode", [1, PERSISTENT])
def test_every_message_is_confirmed_once(
    channel: Channel, durable: bool, delivery_mode: int
) -> None:
    queue = channel.declare_queue(durable=durable)
    channel.fill(queue, numbered(1000), delivery_mode=delivery_mode)
    channel.wait_for_confirms()
    assert channel.pending() == []
    assert channel.inspect(queue).message_count == 1000


def test_a_mix_of_fates_is_confirmed_once_each(channel: Channel, seed: int) -> None:
    rng = random.Random(seed)
    keys = [channel.declare_queue(durable=True), channel.declare_queue(), unique_name()]
    for _ in range(1000):
        channel.publish("", rng.choice(keys), delivery_mode=rng.choice([1, PERSISTENT]))
    channel.wait_for_confirms()
    assert channel.pending() == []


def test_a_message_for_many_queues_is_confirmed_once(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    for durable in (True, False, True):
        channel.bind(channel.declare_queue(durable=durable), exchange)
    channel.publish(exchange, "", delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    assert channel.pending() == []


def test_numbering_starts_at_select_and_survives_another(connection: Connection) -> None:
    channel = connection.channel()
    channel.publish("", unique_name())
    for number in (1, 2):
        channel.call("confirm.select")
        channel.publish("", unique_name())
        assert channel.receive("basic.ack").delivery_tag == number


def test_the_return_comes_before_the_ack(channel: Channel) -> None:
    channel.publish("", unique_name(), mandatory=True, delivery_mode=PERSISTENT)
    assert [channel.receive().name, channel.receive().name] == ["basic.return", "basic.ack"]


def test_a_message_that_is_consumed_at_once_is_confirmed(channel: Channel) -> None:
    queue = channel.declare_queue(durable=True)
    channel.consume(queue, no_ack=True)
    channel.fill(queue, numbered(100), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    assert len(channel.deliveries(100)) == 100


def test_deleting_the_queue_leaves_no_confirm_owed(channel: Channel) -> None:
    queue = channel.declare_queue(durable=True)
    channel.fill(queue, numbered(100), delivery_mode=PERSISTENT)
    channel.call("queue.delete", queue=queue)
    channel.wait_for_confirms()


def test_confirms_of_a_closed_channel_do_not_reach_its_successor(channel: Channel) -> None:
    queue = channel.declare_queue(durable=True)
    channel.fill(queue, numbered(100), delivery_mode=PERSISTENT)
    channel.close()
    successor = channel.connection.channel(channel.number, confirm=True)
    successor.publish("", queue, delivery_mode=PERSISTENT)
    successor.wait_for_confirms()
    assert successor.pending() == []
