"""Dead segments are deleted, and live ones are not."""

from collections.abc import Callable

import pytest

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import consume_all, store

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

SIZE = 20 * KIB
SEGMENTS = 30
COUNT = SEGMENTS * MIB // SIZE
FEW_SEGMENTS = 6


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(database={"wal_segment_size": "1MiB"})


def wait_for_reclaiming(server: StoatMQ) -> None:
    wait_until(lambda: len(server.segments()) <= FEW_SEGMENTS, "dead segments to be deleted")


def test_consuming_frees_segments(stoatmq: StoatMQ, restart: Callable[[StoatMQ], None]) -> None:
    store(stoatmq, "queue", range(COUNT), SIZE)
    assert len(stoatmq.segments()) >= SEGMENTS
    consume_all(stoatmq, "queue", range(COUNT), SIZE)
    wait_for_reclaiming(stoatmq)
    wait_until(lambda: len(stoatmq.checkpoints()) == 2, "two checkpoints to be left")

    store(stoatmq, "queue", [COUNT], SIZE)
    restart(stoatmq)
    consume_all(stoatmq, "queue", [COUNT], SIZE)


@pytest.mark.parametrize("method", ["queue.purge", "queue.delete"])
def test_discarding_a_recovered_backlog_frees_segments(stoatmq: StoatMQ, method: str) -> None:
    store(stoatmq, "queue", range(COUNT), SIZE)
    stoatmq.restart(kill=True)
    assert stoatmq.connect().channel().call(method, queue="queue").message_count == COUNT
    wait_for_reclaiming(stoatmq)


def test_a_restart_frees_the_segments_of_transient_messages(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.fill(channel.declare_queue(durable=True), [sized_body(0, 200 * KIB)] * 600)
    channel.wait_for_confirms()
    stoatmq.restart()
    wait_for_reclaiming(stoatmq)


def test_old_live_messages_are_kept_and_pin_only_their_own_segments(
    stoatmq: StoatMQ, restart: Callable[[StoatMQ], None]
) -> None:
    store(stoatmq, "waiting", [1], SIZE)
    store(stoatmq, "unacked", [2], SIZE)
    check_body(stoatmq.connect().channel().get("unacked").body, 2, SIZE)
    store(stoatmq, "busy", range(COUNT), SIZE)
    consume_all(stoatmq, "busy", range(COUNT), SIZE)
    wait_for_reclaiming(stoatmq)

    restart(stoatmq)
    consume_all(stoatmq, "waiting", [1], SIZE)
    consume_all(stoatmq, "unacked", [2], SIZE)
    consume_all(stoatmq, "busy", [], SIZE)


def test_every_segment_of_a_large_body_is_kept(stoatmq: StoatMQ) -> None:
    store(stoatmq, "large", [1], 2 * MIB)
    store(stoatmq, "busy", range(COUNT), SIZE)
    consume_all(stoatmq, "busy", range(COUNT), SIZE)
    wait_until(lambda: len(stoatmq.segments()) <= FEW_SEGMENTS + 3, "dead segments to be deleted")
    stoatmq.restart(kill=True)
    consume_all(stoatmq, "large", [1], 2 * MIB)
