"""A confirmed message that is between two queues gets there, whatever happens at either end."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.amqp.queues import QUORUM, Restart, deaths_of, declare, let_time_pass, reopen, to
from tests.harness.bodies import numbered
from tests.harness.channel import Channel
from tests.harness.errors import ChannelClosed, channel_error
from tests.harness.frames import method_frame
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

INSISTING = QUORUM | {"dead_letter_strategy": "at-least-once", "overflow": "reject-publish"}
TO_DEAD = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq()


@pytest.fixture
def channel(stoatmq: StoatMQ) -> Channel:
    channel = stoatmq.connect().channel(confirm=True)
    declare(channel, "dead")
    return channel


def delayed_exchange(channel: Channel) -> str:
    arguments = {"x-delayed-type": "fanout"}
    return channel.declare_exchange("x-delayed-message", durable=True, arguments=arguments)


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        ({"auto_delete": True}, method_frame(1, "basic.cancel", consumer_tag="tag")),
        ({"auto_delete": True}, method_frame(1, "channel.close", reply_code=200)),
        ({"exclusive": True}, method_frame(0, "connection.close", reply_code=200)),
        ({}, method_frame(1, "queue.delete", queue="queue")),
    ],
    ids=["cancel", "channel", "connection", "delete"],
)
def test_a_rejection_outlives_its_queue(
    stoatmq: StoatMQ, channel: Channel, flags: dict[str, bool], ending: bytes
) -> None:
    worker = stoatmq.connect().channel(confirm=True)
    worker.declare_queue("queue", durable=True, arguments=TO_DEAD, **flags)
    for body in (b"rejected", b"deleted"):
        assert worker.offer("", "queue", body, delivery_mode=2)
    worker.consume("queue", consumer_tag="tag")
    tag = worker.delivery().delivery_tag
    worker.connection.write(method_frame(1, "basic.reject", delivery_tag=tag) + ending)
    letter = channel.take("dead", no_ack=True)
    assert (letter.body, deaths_of(letter)) == (b"rejected", [("queue", "rejected", 1)])
    assert not channel.has_queue("queue")
    assert channel.try_get("dead") is None


def test_messages_that_expire_just_before_their_queue(channel: Channel) -> None:
    declare(channel, "queue", **to("dead"), message_ttl=1500, expires=1501)
    channel.fill("queue", numbered(3000), delivery_mode=2)
    channel.wait_for_confirms()
    declare(channel, "queue", **to("dead"), message_ttl=1500, expires=1501)
    channel.wait_for_ready("dead", 3000)


def test_dead_letters_of_a_deleted_queue_cross_a_restart(
    stoatmq: StoatMQ, channel: Channel, restart: Restart
) -> None:
    count = 20_000
    declare(channel, "queue", **to("dead"))
    channel.fill("queue", numbered(count + 1), delivery_mode=2)
    channel.wait_for_confirms()
    channel.qos(count)
    channel.consume("queue")
    tag = channel.deliveries(count)[-1].delivery_tag
    channel.connection.write(
        method_frame(1, "basic.nack", delivery_tag=tag, multiple=True)
        + method_frame(1, "queue.delete", queue="queue")
    )
    channel.receive("queue.delete-ok")
    channel = reopen(stoatmq, restart)
    assert not channel.has_queue("queue")
    declare(channel, "queue")
    channel.wait_for_ready("dead", count)
    assert channel.try_get("queue") is None


def test_held_dead_letters_count_against_the_limit(channel: Channel) -> None:
    queue = declare(channel, **INSISTING, **to("missing"), max_length=3, message_ttl=0)
    assert [channel.offer("", queue) for _ in range(5)] == [True] * 3 + [False] * 2
    with channel_error(406, "queue.delete", f"queue '{queue}' in vhost '/' not empty"):
        channel.connection.channel().call("queue.delete", queue=queue, if_empty=True)
    assert channel.call("queue.purge", queue=queue).message_count == 3
    declare(channel, "missing")
    assert channel.offer("", queue, b"later")
    assert channel.take("missing").body == b"later"


def test_a_queue_that_drops_its_head_holds_no_dead_letters(channel: Channel) -> None:
    queue = declare(channel, dead_letter_strategy="at-least-once", max_length=1, **to("missing"))
    for body in numbered(3):
        assert channel.offer("", queue, body)
    assert channel.call("queue.purge", queue=queue).message_count == 1


def test_a_delayed_exchange_waits_for_room(
    stoatmq: StoatMQ, channel: Channel, restart: Restart
) -> None:
    exchange = delayed_exchange(channel)
    full, witness = declare(channel, max_length=1, overflow="reject-publish"), declare(channel)
    for queue in (full, witness):
        channel.bind(queue, exchange)
    for body in numbered(3):
        assert channel.offer(exchange, "", body, delivery_mode=2, headers={"x-delay": 20})
    channel.wait_for_ready(witness, 3)
    assert channel.inspect(full).message_count == 1
    channel = reopen(stoatmq, restart)
    assert [channel.take(full, no_ack=True).body for _ in range(3)] == list(numbered(3))


def test_a_message_that_is_due_goes_ahead_of_new_ones(channel: Channel) -> None:
    queue = declare(channel, max_length=1, overflow="reject-publish")
    assert channel.offer("", queue, b"first")
    assert channel.offer("", queue, b"due", headers={"x-delay": 1})
    let_time_pass(channel.connection.channel(), 40)
    channel.connection.write(
        method_frame(1, "basic.get", queue=queue, no_ack=True)
        + channel.publish_frames("", queue, b"new")
    )
    assert channel.receive("basic.get-ok").body == b"first"
    assert channel.take(queue).body == b"due"


def test_a_retry_enters_a_full_queue(channel: Channel) -> None:
    queue = declare(channel, max_length=1, overflow="reject-publish", retry_delay=10)
    assert channel.offer("", queue, b"retried")
    tag = channel.get(queue).delivery_tag
    assert channel.offer("", queue, b"new")
    channel.reject(tag, requeue=True)
    channel.wait_for_ready(queue, 2)


def test_a_dead_letter_waits_in_a_delayed_exchange(channel: Channel) -> None:
    exchange = delayed_exchange(channel)
    channel.bind("dead", exchange)
    queue = declare(channel, dead_letter_exchange=exchange)
    assert channel.offer("", queue, headers={"x-delay": 20})
    channel.reject(channel.take(queue).delivery_tag)
    assert channel.take("dead").properties["headers"]["x-delay"] == -20


def test_a_ring_longer_than_the_history_ends(channel: Channel) -> None:
    channel.declare_exchange("direct", "ring")
    for i in range(130):
        ring = {"dead_letter_exchange": "ring", "dead_letter_routing_key": str((i + 1) % 130)}
        channel.bind(declare(channel, f"ring-{i}", message_ttl=0, **ring), "ring", str(i))
    last_reached, beyond = (channel.bound_queue("ring", key) for key in ("127", "128"))
    assert channel.offer("ring", "0")
    channel.wait_for_ready(last_reached, 1)
    let_time_pass(channel.connection.channel(), 20)
    assert channel.try_get(beyond) is None


def test_a_committed_transaction_can_be_sent_again_to_a_full_queue(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    queue = declare(channel, max_length=1, overflow="reject-publish", message_deduplication=True)
    channel.call("tx.select")
    for _ in range(2):
        channel.publish("", queue, message_id="one")
        channel.call("tx.commit")
    assert channel.inspect(queue).message_count == 1


def test_an_answer_that_is_rolled_back_still_times_out(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    queue = declare(channel, consumer_timeout=500)
    channel.publish("", queue)
    channel.call("tx.select")
    channel.ack(channel.take(queue).delivery_tag)
    let_time_pass(channel.connection.channel(), 600)
    channel.call("tx.rollback")
    with pytest.raises(ChannelClosed, match="timed out"):
        channel.delivery()


def test_refused_messages_do_not_hold_up_a_backlog_on_disk(
    stoatmq: StoatMQ, channel: Channel
) -> None:
    count = 2000
    declare(channel, "queue", max_length=count, overflow="reject-publish-dlx", **to("dead"))
    channel.fill("queue", numbered(count), delivery_mode=2)
    channel.wait_for_confirms()
    channel = reopen(stoatmq)
    publisher = stoatmq.connect().channel()
    flood = publisher.publish_frames("", "queue", b"x", delivery_mode=2) * 2000
    has_delivered = threading.Event()

    def keep_publishing() -> None:
        while not has_delivered.is_set():
            publisher.connection.write(flood)

    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(keep_publishing)
        try:
            channel.take("dead")
            channel.qos(1)
            channel.consume("queue")
            assert channel.delivery().body == b"0"
        finally:
            has_delivered.set()
        flooding.result()


def test_a_durable_delayed_exchange_keeps_transient_messages(
    stoatmq: StoatMQ, channel: Channel, restart: Restart
) -> None:
    exchange, queue = delayed_exchange(channel), declare(channel, **QUORUM)
    channel.bind(queue, exchange)
    assert channel.offer(exchange, "", b"kept", headers={"x-delay": 500})
    assert reopen(stoatmq, restart).take(queue).body == b"kept"
