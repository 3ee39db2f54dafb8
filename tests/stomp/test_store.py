"""The store: streams that keep their messages and replay them."""

import random
import re
import time
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import pytest

from tests.harness.bodies import KIB, MIB, check_body, numbered, sized_body
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until
from tests.stomp.steps import END, Restart, bodies_of, drain, drain_bodies, sequences_of

pytestmark = pytest.mark.stoatmq_only

STORE = "/store/orders"


@pytest.mark.parametrize(
    ("headers", "replayed"),
    [
        ({}, []),
        ({"start_from": "new"}, []),
        ({"start_from": "first"}, [1, 2, 3, 4, 5]),
        ({"start_from": "last"}, [5]),
        ({"start_from": "sequence:1"}, [1, 2, 3, 4, 5]),
        ({"start_from": "sequence:4"}, [4, 5]),
        ({"start_from": "sequence:6"}, []),
        ({"start_from": "time:0"}, [1, 2, 3, 4, 5]),
        ({"start_from": "time:2001-02-03T04:05:06Z"}, [1, 2, 3, 4, 5]),
        ({"start_from": "time-delta:3600"}, [1, 2, 3, 4, 5]),
        ({"x_stream_offset": "first"}, [1, 2, 3, 4, 5]),
        ({"x_stream_offset": "last"}, [5]),
        ({"x_stream_offset": "next"}, []),
        ({"x_stream_offset": "offset=3"}, [4, 5]),
        ({"x_stream_offset": "3"}, [4, 5]),
        ({"x_stream_offset": "timestamp=1000"}, [1, 2, 3, 4, 5]),
    ],
    ids=str,
)
def test_where_a_subscriber_starts(
    stoatmq: StoatMQ, client: StompClient, headers: dict[str, Any], replayed: list[int]
) -> None:
    client.fill(STORE, numbered(5, start=1))
    messages = drain(stoatmq, STORE, **headers)
    assert sequences_of(messages) == replayed
    assert bodies_of(messages) == [b"%d" % sequence for sequence in replayed]


@pytest.mark.parametrize("start", ["new", "first", "last", "sequence:1", "time-delta:60"])
def test_an_empty_stream_starts_at_one(client: StompClient, start: str) -> None:
    client.subscribe(STORE, start_from=start)
    client.send(STORE)
    assert client.message()["sequence"] == "1"


@pytest.mark.parametrize(
    "start",
    ["", "oldest", "sequence:0", "sequence:-1", "sequence:x", "time:", "time:2024-13-01T00:00:00Z",
     "time:2024-01-01", "time-delta:-1", "time-delta:soon"],
)  # fmt: skip
def test_an_invalid_start_is_an_error(client: StompClient, start: str) -> None:
    with client.refused(cause="start-from"):
        client.subscribe(STORE, start_from=start)


def test_starting_at_a_time(stoatmq: StoatMQ, client: StompClient) -> None:
    client.send(STORE, b"old")
    border = int(time.time()) + 2
    wait_until(lambda: time.time() > border + 0.05, "the border to pass")
    client.send(STORE, b"new")
    stoatmq.restart()
    eastern = timezone(timedelta(hours=5, minutes=30))
    starts = [
        f"time:{border}",
        f"time:{datetime.fromtimestamp(border, UTC):%Y-%m-%dT%H:%M:%SZ}",
        f"time:{datetime.fromtimestamp(border - 0.25, eastern).isoformat()}",
    ]
    for start in [*starts, None]:
        client = stoatmq.connect_stomp()
        client.subscribe(STORE, start_from=start or f"time-delta:{int(time.time()) - border + 1}")
        assert client.message().body == b"new", start


@pytest.mark.parametrize("ack", ["auto", "client", "client-individual"])
def test_reading_takes_nothing_away(stoatmq: StoatMQ, client: StompClient, ack: str) -> None:
    client.fill(STORE, numbered(300))
    for _ in range(2):
        reader = stoatmq.connect_stomp()
        reader.subscribe(STORE, start_from="first", ack=ack)
        messages = reader.messages(300)
        assert bodies_of(messages) == numbered(300)
        if ack != "auto":
            reader.ack(messages[-1])


def test_prefetch_bounds_a_replay(client: StompClient) -> None:
    client.fill(STORE, numbered(10))
    client.subscribe(STORE, start_from="first", ack="client", prefetch_count=3)
    messages = client.messages(3)
    assert client.pending() == []
    client.ack(messages[1])
    assert sequences_of(client.messages(2)) == [4, 5]
    assert client.pending() == []


