"""A disk that is really full blocks publishers, loses nothing, and can always be drained."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB, MIB, check_body, number_of, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.small_disk import SmallDisk, small_disk
from tests.harness.stoatmq import StoatMQ
from tests.stomp.steps import let_time_pass
from tests.store.steps import (
    Start,
    consume_all,
    is_confirmed_unless_blocked,
    look_at_all,
    open_publisher,
    publish_until_blocked,
    store,
)

pytestmark = pytest.mark.stoatmq_only

DISK_BYTES = 24 * MIB
SIZE = 8 * KIB
MARK = 6 * MIB
SMALL, DEFAULT = "1MiB", "256MiB"


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[SmallDisk]:
    with small_disk(tmp_path, DISK_BYTES) as made:
        yield made


@pytest.fixture
def start(disk: SmallDisk, start_stomp: Start) -> Start:
    def start(segment_size: str, mark: int = 0) -> StoatMQ:
        database = {"data_dir": str(disk.path / "data"), "wal_segment_size": segment_size}
        return start_stomp({"database": database, "flow": {"disk_free_limit_bytes": mark}})

    return start


def fill_up(
    server: StoatMQ, queue_of: Callable[[int], str] = lambda _: "queue", size: int = SIZE
) -> Channel:
    channel = open_publisher(server, "queue")
    publish_until_blocked(channel, queue_of, size, DISK_BYTES)
    assert channel.connection.control.inbox[-1].reason == "low on disk"
    return channel


def check_recovery(server: StoatMQ) -> None:
    """A good part of the disk must be usable again, not just room for one message."""
    count = DISK_BYTES // 4 // SIZE
    store(server, "afterwards", range(count), SIZE)
    server.restart(kill=True)
    consume_all(server, "afterwards", range(count), SIZE)


@pytest.mark.threads
@pytest.mark.parametrize("mark", [0, MARK])
@pytest.mark.parametrize("segment_size", [SMALL, DEFAULT])
def test_the_broker_fills_it_and_a_drain_lets_the_publisher_go_on(
    start: Start, disk: SmallDisk, segment_size: str, mark: int
) -> None:
    server = start(segment_size, mark)
    channel = fill_up(server)
    assert channel.confirmed_through * SIZE > (DISK_BYTES - mark) / 3
    assert disk.free_bytes >= mark / 2
    reader = server.connect().channel()
    reader.qos(100)
    reader.consume("queue")
    for number in range(channel.published):
        message = reader.delivery()
        check_body(message.body, number, SIZE)
        reader.ack(message.delivery_tag)
    channel.wait_for_confirms()
    check_recovery(server)


@pytest.mark.parametrize(("segment_size", "mark"), [(SMALL, 0), (DEFAULT, 0), (DEFAULT, MARK)])
def test_restarts_while_it_is_full(start: Start, segment_size: str, mark: int) -> None:
    server = start(segment_size, mark)
    confirmed = fill_up(server).confirmed_through
    server.drop_connections()
    for kill in (True, False) * 4:
        server.restart(kill=kill)
    count = server.connect().channel().inspect("queue").message_count
    assert count >= confirmed
    consume_all(server, "queue", range(count), SIZE)
    check_recovery(server)


@pytest.mark.parametrize(("segment_size", "mark"), [(SMALL, 0), (SMALL, MARK), (DEFAULT, 0)])
def test_another_file_fills_it(start: Start, disk: SmallDisk, segment_size: str, mark: int) -> None:
    server = start(segment_size, mark)
    store(server, "earlier", range(300), SIZE)
    disk.leave_free(0)
    confirmed = fill_up(server).confirmed_through
    for kill in (False, True):
        server.drop_connections()
        disk.leave_free(0)
        server.restart(kill=kill)
    consume_all(server, "earlier", range(300), SIZE)
    count = server.connect().channel().inspect("queue").message_count
    assert count >= confirmed
    look_at_all(server, "queue", range(count), SIZE)

    channel = open_publisher(server)
    channel.publish("", "queue", sized_body(count, SIZE), delivery_mode=PERSISTENT)
    is_confirmed_unless_blocked(channel)
    disk.remove_filler()
    channel.wait_for_confirms()
    consume_all(server, "queue", range(count + 1), SIZE)
    check_recovery(server)


@pytest.mark.parametrize("segment_size", [SMALL, DEFAULT])
def test_a_drain_of_one_synced_ack_at_a_time(start: Start, segment_size: str) -> None:
    """Each acknowledgement takes more of the log than its message gives back."""
    size = 2 * KIB
    server = start(segment_size)
    channel = fill_up(server, size=size)
    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client-individual", prefetch_count=10)
    assert channel.published > 3000
    for number in range(channel.published):
        message = client.message()
        assert number_of(message.body) == number
        client.ack(message)
    channel.wait_for_confirms()
    check_recovery(server)


@pytest.mark.threads
@pytest.mark.parametrize(("segment_size", "mark"), [(SMALL, 0), (DEFAULT, 0), (DEFAULT, MARK)])
def test_a_stuck_message_in_every_segment(start: Start, segment_size: str, mark: int) -> None:
    server = start(segment_size, mark)
    open_publisher(server, "stuck")
    channel = fill_up(server, lambda number: "queue" if number % 20 else "stuck")
    reader = server.connect().channel()
    reader.consume("queue")
    for number in range(channel.published):
        if number % 20:
            message = reader.delivery()
            check_body(message.body, number, SIZE)
            reader.ack(message.delivery_tag)
    channel.wait_for_confirms()
    check_recovery(server)
    consume_all(server, "stuck", range(0, channel.published, 20), SIZE)


@pytest.mark.parametrize("is_filled_by_another", [False, True])
def test_a_log_that_has_outgrown_its_brief_segments(
    tmp_path: Path, make_stoatmq: Start, is_filled_by_another: bool
) -> None:
    """With no size given, the reserve starts small, and must have grown with the segments."""
    size = 64 * KIB

    def queue_of(number: int) -> str:
        return "queue" if number % 20 else "stuck"

    with small_disk(tmp_path, 200 * MIB) as disk:
        server = make_stoatmq(flow={"disk_free_limit_bytes": 0})
        server.settings["database"] = {"data_dir": str(disk.path / "data")}
        server.start()
        open_publisher(server, "stuck")
        channel = open_publisher(server, "queue")
        while channel.published * size < 60 * MIB:
            number = channel.published
            channel.publish(
                "", queue_of(number), sized_body(number, size), delivery_mode=PERSISTENT
            )
        channel.wait_for_confirms()
        sizes = [segment.stat().st_size for segment in server.segments()]
        assert sizes[0] == 16 * MIB < max(sizes)
        if is_filled_by_another:
            disk.leave_free(0)
        publish_until_blocked(channel, queue_of, size, 200 * MIB)

        reader = server.connect().channel()
        reader.consume("queue")
        for number in range(channel.published):
            if queue_of(number) == "queue":
                message = reader.delivery()
                check_body(message.body, number, size)
                reader.ack(message.delivery_tag)
        channel.wait_for_confirms()
        check_recovery(server)
        consume_all(server, "stuck", range(0, channel.published, 20), size)
        server.stop()


@pytest.mark.parametrize(
    ("segment_size", "method"), [(SMALL, "queue.purge"), (DEFAULT, "queue.delete")]
)
def test_a_purge_or_a_delete_frees_it(start: Start, segment_size: str, method: str) -> None:
    server = start(segment_size)
    channel = fill_up(server)
    server.connect().channel().call(method, queue="queue")
    channel.wait_for_confirms()
    check_recovery(server)


def test_policies_leave_the_reserve_to_the_drain(start: Start, disk: SmallDisk) -> None:
    server = start(SMALL)
    store(server, "earlier", range(10), SIZE)
    disk.leave_free(0)
    fill_up(server)
    server.wait_for_alarm("full disk")
    api = Api(server)
    policy = {"pattern": "x" * 4000, "definition": {"max-length": 1}}
    replies = (api.request("PUT", at("policies", "/", "p"), policy) for _ in range(200))
    refusal = next((reply for reply in replies if reply.status >= 400), None)
    assert refusal
    assert (refusal.status, "the disk is full" in refusal.reason) == (400, True)
    api.delete(at("policies", "/", "p"))
    consume_all(server, "earlier", range(10), SIZE)


def test_a_drain_by_way_of_a_dead_letter_queue(start: Start) -> None:
    """A worker rejects everything, and another one takes the dead letters."""
    server = start(SMALL)
    channel = open_publisher(server, "dead")
    route = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    channel.declare_queue("work", durable=True, arguments=route)
    publisher = fill_up(server, lambda _: "work")
    channel.consume("work")
    reader = server.connect().channel()
    reader.consume("dead", no_ack=True)
    count = publisher.confirmed_through
    channel.nack(channel.deliveries(count)[-1].delivery_tag, multiple=True)
    for number in range(count):
        check_body(reader.delivery().body, number, SIZE)
    publisher.wait_for_confirms()


def test_a_body_that_does_not_fit_waits_quietly(start: Start) -> None:
    server = start(DEFAULT)
    channel = open_publisher(server, "queue")
    channel.publish("", "queue", bytes(DISK_BYTES + MIB), delivery_mode=PERSISTENT)
    channel.connection.control.receive("connection.blocked")
    let_time_pass(server, 1)
    assert server.log.count("disk alarm:") <= 2, "it is stored and dropped again and again"
    store(server, "other", range(100), SIZE)
    channel.connection.drop()
    check_recovery(server)
    consume_all(server, "queue", [], SIZE)


@pytest.mark.parametrize("segment_size", [SMALL, DEFAULT])
def test_a_slow_drain_while_another_file_takes_whatever_is_freed(
    start: Start, disk: SmallDisk, segment_size: str
) -> None:
    server = start(segment_size)
    store(server, "queue", range(3000), 100)
    disk.leave_free(0)
    server.restart(kill=True)
    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client-individual", prefetch_count=10)
    for number in range(3000):
        message = client.message()
        assert number_of(message.body) == number
        client.ack(message)
        disk.leave_free(0)
    disk.remove_filler()
    check_recovery(server)


@pytest.mark.parametrize("stuck_of_five", [2, 3])
def test_a_slow_drain_around_stuck_messages(start: Start, stuck_of_five: int) -> None:
    def queue_of(number: int) -> str:
        return "stuck" if number % 5 < stuck_of_five else "queue"

    server = start(SMALL)
    open_publisher(server, "stuck")
    channel = fill_up(server, queue_of, 2 * KIB)
    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client-individual", prefetch_count=10)
    for number in range(channel.published):
        if queue_of(number) == "queue":
            client.ack(client.message())
    channel.wait_for_confirms()
    store(server, "afterwards", range(500), SIZE)
    server.restart(kill=True)
    stuck = [number for number in range(channel.published) if queue_of(number) == "stuck"]
    consume_all(server, "stuck", stuck, 2 * KIB)


@pytest.mark.parametrize("segment_size", [SMALL, DEFAULT])
def test_large_bodies_fill_it(start: Start, segment_size: str) -> None:
    size = 3 * MIB
    server = start(segment_size)
    channel = fill_up(server, size=size)
    reader = server.connect().channel()
    reader.consume("queue", no_ack=True)
    for number in range(channel.published):
        check_body(reader.delivery().body, number, size)
    channel.wait_for_confirms()
    check_recovery(server)
