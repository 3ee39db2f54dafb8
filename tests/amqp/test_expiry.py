"""Messages that outlive their TTL, and queues that outlive x-expires."""

import time
from typing import Any

import pytest

from tests.amqp.queues import (
    LONG_MS,
    QUORUM,
    Restart,
    deaths_of,
    declare,
    let_time_pass,
    reopen,
    to,
)
from tests.harness.bodies import bodies_of, numbered
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ

LEASE_MS = 400


@pytest.fixture
def dead(channel: Channel) -> str:
    return declare(channel)


@pytest.mark.parametrize("kind", [{}, QUORUM], ids=["classic", "quorum"])
def test_the_ttl_of_a_queue(channel: Channel, dead: str, kind: Any) -> None:
    queue = declare(channel, message_ttl=30, **kind, **to(dead))
    started = time.monotonic()
    channel.fill(queue, numbered(3))
    letters = [channel.take(dead) for _ in range(3)]
    assert time.monotonic() - started > 0.028
    assert bodies_of(letters) == numbered(3)
    assert deaths_of(letters[0]) == [(queue, "expired", 1)]
    assert "original-expiration" not in letters[0].properties["headers"]["x-death"][0]
    assert channel.try_get(queue) is None


def test_without_a_dead_letter_exchange_it_is_dropped(channel: Channel, queue: str) -> None:
    channel.publish("", queue, b"short", expiration="1")
    channel.publish("", queue, b"long", expiration=str(LONG_MS))
    let_time_pass(channel, 10)
    channel.wait_for_ready(queue, 1)
    message = channel.get(queue)
    assert (message.body, message.properties["expiration"]) == (b"long", str(LONG_MS))


@pytest.mark.parametrize(("of_queue", "of_message"), [(10, LONG_MS), (LONG_MS, 10)])
def test_the_shorter_ttl_wins(channel: Channel, dead: str, of_queue: int, of_message: int) -> None:
    queue = declare(channel, message_ttl=of_queue, **to(dead))
    channel.publish("", queue, expiration=str(of_message))
    properties = channel.take(dead).properties
    assert "expiration" not in properties
    assert properties["headers"]["x-death"][0]["original-expiration"] == str(of_message)


def test_each_queue_times_its_own_copy(channel: Channel, dead: str) -> None:
    exchange = channel.declare_exchange("fanout")
    channel.bind(declare(channel, message_ttl=1, **to(dead)), exchange)
    lasting = channel.bound_queue(exchange)
    channel.publish(exchange, "")
    channel.take(dead)
    assert "headers" not in channel.get(lasting).properties


@pytest.mark.parametrize("reader", ["get", "consume"])
def test_only_the_head_expires(channel: Channel, dead: str, reader: str) -> None:
    queue = declare(channel, **to(dead))
    channel.publish("", queue, b"first")
    channel.publish("", queue, b"expired", expiration="1")
    channel.publish("", queue, b"last")
    let_time_pass(channel, 20)
    assert [channel.inspect(name).message_count for name in (queue, dead)] == [3, 0]
    if reader == "get":
        assert channel.drain_bodies(queue) == [b"first", b"last"]
    else:
        channel.consume(queue)
        assert bodies_of(channel.deliveries(2)) == [b"first", b"last"]
    assert channel.take(dead).body == b"expired"


def test_a_new_head_is_timed_though_nobody_reads(channel: Channel, dead: str) -> None:
    queue = declare(channel, **to(dead))
    channel.publish("", queue, expiration=str(LONG_MS))
    channel.publish("", queue, b"short", expiration="30")
    channel.take(queue)
    assert channel.take(dead).body == b"short"


@pytest.mark.parametrize("owner", ["queue", "message"])
def test_zero_reaches_only_a_waiting_consumer(channel: Channel, dead: str, owner: str) -> None:
    queue = declare(channel, **to(dead), **({"message_ttl": 0} if owner == "queue" else {}))
    options = {"expiration": "0"} if owner == "message" else {}
    channel.publish("", queue, b"no consumer", **options)
    assert channel.take(dead).body == b"no consumer"
    channel.qos(1)
    channel.consume(queue)
    channel.fill(queue, [b"delivered", b"no credit"], **options)
    assert channel.delivery().body == b"delivered"
    assert channel.take(dead).body == b"no credit"


def test_a_requeued_message_keeps_its_deadline(channel: Channel, dead: str) -> None:
    queue = declare(channel, message_ttl=50, **to(dead))
    channel.consume(queue)
    channel.fill(queue, [b"acked", b"requeued"])
    acked, requeued = channel.deliveries(2)
    let_time_pass(channel, 60)
    assert channel.try_get(dead) is None
    channel.ack(acked.delivery_tag)
    channel.reject(requeued.delivery_tag, requeue=True)
    assert channel.take(dead).body == b"requeued"
    assert channel.pending(queue) == []


