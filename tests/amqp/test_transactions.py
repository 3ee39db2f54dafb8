"""tx.select, tx.commit and tx.rollback."""

from collections.abc import Callable
from typing import Any

import pytest

from tests.amqp.queues import deaths_of, declare, expect_bodies, let_time_pass, reopen, to
from tests.harness.bodies import KIB, MIB, bodies_of, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.client import HEEDS_BLOCKING, Connection
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ

Start = Callable[..., StoatMQ]


def begin(connection: Connection) -> Channel:
    channel = connection.channel()
    channel.call("tx.select")
    return channel


@pytest.fixture
def tx(broker: Broker) -> Channel:
    return begin(broker.connect())


def test_publishes_wait_for_commit(tx: Channel, channel: Channel, queue: str) -> None:
    for start in (0, 3):
        tx.fill(queue, numbered(3, start))
        tx.call("tx.select")
        assert channel.try_get(queue) is None
        tx.call("tx.commit")
        assert channel.drain_bodies(queue) == numbered(3, start)
    tx.call("tx.commit")
    assert tx.pending() == []


def test_rollback_discards_publishes(tx: Channel, queue: str) -> None:
    tx.call("tx.rollback")
    tx.publish("", queue, b"discarded")
    tx.call("tx.rollback")
    tx.publish("", queue, b"kept")
    tx.call("tx.commit")
    assert tx.drain_bodies(queue) == [b"kept"]


@pytest.mark.parametrize("how", ["channel", "error", "connection", "socket"])
def test_the_end_of_a_channel_rolls_back(
    tx: Channel, channel: Channel, queue: str, how: str
) -> None:
    channel.publish("", queue, b"old")
    tx.ack(tx.take(queue).delivery_tag)
    tx.publish("", queue, b"new")
    tx.round_trip()
    tx.end(how)
    channel.wait_for_ready(queue, 1)
    assert [(m.body, m.redelivered) for m in channel.drain(queue)] == [(b"old", True)]


def test_credit_waits_for_commit(tx: Channel, channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(2))
    channel.wait_for_ready(queue, 2)
    tx.qos(1)
    tx.consume(queue)
    tx.ack(tx.delivery().delivery_tag)
    assert tx.pending(queue) == []
    tx.call("tx.commit")
    assert tx.delivery().body == b"1"


def test_rejects_wait_for_commit(tx: Channel, channel: Channel) -> None:
    queue = declare(channel, **to(dead := declare(channel)))
    channel.fill(queue, numbered(3))
    tags = [tx.take(queue).delivery_tag for _ in range(3)]
    tx.ack(tags[0])
    tx.reject(tags[1], requeue=True)
    tx.nack(tags[2])
    assert tx.try_get(queue) is tx.try_get(dead) is None
    tx.call("tx.commit")
    assert deaths_of(channel.take(dead)) == [(queue, "rejected", 1)]
    tx.close()
    assert channel.drain_bodies(queue) == [b"1"]


def test_rollback_leaves_deliveries_unacked(tx: Channel, channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(5))
    tags = [tx.take(queue).delivery_tag for _ in range(5)]
    tx.ack(tags[3])
    tx.reject(tags[0], requeue=True)
    tx.nack(tags[2], multiple=True)
    tx.call("tx.rollback")
    assert tx.try_get(queue) is None
    tx.ack(tags[1], multiple=True)
    tx.ack(tags[3])
    tx.call("tx.commit")
    tx.close()
    channel.wait_for_ready(queue, 2)
    assert channel.drain_bodies(queue) == [b"2", b"4"]


def test_a_tag_cannot_be_settled_twice(tx: Channel, channel: Channel, queue: str) -> None:
    channel.publish("", queue)
    tag = tx.take(queue).delivery_tag
    tx.ack(tag)
    tx.ack(tag)
    with channel_error(406, "basic.ack", f"unknown delivery tag {tag}"):
        tx.round_trip()
    channel.wait_for_ready(queue, 1)


def test_a_return_waits_for_commit(tx: Channel) -> None:
    tx.publish("", unique_name(), b"rolled back", mandatory=True)
    tx.call("tx.rollback")
    tx.publish("", unique_name(), b"returned", mandatory=True)
    assert tx.pending() == []
    tx.send("tx.commit")
    assert (tx.receive().body, tx.receive().name) == (b"returned", "tx.commit-ok")


def test_a_missing_exchange_is_noticed_at_once(tx: Channel, channel: Channel, queue: str) -> None:
    tx.publish("", queue)
    tx.publish(unique_name(), "")
    with channel_error(404, "basic.publish"):
        tx.round_trip()
    assert channel.try_get(queue) is None


