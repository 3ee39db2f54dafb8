"""Expiry, limits and priorities on messages that are on disk and not in memory."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pytest

from tests.amqp.queues import declare, expect_bodies, reopen, to
from tests.harness.bodies import KIB, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]


@dataclass
class Backlog:
    count: int
    size: int
    delivery_mode: int
    cool: Callable[[], Channel]

    def fill(self, channel: Channel, numbers: Iterable[int], **options: Any) -> None:
        bodies = (sized_body(number, self.size) for number in numbers)
        channel.fill("queue", bodies, delivery_mode=self.delivery_mode, **options)


@pytest.fixture(params=["restarted", "deep", "deep-transient"])
def backlog(request: pytest.FixtureRequest, stoatmq: StoatMQ) -> Backlog:
    """A queue is cold after a restart, and beyond its first 24 MiB."""
    if request.param == "restarted":
        return Backlog(
            1000, KIB, PERSISTENT, lambda: reopen(stoatmq, lambda s: s.restart(kill=True))
        )
    mode = PERSISTENT if request.param == "deep" else 1
    return Backlog(500, 64 * KIB, mode, lambda: stoatmq.connect().channel(confirm=True))


@pytest.fixture
def channel(stoatmq: StoatMQ) -> Channel:
    channel = stoatmq.connect().channel(confirm=True)
    declare(channel, "dead")
    return channel


def test_all_expire_once_the_head_has_gone(channel: Channel, backlog: Backlog) -> None:
    declare(channel, "queue", **to("dead"))
    backlog.fill(channel, [0])
    backlog.fill(channel, range(1, backlog.count), expiration="1")
    backlog.fill(channel, [backlog.count])
    channel.wait_for_confirms()
    channel = backlog.cool()
    assert channel.inspect("queue").message_count == backlog.count + 1
    channel.get("queue", no_ack=True)
    expect_bodies(channel, "dead", range(1, backlog.count), backlog.size)
    expect_bodies(channel, "queue", [backlog.count], backlog.size)


def test_the_ttl_of_a_queue_that_nobody_reads(channel: Channel, backlog: Backlog) -> None:
    declare(channel, "queue", message_ttl=250, **to("dead"))
    backlog.fill(channel, range(backlog.count))
    channel.wait_for_confirms()
    channel = backlog.cool()
    expect_bodies(channel, "dead", range(backlog.count), backlog.size)
    assert channel.inspect("queue").message_count == 0


@pytest.mark.parametrize("limit", ["count", "bytes"])
def test_drop_head(channel: Channel, backlog: Backlog, limit: str) -> None:
    count, size, more = backlog.count, backlog.size, backlog.count * 9 // 10
    if limit == "count":
        declare(channel, "queue", max_length=count, **to("dead"))
    else:
        declare(channel, "queue", max_length_bytes=count * size)
    backlog.fill(channel, range(count))
    channel.wait_for_confirms()
    channel = backlog.cool()
    backlog.fill(channel, range(count, count + more))
    channel.wait_for_confirms()
    assert channel.inspect("queue").message_count == count
    expect_bodies(channel, "queue", range(more, count + more), size)
    expect_bodies(channel, "dead", range(more if limit == "count" else 0), size)


def test_priorities(channel: Channel, backlog: Backlog, seed: int) -> None:
    priorities = random.Random(seed).choices(range(5), k=backlog.count + 20)
    declare(channel, "queue", max_priority=4)
    for number, priority in enumerate(priorities):
        if number == backlog.count:
            channel.wait_for_confirms()
            channel = backlog.cool()
        backlog.fill(channel, [number], priority=priority)
    channel.wait_for_confirms()
    order = sorted(range(len(priorities)), key=lambda number: -priorities[number])
    expect_bodies(channel, "queue", order, backlog.size)


def test_a_kill_while_they_expire_loses_and_repeats_none(
    stoatmq: StoatMQ, channel: Channel
) -> None:
    count, size = 4000, 2 * KIB
    declare(channel, "queue", **to("dead"))
    channel.publish("", "queue", b"head")
    bodies = (sized_body(number, size) for number in range(count))
    channel.fill("queue", bodies, delivery_mode=PERSISTENT, expiration="1")
    channel.wait_for_confirms()
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    wait_until(lambda: channel.inspect("dead").message_count > 0, "some to have died")
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    channel.wait_for_ready("queue", 0)
    expect_bodies(channel, "dead", range(count), size)
