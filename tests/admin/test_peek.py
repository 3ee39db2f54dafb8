"""Peeking. What consumers get afterwards is the measure of what it showed."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

from tests.admin.message_steps import body_of, payloads, peek
from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB, MIB, number_of, numbered, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

pytestmark = pytest.mark.stoatmq_only

KINDS: dict[str, dict[str, Any]] = {
    "plain": {},
    "priorities": {"x-max-priority": 5},
    "quorum": {"x-queue-type": "quorum"},
}


def fill_at_random(channel: Channel, queue: str, numbers: range, rng: random.Random) -> None:
    channel.connection.write(
        b"".join(
            channel.publish_frames(
                "",
                queue,
                b"%d" % number,
                delivery_mode=rng.choice([1, PERSISTENT]),
                priority=rng.choice([0, 0, 3, 9]),
            )
            for number in numbers
        )
    )
    channel.wait_for_confirms()


def fill_memory(channel: Channel) -> str:
    """Until that queue is deleted, what enters an idle queue goes to the disk."""
    queue = channel.declare_queue()
    for size, count in ((MIB, 11), (32 * KIB, 31), (KIB, 27), (0, 60)):
        channel.fill(queue, [bytes(size)] * count)
    channel.fill(channel.declare_queue(), [b""] * 400)
    channel.wait_for_confirms()
    return queue


def read_bytes(server: StoatMQ) -> int:
    return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[1])


def test_any_part_is_shown_in_the_order_of_delivery(stoatmq: StoatMQ, api: Api, seed: int) -> None:
    rng = random.Random(seed)
    channel = stoatmq.connect().channel(confirm=True)
    for queue, arguments in KINDS.items():
        channel.declare_queue(queue, durable=True, arguments=arguments)
        fill_at_random(channel, queue, range(200), rng)
        taken = [channel.get(queue) for _ in range(40)]
        for message in rng.sample(taken, 25):
            channel.reject(message.delivery_tag, requeue=True)
    fill_memory(channel)
    for queue in KINDS:
        fill_at_random(channel, queue, range(200, 600), rng)
        read_before = read_bytes(stoatmq)
        whole = peek(api, queue, count=1000)
        assert read_bytes(stoatmq) > read_before + 8 * KIB, "some should have been on the disk"
        assert len({item["id"] for item in whole}) == len(whole) == 585
        for offset in [1, 2, 584, 585, 10**30, *rng.sample(range(585), 8)]:
            part = peek(api, queue, offset=offset, count=7)
            assert [i["id"] for i in part] == [i["id"] for i in whole[offset : offset + 7]], queue
        assert channel.inspect(queue).message_count == 585
        channel.consume(queue, no_ack=True)
        assert [(body_of(i), i["redelivered"], i["properties"]) for i in whole] == [
            (m.body, m.redelivered, m.properties) for m in channel.deliveries(585)
        ]


def test_what_selectors_have_set_aside_keeps_its_place(stoatmq: StoatMQ, api: Api) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("queue", durable=True)
    stuck, idle = stoatmq.connect_stomp(), stoatmq.connect_stomp()
    stuck.subscribe("/queue/queue", selector="k='1'", ack="client", prefetch_count=1)
    idle.subscribe("/queue/queue", selector="k='none'")
    for number in range(90):
        if number == 40:
            fill_memory(channel)
        options = {"headers": {"k": str(number % 3)}, "delivery_mode": 1 + number % 2}
        channel.publish("", "queue", b"%d" % number, **options)
    channel.publish("", "queue", b"last", headers={"k": "none"})
    assert (stuck.message().body, idle.message().body) == (b"1", b"last")
    items = peek(api, "queue", count=100)
    assert payloads(items) == [b"0", *numbered(88, 2)]
    assert not any(item["redelivered"] for item in items)
    assert payloads(peek(api, "queue", offset=60)) == numbered(20, 61)


def test_a_deep_look_reads_little(stoatmq: StoatMQ, api: Api) -> None:
    count, size = 12_000, 4 * KIB
    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("queue", durable=True)
    for start in range(0, count, 100):
        bodies = (sized_body(number, size) for number in range(start, start + 100))
        channel.fill("queue", bodies, delivery_mode=1 + start // 100 % 2)
    channel.wait_for_confirms()
    read_before = read_bytes(stoatmq)
    items = peek(api, "queue", offset=count - 110, truncate=16)
    assert list(map(number_of, payloads(items))) == list(range(count - 110, count - 90))
    assert 0 < read_bytes(stoatmq) - read_before < count * size / 5


def test_bodies_are_cut_and_answers_bounded(stoatmq: StoatMQ, api: Api) -> None:
    store(stoatmq, "queue", range(10), 1100 * KIB)
    for is_cold in (False, True):
        if is_cold:
            stoatmq.restart()
        for query, size in (({}, 50_000), ({"truncate": 0}, 0), ({"truncate": 300_000}, 300_000)):
            items = peek(api, "queue", offset=7, count=2, **query)
            assert payloads(items) == [sized_body(number, size) for number in (7, 8)]
            assert [item["payload_bytes"] for item in items] == [1100 * KIB] * 2
    items = peek(api, "queue", truncate=10**9)
    assert payloads(items) == [sized_body(number, MIB) for number in range(8)]
    consume_all(stoatmq, "queue", range(10), 1100 * KIB)


def test_fields_and_refusals(api: Api, channel: Channel, queue: str) -> None:
    path = at("queues", "/", queue, "messages")
    assert api.get(path) == {"total": 0, "offset": 0, "items": []}
    channel.publish("", queue, "aé".encode(), type="t", headers={"BCC": ["secret"]})
    channel.publish("", queue, b"later", headers={"x-delay": 3_600_000})
    channel.round_trip()
    answer = api.wait_for(f"{path}?truncate=2", lambda got: got["items"][0]["age_ms"] > 0)
    (item,) = answer["items"]
    assert isinstance(item.pop("id"), str)
    assert item.pop("age_ms") < 3_600_000
    assert (answer["total"], item) == (
        1,
        {
            "exchange": "",
            "routing_key": queue,
            "redelivered": False,
            "dead_lettered": False,
            "properties": {"type": "t", "headers": {}},
            "payload": "a",
            "payload_bytes": 3,
            "payload_encoding": "string",
        },
    )
    for query in ("count=1001", "offset=-1", "truncate=x"):
        reply = api.request("GET", f"{path}?{query}")
        assert (reply.status, query.split("=")[0] in reply.reason) == (400, True)
    for name, status in (("missing", 404), (channel.declare_queue(exclusive=True), 400)):
        assert api.status("GET", at("queues", "/", name, "messages")) == status


def test_a_stream_is_shown_from_what_it_has_kept(stoatmq: StoatMQ, api: Api) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    arguments = {"x-queue-type": "stream", "x-max-length-bytes": 500 * KIB}
    channel.declare_queue("stream", durable=True, arguments=arguments)
    channel.fill("stream", (sized_body(number, KIB) for number in range(1000)))
    channel.wait_for_confirms()
    total = api.wait_for(at("queues", "/", "stream", "messages"), lambda got: got["total"] < 600)
    first = 1000 - total["total"]
    items = peek(api, "stream", offset=300, count=3)
    assert [item["stream_offset"] for item in items] == list(range(first + 300, first + 303))
    assert payloads(items) == [sized_body(item["stream_offset"], KIB) for item in items]


@pytest.mark.threads
def test_a_queue_may_be_drained_purged_and_deleted_meanwhile(stoatmq: StoatMQ, api: Api) -> None:
    def look_until_deleted() -> None:
        path = at("queues", "/", "queue", "messages") + "?offset=50&count=500&truncate=16"
        while (reply := api.request("GET", path)).status != 404:
            numbers = list(map(number_of, payloads(reply.json["items"])))
            assert numbers == sorted(set(numbers))

    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("queue", durable=True)
    fill_memory(channel)
    with ThreadPoolExecutor() as pool:
        lookers = [pool.submit(look_until_deleted) for _ in range(3)]
        try:
            for turn in range(5):
                for mode in (1, PERSISTENT):
                    start = channel.published
                    bodies = (sized_body(start + number, KIB) for number in range(150))
                    channel.fill("queue", bodies, delivery_mode=mode)
                channel.wait_for_confirms()
                for _ in range(60):
                    channel.get("queue", no_ack=True)
                if turn % 2 == 0:
                    channel.call("queue.purge", queue="queue")
        finally:
            channel.call("queue.delete", queue="queue")
        for looker in lookers:
            looker.result()


def test_damage_is_reported_and_can_be_looked_past(stoatmq: StoatMQ, api: Api) -> None:
    store(stoatmq, "queue", range(5), KIB)
    stoatmq.stop()
    segment = stoatmq.segments()[0]
    segment.write_bytes(segment.read_bytes().replace(sized_body(2, KIB), sized_body(9, KIB)))
    stoatmq.start()
    reply = api.request("GET", at("queues", "/", "queue", "messages"))
    assert (reply.status, "can't be read from disk" in reply.reason) == (503, True)
    stoatmq.wait_for_log(segment.name)
    for offset in (0, 3):
        items = peek(api, "queue", offset=offset, count=2)
        assert list(map(number_of, payloads(items))) == [offset, offset + 1]
