"""Queues that are deeper than their window in memory come back whole and in order."""

import random
from collections.abc import Callable

import pytest

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

SIZE = 10 * KIB
DEPTH = 150 * MIB // SIZE
PERSISTENT_SHARES = {"transient": 0.0, "mixed": 0.5, "persistent": 1.0}


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(database={"wal_segment_size": "24MiB"})


def publish_backlog(server: StoatMQ, numbers: range, kind: str, seed: int) -> list[int]:
    """Returns the numbers of the persistent messages."""
    rng = random.Random(seed)
    channel = server.connect().channel(confirm=True)
    channel.declare_queue("queue", durable=True)
    persistent = []
    for number in numbers:
        mode = PERSISTENT if rng.random() < PERSISTENT_SHARES[kind] else 1
        channel.publish("", "queue", sized_body(number, SIZE), delivery_mode=mode)
        if mode == PERSISTENT:
            persistent.append(number)
    channel.wait_for_confirms()
    channel.connection.close()
    return persistent


@pytest.mark.parametrize("kind", PERSISTENT_SHARES)
def test_a_deep_backlog(stoatmq: StoatMQ, seed: int, kind: str) -> None:
    publish_backlog(stoatmq, range(DEPTH), kind, seed)
    consume_all(stoatmq, "queue", range(DEPTH), SIZE)


def test_a_restart_keeps_the_persistent_part(
    stoatmq: StoatMQ, restart: Callable[[StoatMQ], None], seed: int
) -> None:
    persistent = publish_backlog(stoatmq, range(DEPTH), "mixed", seed)
    restart(stoatmq)
    publish_backlog(stoatmq, range(DEPTH, DEPTH + 100), "mixed", seed)
    consume_all(stoatmq, "queue", [*persistent, *range(DEPTH, DEPTH + 100)], SIZE)


def test_publishing_while_a_backlog_drains(stoatmq: StoatMQ, seed: int) -> None:
    """The consumer gains on the publisher, so the queue passes from the disk back to memory."""
    rng = random.Random(seed)
    publish_backlog(stoatmq, range(DEPTH), "mixed", seed)
    publisher, consumer = stoatmq.connect().channel(), stoatmq.connect().channel()
    consumer.consume("queue", no_ack=True)
    published = DEPTH
    for number in range(DEPTH * 3 // 2):
        if number % 4 == 0 or number == published:
            mode = rng.choice([1, PERSISTENT])
            publisher.publish("", "queue", sized_body(published, SIZE), delivery_mode=mode)
            published += 1
        check_body(consumer.delivery().body, number, SIZE)


def test_get_requeue_and_purge_reach_past_the_window(stoatmq: StoatMQ, seed: int) -> None:
    publish_backlog(stoatmq, range(DEPTH), "mixed", seed)
    channel = stoatmq.connect().channel()
    for number in range(DEPTH * 2 // 3):
        message = channel.get("queue", no_ack=number % 1000 != 0)
        check_body(message.body, number, SIZE)
    assert channel.call("queue.purge", queue="queue").message_count == DEPTH - DEPTH * 2 // 3
    channel.close()
    consume_all(stoatmq, "queue", range(0, DEPTH * 2 // 3, 1000), SIZE)


def test_many_small_messages(stoatmq: StoatMQ) -> None:
    store(stoatmq, "queue", range(100_000), 16)
    stoatmq.restart()
    consume_all(stoatmq, "queue", range(100_000), 16)


def test_queues_that_interleave_in_the_log(
    stoatmq: StoatMQ, restart: Callable[[StoatMQ], None], seed: int
) -> None:
    rng = random.Random(seed)
    channel = stoatmq.connect().channel(confirm=True)
    numbers: dict[str, list[int]] = {channel.declare_queue(durable=True): [] for _ in range(12)}
    weights = [2**index for index in range(len(numbers))]
    for number, queue in enumerate(rng.choices(list(numbers), weights, k=DEPTH // 2)):
        channel.publish("", queue, sized_body(number, SIZE), delivery_mode=PERSISTENT)
        numbers[queue].append(number)
    channel.wait_for_confirms()
    restart(stoatmq)
    for queue, wanted in numbers.items():
        consume_all(stoatmq, queue, wanted, SIZE)
