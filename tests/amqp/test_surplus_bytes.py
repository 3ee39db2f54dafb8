"""A frame that is longer than its fields ends the connection."""

import pytest

from tests.harness.errors import connection_error
from tests.harness.frames import HEARTBEAT, METHOD, encode_method, frame
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

ON_A_CHANNEL = """
    channel.flow exchange.declare exchange.delete exchange.bind exchange.unbind queue.declare
    queue.bind queue.unbind queue.purge queue.delete basic.qos basic.consume basic.cancel
    basic.publish basic.get basic.ack basic.nack basic.reject basic.recover confirm.select
    tx.select tx.commit tx.rollback
""".split()  # noqa: SIM905


def test_a_surplus_byte_after_any_method(stoatmq: StoatMQ) -> None:
    for name in [*ON_A_CHANNEL, "channel.open"]:
        connection = stoatmq.connect()
        number = connection.channel().number + (name == "channel.open")
        connection.write(frame(METHOD, number, encode_method(name) + b"\0"))
        with connection_error(501, name):
            connection.wait_for_close()


def test_a_heartbeat_with_a_payload(stoatmq: StoatMQ) -> None:
    connection = stoatmq.connect()
    connection.write(frame(HEARTBEAT, 0, b"x"))
    with connection_error(501, "none", "a heartbeat has no payload"):
        connection.wait_for_close()
