"""How old a queue's oldest message is, and why it isn't draining."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB, MIB, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.test_damage import SIZE, flip_byte, middle_of_message

pytestmark = pytest.mark.stoatmq_only

STREAM = {"x-queue-type": "stream"}
AN_HOUR_MS = 3_600_000


def wait_for_reason(api: Api, name: str, reason: str | None, **fields: Any) -> Any:
    return api.wait_for_fields(at("queues", "/", name), stuck_reason=reason, **fields)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def send_dated(channel: Channel, queue: str, body: bytes = b"", **options: Any) -> range:
    """Returns the milliseconds in which it may have arrived. No later one arrives in those."""
    start_ms = now_ms()
    assert channel.offer("", queue, body, **({"delivery_mode": PERSISTENT} | options))
    end_ms = now_ms()
    wait_until(lambda: now_ms() > end_ms + 100, "the clock to move on")
    return range(start_ms, end_ms + 1)


def is_dated(api: Api, name: str, arrival: range) -> bool:
    start_ms = now_ms()
    age_ms = api.get(at("queues", "/", name))["oldest_message_age_ms"]
    return age_ms is not None and start_ms - arrival[-1] <= age_ms <= now_ms() - arrival[0]


def test_reasons_of_amqp_consumers(api: Api, stoatmq: StoatMQ, channel: Channel) -> None:
    channel.declare_queue("idle")
    wait_for_reason(api, "idle", None, oldest_message_age_ms=None)

    channel.fill(channel.declare_queue("jobs"), [b""] * 2)
    wait_for_reason(api, "jobs", "no_consumer")
    channel.qos(1)
    channel.consume("jobs")
    held = channel.delivery()
    assert api.get(at("queues", "/", "jobs"))["stuck_reason"] == "prefetch_full"

    channel.declare_queue("flood")
    stoatmq.connect().channel().consume("flood", no_ack=True)
    channel.fill("flood", [bytes(256 * KIB)] * 96)

    channel.publish("", channel.declare_queue("later"), headers={"x-delay": AN_HOUR_MS})
    wait_for_reason(api, "later", "delayed", messages=0, messages_delayed=1)

    insistent = {
        "x-queue-type": "quorum",
        "x-dead-letter-exchange": "missing",
        "x-dead-letter-strategy": "at-least-once",
        "x-overflow": "reject-publish",
        "x-message-ttl": 0,
    }
    channel.publish("", channel.declare_queue("dying", durable=True, arguments=insistent))
    wait_for_reason(api, "dying", "dead_letters_held", messages_dlx=1, messages_delayed=0)

    wait_for_reason(api, "flood", "consumer_not_reading")
    stuck = ["dying", "flood", "jobs", "later"]
    api.wait_for("/api/queues?stuck=true", lambda got: [each["name"] for each in got] == stuck)
    api.wait_for("/api/overview", lambda got: got["object_totals"]["stuck_queues"] == len(stuck))
    channel.ack(held.delivery_tag)
    wait_for_reason(api, "jobs", None, messages_ready=0, messages_unacknowledged=1)


def test_reasons_of_stomp_and_streams(api: Api, stoatmq: StoatMQ, channel: Channel) -> None:
    client = stoatmq.connect_stomp()
    client.subscribe("/queue/paint", {"prefetch-count": 1}, selector="colour = 'red'", ack="client")
    client.send("/queue/paint", colour="blue")
    wait_for_reason(api, "paint", "no_matching_consumer", messages_ready=1)
    client.fill("/queue/paint", [b"1", b"2"], colour="red")
    queue = wait_for_reason(api, "paint", "prefetch_full", messages_ready=2, message_bytes=2)
    assert queue["oldest_message_age_ms"] is not None

    stoatmq.connect_stomp().subscribe("/queue/flood")
    channel.fill("flood", [bytes(256 * KIB)] * 96)

    channel.fill(channel.declare_queue("log", durable=True, arguments=STREAM), [b"ab"] * 3)
    wait_for_reason(api, "log", None, messages=3, message_bytes=6)
    channel.qos(2)
    reader = channel.consume("log", arguments={"x-stream-offset": "first"})
    stats = wait_for_reason(api, "log", "prefetch_full", consumers=1)["message_stats"]
    assert (stats["publish"], stats["deliver"]) == (3, 2)
    channel.cancel(reader)
    assert wait_for_reason(api, "log", None, consumers=0)["message_stats"] == stats
    wait_for_reason(api, "flood", "consumer_not_reading")


def test_ages_in_memory_and_on_disk(api: Api, stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("ranked", durable=True, arguments={"x-max-priority": 5})
    channel.declare_queue("large", durable=True)
    channel.declare_queue("log", durable=True, arguments=STREAM)
    arrivals = {
        "ranked": send_dated(channel, "ranked", priority=1),
        "large": send_dated(channel, "large", bytes(MIB)),
        "log": send_dated(channel, "log"),
    }
    send_dated(channel, "ranked", priority=5)
    second = send_dated(channel, "large")
    many = [channel.declare_queue(f"many-{number}", durable=True) for number in range(40)]
    for name in [*many, "log"]:
        channel.publish("", name, delivery_mode=PERSISTENT)
    channel.wait_for_confirms()

    def wait_for_date(name: str, arrival: range) -> None:
        wait_until(lambda: is_dated(api, name, arrival), f"the age of {name}")

    for name, arrival in arrivals.items():
        assert is_dated(api, name, arrival), name
    stoatmq.restart(kill=True)
    for name, arrival in arrivals.items():
        wait_for_date(name, arrival)
    api.wait_for("/api/queues", lambda got: all(each["oldest_message_age_ms"] for each in got))

    channel = stoatmq.connect().channel()
    taken = channel.get("large")
    wait_for_date("large", second)
    channel.reject(taken.delivery_tag, requeue=True)
    wait_for_date("large", arrivals["large"])
    api.delete(at("queues", "/", "large", "contents"))
    assert api.get(at("queues", "/", "large"))["oldest_message_age_ms"] is None


def test_a_head_that_cannot_be_read(api: Api, stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("queue", durable=True)
    for number in range(3):
        channel.offer("", "queue", sized_body(number, SIZE), delivery_mode=PERSISTENT)
    stoatmq.restart()
    flip_byte(*middle_of_message(stoatmq, 0))
    wait_for_reason(api, "queue", "no_consumer", oldest_message_age_ms=None)
    stoatmq.connect().channel().consume("queue")
    wait_for_reason(api, "queue", "unreadable", oldest_message_age_ms=None, messages=3)


@pytest.mark.threads
def test_queues_may_change_while_their_heads_are_read(api: Api, stoatmq: StoatMQ) -> None:
    names = [f"cold-{number}" for number in range(600)]
    channel = stoatmq.connect().channel(confirm=True)
    for name in names:
        channel.send("queue.declare", queue=name, durable=True, no_wait=True)
    for name in names:
        channel.publish("", name, delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    stoatmq.restart()

    channel = stoatmq.connect().channel()
    with ThreadPoolExecutor() as pool:
        listed = pool.submit(api.get, "/api/queues?columns=name")
        for deleted, purged in zip(names[0::3], names[1::3], strict=True):
            channel.send("queue.delete", queue=deleted, no_wait=True)
            channel.call("queue.purge", queue=purged)
    assert {each["name"] for each in listed.result()} >= {*names[1::3], *names[2::3]}

    def dated(queues: list[Any]) -> set[str]:
        return {each["name"] for each in queues if each["oldest_message_age_ms"] is not None}

    api.wait_for("/api/queues", lambda got: dated(got) == set(names[2::3]))
