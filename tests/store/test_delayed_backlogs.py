"""Delayed messages cost no memory, and a disk that they fill loses none of them."""

import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, MIB, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.small_disk import small_disk
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import Start, is_confirmed_unless_blocked, open_publisher, store

pytestmark = pytest.mark.stoatmq_only

MESSAGES = 1_000_000
BATCH = 10_000
BODY = b"x" * 16
LIMIT_BYTES = 48 * MIB
HOUR_MS = 3_600_000
QUEUE = "backlog"
DISK_BYTES = 24 * MIB
SIZE = 8 * KIB


@pytest.fixture
def server(start_stomp: Start) -> StoatMQ:
    """The target is for segments of the default size."""
    server = start_stomp({"database": {"wal_segment_size": "256MiB"}})
    server.connect().channel().declare_queue(QUEUE, durable=True)
    return server


def send_over_amqp(server: StoatMQ, delay_ms: int) -> None:
    channel = server.connect().channel()
    frames = channel.publish_frames(
        "", QUEUE, BODY, delivery_mode=PERSISTENT, headers={"x-delay": delay_ms}
    )
    for _ in range(MESSAGES // BATCH):
        channel.connection.write(frames * BATCH)
    channel.declare_queue("synced", durable=True)


def send_over_stomp(server: StoatMQ, draw_delays: Callable[[], Iterable[int]]) -> None:
    client = server.connect_stomp()
    frame = b"SEND\ndestination:/amq/queue/%s\nx-delay:%%d\n\n%s\0" % (QUEUE.encode(), BODY)
    for _ in range(MESSAGES // BATCH):
        client.write(b"".join([frame % delay for delay in draw_delays()]))
    client.round_trip()
    server.connect().channel().declare_queue("synced", durable=True)


def check_peak(server: StoatMQ, when: str) -> None:
    peak_bytes = server.peak_rss_bytes()
    print(f"{when}: {peak_bytes / MIB:.1f} MiB")
    assert peak_bytes <= LIMIT_BYTES, when


@pytest.mark.measures_memory
@pytest.mark.parametrize("delays", ["equal", "spread"])
def test_a_million_pending(server: StoatMQ, seed: int, delays: str) -> None:
    """The spread is even in magnitude, from a second to eight years, to fill every level."""
    rng = random.Random(seed)
    if delays == "equal":
        send_over_amqp(server, HOUR_MS)
    else:
        choices = [round(2 ** rng.uniform(10, 38)) for _ in range(10 * BATCH)]
        send_over_stomp(server, lambda: rng.choices(choices, k=BATCH))
    check_peak(server, "pending")
    server.restart(kill=True)
    assert server.connect().channel().call("queue.purge", queue=QUEUE).message_count == MESSAGES
    check_peak(server, "after a kill")


@pytest.mark.measures_memory
def test_a_million_that_come_due(server: StoatMQ) -> None:
    send_over_amqp(server, 4200)  # long enough for a bucket that has to be sorted
    client = server.connect_stomp()
    client.post("SUBSCRIBE", destination=f"/amq/queue/{QUEUE}", id=1)
    count = 0
    while count < MESSAGES and (data := client.socket.recv(MIB)):
        count += data.count(0)  # which ends each frame
    assert count == MESSAGES
    assert client.pending() == []
    check_peak(server, "drained")


@pytest.fixture
def cramped(tmp_path: Path, request: pytest.FixtureRequest) -> Iterator[StoatMQ]:
    with small_disk(tmp_path, DISK_BYTES) as disk:
        database = {"data_dir": str(disk.path / "data"), "wal_segment_size": "1MiB"}
        server = request.getfixturevalue("start_stoatmq")(
            database=database, flow={"disk_free_limit_bytes": 0}
        )
        yield server
        server.drop_connections()
        server.stop()


def fill_disk(server: StoatMQ, delay_of: Callable[[int], int]) -> int:
    """Kills the broker once it blocks. Returns how many were confirmed."""
    channel = open_publisher(server, QUEUE)
    while is_confirmed_unless_blocked(channel):
        number = channel.published
        assert number * SIZE <= DISK_BYTES, "the publisher was never blocked"
        headers = {"x-delay": delay_of(number)}
        body = sized_body(number, SIZE)
        channel.publish("", QUEUE, body, delivery_mode=PERSISTENT, headers=headers)
    server.restart(kill=True)
    return channel.confirmed_through


@pytest.mark.threads
def test_they_come_due_on_a_disk_that_they_have_filled(cramped: StoatMQ) -> None:
    confirmed = fill_disk(cramped, lambda _: 2000)
    channel = cramped.connect().channel()
    channel.qos(50)
    channel.consume(QUEUE)
    for number in range(confirmed):
        delivery = channel.delivery()
        assert delivery.body == sized_body(number, SIZE)
        channel.ack(delivery.delivery_tag)
    store(cramped, "afterwards", range(DISK_BYTES // 4 // SIZE), SIZE)


def test_a_purge_frees_a_disk_that_they_have_filled(cramped: StoatMQ) -> None:
    confirmed = fill_disk(cramped, lambda number: HOUR_MS * (1 + number % 50))
    purged = cramped.connect().channel().call("queue.purge", queue=QUEUE).message_count
    assert purged in {confirmed, confirmed + 1}
    store(cramped, "afterwards", range(DISK_BYTES // 4 // SIZE), SIZE)
