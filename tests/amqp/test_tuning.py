"""frame_max and channel_max."""

import pytest

from tests.harness import frames
from tests.harness.bodies import check_body, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import connection_error

SMALLEST_FRAME_MAX = pytest.param(4096, marks=pytest.mark.differs(reason="4096 is accepted"))


def publish_in_one_frame(channel: Channel, queue: str, body: bytes) -> None:
    channel.connection.write(
        frames.method_frame(channel.number, "basic.publish", routing_key=queue)
        + frames.header_frame(channel.number, len(body))
        + frames.frame(frames.BODY, channel.number, body)
    )


def test_the_offer(broker: Broker) -> None:
    tune = broker.dial().log_in()
    assert (tune.channel_max, tune.frame_max) == (2047, 131072)


@pytest.mark.parametrize("frame_max", [SMALLEST_FRAME_MAX, 8192, 100_000])
def test_bodies_are_cut_to_the_frame_max_of_the_consumer(
    broker: Broker, channel: Channel, queue: str, frame_max: int
) -> None:
    sizes = [frame_max - 9, frame_max - 8, frame_max - 7, 2 * (frame_max - 8), 300_000]
    consumer = broker.connect(frame_max=frame_max).channel()
    consumer.consume(queue)
    channel.fill(queue, [sized_body(size, size) for size in sizes])
    for size in sizes:
        check_body(consumer.delivery().body, size, size)


@pytest.mark.differs(reason="a refusal during the handshake says why")
@pytest.mark.parametrize(
    ("name", "value"), [("frame_max", 4095), ("frame_max", 131073), ("channel_max", 2048)]
)
def test_an_answer_out_of_range(broker: Broker, name: str, value: int) -> None:
    with connection_error({502, 530}, text=name):
        broker.connect(**{name: value})


def test_a_frame_eight_bytes_over_frame_max_is_tolerated(broker: Broker, queue: str) -> None:
    channel = broker.connect(frame_max=8192).channel()
    publish_in_one_frame(channel, queue, sized_body(1, 8192))
    check_body(channel.get(queue).body, 1, 8192)


@pytest.mark.parametrize("size", [8193, 20_000])
def test_a_larger_frame_is_refused(broker: Broker, queue: str, size: int) -> None:
    channel = broker.connect(frame_max=8192).channel()
    publish_in_one_frame(channel, queue, bytes(size))
    with connection_error(501, "none"):
        channel.receive()


def test_channel_max_limits_how_many_are_open_and_not_their_numbers(broker: Broker) -> None:
    connection = broker.connect(channel_max=2)
    connection.channel(65535).round_trip()
    connection.channel(3).close()
    connection.channel(4)
    text = "number of channels opened (2) has reached the negotiated channel_max (2)"
    with connection_error(530, "none", text):
        connection.channel(1)
