"""Steps that the tests of the store share."""

from collections.abc import Iterable

from tests.harness.bodies import check_body, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ

PREFETCH = 200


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
