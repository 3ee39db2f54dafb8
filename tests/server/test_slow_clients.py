"""A client that does not read costs bounded memory, and holds up nobody else."""

import contextlib
from collections.abc import Callable

import pytest

from tests.harness import frames
from tests.harness.bodies import KIB, MIB, check_body, number_of, sized_body
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.errors import connection_error
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

MEMORY_LIMIT = 200 * MIB
BODY_SIZE = 100 * KIB
FAR_MORE = 3 * MEMORY_LIMIT // BODY_SIZE


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(database={"wal_segment_size": "32MiB"})


def publish_numbered(server: StoatMQ, queue: str, count: int, delivery_mode: int = 1) -> None:
    publisher = server.connect().channel(confirm=True)
    bodies = (sized_body(number, BODY_SIZE) for number in range(count))
    publisher.fill(queue, bodies, delivery_mode=delivery_mode)
    publisher.wait_for_confirms()


@pytest.mark.measures_memory
@pytest.mark.parametrize(("delivery_mode", "no_ack"), [(1, True), (PERSISTENT, False)])
def test_a_stalled_consumer_costs_bounded_memory(
    stoatmq: StoatMQ, delivery_mode: int, no_ack: bool
) -> None:
    consumer = stoatmq.connect().channel()
    queue = consumer.declare_queue(durable=True)
    consumer.consume(queue, no_ack=no_ack)
    publish_numbered(stoatmq, queue, FAR_MORE, delivery_mode)
    assert stoatmq.peak_rss_bytes() < MEMORY_LIMIT

    for number in range(FAR_MORE):
        delivery = consumer.delivery()
        check_body(delivery.body, number, BODY_SIZE)
        if not no_ack:
            consumer.ack(delivery.delivery_tag)
    assert stoatmq.peak_rss_bytes() < MEMORY_LIMIT


@pytest.mark.threads
def test_a_stalled_consumer_is_passed_over(stoatmq: StoatMQ) -> None:
    total = 1000
    stalled, lively = stoatmq.connect().channel(), stoatmq.connect().channel()
    queue = stalled.declare_queue()
    stalled.consume(queue)
    publish_numbered(stoatmq, queue, total)
    left = lively.inspect(queue).message_count
    assert left > total // 2

    lively.consume(queue, no_ack=True)
    numbers = [number_of(lively.delivery().body) for _ in range(total // 2)]
    stalled.connection.drop()
    numbers += [number_of(lively.delivery().body) for _ in range(total // 2)]
    assert sorted(numbers) == list(range(total))


@pytest.mark.measures_memory
def test_unread_returns_cost_bounded_memory(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    message = channel.publish_frames("", unique_name(), bytes(BODY_SIZE), mandatory=True)
    # The time-out is how this client learns that the broker has stopped reading from it.
    channel.connection.socket.settimeout(1)
    with contextlib.suppress(TimeoutError):
        for _ in range(FAR_MORE):
            channel.connection.write(message)
    stoatmq.connect().channel().round_trip()
    assert stoatmq.peak_rss_bytes() < MEMORY_LIMIT


def announce_largest_body(channel: Channel) -> None:
    channel.send("basic.publish", routing_key="key")
    channel.connection.write(frames.header_frame(channel.number, 128 * MIB))


@pytest.mark.measures_memory
def test_announcing_a_body_costs_no_memory(stoatmq: StoatMQ) -> None:
    for _ in range(20):
        connection = stoatmq.connect()
        announce_largest_body(connection.channel())
        connection.channel().round_trip()
    assert stoatmq.peak_rss_bytes() < MEMORY_LIMIT


def test_unfinished_messages_on_one_connection_are_limited(stoatmq: StoatMQ) -> None:
    connection = stoatmq.connect()
    for _ in range(4):
        announce_largest_body(connection.channel())
    announce_largest_body(connection.channel())
    with connection_error(506, "basic.publish", "unfinished messages"):
        connection.wait_for_close()
