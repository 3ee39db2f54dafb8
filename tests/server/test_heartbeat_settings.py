"""heartbeat.server_interval and heartbeat.timeout."""

import time
from collections.abc import Callable

import pytest

from tests.harness.errors import Disconnected
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.stoatmq_only


def test_the_default_proposal(stoatmq: StoatMQ) -> None:
    assert stoatmq.dial().log_in().heartbeat == 30


@pytest.mark.parametrize("seconds", [0, 7])
def test_the_interval_is_proposed(start_stoatmq: Callable[..., StoatMQ], seconds: int) -> None:
    server = start_stoatmq(heartbeat={"server_interval": f"{seconds}s"})
    assert server.dial().log_in().heartbeat == seconds


def test_the_timeout_scales_with_the_answer(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(heartbeat={"server_interval": "100s", "timeout": "300s"})
    earliest_drop = time.monotonic() + 2.9
    connection = server.connect(heartbeat=1)
    channel = connection.channel()
    queue = channel.declare_queue()
    channel.publish("", queue)
    channel.get(queue)

    wait_until(connection.has_ended, "the silent client to be dropped")
    assert time.monotonic() > earliest_drop
    with pytest.raises(Disconnected):
        connection.wait_for_close()
    server.connect().channel().wait_for_ready(queue, 1)
