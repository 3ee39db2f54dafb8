"""What clients share (credit, a connection, memory, the loop) is not taken by one of them."""

import re
import select
import signal
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness import frames
from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(database={"wal_segment_size": "32MiB"})


def bytes_read(server: StoatMQ) -> int:
    return int(re.findall(r"rchar: (\d+)", Path(f"/proc/{server.pid}/io").read_text())[0])


def test_two_backlogs_take_turns_at_global_credit(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    channel.qos(1, global_=True)
    for queue in "ab":
        channel.fill(channel.declare_queue(queue), [queue.encode()] * 20)
        channel.consume(queue)
    order = b""
    for _ in range(20):
        delivery = channel.delivery()
        order += delivery.body
        channel.ack(delivery.delivery_tag)
    assert order == b"ab" * 10


def test_two_backlogs_take_turns_at_a_connection(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    for queue in "ab":
        channel.fill(channel.declare_queue(queue), [queue.encode() * 64 * KIB] * 80)
    channel.connection.write(
        b"".join(
            frames.method_frame(channel.number, "basic.consume", queue=queue, no_ack=True)
            for queue in "ab"
        )
    )
    first_half = [delivery.body[:1] for delivery in channel.deliveries(80)]
    assert 20 <= first_half.count(b"b") <= 60


@pytest.mark.measures_memory
def test_large_messages_are_read_only_for_a_consumer_with_room(stoatmq: StoatMQ) -> None:
    size, queues = 12 * MIB, [f"queue{number}" for number in range(20)]
    channel = stoatmq.connect().channel(confirm=True)
    for queue in queues:
        channel.bind(channel.declare_queue(queue, durable=True), "amq.fanout")
    channel.publish("amq.fanout", "", sized_body(1, size), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    stoatmq.restart()

    channel = stoatmq.connect().channel()
    channel.qos(1, global_=True)
    channel.connection.write(
        b"".join(frames.method_frame(channel.number, "basic.consume", queue=q) for q in queues)
    )
    for _ in queues:
        delivery = channel.delivery()
        check_body(delivery.body, 1, size)
        channel.ack(delivery.delivery_tag)
    assert stoatmq.peak_rss_bytes() < 64 * MIB


@pytest.mark.measures_memory
def test_a_consumer_that_never_acks_leaves_memory_for_others(stoatmq: StoatMQ) -> None:
    store(stoatmq, "other", range(3000), 128)
    stoatmq.restart()
    hoarder = stoatmq.connect().channel()
    hoarder.consume(hoarder.declare_queue("hoard"))
    for _ in range(100):
        hoarder.publish("", "hoard", bytes(MIB))
        hoarder.delivery()
    hoarder.connection.close()
    assert stoatmq.rss_bytes() < 64 * MIB

    before = bytes_read(stoatmq)
    consume_all(stoatmq, "other", range(3000), 128)
    assert bytes_read(stoatmq) - before < 4 * MIB


@pytest.mark.measures_memory
def test_requeueing_one_message_again_and_again_reads_no_further_ahead(stoatmq: StoatMQ) -> None:
    store(stoatmq, "queue", range(6000), 16 * KIB)
    stoatmq.restart()
    channel = stoatmq.connect().channel()
    channel.fill(channel.declare_queue("ballast"), [bytes(64 * KIB)] * 190)
    channel.qos(1)
    channel.consume("queue")
    for _ in range(1500):
        delivery = channel.delivery()
        check_body(delivery.body, 0, 16 * KIB)
        channel.reject(delivery.delivery_tag, requeue=True)
    assert stoatmq.peak_rss_bytes() < 32 * MIB


def test_thousands_of_headers_are_matched(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    headers = {f"h{number}": number for number in range(8000)}
    queue = channel.bound_queue("amq.headers", arguments=headers)
    channel.publish("amq.headers", "", b"one differs", headers={**headers, "h4000": 0})
    channel.publish("amq.headers", "", b"one is missing", headers=dict(list(headers.items())[1:]))
    channel.publish("amq.headers", "", b"all", headers=headers)
    assert channel.drain_bodies(queue) == [b"all"]


def test_the_arguments_of_all_definitions_are_limited(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    arguments = {"k": "x" * (64 * KIB - 7)}
    for number in range(1024):
        channel.declare_queue(f"queue{number}", arguments=arguments)
    channel.declare_queue("one without arguments")
    with channel_error(406, "queue.declare", "limit of 67108864 bytes"):
        channel.declare_queue("one more", arguments={"k": "x"})

    channel = channel.connection.channel()
    channel.call("queue.delete", queue="queue0")
    channel.declare_queue("one more", arguments=arguments)


def test_a_broker_that_was_held_up_does_not_blame_its_clients(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect(heartbeat=1).channel()
    hang_up = select.poll()
    hang_up.register(channel.connection.socket, select.POLLRDHUP)
    stoatmq.send_signal(signal.SIGSTOP)
    for _ in range(5):
        channel.connection.write(frames.frame(frames.HEARTBEAT, 0))
        # Time has to pass, and the connection must stay up meanwhile.
        assert hang_up.poll(500) == []
    stoatmq.send_signal(signal.SIGCONT)
    channel.round_trip()


def test_a_log_longer_than_its_segment_count_is_warned_of(
    start_stoatmq: Callable[..., StoatMQ],
) -> None:
    server = start_stoatmq(database={"wal_segment_size": "1MiB", "wal_segment_count": 3})
    store(server, "queue", range(50), 100 * KIB)
    server.wait_for_log("more than database.wal_segment_count (3)")
    consume_all(server, "queue", range(50), 100 * KIB)
