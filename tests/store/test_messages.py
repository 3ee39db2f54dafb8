"""Which messages outlive the process, and in what state."""

from collections.abc import Callable

import pytest

from tests.harness.bodies import MIB, check_body, number_of, numbered, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.frames import decode_properties
from tests.harness.samples import EVERY_PROPERTY
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

Restart = Callable[[StoatMQ], None]
SIZE = 100


def test_a_message_is_kept_in_every_detail(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.bind(channel.declare_queue("queue", durable=True), "amq.topic", "#")
    channel.publish("amq.topic", "a.b", b"body", **EVERY_PROPERTY)
    channel.publish("", "queue", b"", delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    restart(stoatmq)

    full, empty = stoatmq.connect().channel().drain("queue")
    assert (full.exchange, full.routing_key, full.body) == ("amq.topic", "a.b", b"body")
    assert decode_properties(full.raw_properties, typed=True) == EVERY_PROPERTY
    assert (empty.exchange, empty.routing_key, empty.body) == ("", "queue", b"")


def test_transient_messages_leave_no_trace(stoatmq: StoatMQ, restart: Restart) -> None:
    for start in (0, 30):
        channel = stoatmq.connect().channel(confirm=True)
        channel.declare_queue("queue", durable=True)
        for body in numbered(30, start):
            channel.publish("", "queue", body, delivery_mode=1 if int(body) % 3 else PERSISTENT)
        channel.wait_for_confirms()
        restart(stoatmq)

    channel = stoatmq.connect().channel()
    assert channel.inspect("queue").message_count == 20
    channel.publish("", "queue", b"new")
    assert channel.drain_bodies("queue") == [*numbered(60)[::3], b"new"]


def test_order_holds_across_many_restarts(stoatmq: StoatMQ, restart: Restart) -> None:
    for start in range(0, 500, 100):
        store(stoatmq, "queue", range(start, start + 100), SIZE)
        restart(stoatmq)
    restart(stoatmq)
    consume_all(stoatmq, "queue", range(500), SIZE)


def test_settled_messages_do_not_return_after_a_clean_stop(stoatmq: StoatMQ) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    channel = stoatmq.connect().channel()
    channel.get("queue", no_ack=True)
    tags = {number: channel.get("queue").delivery_tag for number in range(1, 9)}
    channel.ack(tags[2], multiple=True)
    channel.ack(tags[4])
    channel.reject(tags[6])
    channel.nack(tags[7], requeue=True)
    channel.round_trip()
    stoatmq.restart()
    consume_all(stoatmq, "queue", [3, 5, 7, 8, 9], SIZE)
    stoatmq.restart()
    consume_all(stoatmq, "queue", [], SIZE)


@pytest.mark.parametrize("way", ["get", "consume"])
def test_what_was_delivered_is_marked_redelivered(
    stoatmq: StoatMQ, restart: Restart, way: str
) -> None:
    store(stoatmq, "queue", range(6), SIZE)
    channel = stoatmq.connect().channel()
    if way == "get":
        delivered = [channel.get("queue") for _ in range(3)]
    else:
        channel.qos(3)
        channel.consume("queue")
        delivered = channel.deliveries(3)
    assert not any(message.redelivered for message in delivered)
    restart(stoatmq)
    restart(stoatmq)

    store(stoatmq, "queue", [6], SIZE)
    messages = stoatmq.connect().channel().drain("queue")
    assert [number_of(message.body) for message in messages] == list(range(7))
    assert all(message.redelivered for message in messages[:3])
    assert not messages[-1].redelivered


def test_each_queue_settles_its_own_copy(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    for name in ("consumed", "deleted", "untouched"):
        channel.bind(channel.declare_queue(name, durable=True), "amq.fanout")
    channel.bound_queue("amq.fanout")
    for number in range(50):
        channel.publish("amq.fanout", "", sized_body(number, SIZE), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    consume_all(stoatmq, "consumed", range(50), SIZE)
    channel.call("queue.delete", queue="deleted")
    stoatmq.restart()
    consume_all(stoatmq, "consumed", [], SIZE)
    consume_all(stoatmq, "untouched", range(50), SIZE)


def test_a_purge_is_kept_and_spares_the_unacked(stoatmq: StoatMQ, restart: Restart) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    channel = stoatmq.connect().channel()
    channel.get("queue")
    channel.call("queue.purge", queue="queue")
    restart(stoatmq)
    store(stoatmq, "queue", [10], SIZE)
    consume_all(stoatmq, "queue", [0, 10], SIZE)


def test_a_new_queue_does_not_inherit_from_its_namesake(stoatmq: StoatMQ, restart: Restart) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    stoatmq.connect().channel().call("queue.delete", queue="queue")
    store(stoatmq, "queue", range(10, 13), SIZE)
    restart(stoatmq)
    consume_all(stoatmq, "queue", range(10, 13), SIZE)


def test_bodies_larger_than_a_segment(stoatmq: StoatMQ, restart: Restart) -> None:
    sizes = [SIZE, 4 * MIB, SIZE, 9 * MIB + 1, MIB, SIZE]
    for number, size in enumerate(sizes):
        store(stoatmq, "queue", [number], size)
    restart(stoatmq)
    messages = stoatmq.connect().channel().drain("queue")
    for number, (message, size) in enumerate(zip(messages, sizes, strict=True)):
        check_body(message.body, number, size)


def test_the_largest_body(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(database={"wal_segment_size": "32MiB"})
    store(server, "queue", [1], 128 * MIB)
    server.restart(kill=True)
    consume_all(server, "queue", [1], 128 * MIB)