@pytest.mark.differs(reason="RabbitMQ closes the connection with 506")
def test_a_queue_deleted_before_the_commit(tx: Channel, channel: Channel, queue: str) -> None:
    channel.publish("", queue)
    tx.ack(tx.take(queue).delivery_tag)
    tx.publish("", queue)
    tx.publish("", other := declare(channel), b"kept")
    tx.round_trip()
    channel.call("queue.delete", queue=queue)
    tx.call("tx.commit")
    assert channel.drain_bodies(other) == [b"kept"]


def test_an_exchange_deleted_before_the_commit(tx: Channel, channel: Channel) -> None:
    queue = channel.bound_queue(exchange := channel.declare_exchange("fanout"))
    tx.publish(exchange, "", b"routed")
    tx.round_trip()
    channel.call("exchange.delete", exchange=exchange)
    tx.call("tx.commit")
    assert channel.drain_bodies(queue) == [b"routed"]


def test_a_message_is_routed_when_it_is_published(tx: Channel, channel: Channel) -> None:
    early = channel.bound_queue(exchange := channel.declare_exchange("fanout"))
    tx.publish(exchange, "", b"routed")
    tx.round_trip()
    channel.unbind(early, exchange)
    late = channel.bound_queue(exchange)
    tx.call("tx.commit")
    assert (channel.drain_bodies(early), channel.drain_bodies(late)) == ([b"routed"], [])


def test_a_ttl_starts_at_the_commit(tx: Channel, channel: Channel, queue: str) -> None:
    channel.consume(queue)
    tx.publish("", queue, b"fresh", expiration="10")
    tx.round_trip()
    let_time_pass(channel, 20)
    tx.call("tx.commit")
    assert channel.delivery().body == b"fresh"


def test_modes_do_not_mix(tx: Channel, connection: Connection) -> None:
    with channel_error(406, "confirm.select", "cannot switch from tx to confirm mode"):
        tx.call("confirm.select")
    with channel_error(406, "tx.select", "cannot switch from confirm to tx mode"):
        connection.channel(confirm=True).call("tx.select")
    for method in ("tx.commit", "tx.rollback"):
        with channel_error(406, method, "channel is not transactional"):
            connection.channel().call(method)


@pytest.mark.differs(reason="RabbitMQ answers a method during a commit with 504")
def test_pipelined_commits(tx: Channel, channel: Channel) -> None:
    queue = declare(channel)
    for number, body in enumerate(numbered(10)):
        tx.publish("", queue, body, delivery_mode=1 + number % 2)
        tx.send("tx.commit")
    for _ in range(10):
        tx.receive("tx.commit-ok")
    assert channel.drain_bodies(queue) == numbered(10)


def test_committing_into_a_full_queue(tx: Channel, channel: Channel) -> None:
    queue = declare(channel, max_length=2, overflow="reject-publish")
    tx.fill(queue, numbered(2))
    tx.call("tx.commit")
    tx.publish("", queue)
    with channel_error(406, text="partial tx completion"):
        tx.call("tx.commit")
    assert channel.drain_bodies(queue) == numbered(2)


@pytest.mark.differs(reason="RabbitMQ commits the part that fits")
@pytest.mark.parametrize("overflow", ["reject-publish", "reject-publish-dlx"])
@pytest.mark.parametrize("limit", ["max_length", "max_length_bytes"])
def test_a_refused_commit_does_nothing(
    tx: Channel, channel: Channel, queue: str, overflow: str, limit: str
) -> None:
    arguments: dict[str, Any] = {limit: 2, "overflow": overflow, **to(queue)}
    small = declare(channel, **arguments)
    channel.publish("", queue, b"old")
    tx.ack(tx.take(queue).delivery_tag)
    tx.publish("", queue, b"new")
    tx.fill(small, numbered(3))
    with channel_error(406, "tx.commit", "partial tx completion"):
        tx.call("tx.commit")
    assert (channel.drain_bodies(queue), channel.drain(small)) == ([b"old"], [])


def test_a_consumer_makes_room_during_a_commit(tx: Channel, channel: Channel) -> None:
    queue = declare(channel, max_length=2)
    channel.consume(queue, no_ack=True)
    tx.fill(queue, numbered(20))
    tx.call("tx.commit")
    assert bodies_of(channel.deliveries(20)) == numbered(20)


