"""x-max-length and x-max-length-bytes, with each x-overflow."""

import random
from collections import deque
from typing import Any

import pytest

from tests.amqp.queues import Restart, deaths_of, declare, reopen, to
from tests.harness.bodies import bodies_of, numbered, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import Connection
from tests.harness.stoatmq import StoatMQ

# Each has room for three bodies of one byte.
either_limit = pytest.mark.parametrize(
    "limit", [{"max_length": 3}, {"max_length_bytes": 3}], ids=["count", "bytes"]
)


@pytest.fixture
def channel(connection: Connection) -> Channel:
    return connection.channel(confirm=True)


@pytest.fixture
def dead(channel: Channel) -> str:
    return declare(channel)


@either_limit
def test_drop_head_is_the_default(channel: Channel, dead: str, limit: Any) -> None:
    queue = declare(channel, **limit, **to(dead))
    channel.fill(queue, numbered(5), headers={"not counted": "x" * 100})
    channel.wait_for_confirms()
    assert channel.drain_bodies(queue) == numbered(3, 2)
    letters = [channel.take(dead) for _ in range(2)]
    assert bodies_of(letters) == numbered(2)
    assert deaths_of(letters[0]) == [(queue, "maxlen", 1)]


@either_limit
@pytest.mark.parametrize("overflow", ["reject-publish", "reject-publish-dlx"])
def test_a_full_queue_nacks(channel: Channel, dead: str, limit: Any, overflow: str) -> None:
    queue = declare(channel, overflow=overflow, **limit, **to(dead))
    answers = [channel.offer("", queue, body, mandatory=True) for body in numbered(4)]
    assert answers == [True, True, True, False]
    assert channel.pending() == []
    if overflow == "reject-publish-dlx":
        letter = channel.take(dead)
        assert (letter.body, deaths_of(letter)) == (b"3", [(queue, "maxlen", 1)])
    assert channel.get(queue).body == b"0"
    assert channel.offer("", queue, b"4")
    assert channel.drain_bodies(queue) == [b"1", b"2", b"4"]
    assert channel.drain(dead) == []


def test_without_confirms_a_refusal_is_silent(connection: Connection) -> None:
    channel = connection.channel()
    queue = declare(channel, max_length=1, overflow="reject-publish")
    channel.fill(queue, numbered(3), mandatory=True)
    assert channel.drain_bodies(queue) == [b"0"]
    assert channel.pending() == []


def test_one_full_queue_nacks_though_the_others_keep_it(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    channel.bind(declare(channel, max_length=1, overflow="reject-publish"), exchange)
    roomy = channel.bound_queue(exchange)
    assert [channel.offer(exchange, "", body) for body in numbered(2)] == [True, False]
    assert [channel.take(roomy).body for _ in range(2)] == numbered(2)


def test_a_body_over_the_limit_pushes_out_all_and_itself(channel: Channel, dead: str) -> None:
    queue = declare(channel, max_length_bytes=4, **to(dead))
    channel.fill(queue, [b"a", b"b", b"large"])
    assert [channel.take(dead).body for _ in range(3)] == [b"a", b"b", b"large"]
    assert channel.drain(queue) == []


def test_a_body_that_does_not_fit_is_refused(channel: Channel) -> None:
    queue = declare(channel, max_length_bytes=4, overflow="reject-publish")
    answers = [channel.offer("", queue, body) for body in (b"large", b"abc", b"de", b"f", b"")]
    assert answers == [False, True, False, True, True]


def test_a_limit_of_zero_serves_only_a_waiting_consumer(channel: Channel, dead: str) -> None:
    queue = declare(channel, max_length=0, **to(dead))
    channel.publish("", queue, b"dropped")
    assert channel.take(dead).body == b"dropped"
    channel.consume(queue)
    channel.fill(queue, numbered(50))
    assert bodies_of(channel.deliveries(50)) == numbered(50)


@either_limit
def test_unacked_messages_count_only_once_requeued(channel: Channel, dead: str, limit: Any) -> None:
    queue = declare(channel, **limit, **to(dead))
    channel.qos(2)
    tag = channel.consume(queue)
    channel.fill(queue, numbered(5))
    channel.wait_for_confirms()
    assert [channel.inspect(name).message_count for name in (queue, dead)] == [3, 0]
    channel.cancel(tag)
    channel.nack(0, multiple=True, requeue=True)
    assert [channel.take(dead).body for _ in range(2)] == numbered(2)
    assert channel.drain_bodies(queue) == numbered(3, 2)


def test_a_requeue_may_overfill_a_queue_that_refuses(channel: Channel) -> None:
    queue = declare(channel, max_length=1, overflow="reject-publish")
    assert channel.offer("", queue, b"0")
    message = channel.get(queue)
    assert channel.offer("", queue, b"1")
    channel.reject(message.delivery_tag, requeue=True)
    channel.wait_for_ready(queue, 2)
    assert not channel.offer("", queue, b"2")
    assert channel.drain_bodies(queue) == numbered(2)


@either_limit
def test_a_purge_and_expiry_make_room(channel: Channel, dead: str, limit: Any) -> None:
    queue = declare(channel, overflow="reject-publish", **limit, **to(dead))
    assert all(channel.offer("", queue, body) for body in numbered(3))
    channel.call("queue.purge", queue=queue)
    assert all(channel.offer("", queue, body, expiration="20") for body in numbered(3))
    channel.wait_for_ready(dead, 3)
    assert [channel.offer("", queue, body) for body in numbered(4)] == [True] * 3 + [False]


@pytest.mark.parametrize("overflow", ["drop-head", "reject-publish"])
def test_both_limits_agree_with_a_model(channel: Channel, overflow: str, seed: int) -> None:
    rng = random.Random(seed)
    queue = declare(channel, max_length=6, max_length_bytes=200, overflow=overflow)
    model: deque[bytes] = deque()

    def is_over() -> bool:
        return len(model) > 6 or sum(map(len, model)) > 200

    for number in range(150):
        if model and rng.random() < 0.3:
            assert channel.get(queue, no_ack=True).body == model.popleft()
            continue
        model.append(body := sized_body(number, rng.choice([8, 10, 30, 90])))
        is_refused = overflow == "reject-publish" and is_over()
        assert channel.offer("", queue, body, delivery_mode=rng.choice([1, 1, 2])) != is_refused
        if is_refused:
            model.pop()
        while is_over():
            model.popleft()
    assert channel.drain_bodies(queue) == list(model)


@pytest.mark.stoatmq_only
@either_limit
def test_limits_hold_after_a_restart(
    stoatmq: StoatMQ, channel: Channel, dead: str, restart: Restart, limit: Any
) -> None:
    overflows = ["drop-head", "reject-publish", "reject-publish-dlx"]
    for overflow in overflows:
        declare(channel, overflow, overflow=overflow, **limit, **to(dead))
        for body in numbered(4):
            channel.offer("", overflow, body, delivery_mode=PERSISTENT)
    # A nack promises nothing, so wait for a sync.
    declare(channel)
    channel = reopen(stoatmq, restart)
    assert [channel.offer("", queue, b"4") for queue in overflows] == [True, False, False]
    kept = [channel.drain_bodies(queue) for queue in overflows]
    assert kept == [numbered(3, 2), numbered(3), numbered(3)]
    channel.wait_for_ready(dead, 4)
    assert sorted(channel.drain_bodies(dead)) == [b"0", b"1", b"3", b"4"]
