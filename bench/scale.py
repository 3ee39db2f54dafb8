"""Measures StoatMQ at sizes that its peers are not asked to match.

Each function takes a broker that has never been started, and returns its rows' figures.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ

from .bulk import Calls, batches
from .footprint import DRAIN_OPTIONS, FILL_OPTIONS, backlog_options, time_start
from .load import LoadFailed, LoadTool
from .results import KIB, MIB

STUCK_EVERY_MIB = 100
FINISHED_BODY_BYTES = 4 * KIB
FINISHED_OPTIONS = ("--persistent", "--confirms", 1000, "--prefetch", 1000, "--ack-every", 100)
STAT_BLOCK_BYTES = 512


class IdleQueues(NamedTuple):
    """Sizes are what one queue adds to the memory of an empty broker."""

    declared_bytes: float
    used_bytes: float
    restarted_bytes: float
    start_s: float

    @property
    def largest_bytes(self) -> float:
        return max(self.declared_bytes, self.used_bytes, self.restarted_bytes)


def transient_backlog(broker: StoatMQ, tool: LoadTool, count: int) -> tuple[float, ...]:
    broker.start()
    tool.run(*backlog_options(broker), "--fill", count, *FILL_OPTIONS)
    tool.run(*backlog_options(broker), "--drain", count, *DRAIN_OPTIONS)
    return (broker.peak_rss_bytes(),)


def idle_queues(broker: StoatMQ, count: int, settle_s: float) -> IdleQueues:
    def settled_bytes() -> int:
        time.sleep(settle_s)
        return broker.rss_bytes()

    names = [f"bench-idle-{number}" for number in range(count)]
    broker.start()
    empty_bytes = settled_bytes()
    with _new_channel(broker) as channel:
        declare_all(channel, names)
    declared_bytes = settled_bytes()
    with _new_channel(broker) as channel:
        _pass_a_message_through(channel, names)
    used_bytes = settled_bytes()

    broker.kill()
    start_s = time_start(broker, lambda connection: connection.channel().inspect(names[-1]))
    readings = declared_bytes, used_bytes, settled_bytes()
    declared, used, restarted = ((reading - empty_bytes) / count for reading in readings)
    return IdleQueues(declared, used, restarted, start_s)


def stuck_messages(
    broker: StoatMQ, tool: LoadTool, traffic_mib: int, reclaim_s: float
) -> tuple[float, ...]:
    broker.start()
    stuck = []
    with _new_channel(broker) as channel:
        queue = channel.declare_queue(durable=True)
        for done_mib in range(0, traffic_mib, STUCK_EVERY_MIB):
            stuck.append(f"stuck at {done_mib} MiB".encode())
            channel.publish("", queue, stuck[-1], delivery_mode=PERSISTENT)
            channel.wait_for_confirms()
            count = min(STUCK_EVERY_MIB, traffic_mib - done_mib) * MIB // FINISHED_BODY_BYTES
            load = ("--count", count, "--size", FINISHED_BODY_BYTES, *FINISHED_OPTIONS)
            tool.run("--url", broker.url, *load)
    time.sleep(reclaim_s)
    figures = allocated_bytes(broker.data_dir.rglob("*")), allocated_bytes(broker.segments())

    broker.restart(kill=True)
    with _new_channel(broker) as channel:
        if channel.drain_bodies(queue) != stuck:
            raise LoadFailed("the stuck messages did not all come back in order")
    return figures


@contextlib.contextmanager
def _new_channel(broker: StoatMQ) -> Iterator[Channel]:
    connection = broker.connect()
    yield connection.channel(confirm=True)
    connection.close()


def declare_all(channel: Channel, names: list[str]) -> None:
    Calls(channel, "queue.declare", ({"queue": name, "durable": True} for name in names)).make()


def _pass_a_message_through(channel: Channel, names: list[str]) -> None:
    """All hold theirs at once, so that none can reuse the memory that another has given up."""
    for batch in batches(names):
        for name in batch:
            channel.publish("", name, name.encode(), delivery_mode=PERSISTENT)
        channel.wait_for_confirms()
    for batch in batches(names):
        for name in batch:
            channel.send("basic.get", queue=name)
        for name in batch:
            message = channel.receive("basic.get-ok", "basic.get-empty")
            if message.body != name.encode():
                raise LoadFailed(f"{name} did not return its message")
        channel.ack(message.delivery_tag, multiple=True)


def allocated_bytes(paths: Iterable[Path]) -> int:
    blocks = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # the broker has just reclaimed it
            blocks += path.stat().st_blocks
    return blocks * STAT_BLOCK_BYTES
