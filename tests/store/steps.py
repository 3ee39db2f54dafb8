"""Steps that the tests of the store share."""

import contextlib
from collections.abc import Callable, Iterable

from tests.harness.bodies import KIB, check_body, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import HEEDS_BLOCKING
from tests.harness.stoatmq import StoatMQ

Start = Callable[..., StoatMQ]
Restart = Callable[[StoatMQ], None]

PREFETCH = 200
# The sockets' buffers take this much, so writing it ends even if the broker has stopped reading.
BURST_BYTES = 64 * KIB


def store(server: StoatMQ, queue: str, numbers: Iterable[int], size: int) -> None:
    """Publishes persistent messages to a durable queue, and waits for their confirms."""
    channel = server.connect().channel(confirm=True)
    channel.declare_queue(queue, durable=True)
    channel.fill(queue, (sized_body(number, size) for number in numbers), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.connection.close()


def consume_all(server: StoatMQ, queue: str, numbers: Iterable[int], size: int) -> None:
    """Requires that `queue` holds just these messages, whole and in order, and acks them."""
    wanted = list(numbers)
    channel = server.connect().channel()
    assert channel.inspect(queue).message_count == len(wanted)
    channel.qos(PREFETCH)
    channel.consume(queue)
    for tag, number in enumerate(wanted, start=1):
        check_body(channel.delivery().body, number, size)
        if tag % (PREFETCH // 4) == 0 or tag == len(wanted):
            channel.ack(tag, multiple=True)
    assert channel.pending(queue) == []
    channel.connection.close()


def look_at_all(server: StoatMQ, queue: str, numbers: Iterable[int], size: int) -> None:
    """Like `consume_all`, but leaves them in the queue."""
    wanted = list(numbers)
    channel = server.connect().channel()
    assert channel.inspect(queue).message_count == len(wanted)
    channel.consume(queue)
    for number in wanted:
        check_body(channel.delivery().body, number, size)
    channel.connection.close()


def segment_bytes(server: StoatMQ) -> int:
    total = 0
    for segment in server.segments():
        with contextlib.suppress(FileNotFoundError):
            total += segment.stat().st_size
    return total


def open_publisher(server: StoatMQ, *queues: str) -> Channel:
    """A channel with confirms, on a connection that is told when it is blocked."""
    channel = server.connect(client_properties=HEEDS_BLOCKING).channel(confirm=True)
    for queue in queues:
        channel.declare_queue(queue, durable=True)
    return channel


def is_confirmed_unless_blocked(channel: Channel) -> bool:
    """Waits until all that was published is confirmed, or the connection is blocked."""
    while channel.confirmed_through < channel.published:
        if channel.inbox:
            channel.wait_for_confirms(through=channel.confirmed_through + 1)
        elif channel.connection.is_blocked:
            return False
        else:
            channel.connection.read_method()
    return True


def publish_until_blocked(
    channel: Channel,
    queue_of: Callable[[int], str],
    size: int,
    most_bytes: int,
    delivery_mode: int = PERSISTENT,
) -> None:
    """Numbers the messages by how many the channel has published before."""
    while is_confirmed_unless_blocked(channel):
        assert channel.published * size <= most_bytes, "the publisher was never blocked"
        numbers = range(channel.published, channel.published + max(BURST_BYTES // size, 1))
        burst = (
            channel.publish_frames(
                "", queue_of(n), sized_body(n, size), delivery_mode=delivery_mode
            )
            for n in numbers
        )
        channel.connection.write(b"".join(burst))