def test_the_ttl_starts_again_in_the_next_queue(channel: Channel, dead: str) -> None:
    second = declare(channel, message_ttl=40, **to(dead))
    first = declare(channel, message_ttl=40, **to(second))
    started = time.monotonic()
    channel.publish("", first)
    assert deaths_of(channel.take(dead)) == [(second, "expired", 1), (first, "expired", 1)]
    assert time.monotonic() - started > 0.076


def test_an_invalid_expiration(connection: Connection, queue: str) -> None:
    for text in ("", "soon", "-1", "1.5", "1e3", " 1", "10 ", "9" * 30):
        channel = connection.channel()
        channel.publish("", queue, expiration=text)
        with channel_error(406, "basic.publish", f"invalid expiration '{text}'"):
            channel.round_trip()
    assert connection.channel().try_get(queue) is None


def test_unusual_expirations(channel: Channel, queue: str) -> None:
    for text in ("0600000", str(2**32), "315360000000"):
        channel.publish("", queue, expiration=text)
        assert int(channel.take(queue).properties["expiration"]) == int(text)


def test_an_expiration_may_have_a_sign(channel: Channel, queue: str) -> None:
    channel.publish("", queue, expiration=f"+{LONG_MS}")
    assert int(channel.take(queue).properties["expiration"]) == LONG_MS


@pytest.mark.stoatmq_only
def test_messages_expire_after_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    declare(channel, "by-queue", message_ttl=150, **to(declare(channel, "dead")))
    declare(channel, "by-message", **to("dead"))
    channel.publish("", "by-queue", b"one", delivery_mode=PERSISTENT)
    channel.publish("", "by-message", b"two", delivery_mode=PERSISTENT, expiration="150")
    channel.publish("", "by-message", b"kept", delivery_mode=PERSISTENT, expiration=str(LONG_MS))
    channel.wait_for_confirms()
    channel = reopen(stoatmq, restart)
    assert {channel.take("dead").body for _ in range(2)} == {b"one", b"two"}
    assert channel.drain_bodies("by-message") == [b"kept"]
    assert channel.drain("by-queue") == channel.drain("dead") == []


@pytest.mark.stoatmq_only
def test_a_restart_does_not_renew_a_deadline(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    declare(channel, "queue")
    channel.publish("", "queue", b"head", delivery_mode=PERSISTENT)
    channel.publish("", "queue", b"expired", delivery_mode=PERSISTENT, expiration="150")
    channel.wait_for_confirms()
    let_time_pass(channel, 150)
    assert reopen(stoatmq, restart).drain_bodies("queue") == [b"head"]


def test_an_unused_queue_goes_and_dead_letters_nothing(channel: Channel, dead: str) -> None:
    exchange = channel.declare_exchange("fanout", auto_delete=True)
    queue = declare(channel, expires=LEASE_MS, **to(dead))
    channel.bind(queue, exchange)
    publisher = channel.connection.channel(confirm=True)
    # Publishing is no use of a queue, so this ends.
    while not publisher.inbox:
        publisher.offer("", queue, mandatory=True)
        let_time_pass(channel, 20)
    assert publisher.receive().name == "basic.return"
    channel.wait_for_deletion(exchange)
    assert not channel.has_queue(queue)
    assert channel.drain(dead) == []


def test_use_keeps_a_queue(channel: Channel) -> None:
    consumed, polled, declared = (declare(channel, expires=LEASE_MS * 2) for _ in range(3))
    tag = channel.consume(consumed)
    clock = channel.connection.channel()
    idle = declare(channel, expires=LEASE_MS * 2 + 50)
    channel.bind(idle, exchange := channel.declare_exchange("fanout", auto_delete=True))
    while clock.has_exchange(exchange):
        channel.try_get(polled)
        channel.declare_queue(declared, durable=True, arguments={"x-expires": LEASE_MS * 2})
        let_time_pass(clock, 20)
    channel.cancel(tag)
    assert all(map(channel.has_queue, (consumed, polled, declared)))


def test_the_lease_starts_when_the_last_consumer_leaves(channel: Channel) -> None:
    queue = declare(channel, expires=LEASE_MS)
    tag = channel.consume(queue)
    channel.bind(queue, exchange := channel.declare_exchange("fanout", auto_delete=True))
    let_time_pass(channel, 50)
    started = time.monotonic()
    channel.cancel(tag)
    channel.wait_for_deletion(exchange)
    assert time.monotonic() - started > (LEASE_MS - 2) / 1000


@pytest.mark.stoatmq_only
def test_a_queue_expires_after_a_restart_and_stays_gone(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    channel.consume(declare(channel, "queue", expires=LEASE_MS))
    channel.bind(
        "queue", channel.declare_exchange("fanout", "sign", durable=True, auto_delete=True)
    )
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    channel.wait_for_deletion("sign")
    declare(channel)
    stoatmq.restart(kill=True)
    assert not stoatmq.connect().channel().has_queue("queue")
