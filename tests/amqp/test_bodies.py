"""Bodies from empty to the largest allowed."""

import pytest

from tests.harness import frames
from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import DEFAULT_FRAME_MAX
from tests.harness.errors import channel_error

LARGEST = 128 * MIB
FULL_FRAME = DEFAULT_FRAME_MAX - frames.FRAME_OVERHEAD
SIZES = [
    *(0, 1, 7, 4 * KIB, 16 * KIB, 64 * KIB),
    *(FULL_FRAME - 1, FULL_FRAME, FULL_FRAME + 1, 2 * FULL_FRAME),
    *(MIB - 1, MIB, MIB + 1, 5 * MIB, 0, 1),
]


@pytest.mark.threads
@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("consumer_first", [False, True])
def test_all_sizes_arrive_whole_and_in_order(
    broker: Broker, channel: Channel, durable: bool, consumer_first: bool
) -> None:
    queue = channel.declare_queue(durable=durable)
    publisher = broker.connect().channel(confirm=True)
    if consumer_first:
        channel.consume(queue)
    bodies = (sized_body(number, size) for number, size in enumerate(SIZES))
    publisher.fill(queue, bodies, delivery_mode=PERSISTENT)
    if not consumer_first:
        publisher.wait_for_confirms()
        channel.consume(queue)
    for number, size in enumerate(SIZES):
        check_body(channel.delivery().body, number, size)


def test_the_largest_body(channel: Channel, queue: str) -> None:
    channel.publish("", queue, sized_body(1, LARGEST))
    check_body(channel.get(queue, no_ack=True).body, 1, LARGEST)


def test_one_byte_more_is_refused(channel: Channel, queue: str) -> None:
    channel.publish("", queue, bytes(LARGEST + 1))
    text = f"message size {LARGEST + 1} is larger than configured max size {LARGEST}"
    with channel_error(406, "basic.publish", text):
        channel.receive()
    assert channel.connection.channel().drain(queue) == []


@pytest.mark.differs(reason="a message is refused from the size in its header")
@pytest.mark.parametrize("size", [LARGEST + 1, 2**32 + 1, 2**64 - 1])
def test_announcing_too_much_is_enough(channel: Channel, queue: str, size: int) -> None:
    channel.send("basic.publish", routing_key=queue)
    channel.connection.write(frames.header_frame(channel.number, size))
    with channel_error(406, "basic.publish", f"message size {size} is larger"):
        channel.receive()


def test_body_frames_may_be_of_any_size(channel: Channel, queue: str) -> None:
    parts = [b"a", b"", b"bc", bytes(FULL_FRAME), b"d"]
    channel.send("basic.publish", routing_key=queue)
    channel.connection.write(
        frames.header_frame(channel.number, sum(map(len, parts)))
        + b"".join(frames.frame(frames.BODY, channel.number, part) for part in parts)
    )
    assert channel.get(queue).body == b"".join(parts)


def test_a_large_body_is_fanned_out_whole(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    for _ in range(4):
        channel.consume(channel.bound_queue(exchange), no_ack=True)
    channel.publish(exchange, "", sized_body(1, 3 * MIB))
    for delivery in channel.deliveries(4):
        check_body(delivery.body, 1, 3 * MIB)
