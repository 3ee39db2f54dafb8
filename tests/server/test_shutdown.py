"""SIGTERM closes connections with 320, syncs, and exits 0."""

import contextlib
import signal
from itertools import count

import pytest

from tests.harness.bodies import KIB, numbered, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.errors import ConnectionClosed, Disconnected, connection_error
from tests.harness.stoatmq import StoatMQ

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_every_connection_is_told(stoatmq: StoatMQ, number: int) -> None:
    connections = [stoatmq.connect(), stoatmq.connect(vhost="other")]
    channel = connections[0].channel()
    channel.consume(channel.declare_queue(exclusive=True))
    stoatmq.send_signal(number)
    for connection in connections:
        with connection_error(320, "none", "shutdown"):
            connection.wait_for_close()
    assert stoatmq.wait_for_exit() == 0


def test_clients_that_do_not_answer_cannot_hold_it_up(stoatmq: StoatMQ) -> None:
    stoatmq.dial()
    stoatmq.dial().greet()
    half_sent = stoatmq.connect().channel()
    half_sent.connection.write(half_sent.publish_frames("", "key", bytes(1000))[:500])
    publisher, not_reading = stoatmq.connect().channel(), stoatmq.connect().channel()
    queue = publisher.declare_queue()
    not_reading.consume(queue)
    publisher.fill(queue, [bytes(100 * KIB)] * 300)
    publisher.round_trip()
    stoatmq.stop()


def test_what_was_published_without_confirms_is_kept(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    queue = channel.declare_queue(durable=True)
    channel.fill(queue, numbered(500), delivery_mode=PERSISTENT)
    channel.wait_for_ready(queue, 500)
    stoatmq.drop_connections()
    stoatmq.restart()
    assert stoatmq.connect().channel().drain_bodies(queue) == numbered(500)


def test_stopping_under_load_keeps_what_was_confirmed(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    queue = channel.declare_queue(durable=True)
    with contextlib.suppress(ConnectionClosed, Disconnected):
        for number in count():
            channel.publish("", queue, sized_body(number, KIB), delivery_mode=PERSISTENT)
            channel.wait_for_confirms(through=number - 200)
            if number == 1000:
                stoatmq.send_signal(signal.SIGTERM)
    stoatmq.drop_connections()
    assert stoatmq.wait_for_exit() == 0

    stoatmq.start()
    bodies = stoatmq.connect().channel().drain_bodies(queue)
    assert len(bodies) >= channel.confirmed_through
    assert bodies == [sized_body(number, KIB) for number in range(len(bodies))]