def test_each_stream_has_its_own_sequence(stoatmq: StoatMQ, client: StompClient) -> None:
    for destination in ("/store/a", "/store/b", "/queue/a", "/topic/a", "/store/a"):
        client.send(destination, sequence=99)
    assert sequences_of(drain(stoatmq, "/store/a", start_from="first")) == [1, 2]


def test_a_replay_runs_into_the_live_messages(stoatmq: StoatMQ, client: StompClient) -> None:
    client.fill(STORE, (sized_body(number, KIB) for number in range(10_000)))
    reader = stoatmq.connect_stomp()
    reader.subscribe(STORE, start_from="first")
    for number in range(12_000):
        if number % 5 == 0 and number < 10_000:
            client.post("SEND", None, sized_body(10_000 + number // 5, KIB), destination=STORE)
        check_body(reader.message().body, number, KIB)


@pytest.mark.threads
def test_a_stream_survives_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    client = stoatmq.connect_stomp()
    client.send(STORE, b"persistent", colour="red")
    client.send(STORE, b"transient", persistent=False)
    client.send(STORE, END)
    restart(stoatmq)
    stoatmq.connect_stomp().send(STORE, b"later")
    messages = drain(stoatmq, STORE, start_from="first")
    assert bodies_of(messages) == [b"persistent", b"transient", END, b"later"]
    assert (sequences_of(messages), messages[0]["colour"]) == ([1, 2, 3, 4], "red")


@pytest.mark.threads
def test_any_position_in_a_long_stream(stoatmq: StoatMQ, restart: Restart, seed: int) -> None:
    count = 30_000
    stoatmq.connect_stomp().fill(STORE, (sized_body(n, 500) for n in range(1, count + 1)))
    for is_restarted in (False, True):
        if is_restarted:
            restart(stoatmq)
        client = stoatmq.connect_stomp()
        for sequence in [1, count, *random.Random(seed).sample(range(1, count), 30)]:
            start = f"sequence:{sequence}"
            client.subscribe(STORE, start_from=start, ack="client", prefetch_count=1)
            message = client.message()
            assert message["sequence"] == str(sequence)
            check_body(message.body, sequence, 500)


def bytes_read_by(server: StoatMQ) -> int:
    return int(re.findall(r"rchar: (\d+)", Path(f"/proc/{server.pid}/io").read_text())[0])


def test_a_late_position_is_found_without_reading_what_precedes_it(stoatmq: StoatMQ) -> None:
    stoatmq.connect_stomp().fill(STORE, [bytes(4 * KIB)] * 10_000)
    border = time.time() + 1.1
    wait_until(lambda: time.time() > border + 0.05, "the border to pass")
    stoatmq.connect_stomp().send(STORE, END)
    stoatmq.restart()
    client = stoatmq.connect_stomp()
    moment = datetime.fromtimestamp(border, UTC).isoformat()
    for start in ("last", "sequence:10001", f"time:{moment}"):
        before = bytes_read_by(stoatmq)
        client.subscribe(STORE, start_from=start)
        assert client.message().body == END
        assert bytes_read_by(stoatmq) - before < 4 * MIB, start


def test_amqp_reads_and_writes_the_same_stream(
    stoatmq: StoatMQ, client: StompClient, channel: Channel
) -> None:
    client.send(STORE, b"from STOMP")
    channel.declare_queue("store.orders", durable=True, arguments={"x-queue-type": "stream"})
    channel.publish("", "store.orders", b"from AMQP")
    channel.qos(10)
    channel.consume("store.orders", arguments={"x-stream-offset": "first"})
    assert [
        (d.properties["headers"]["x-stream-offset"], d.body) for d in channel.deliveries(2)
    ] == [
        (0, b"from STOMP"),
        (1, b"from AMQP"),
    ]
    assert drain_bodies(stoatmq, STORE, start_from="sequence:2") == [b"from AMQP"]


def test_a_queue_in_the_place_of_a_stream_is_an_error(
    client: StompClient, channel: Channel
) -> None:
    channel.declare_queue("store.orders", durable=True)
    with client.refused(cause="stream"):
        client.subscribe(STORE, start_from="first")


@pytest.mark.parametrize("header", ["start-from", "x-stream-offset", "group"])
def test_its_headers_are_refused_elsewhere(client: StompClient, topic: str, header: str) -> None:
    with client.refused(cause=header):
        client.subscribe(topic, {header: "first"})