@pytest.mark.stoatmq_only
def test_a_kill_keeps_just_what_was_committed(stoatmq: StoatMQ) -> None:
    tx = begin(stoatmq.connect())
    declare(tx, "in", **to(declare(tx, "dead")))
    declare(tx, "out")
    tx.fill("in", numbered(4), delivery_mode=PERSISTENT)
    for _ in range(2):
        tx.call("tx.commit")
        tx.ack((message := tx.get("in")).delivery_tag)
        tx.reject(tx.get("in").delivery_tag)
        tx.publish("", "out", message.body, delivery_mode=PERSISTENT)
    tx.round_trip()
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    assert channel.take("dead").body == b"1"
    assert [channel.drain_bodies(q) for q in ("in", "out", "dead")] == [[b"2", b"3"], [b"0"], []]


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_a_kill_leaves_whole_transactions(stoatmq: StoatMQ) -> None:
    tx, size, batch, batches = begin(stoatmq.connect()), 16 * KIB, 10, 30
    for name in ("in", "out"):
        declare(tx, name)
    tx.fill("in", numbered(batches), delivery_mode=PERSISTENT)
    tx.call("tx.commit")
    for index, message in enumerate([tx.get("in") for _ in range(batches)]):
        bodies = (sized_body(index * batch + n, size) for n in range(batch))
        tx.fill("out", bodies, delivery_mode=PERSISTENT)
        tx.ack(message.delivery_tag)
        tx.send("tx.commit")
    tx.receive("tx.commit-ok")
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    done = batches - channel.inspect("in").message_count
    assert done > 0
    expect_bodies(channel, "out", range(done * batch), size)


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_a_transaction_larger_than_a_segment(stoatmq: StoatMQ) -> None:
    tx = begin(stoatmq.connect())
    tx.fill(declare(tx, "queue"), (sized_body(n, MIB) for n in range(10)), delivery_mode=PERSISTENT)
    tx.call("tx.commit")
    expect_bodies(reopen(stoatmq, lambda s: s.restart(kill=True)), "queue", range(10), MIB)


@pytest.mark.stoatmq_only
def test_a_disk_alarm_holds_only_persistent_publishes(start_stoatmq: Start) -> None:
    server = start_stoatmq()
    channel = server.connect().channel(confirm=True)
    channel.fill(declare(channel, "queue"), numbered(2), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    server.configure(flow={"disk_free_limit_bytes": "8000PiB"})
    channel = reopen(server)
    server.wait_for_alarm("disk")
    tx = begin(server.connect(client_properties=HEEDS_BLOCKING))
    tx.ack(tx.get("queue").delivery_tag)
    tx.publish("", "queue", b"transient")
    tx.call("tx.commit")

    tx.ack(tx.get("queue").delivery_tag)
    tx.publish("", "queue", b"held", delivery_mode=PERSISTENT)
    tx.send("tx.commit")
    assert tx.connection.control.receive("connection.blocked").reason == "low on disk"
    assert channel.drain_bodies("queue") == [b"transient"]
    server.configure(flow={"disk_free_limit_bytes": 1})
    server.restart(kill=True)
    assert server.connect().channel().drain_bodies("queue") == [b"1"]


@pytest.mark.stoatmq_only
def test_a_commit_goes_on_when_the_alarm_ends(start_stoatmq: Start) -> None:
    server = start_stoatmq(quota={"limit_bytes": MIB, "policy": "block"})
    channel = server.connect().channel(confirm=True)
    tx = begin(server.connect(client_properties=HEEDS_BLOCKING))
    tx.fill(declare(tx, "queue"), numbered(3), delivery_mode=PERSISTENT)
    tx.round_trip()
    assert channel.offer("", declare(channel, "hog"), bytes(2 * MIB), delivery_mode=PERSISTENT)
    server.wait_for_alarm("disk quota")
    tx.send("tx.commit")
    tx.connection.control.receive("connection.blocked")
    assert channel.try_get("queue") is None
    channel.call("queue.delete", queue="hog")
    tx.receive("tx.commit-ok")
    tx.connection.control.receive("connection.unblocked")
    assert channel.drain_bodies("queue") == numbered(3)


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("policy", ["reject", "reject-dlx"])
def test_a_commit_over_the_backlog_quota_is_refused(start_stoatmq: Start, policy: str) -> None:
    server = start_stoatmq(durable={"quota_bytes": 10 * KIB, "quota_policy": policy})
    tx = begin(server.connect())
    tx.fill(declare(tx, "queue"), [bytes(KIB)] * 6, delivery_mode=PERSISTENT)
    tx.call("tx.commit")
    tx.fill("queue", [bytes(KIB)] * 6, delivery_mode=PERSISTENT)
    with channel_error(406, "tx.commit", "quota"):
        tx.call("tx.commit")
    assert server.connect().channel().inspect("queue").message_count == 6


@pytest.mark.stoatmq_only
def test_the_backlog_quota_holds_back_commit_ok(start_stoatmq: Start) -> None:
    server = start_stoatmq(durable={"quota_bytes": 10 * KIB, "quota_policy": "block"})
    tx, channel = begin(server.connect()), server.connect().channel()
    tx.fill(declare(tx, "queue"), [bytes(KIB)] * 12, delivery_mode=PERSISTENT)
    tx.send("tx.commit")
    channel.wait_for_ready("queue", 12)
    declare(channel)
    other = tx.connection.channel()
    other.round_trip()
    assert not tx.inbox
    assert len(channel.drain("queue")) == 12
    tx.receive("tx.commit-ok")
