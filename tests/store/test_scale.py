"""Memory stays within its targets at full scale. `./dev bench` has the timings."""

from collections.abc import Callable

import pytest

from bench import scale
from bench.footprint import DRAIN_OPTIONS, FILL_OPTIONS, backlog_options
from bench.load import LoadTool
from tests.harness.bodies import KIB, MIB
from tests.harness.stoatmq import StoatMQ

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.measures_memory]

MESSAGES = 10_000_000
BODY_BYTES = 16
BACKLOG_LIMIT_BYTES = 48 * MIB
QUEUES = 100_000
QUEUE_LIMIT_BYTES = 2 * KIB


@pytest.fixture
def server(make_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    """Not started yet. The targets are for segments of the default size."""
    return make_stoatmq(database={"wal_segment_size": "256MiB"})


@pytest.mark.parametrize("kind", ["transient", "persistent"])
def test_a_deep_backlog_takes_little_memory(server: StoatMQ, kind: str) -> None:
    tool, queue = LoadTool(server.binary), backlog_options(server, BODY_BYTES)
    persistence = ["--persistent"] if kind == "persistent" else []
    server.start()
    tool.run(*queue, "--fill", MESSAGES, *persistence, *FILL_OPTIONS)
    assert server.peak_rss_bytes() <= BACKLOG_LIMIT_BYTES

    if persistence:
        server.restart(kill=True)
    assert tool.run(*queue, "--drain", MESSAGES, *DRAIN_OPTIONS)["received"] == MESSAGES
    assert server.peak_rss_bytes() <= BACKLOG_LIMIT_BYTES


def test_idle_durable_queues_take_little_memory(server: StoatMQ) -> None:
    queues = scale.idle_queues(server, QUEUES, settle_s=0)
    assert queues.largest_bytes <= QUEUE_LIMIT_BYTES, queues
