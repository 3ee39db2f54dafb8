"""`durable.remap_max_entries` bounds one step of a compaction."""

import re
from pathlib import Path

import pytest

from tests.harness.bodies import KIB
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import Start, open_publisher
from tests.store.test_compaction import INTERVAL, finish_busy

pytestmark = pytest.mark.stoatmq_only


def upkeep_turns(server: StoatMQ) -> int:
    """How often the thread that compacts has left its core, as it does after each step."""
    statuses = (path.read_text() for path in Path(f"/proc/{server.pid}/task").glob("*/status"))
    status = next(text for text in statuses if "stoatmq-upkeep" in text)
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))


def test_a_step_moves_no_more_than_its_limit(start_stoatmq: Start) -> None:
    count = 4000
    durable = {"remap_max_entries": 1, "partial_compaction_threshold": 0.1, INTERVAL: 1}
    server = start_stoatmq(database={"wal_segment_size": "1MiB"}, durable=durable)
    channel = open_publisher(server, "stuck", "busy")
    channel.fill("stuck", [b"body"] * count, delivery_mode=PERSISTENT)
    channel.fill("busy", [bytes(KIB)] * 2000, delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    before = upkeep_turns(server)
    finish_busy(server)
    server.wait_for_log("compacted segments")
    assert upkeep_turns(server) - before > count / 4  # under 100 with the default
