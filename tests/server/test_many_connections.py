"""Many clients at once, and more of them than there are file descriptors."""

from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.stoatmq_only


def open_sockets(server: StoatMQ) -> int:
    descriptors = Path(f"/proc/{server.pid}/fd").iterdir()
    return sum(descriptor.is_socket() for descriptor in descriptors)


@pytest.mark.threads
def test_a_message_reaches_hundreds_of_connections(stoatmq: StoatMQ) -> None:
    idle_sockets = open_sockets(stoatmq)
    channels = [stoatmq.connect().channel(confirm=True) for _ in range(300)]
    for channel in channels:
        queue = channel.declare_queue(exclusive=True)
        channel.bind(queue, "amq.fanout")
        channel.consume(queue)
    channels[0].publish("amq.fanout", "", b"to all")
    assert all(channel.delivery().body == b"to all" for channel in channels)

    durable = channels[0].declare_queue(durable=True)
    for channel in channels:
        channel.publish("", durable, delivery_mode=PERSISTENT)
    for channel in channels:
        channel.wait_for_confirms()

    stoatmq.drop_connections()
    wait_until(lambda: open_sockets(stoatmq) == idle_sockets, "the sockets to be closed")


def test_running_out_of_descriptors(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    server.wrapper = ["prlimit", "--nofile=128"]
    server.start()
    channel = server.connect().channel(confirm=True)
    queue = channel.declare_queue(durable=True)
    sockets_before = open_sockets(server)

    crowd = [server.dial() for _ in range(200)]
    # Enough to need new segments while the crowd holds all the descriptors that it can get.
    channel.fill(queue, [bytes(100_000)] * 150, delivery_mode=PERSISTENT)
    channel.wait_for_confirms()

    for connection in crowd:
        connection.drop()
    wait_until(lambda: open_sockets(server) == sockets_before, "the sockets to be closed")
    assert server.connect().channel().inspect(queue).message_count == 150
