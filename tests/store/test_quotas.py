"""The quota of bytes on disk, and the quota of unacknowledged messages."""

import re
from pathlib import Path
from typing import Any

import pika
import pytest

from tests.harness.bodies import KIB, MIB, bodies_of, number_of, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import (
    Restart,
    Start,
    consume_all,
    open_publisher,
    publish_until_blocked,
    store,
)

pytestmark = pytest.mark.stoatmq_only

SIZE = 10 * KIB
DISK_QUOTA = 2 * MIB
FITTING = 10
DEAD_LETTERED = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}


def bodies(numbers: range) -> list[bytes]:
    return [sized_body(number, SIZE) for number in numbers]


# quota.*


def test_without_a_policy_the_limit_does_nothing(start_stoatmq: Start) -> None:
    server = start_stoatmq(quota={"limit_bytes": DISK_QUOTA, "policy": "none"})
    store(server, "queue", range(500), SIZE)
    consume_all(server, "queue", range(500), SIZE)
    assert "quota alarm" not in server.log


def test_warn_raises_an_alarm_and_blocks_nobody(start_stoatmq: Start) -> None:
    server = start_stoatmq(quota={"limit_bytes": DISK_QUOTA, "policy": "warn"})
    channel = open_publisher(server, "queue")
    channel.fill("queue", bodies(range(150)), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    assert "quota alarm" not in server.log, "a segment is larger than the quota, but unwritten"
    channel.fill("queue", bodies(range(150, 500)), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    assert '"warn"' in server.wait_for_log("disk quota alarm")
    assert not channel.connection.control.inbox
    consume_all(server, "queue", range(500), SIZE)
    server.wait_for_log("disk quota alarm cleared")


@pytest.mark.threads
@pytest.mark.parametrize("segment_size", ["1MiB", "256MiB"])
def test_block_ends_after_a_drain(start_stoatmq: Start, segment_size: str) -> None:
    server = start_stoatmq(
        database={"wal_segment_size": segment_size},
        quota={"limit_bytes": DISK_QUOTA, "policy": "block"},
    )
    channel = open_publisher(server, "queue")
    reader = server.connect().channel()
    received = 0
    for turn in range(1, 3):
        publish_until_blocked(channel, lambda _: "queue", SIZE, turn * 2 * DISK_QUOTA)
        assert channel.connection.control.inbox[-1].reason == "over the disk quota"
        stored = reader.drain_bodies("queue")
        assert 0.7 * DISK_QUOTA < len(stored) * SIZE < 1.1 * DISK_QUOTA
        channel.wait_for_confirms()
        stored += reader.drain_bodies("queue")
        assert list(map(number_of, stored)) == list(range(received, channel.published))
        received = channel.published


def test_the_disk_quota_clears_at_nine_tenths(start_stoatmq: Start) -> None:
    quota, size = 8 * MIB, 32 * KIB
    server = start_stoatmq(
        durable={"segment_max_messages": 8}, quota={"limit_bytes": quota, "policy": "warn"}
    )
    store(server, "queue", range(quota // size), size)
    used = re.search(r"(\d+) bytes are in use", server.wait_for_log("disk quota alarm"))
    assert used
    assert quota < int(used[1]) < 1.1 * quota
    channel = server.connect().channel()
    for finished, is_on in ((3, True), (7, False)):
        oldest = server.segments()[:finished]
        channel.consume("queue")
        deliveries = channel.deliveries(8 * finished)
        channel.ack(deliveries[-1].delivery_tag, multiple=True)
        channel.close()
        wait_until(lambda gone=oldest: not any(map(Path.exists, gone)), "segments to be deleted")
        channel = server.connect().channel()
        if is_on:
            assert sum(segment.stat().st_size for segment in server.segments()[:-2]) < quota
        server.wait_for_alarm("disk quota", is_on=is_on)


def test_the_disk_quota_holds_after_a_restart(start_stoatmq: Start, restart: Restart) -> None:
    server = start_stoatmq()
    store(server, "queue", range(300), SIZE)
    server.configure(quota={"limit_bytes": DISK_QUOTA, "policy": "block"})
    restart(server)
    channel = open_publisher(server)
    channel.publish("", "queue", sized_body(300, SIZE), delivery_mode=PERSISTENT)
    channel.connection.control.receive("connection.blocked")
    assert server.connect().channel().call("queue.purge", queue="queue").message_count == 300
    channel.wait_for_confirms()
    consume_all(server, "queue", [300], SIZE)


# durable.quota_*


@pytest.fixture
def start(start_stomp: Start) -> Start:
    def start(policy: str, quota_bytes: int = FITTING * SIZE) -> StoatMQ:
        return start_stomp({"durable": {"quota_bytes": quota_bytes, "quota_policy": policy}})

    return start


def answers(channel: Channel, count: int, queue: str = "queue", **options: Any) -> str:
    """Publishes `count` messages. Returns "+" for each ack and "-" for each nack, in order."""
    options.setdefault("delivery_mode", PERSISTENT)
    first = channel.published
    channel.fill(queue, bodies(range(first, first + count)), **options)
    return read_answers(channel, first)


def read_answers(channel: Channel, answered: int) -> str:
    signs = ""
    while answered + len(signs) < channel.published:
        answer = channel.receive("basic.ack", "basic.nack")
        covered = answer.delivery_tag - answered - len(signs)
        assert covered == 1 or (covered > 1 and answer.multiple), answer
        signs += ("+" if answer.name == "basic.ack" else "-") * covered
    return signs


def wait_for_a_sync(server: StoatMQ) -> None:
    """After it, only a quota can be what holds up an earlier confirm."""
    server.connect().channel().declare_queue(durable=True)


def test_block_holds_confirms_until_the_backlog_is_within_the_quota(start: Start) -> None:
    server = start("block")
    channel, reader = open_publisher(server, "queue"), server.connect().channel()
    assert answers(channel, FITTING) == "+" * FITTING
    channel.fill("queue", bodies(range(FITTING, FITTING + 3)), delivery_mode=PERSISTENT)
    reader.wait_for_ready("queue", FITTING + 3)
    for _ in range(3):
        wait_for_a_sync(server)
        assert channel.pending() == []
        reader.ack(reader.get("queue").delivery_tag)
        reader.round_trip()
    assert read_answers(channel, FITTING) == "+++"
    assert not channel.connection.control.inbox
    consume_all(server, "queue", range(3, FITTING + 3), SIZE)


def test_block_holds_receipts(start: Start) -> None:
    server = start("block")
    client, reader = server.connect_stomp(), server.connect().channel()
    client.fill("/queue/queue", bodies(range(FITTING)))
    client.post("SEND", None, b"over", destination="/queue/queue", receipt="over")
    reader.wait_for_ready("queue", FITTING + 1)
    wait_for_a_sync(server)
    assert client.is_silent()
    reader.get("queue", no_ack=True)
    assert client.receipt() == "over"


def test_block_is_released_by_acks_on_the_same_connection(start: Start) -> None:
    server = start("block")
    channel = open_publisher(server, "queue")
    channel.consume("queue")
    channel.fill("queue", bodies(range(FITTING + 3)), delivery_mode=PERSISTENT)
    channel.ack(channel.deliveries(FITTING + 3)[-1].delivery_tag, multiple=True)
    channel.wait_for_confirms()

    client = server.connect_stomp()
    client.subscribe("/queue/other", ack="client")
    client.fill("/queue/other", bodies(range(FITTING)))
    client.post("SEND", None, b"over", destination="/queue/other", receipt="over")
    client.post("ACK", client.naming(client.messages(FITTING + 1)[-1]), receipt="ack")
    assert [client.receipt(), client.receipt()] == ["over", "ack"]


@pytest.mark.parametrize(("quota", "allowance"), [(100 * KIB, 100 * KIB), (3 * MIB, MIB)])
def test_block_stops_reading_at_last(start: Start, quota: int, allowance: int) -> None:
    server = start("block", quota)
    channel, reader = open_publisher(server, "queue"), server.connect().channel()
    count = (quota + allowance) // SIZE + 4
    channel.fill("queue", bodies(range(count)), delivery_mode=PERSISTENT)
    assert "quota" in channel.connection.control.receive("connection.blocked").reason
    queued = reader.inspect("queue").message_count
    assert quota + 0.9 * allowance <= queued * SIZE <= quota + allowance + 2 * SIZE
    reader.consume("queue", no_ack=True)
    assert list(map(number_of, bodies_of(reader.deliveries(count)))) == list(range(count))
    channel.wait_for_confirms()
    channel.connection.control.receive("connection.unblocked")


def test_block_takes_a_message_larger_than_the_quota(start: Start) -> None:
    server = start("block")
    channel, reader = open_publisher(server, "queue"), server.connect().channel()
    reader.consume("queue", no_ack=True)
    channel.publish("", "queue", bytes(MIB), delivery_mode=PERSISTENT)
    assert len(reader.delivery().body) == MIB
    channel.wait_for_confirms()


def test_reject_answers_in_order(start: Start) -> None:
    server = start("reject")
    channel = open_publisher(server, "queue")
    sizes = [4 * SIZE, 4 * SIZE, 4 * SIZE, 3 * SIZE, SIZE, 2 * SIZE, SIZE, 1]
    published = [sized_body(number, size) for number, size in enumerate(sizes)]
    channel.fill("queue", published, delivery_mode=PERSISTENT)
    assert read_answers(channel, 0) == "++--+-+-"
    assert channel.drain_bodies("queue") == [published[number] for number in (0, 1, 4, 6)]
    assert answers(channel, FITTING + 1) == "+" * FITTING + "-"


def test_reject_with_pika(start: Start) -> None:
    persistent = pika.BasicProperties(delivery_mode=PERSISTENT)
    with pika.BlockingConnection(pika.URLParameters(start("reject").url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.queue_declare("queue", durable=True)
        channel.basic_publish("", "queue", bytes(FITTING * SIZE), persistent)
        with pytest.raises(pika.exceptions.NackError):
            channel.basic_publish("", "queue", b"over", persistent)
        channel.basic_ack(channel.basic_get("queue")[0].delivery_tag)
        channel.basic_publish("", "queue", b"within", persistent)


def test_reject_in_stomp_gives_the_earlier_receipts_first(start: Start) -> None:
    server = start("reject")
    client = server.connect_stomp()
    client.write_all(
        client.encode("SEND", None, body, destination="/queue/queue", receipt=number)
        for number, body in enumerate(bodies(range(FITTING + 2)))
    )
    assert [int(client.receipt()) for _ in range(FITTING)] == list(range(FITTING))
    with client.refused(cause="durable.quota_bytes") as error:
        pass
    assert error["receipt-id"] == str(FITTING)
    consume_all(server, "queue", range(FITTING), SIZE)


@pytest.mark.parametrize("policy", ["reject", "reject-dlx"])
def test_a_transaction_is_refused_whole(start: Start, policy: str) -> None:
    server = start(policy)
    store(server, "queue", [0], SIZE)
    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client")
    client.call("BEGIN", transaction="t")
    client.ack(client.message(), transaction="t")
    client.send("/queue/other", b"transient", persistent=False, transaction="t")
    client.fill("/queue/other", bodies(range(FITTING + 1)), transaction="t")
    with client.refused(cause="durable.quota_bytes") as error:
        client.post("COMMIT", transaction="t", receipt="commit")
    assert error["receipt-id"] == "commit"
    consume_all(server, "other", [], SIZE)
    consume_all(server, "queue", [0], SIZE)


def test_a_transaction_may_publish_as_much_as_it_acknowledges(start: Start) -> None:
    server = start("reject")
    store(server, "queue", range(FITTING), SIZE)
    channel = server.connect().channel()
    channel.call("tx.select")
    channel.ack(channel.get("queue").delivery_tag)
    channel.publish("", "queue", sized_body(FITTING, SIZE), delivery_mode=PERSISTENT)
    channel.call("tx.commit")
    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client-individual", prefetch_count=1)
    client.call("BEGIN", transaction="t")
    client.ack(client.message(), transaction="t")
    client.send("/queue/queue", sized_body(FITTING + 1, SIZE), transaction="t")
    client.call("COMMIT", transaction="t")
    client.call("DISCONNECT")
    consume_all(server, "queue", range(2, FITTING + 2), SIZE)


def test_reject_dlx_dead_letters_up_to_twice_the_quota(start: Start) -> None:
    server = start("reject-dlx")
    channel = open_publisher(server, "dead")
    channel.declare_queue("queue", durable=True, arguments=DEAD_LETTERED)
    assert answers(channel, 2 * FITTING - 1) == "+" * (2 * FITTING - 1)
    server.connect_stomp().send("/amq/queue/queue", sized_body(2 * FITTING - 1, SIZE))
    assert answers(channel, 2) == "--"
    server.restart(kill=True)
    consume_all(server, "queue", range(FITTING), SIZE)
    letters = server.connect().channel().drain("dead")
    assert bodies_of(letters) == bodies(range(FITTING, 2 * FITTING))
    for letter in letters:
        headers = letter.properties["headers"]
        (death,) = headers["x-death"]
        assert (death["reason"], death["queue"], death["count"]) == ("quota", "queue", 1)
        assert headers["x-first-death-reason"] == headers["x-last-death-reason"] == "quota"


@pytest.mark.parametrize(
    "arguments",
    [
        None,
        {"x-dead-letter-exchange": "missing"},
        {"x-dead-letter-exchange": "amq.fanout"},
        {"x-dead-letter-exchange": ""},
    ],
    ids=["no exchange", "missing exchange", "no binding", "back to itself"],
)
def test_reject_dlx_without_a_route_refuses(start: Start, arguments: Any) -> None:
    server = start("reject-dlx")
    channel = open_publisher(server)
    channel.declare_queue("queue", durable=True, arguments=arguments)
    assert answers(channel, FITTING + 2) == "+" * FITTING + "--"
    consume_all(server, "queue", range(FITTING), SIZE)


def test_the_backlog_is_counted_across_a_restart(start: Start, restart: Restart) -> None:
    server = start("reject")
    channel = open_publisher(server, "queue")
    assert answers(channel, FITTING) == "+" * FITTING
    tags = [channel.get("queue").delivery_tag for _ in range(5)]
    channel.ack(tags[2], multiple=True)
    channel.declare_queue(durable=True)
    server.drop_connections()
    restart(server)
    assert answers(open_publisher(server), 4) == "+++-"


@pytest.mark.parametrize("ending", ["queue.purge", "queue.delete", "reject"])
def test_each_queue_counts_until_its_messages_end(start: Start, ending: str) -> None:
    channel = open_publisher(start("reject"), "one", "two", "queue")
    for queue in ("one", "two"):
        channel.bind(queue, "amq.fanout")
    channel.publish("amq.fanout", "", bytes(4 * SIZE), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    assert answers(channel, 3) == "++-"
    if ending == "reject":
        channel.reject(channel.get("one").delivery_tag)
    else:
        channel.call(ending, queue="one")
    assert answers(channel, 5) == "++++-"


@pytest.mark.parametrize("policy", ["block", "reject"])
def test_transient_messages_and_streams_are_not_counted(start: Start, policy: str) -> None:
    channel = open_publisher(start(policy), "queue")
    channel.declare_queue("stream", durable=True, arguments={"x-queue-type": "stream"})
    channel.declare_queue("transient")
    for _ in range(2):
        assert answers(channel, 30, delivery_mode=1) == "+" * 30
        assert answers(channel, 30, "stream") == "+" * 30
        assert answers(channel, 30, "transient") == "+" * 30
        assert answers(channel, FITTING // 2) == "+" * (FITTING // 2)
    assert answers(channel, 1500, delivery_mode=1) == "+" * 1500
    assert answers(channel, 30, "stream") == "+" * 30
