"""Opening and closing channels, and how far an error reaches."""

import pytest

from tests.harness import frames
from tests.harness.channel import Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import ChannelClosed, channel_error, connection_error


def test_a_number_can_be_reused_and_starts_afresh(connection: Connection, queue: str) -> None:
    for _ in range(2):
        channel = connection.channel(9, confirm=True)
        channel.publish("", queue)
        channel.wait_for_confirms()
        assert channel.get(queue, no_ack=True).delivery_tag == 1
        channel.close()


def test_many_channels_work_side_by_side(connection: Connection, queue: str) -> None:
    channels = [connection.channel(confirm=True) for _ in range(200)]
    for channel in channels:
        channel.publish("", queue)
    for channel in channels:
        channel.wait_for_confirms()
    channels[0].wait_for_ready(queue, len(channels))


def test_opening_twice(channel: Channel) -> None:
    with connection_error(504, "channel.open", "second 'channel.open' seen"):
        channel.call("channel.open")


@pytest.mark.parametrize("method", ["basic.qos", "channel.close"])
def test_a_method_on_a_channel_that_is_not_open(connection: Connection, method: str) -> None:
    with connection_error(504, method, "expected 'channel.open'"):
        Channel(connection, 7).call(method)


@pytest.mark.differs(reason="RabbitMQ closes the connection with 504, a moment later")
def test_close_ok_on_a_channel_that_is_not_open_is_ignored(channel: Channel) -> None:
    Channel(channel.connection, 7).send("channel.close-ok")
    channel.round_trip()


@pytest.mark.parametrize("method", ["channel.open", "queue.declare", "connection.open"])
def test_a_method_out_of_place_on_channel_zero(connection: Connection, method: str) -> None:
    with connection_error(504, method, "unexpected method in connection state running"):
        connection.control.call(method)


@pytest.mark.parametrize("method", ["queue.declare-ok", "basic.get-empty", "connection.close"])
def test_a_method_out_of_place_on_a_channel(channel: Channel, method: str) -> None:
    channel.send(method)
    with connection_error(503, method):
        channel.receive()


def test_a_channel_error_leaves_the_other_channels_alone(channel: Channel, queue: str) -> None:
    channel.consume(queue)
    failing = channel.connection.channel()
    with channel_error(404):
        failing.inspect(unique_name())
    failing.call("channel.open")
    failing.publish("", queue, b"still here")
    assert channel.delivery().body == b"still here"


def test_all_that_follows_a_channel_error_is_discarded(channel: Channel, queue: str) -> None:
    never_declared = unique_name()
    channel.connection.write(
        frames.method_frame(channel.number, "queue.purge", queue=unique_name())
        + channel.publish_frames("", queue, b"discarded")
        + frames.method_frame(channel.number, "queue.declare", queue=never_declared)
    )
    with channel_error(404, "queue.purge"):
        channel.receive()
    channel.call("channel.open")
    assert channel.drain(queue) == []
    assert not channel.has_queue(never_declared)


def test_both_sides_may_close_at_once(channel: Channel) -> None:
    channel.connection.write(
        frames.method_frame(channel.number, "queue.purge", queue=unique_name())
        + frames.method_frame(channel.number, "channel.close", reply_code=200)
    )
    with pytest.raises(ChannelClosed):
        channel.receive()
    channel.receive("channel.close-ok")
    channel.connection.channel().round_trip()


def test_a_long_reason_is_cut_to_fit(channel: Channel) -> None:
    with channel_error(404, "queue.declare", "no queue '" + "n" * 200):
        channel.inspect("n" * 255)


def test_flow_can_be_turned_on_but_not_off(channel: Channel) -> None:
    assert channel.call("channel.flow", active=True).active
    with connection_error(540, "channel.flow", "active=false"):
        channel.call("channel.flow", active=False)


def test_access_request_is_granted(channel: Channel) -> None:
    assert channel.call("access.request", realm="/data").ticket == 1


def test_no_wait_methods_take_effect_without_a_reply(channel: Channel) -> None:
    queue, inner, outer = unique_name(), unique_name(), unique_name()
    link = {"destination": inner, "source": outer}
    channel.send("queue.declare", queue=queue, no_wait=True)
    channel.send("exchange.declare", exchange=inner, type="fanout", no_wait=True)
    channel.send("exchange.declare", exchange=outer, type="fanout", no_wait=True)
    channel.send("exchange.bind", **link, no_wait=True)
    channel.send("queue.bind", queue=queue, exchange=inner, no_wait=True)
    channel.publish(outer, "", b"purged")
    channel.send("queue.purge", queue=queue, no_wait=True)
    channel.send("basic.consume", queue=queue, consumer_tag="tag", no_wait=True)
    channel.publish(outer, "", b"delivered")
    assert channel.receive().body == b"delivered"

    channel.send("basic.cancel", consumer_tag="tag", no_wait=True)
    channel.send("exchange.unbind", **link, no_wait=True)
    channel.send("exchange.delete", exchange=outer, if_unused=True, no_wait=True)
    channel.send("queue.delete", queue=queue, if_unused=True, no_wait=True)
    channel.send("confirm.select", no_wait=True)
    assert channel.pending() == []
    assert not channel.has_queue(queue)
    assert not channel.has_exchange(outer)


def test_pipelined_requests_are_answered_in_order(channel: Channel) -> None:
    """Durable declarations wait for the disk, and the others must not overtake them."""
    names = [unique_name() for _ in range(12)]
    channel.connection.write(
        b"".join(
            frames.method_frame(channel.number, "queue.declare", queue=name, durable=index % 3 == 0)
            for index, name in enumerate(names)
        )
        + frames.method_frame(channel.number, "basic.get", queue=names[0])
        + frames.method_frame(channel.number, "queue.delete", queue=names[0])
        + frames.method_frame(channel.number, "channel.close", reply_code=200)
    )
    assert [channel.receive().queue for _ in names] == names
    for reply in ["basic.get-empty", "queue.delete-ok", "channel.close-ok"]:
        assert channel.receive().name == reply
