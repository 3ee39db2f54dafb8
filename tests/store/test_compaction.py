"""A few stuck messages don't keep the segments of much finished traffic on the disk."""

import random
import re
from collections.abc import Iterable
from typing import Any

import pytest

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.stomp.steps import let_time_pass
from tests.store.steps import (
    Start,
    consume_all,
    look_at_all,
    open_publisher,
    segment_bytes,
    store,
)
from tests.store.test_damage import flip_byte

pytestmark = pytest.mark.stoatmq_only

SIZE = 16 * KIB
PER_SEGMENT = 50
SEGMENTS = 12
FEW_SEGMENTS_BYTES = 4 * MIB
INTERVAL = "partial_compaction_interval_secs"
AN_HOUR = {INTERVAL: 3600}


@pytest.fixture
def start(start_stoatmq: Start) -> Start:
    def start(database: dict[str, Any] | None = None, **durable: Any) -> StoatMQ:
        return start_stoatmq(
            database={"wal_segment_size": "1MiB", **(database or {})},
            durable={INTERVAL: 1, **durable},
            stomp={"enable": True},
        )

    return start


def bury(
    channel: Channel, numbers: Iterable[int], size: int = SIZE, exchange: str = "", **options: Any
) -> None:
    """Publishes to "stuck", with nearly a segment of messages for "busy" after each."""
    options.setdefault("delivery_mode", PERSISTENT)
    channel.declare_queue("busy", durable=True)
    for number in numbers:
        channel.publish(exchange, "stuck", sized_body(number, size), **options)
        channel.fill("busy", [bytes(SIZE)] * (PER_SEGMENT - 1), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()


def finish_busy(server: StoatMQ) -> None:
    channel = server.connect().channel()
    count = channel.inspect("busy").message_count
    channel.consume("busy")
    channel.ack(channel.deliveries(count)[-1].delivery_tag, multiple=True)
    channel.connection.close()


def compacted(server: StoatMQ) -> list[range]:
    found = re.findall(r"compacted segments (\d+) to (\d+)", server.log)
    return [range(int(first), int(last) + 1) for first, last in found]


def wait_for_compaction(server: StoatMQ, most_bytes: int = FEW_SEGMENTS_BYTES) -> None:
    server.wait_for_log("compacted segments")
    wait_until(lambda: segment_bytes(server) <= most_bytes, f"the log to be {most_bytes} bytes")


def check_across_restarts(server: StoatMQ, queue: str, numbers: range, size: int = SIZE) -> None:
    for kill in (True, False):
        look_at_all(server, queue, numbers, size)
        server.drop_connections()
        server.restart(kill=kill)
    consume_all(server, queue, numbers, size)


def test_one_stuck_message(start: Start) -> None:
    server = start()
    store(server, "stuck", [0], SIZE)
    store(server, "busy", range(SEGMENTS * PER_SEGMENT), SIZE)
    first = server.segments()[0]
    finish_busy(server)
    wait_for_compaction(server)
    assert first.stat().st_size < 4 * SIZE
    check_across_restarts(server, "stuck", range(1))


@pytest.mark.threads
@pytest.mark.parametrize("step", [1, 100_000])
def test_a_stuck_message_in_every_segment(start: Start, step: int) -> None:
    server = start(remap_max_entries=step)
    bury(open_publisher(server, "stuck"), range(SEGMENTS))
    assert len(server.segments()) >= SEGMENTS - 2
    finish_busy(server)
    wait_for_compaction(server)
    server.drop_connections()
    server.restart(kill=step == 1)
    check_across_restarts(server, "stuck", range(SEGMENTS))
    consume_all(server, "busy", [], SIZE)


def test_stuck_transient_messages(start: Start) -> None:
    server = start()
    channel = open_publisher(server, "stuck")
    # Only what comes after these is too much to keep in memory.
    head = 13 * MIB // SIZE
    channel.fill("stuck", (sized_body(number, SIZE) for number in range(head)))
    channel.wait_for_confirms()
    head_bytes = segment_bytes(server)
    bury(channel, range(head, head + SEGMENTS), delivery_mode=1)
    last = sized_body(head + SEGMENTS - 1, SIZE)
    wait_until(lambda: any(last in s.read_bytes() for s in server.segments()[-3:]), "it to spill")
    finish_busy(server)
    wait_for_compaction(server, head_bytes + FEW_SEGMENTS_BYTES)
    look_at_all(server, "stuck", range(head + SEGMENTS), SIZE)
    server.restart(kill=True)
    consume_all(server, "stuck", [], SIZE)


def test_fanned_out_messages_stay_only_where_they_are_unfinished(start: Start) -> None:
    server = start()
    channel = open_publisher(server, "all", "half", "none")
    for queue in ("all", "half", "none"):
        channel.bind(queue, "amq.fanout")
    bury(channel, range(SEGMENTS), exchange="amq.fanout")
    consume_all(server, "none", range(SEGMENTS), SIZE)
    for number in range(SEGMENTS):
        message = channel.get("half")
        if number % 2:
            channel.ack(message.delivery_tag)
    channel.connection.close()
    finish_busy(server)
    wait_for_compaction(server)
    body = sized_body(4, SIZE)
    assert sum(segment.read_bytes().count(body) for segment in server.segments()) == 1
    look_at_all(server, "half", range(0, SEGMENTS, 2), SIZE)
    check_across_restarts(server, "all", range(SEGMENTS))
    consume_all(server, "half", range(0, SEGMENTS, 2), SIZE)
    consume_all(server, "none", [], SIZE)


def test_stuck_large_bodies(start: Start) -> None:
    size = 300 * KIB
    server = start()
    bury(open_publisher(server, "stuck"), range(SEGMENTS), size)
    finish_busy(server)
    wait_for_compaction(server, SEGMENTS * size + FEW_SEGMENTS_BYTES)
    check_across_restarts(server, "stuck", range(SEGMENTS), size)


def test_a_stream_keeps_its_messages_and_offsets(start: Start) -> None:
    server = start()
    channel = open_publisher(server)
    channel.declare_queue("stuck", durable=True, arguments={"x-queue-type": "stream"})
    bury(channel, range(SEGMENTS))
    finish_busy(server)
    wait_for_compaction(server)
    for kill in (True, False, None):
        for offset, first in (("first", 0), (5, 5)):
            reader = server.connect().channel()
            reader.qos(100)
            reader.consume("stuck", arguments={"x-stream-offset": offset})
            for number in range(first, SEGMENTS):
                message = reader.delivery()
                check_body(message.body, number, SIZE)
                assert message.properties["headers"]["x-stream-offset"] == number
        server.drop_connections()
        if kill is not None:
            server.restart(kill=kill)


def test_unacknowledged_deliveries_can_be_answered_afterwards(start: Start) -> None:
    server = start()
    channel = open_publisher(server, "stuck")
    bury(channel, range(SEGMENTS))
    tags = [channel.get("stuck").delivery_tag for _ in range(6)]
    client = server.connect_stomp()
    client.subscribe("/queue/stuck", ack="client-individual")
    frames = client.messages(SEGMENTS - 6)
    finish_busy(server)
    wait_for_compaction(server)

    channel.ack(tags[1], multiple=True)
    client.ack(frames[-1])
    client.disconnect()
    channel.connection.close()
    open_publisher(server, "a synced change")
    check_across_restarts(server, "stuck", range(2, SEGMENTS - 1))


def test_a_compacted_file_is_compacted_again(start: Start) -> None:
    server = start()
    channel = open_publisher(server, "stuck")
    bury(channel, range(SEGMENTS))
    finish_busy(server)
    wait_for_compaction(server)
    earlier = wait_until(lambda: compacted(server), "the first pass to be logged")
    tags = [channel.get("stuck").delivery_tag for _ in range(SEGMENTS)]
    for tag in tags[1:-1]:
        channel.ack(tag)
    bury(channel, range(SEGMENTS, SEGMENTS + 5))
    channel.connection.close()
    finish_busy(server)
    wait_until(lambda: any(1 in run for run in compacted(server)[len(earlier) :]), "a second pass")
    wanted = [0, *range(SEGMENTS - 1, SEGMENTS + 5)]
    look_at_all(server, "stuck", wanted, SIZE)
    server.restart(kill=True)
    consume_all(server, "stuck", wanted, SIZE)


@pytest.mark.threads
def test_a_consumer_reads_on_while_its_segments_are_replaced(start: Start, seed: int) -> None:
    server = start(**AN_HOUR, remap_max_entries=3)
    channel = open_publisher(server, "stuck", "busy")
    count, chooser = 1500, random.Random(seed)
    for number in range(count):
        channel.publish("", "stuck", sized_body(number, KIB), delivery_mode=PERSISTENT)
        channel.publish("", "busy", bytes(chooser.randrange(SIZE)), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.call("queue.purge", queue="busy")
    server.drop_connections()
    server.configure(durable={INTERVAL: 1})
    server.restart()

    # A stream of consumers that each leave at once has the queue read from the disk all the time.
    def read_and_check() -> bool:
        is_done = segment_bytes(server) <= FEW_SEGMENTS_BYTES + count * KIB
        look_at_all(server, "stuck", range(count), KIB)
        return is_done

    wait_until(read_and_check, "compaction to finish")
    server.restart(kill=True)
    consume_all(server, "stuck", range(count), KIB)


@pytest.mark.parametrize(
    ("setting", "value", "is_held_back"),
    [
        ("partial_compaction_threshold", 0.7, True),
        ("partial_compaction_min_reclaim_ratio", 0.7, True),
        ("partial_compaction_min_reclaim_bytes", "2MiB", True),
        ("partial_compaction_threshold", 0.55, False),
    ],
)
def test_thresholds(start: Start, setting: str, value: Any, is_held_back: bool) -> None:
    """The first segment is 60% finished. The oldest goes first, so later ones are the fence."""
    server = start(**AN_HOUR, segment_max_messages=PER_SEGMENT)
    channel = open_publisher(server, "stuck", "busy")
    stuck = iter(range(1000))
    for live in (20, PER_SEGMENT, 1, 1, 1, 1, 1):
        bodies = [sized_body(next(stuck), SIZE) for _ in range(live)]
        channel.fill("stuck", bodies, delivery_mode=PERSISTENT)
        channel.fill("busy", [bytes(SIZE)] * (PER_SEGMENT - live), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.call("queue.purge", queue="busy")
    server.drop_connections()
    # Just short of what compacting the first segment gains.
    lenient = {"partial_compaction_min_reclaim_ratio": 0.5}
    lenient_bytes = {"partial_compaction_min_reclaim_bytes": "400KiB"}
    server.configure(durable={INTERVAL: 1, **lenient, **lenient_bytes, setting: value})
    server.restart()

    wait_until(lambda: any(4 in run for run in compacted(server)), "the later segments' turn")
    assert any(1 in run for run in compacted(server)) != is_held_back
    assert not any(2 in run for run in compacted(server))
    consume_all(server, "stuck", range(next(stuck)), SIZE)


def test_the_interval_holds_it_back(start: Start) -> None:
    server = start(**AN_HOUR)
    bury(open_publisher(server, "stuck"), range(5))
    finish_busy(server)
    let_time_pass(server, 2)
    assert compacted(server) == []


def test_too_many_segments_override_the_thresholds(start: Start) -> None:
    server = start(
        {"wal_segment_count": 3},
        **AN_HOUR,
        partial_compaction_threshold=1,
        partial_compaction_min_reclaim_ratio=1,
        partial_compaction_min_reclaim_bytes="1GiB",
    )
    bury(open_publisher(server, "stuck"), range(SEGMENTS))
    assert '"warn"' in server.wait_for_log("database.wal_segment_count")
    finish_busy(server)
    wait_for_compaction(server, 5 * MIB)
    check_across_restarts(server, "stuck", range(SEGMENTS))


def test_a_damaged_record_is_reported_and_kept(start: Start) -> None:
    server = start(**AN_HOUR)
    bury(open_publisher(server, "stuck"), range(SEGMENTS))
    finish_busy(server)
    server.drop_connections()
    server.stop()
    body = sized_body(3, SIZE)
    damaged = next(segment for segment in server.segments() if body in segment.read_bytes())
    offset = damaged.read_bytes().find(body) + SIZE // 2
    flip_byte(damaged, offset)
    server.configure(durable={INTERVAL: 1})
    server.start()
    assert "stoatmq store repair" in server.wait_for_log(damaged.name)
    wait_for_compaction(server, FEW_SEGMENTS_BYTES + MIB)
    assert not any(int(damaged.stem) in run for run in compacted(server))
    server.stop()

    flip_byte(damaged, offset)
    server.start()
    consume_all(server, "stuck", range(SEGMENTS), SIZE)
