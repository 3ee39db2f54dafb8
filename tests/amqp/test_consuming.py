"""basic.consume, basic.cancel and basic.get."""

import pytest

from tests.harness.bodies import bodies_of, numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import channel_error, connection_error


def test_a_delivery_says_where_it_came_from(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    assert channel.consume(channel.bound_queue(exchange, "key"), consumer_tag="mine") == "mine"
    channel.publish(exchange, "key")
    assert channel.delivery().fields == {
        "consumer_tag": "mine",
        "delivery_tag": 1,
        "redelivered": False,
        "exchange": exchange,
        "routing_key": "key",
    }


def test_consume_ok_then_the_backlog_then_new_messages(channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(500))
    channel.send("basic.consume", queue=queue)
    channel.fill(queue, numbered(500, start=500))
    assert channel.receive().name == "basic.consume-ok"
    deliveries = channel.deliveries(1000)
    assert bodies_of(deliveries) == numbered(1000)
    assert [delivery.delivery_tag for delivery in deliveries] == list(range(1, 1001))


def test_the_broker_can_choose_the_tag(channel: Channel, queue: str) -> None:
    first, second = channel.consume(queue), channel.consume(queue)
    assert first != second
    assert first.startswith("amq.ctag-")


def test_a_repeated_tag(channel: Channel, queue: str) -> None:
    channel.consume(queue, consumer_tag="mine")
    channel.connection.channel().consume(queue, consumer_tag="mine")
    with connection_error(530, "basic.consume", "attempt to reuse consumer tag 'mine'"):
        channel.consume(channel.declare_queue(), consumer_tag="mine")


def test_consumers_take_turns(channel: Channel, queue: str) -> None:
    tags = [channel.consume(queue) for _ in range(3)]
    served = []
    for _ in range(9):
        channel.publish("", queue)
        served.append(channel.delivery().consumer_tag)
    assert sorted(served[:3]) == sorted(tags)
    assert served == served[:3] * 3


def test_no_local_is_ignored(channel: Channel, queue: str) -> None:
    channel.consume(queue, no_local=True)
    channel.publish("", queue, b"my own")
    assert channel.delivery().body == b"my own"


def test_unknown_arguments_are_ignored(channel: Channel, queue: str) -> None:
    channel.consume(queue, arguments={"x-mine": 1})


def test_no_ack_deliveries_are_gone_for_good(channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(3))
    channel.get(queue, no_ack=True)
    channel.consume(queue, no_ack=True)
    channel.deliveries(2)
    channel.close()
    assert channel.connection.channel().drain(queue) == []


def test_cancel_stops_deliveries_and_requeues_nothing(channel: Channel, queue: str) -> None:
    tag = channel.consume(queue, consumer_tag="mine")
    channel.publish("", queue, b"held")
    held = channel.delivery()
    channel.cancel(tag)
    channel.publish("", queue, b"later")
    assert channel.drain_bodies(queue) == [b"later"]
    assert channel.inspect(queue).consumer_count == 0
    channel.consume(queue, consumer_tag="mine")
    channel.ack(held.delivery_tag)
    assert channel.pending(queue) == []


def test_cancelling_an_unknown_tag_succeeds(channel: Channel) -> None:
    channel.cancel("never used")


@pytest.mark.parametrize(("first", "second"), [(True, False), (False, True), (True, True)])
def test_an_exclusive_consumer_has_no_company(
    broker: Broker, channel: Channel, queue: str, first: bool, second: bool
) -> None:
    tag = channel.consume(queue, exclusive=first)
    rival = broker.connect()
    with channel_error(403, "basic.consume", f"queue '{queue}' in vhost '/' in exclusive use"):
        rival.channel().consume(queue, exclusive=second)
    assert rival.channel().try_get(queue) is None
    channel.cancel(tag)
    rival.channel().consume(queue, exclusive=second)


def test_get_counts_what_is_left(channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(2))
    assert channel.get(queue).fields == {
        "delivery_tag": 1,
        "redelivered": False,
        "exchange": "",
        "routing_key": queue,
        "message_count": 1,
    }
    assert channel.get(queue).message_count == 0
    assert channel.try_get(queue) is None


def test_get_and_consume_share_the_delivery_tags(channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(3))
    tags = [channel.get(queue).delivery_tag, channel.get(queue, no_ack=True).delivery_tag]
    channel.consume(queue)
    assert [*tags, channel.delivery().delivery_tag] == [1, 2, 3]
