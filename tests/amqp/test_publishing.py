"""What a publish needs, and the return of mandatory messages."""

import pytest

from tests.harness import frames
from tests.harness.bodies import check_body, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.errors import channel_error, connection_error


def test_a_missing_exchange(channel: Channel) -> None:
    name = unique_name()
    channel.publish(name, "key", bytes(300_000))
    with channel_error(404, "basic.publish", f"no exchange '{name}' in vhost '/'"):
        channel.receive()
    channel.connection.channel().round_trip()


def test_an_exchange_deleted_since_the_last_publish(broker: Broker, channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    channel.publish(exchange, "")
    channel.round_trip()
    broker.connect().channel().call("exchange.delete", exchange=exchange)
    channel.publish(exchange, "")
    with channel_error(404, "basic.publish"):
        channel.receive()


def test_an_internal_exchange(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout", internal=True)
    channel.publish(exchange, "")
    text = f"cannot publish to internal exchange '{exchange}' in vhost '/'"
    with channel_error(403, "basic.publish", text):
        channel.receive()


def test_immediate(channel: Channel, queue: str) -> None:
    channel.connection.write(
        frames.method_frame(channel.number, "basic.publish", routing_key=queue, immediate=True)
        + frames.header_frame(channel.number, 0)
    )
    with connection_error(540, "basic.publish", "immediate=true"):
        channel.receive()


def test_an_unroutable_message_is_dropped(channel: Channel) -> None:
    channel.publish("", unique_name())
    assert channel.pending() == []


@pytest.mark.parametrize("size", [0, 100, 300_000])
def test_an_unroutable_mandatory_message_is_returned_whole(channel: Channel, size: int) -> None:
    exchange = channel.declare_exchange("direct")
    properties = {"message_id": "id", "headers": {"a": 1}, "delivery_mode": 2}
    channel.publish(exchange, "nowhere", sized_body(1, size), mandatory=True, **properties)
    returned = channel.receive("basic.return")
    assert returned.fields == {
        "reply_code": 312,
        "reply_text": "NO_ROUTE",
        "exchange": exchange,
        "routing_key": "nowhere",
    }
    assert returned.properties == properties
    check_body(returned.body, 1, size)


def test_a_routed_mandatory_message_is_not_returned(channel: Channel, queue: str) -> None:
    channel.publish("", queue, mandatory=True)
    assert channel.pending(queue) == []


def test_reaching_only_another_exchange_is_not_routed(channel: Channel) -> None:
    source = channel.declare_exchange("fanout")
    channel.bind_exchange(channel.declare_exchange("fanout"), source)
    channel.publish(source, "", mandatory=True)
    assert channel.receive("basic.return").exchange == source


def test_a_queue_deleted_since_the_last_publish(channel: Channel, queue: str) -> None:
    channel.publish("", queue, b"routed", mandatory=True)
    channel.call("queue.delete", queue=queue)
    channel.publish("", queue, b"returned", mandatory=True)
    assert channel.receive("basic.return").body == b"returned"


def test_messages_on_two_channels_may_interleave(channel: Channel, queue: str) -> None:
    other = channel.connection.channel()
    numbers = (channel.number, other.number)
    channel.connection.write(
        b"".join(frames.method_frame(n, "basic.publish", routing_key=queue) for n in numbers)
        + b"".join(frames.header_frame(n, 2) for n in numbers)
        + b"".join(frames.frame(frames.BODY, n, b"%d" % n) for n in numbers * 2)
    )
    channel.wait_for_ready(queue, 2)
    assert sorted(channel.drain_bodies(queue)) == [b"11", b"22"]


def test_a_message_may_come_a_byte_at_a_time(broker: Broker, channel: Channel) -> None:
    queue, bystander = channel.declare_queue(), broker.connect().channel()
    for byte in channel.publish_frames("", queue, b"slowly", message_id="id"):
        channel.connection.write(bytes([byte]))
        bystander.round_trip()
    assert channel.get(queue).body == b"slowly"


def test_an_unfinished_message_is_not_delivered(broker: Broker, channel: Channel) -> None:
    queue, publisher = channel.declare_queue(), broker.connect().channel()
    marker = publisher.declare_queue(exclusive=True)
    publisher.publish("", queue, b"finished")
    publisher.round_trip()
    publisher.connection.write(publisher.publish_frames("", queue, bytes(300_000))[:200_000])
    publisher.connection.drop()
    channel.wait_for_deletion(marker)
    assert channel.drain_bodies(queue) == [b"finished"]


def test_messages_sent_just_before_close_are_kept(broker: Broker, channel: Channel) -> None:
    queue, publisher = channel.declare_queue(durable=True), broker.connect().channel()
    publisher.fill(queue, [b"body"] * 500, delivery_mode=PERSISTENT)
    publisher.close()
    publisher.connection.close()
    channel.wait_for_ready(queue, 500)
