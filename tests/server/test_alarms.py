"""Alarms block publishers, and nobody else."""

import contextlib
import signal
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pika
import pytest
import websocket

from tests.harness.bodies import KIB, MIB, check_body, numbered, sized_body
from tests.harness.certificates import Authority
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import HEEDS_BLOCKING, Connection
from tests.harness.errors import ConnectionClosed, Disconnected, connection_error
from tests.harness.frames import FRAME_OVERHEAD
from tests.harness.small_disk import SmallDisk, small_disk
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until
from tests.server.test_tls import Secured
from tests.stomp.steps import let_time_pass
from tests.stomp.test_transports import WebClient
from tests.store.steps import (
    Start,
    consume_all,
    is_confirmed_unless_blocked,
    open_publisher,
    publish_until_blocked,
    store,
)

pytestmark = pytest.mark.stoatmq_only

MEMORY_MARKS = {"flow": {"bytes_high_wm": 48 * MIB, "bytes_low_wm": 24 * MIB}}
DISK_MARK = 20 * MIB
# Marks that no machine can meet.
LASTING = {"memory": {"bytes_high_wm": 1}, "disk": {"disk_free_limit_bytes": "8000PiB"}}


@dataclass
class Alarm:
    server: StoatMQ
    name: str
    reason: str
    cause: Callable[[], object]
    relieve: Callable[[], object]

    def set_off(self) -> None:
        self.cause()
        self.server.wait_for_alarm(self.name)


def hog_memory(channel: Channel, size: int) -> None:
    """Leaves a message unfinished."""
    data = channel.publish_frames("", "nowhere", bytes(size))
    channel.connection.write(data[: -FRAME_OVERHEAD - 1])


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[SmallDisk]:
    """Must come before the broker's fixtures, so that it outlasts them."""
    with small_disk(tmp_path, 64 * MIB) as made:
        yield made


@pytest.fixture
def disk_alarm(disk: SmallDisk, start_stomp: Start) -> Alarm:
    server = start_stomp(
        {"database": {"data_dir": str(disk.path)}, "flow": {"disk_free_limit_bytes": DISK_MARK}}
    )
    return Alarm(
        server, "disk", "low on disk", lambda: disk.leave_free(DISK_MARK // 2), disk.remove_filler
    )


@pytest.fixture
def memory_alarm(start_stomp: Start) -> Alarm:
    server = start_stomp(MEMORY_MARKS)
    hog = server.connect().channel()
    return Alarm(
        server, "memory", "low on memory", lambda: hog_memory(hog, 50 * MIB), hog.connection.drop
    )


@pytest.fixture
def quota_alarm(start_stomp: Start) -> Alarm:
    server = start_stomp({"quota": {"limit_bytes": 4 * MIB, "policy": "block"}})
    return Alarm(
        server,
        "disk quota",
        "over the disk quota",
        lambda: store(server, "hog", [0], 5 * MIB),
        lambda: server.connect().channel().call("queue.delete", queue="hog"),
    )


@pytest.fixture(params=[pytest.param("memory", marks=pytest.mark.measures_memory), "disk", "quota"])
def alarm(request: pytest.FixtureRequest) -> Alarm:
    made: Alarm = request.getfixturevalue(f"{request.param}_alarm")
    return made


@pytest.mark.threads
def test_publishers_wait_and_everyone_else_goes_on(alarm: Alarm) -> None:
    server = alarm.server
    store(server, "backlog", range(20), KIB)
    store(server, "stomp backlog", range(2), KIB)
    told, untold = open_publisher(server, "told", "untold", "stomp"), server.connect().channel()
    untold.call("confirm.select")
    bystander, client = open_publisher(server), server.connect_stomp()
    alarm.set_off()

    told.fill("told", numbered(300), delivery_mode=PERSISTENT)
    untold.fill("untold", numbered(300), delivery_mode=PERSISTENT)
    client.write_all(
        client.encode("SEND", None, body, destination="/queue/stomp", receipt=int(body))
        for body in numbered(300)
    )
    assert told.connection.control.receive().reason == alarm.reason

    consume_all(server, "backlog", range(20), KIB)
    consumer = server.connect_stomp()
    consumer.subscribe("/queue/stomp backlog", ack="client")
    consumer.ack(consumer.messages(2)[-1])
    queue = bystander.declare_queue(durable=True)
    bystander.bind(queue, bystander.declare_exchange("topic", durable=True))
    bystander.call("queue.purge", queue=queue)
    bystander.call("queue.delete", queue=queue)
    assert [bystander.inspect(q).message_count for q in ("told", "untold", "stomp")] == [0, 0, 0]
    assert client.is_silent()

    alarm.relieve()
    told.wait_for_confirms()
    untold.wait_for_confirms()
    assert [int(client.receipt()) for _ in range(300)] == list(range(300))
    server.wait_for_alarm(alarm.name, is_on=False)
    assert [notice.name for notice in told.connection.control.inbox] == ["connection.unblocked"]
    for queue in ("told", "untold", "stomp"):
        assert bystander.drain_bodies(queue) == numbered(300)
    assert not untold.connection.control.inbox
    assert not bystander.connection.control.inbox


def test_pika_is_told(alarm: Alarm) -> None:
    notices: list[Any] = []

    def wait_for_notices(count: int) -> None:
        wait_until(lambda: connection.process_data_events() or len(notices) == count, "a notice")

    with pika.BlockingConnection(pika.URLParameters(alarm.server.url)) as connection:
        connection.add_on_connection_blocked_callback(lambda _, f: notices.append(f.method))
        connection.add_on_connection_unblocked_callback(lambda _, f: notices.append(f.method))
        channel = connection.channel()
        channel.queue_declare("queue", durable=True)
        alarm.set_off()
        channel.basic_publish("", "queue", b"body", pika.BasicProperties(delivery_mode=PERSISTENT))
        wait_for_notices(1)
        alarm.relieve()
        wait_for_notices(2)
        assert channel.basic_get("queue")[2] == b"body"
    assert notices[0].reason == alarm.reason
    assert notices[1].NAME == "Connection.Unblocked"


@pytest.mark.threads
@pytest.mark.parametrize("name", LASTING)
def test_a_stop_during_an_alarm(start_stomp: Start, name: str) -> None:
    server = start_stomp()
    store(server, "queue", range(10), KIB)
    server.configure(flow=LASTING[name])
    server.restart()
    server.wait_for_alarm(name)
    client, channel = server.connect_stomp(), open_publisher(server)
    client.post("SEND", None, b"late", destination="/queue/queue", receipt="late")
    channel.publish("", "queue", b"late", delivery_mode=PERSISTENT)
    channel.connection.control.receive("connection.blocked")
    server.send_signal(signal.SIGTERM)
    with connection_error(320):
        channel.connection.wait_for_close()
    assert not channel.inbox
    with client.refused():
        client.receipt()
    server.drop_connections()
    assert server.wait_for_exit() == 0
    assert '"error"' not in server.log
    server.start()
    consume_all(server, "queue", range(10), KIB)


@pytest.mark.measures_memory
def test_the_memory_alarm_lasts_until_the_low_mark(start_stomp: Start) -> None:
    server = start_stomp(MEMORY_MARKS, heartbeat_ms=200)
    transaction = server.connect_stomp()
    transaction.call("BEGIN", transaction="t")
    transaction.fill("/queue/never", [bytes(64 * KIB)] * 400, transaction="t")
    assert not server.has_alarm("memory")
    hog = server.connect().channel()
    hog_memory(hog, 24 * MIB)
    server.wait_for_alarm("memory")

    channel, client = open_publisher(server), server.connect_stomp()
    channel.publish("", "nowhere", b"transient")
    client.post("SEND", destination="/topic/nowhere", persistent=False, receipt="event")
    hog.connection.drop()
    wait_until(lambda: server.rss_bytes() < 44 * MIB, "memory to be under the high mark")
    let_time_pass_without_sending(server)
    assert server.has_alarm("memory")
    assert not is_confirmed_unless_blocked(channel)
    assert client.is_silent()

    transaction.drop()
    channel.wait_for_confirms()
    assert client.receipt() == "event"


@pytest.mark.measures_memory
def test_a_message_that_raises_the_memory_alarm_may_finish(start_stomp: Start) -> None:
    server = start_stomp(MEMORY_MARKS)
    channel = open_publisher(server, "queue")
    data = channel.publish_frames("", "queue", sized_body(0, 50 * MIB), delivery_mode=PERSISTENT)
    channel.connection.write(data[:-1])
    server.wait_for_alarm("memory")
    channel.connection.write(data[-1:])
    channel.wait_for_confirms()
    server.wait_for_alarm("memory", is_on=False)


@pytest.mark.measures_memory
def test_transactions_that_raise_the_memory_alarm_may_finish(start_stomp: Start) -> None:
    server = start_stomp(MEMORY_MARKS)
    channel = server.connect().channel()
    channel.declare_queue("queue", durable=True)
    channel.call("tx.select")
    client = server.connect_stomp()
    client.call("BEGIN", transaction="t")
    client.send("/queue/queue", b"begun", transaction="t")
    while not server.has_alarm("memory"):
        channel.publish("", "queue", bytes(MIB), delivery_mode=PERSISTENT)
    channel.publish("", "queue", b"last", delivery_mode=PERSISTENT)
    client.send("/queue/queue", b"last", transaction="t")
    client.call("COMMIT", transaction="t")
    channel.call("tx.commit")
    server.wait_for_alarm("memory", is_on=False)


@pytest.mark.measures_memory
def test_a_message_on_another_channel_does_not_keep_one_from_finishing(start_stomp: Start) -> None:
    server = start_stomp(MEMORY_MARKS)
    channel = open_publisher(server, "queue")
    other = channel.connection.channel()
    data = channel.publish_frames("", "queue", bytes(50 * MIB) + b"!", delivery_mode=PERSISTENT)
    last_frame = data.rindex(b"\xce\x03") + 1
    channel.connection.write(data[:last_frame])
    server.wait_for_alarm("memory")
    other.publish("", "queue", b"between")
    channel.connection.write(data[last_frame:])
    channel.wait_for_confirms()
    server.wait_for_alarm("memory", is_on=False)


def test_a_client_that_leaves_behind_a_held_commit_is_noticed(start_stomp: Start) -> None:
    server = start_stomp({"durable": {"quota_bytes": 1000}})
    store(server, "queue", [0], 1000)
    channel = server.connect(client_properties=HEEDS_BLOCKING).channel()
    channel.get("queue")
    channel.call("tx.select")
    channel.publish("", "queue", b"over", delivery_mode=PERSISTENT)
    channel.send("tx.commit")
    channel.send("channel.close", reply_code=200)
    notice = channel.connection.control.receive("connection.blocked")
    assert notice.reason == "over the backlog quota"
    channel.connection.drop()
    watcher = server.connect().channel()
    wait_until(lambda: watcher.inspect("queue").message_count == 2, "its delivery to be requeued")


def let_time_pass_without_sending(server: StoatMQ) -> None:
    """Waits for heart-beats, which take longer than the broker does to measure again."""
    client = server.connect_stomp(heart_beat="0,200")
    client.read_heartbeat()
    client.read_heartbeat()


def test_the_disk_alarm_lasts_until_a_tenth_more_is_free(
    disk: SmallDisk, disk_alarm: Alarm
) -> None:
    server = disk_alarm.server
    disk_alarm.set_off()
    let_time_pass(server, 1.1)  # in which the broker gives back what it can
    disk.leave_free(DISK_MARK + DISK_MARK // 20)
    let_time_pass(server, 1.1)
    assert "alarm cleared" not in server.log
    disk.leave_free(DISK_MARK + DISK_MARK // 5)
    server.wait_for_alarm("disk", is_on=False)


def test_the_disk_alarm_lets_transient_messages_in_until_memory_is_full(start_stomp: Start) -> None:
    size = 64 * KIB
    server = start_stomp({"flow": LASTING["disk"]})
    server.wait_for_alarm("disk")
    channel = open_publisher(server, "queue")
    server.connect_stomp().send("/queue/other", b"transient", persistent=False)
    publish_until_blocked(channel, lambda _: "queue", size, 128 * MIB, delivery_mode=1)
    assert channel.connection.control.inbox[-1].reason == "low on disk"
    assert 85 * MIB < channel.published * size < 100 * MIB
    reader = server.connect().channel()
    reader.consume("queue", no_ack=True)
    for number in range(channel.published):
        check_body(reader.delivery().body, number, size)
    channel.wait_for_confirms()


def write_until_stuck(client: Connection | StompClient, data: bytes) -> None:
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32 * KIB)
    client.socket.settimeout(0.05)
    with contextlib.suppress(TimeoutError, websocket.WebSocketTimeoutException):
        for _ in range(2000):
            client.write(data)
        raise AssertionError("the broker goes on reading")


@pytest.mark.parametrize("buffers", ["empty", "full"])
@pytest.mark.parametrize("name", LASTING)
def test_a_blocked_client_that_leaves_is_noticed(
    make_stoatmq: Start, tmp_path: Path, name: str, buffers: str
) -> None:
    """With full buffers, not even the end of the stream can reach the broker."""
    authority = Authority(tmp_path)
    server = make_stoatmq(stomp={"enable": True}, security=authority.security_settings())
    secured = Secured(server, authority, authority.listener_settings())
    server.start()
    for queue in ("amqp", "amqps", "stomp", "stomps", "ws"):
        store(server, queue, [0], KIB)
    server.configure(flow=LASTING[name])
    server.restart()
    server.wait_for_alarm(name)

    connections = {
        "amqp": server.connect(client_properties=HEEDS_BLOCKING),
        "amqps": secured.connect(client_properties=HEEDS_BLOCKING),
    }
    clients = {
        "stomp": server.dial_stomp(),
        "stomps": StompClient(server.host, server.stomp_tls_port, tls=authority.client_context()),
        "ws": WebClient(server.http_port),
    }
    publishes = {}
    for queue, connection in connections.items():
        channel = connection.channel()
        channel.declare_queue(f"{queue} own", exclusive=True)
        channel.get(queue)
        publishes[queue] = channel.publish_frames("", queue, bytes(KIB), delivery_mode=PERSISTENT)
        connection.write(publishes[queue])
        connection.control.receive("connection.blocked")
    for queue, client in clients.items():
        client.handshake()
        client.subscribe(f"/queue/{queue} own", exclusive=True)
        client.subscribe(f"/queue/{queue}", ack="client")
        client.message()
        publishes[queue] = client.encode("SEND", None, bytes(KIB), destination=f"/queue/{queue}")
        client.write(publishes[queue])
    for queue, leaver in (connections | clients).items():
        if buffers == "full":
            write_until_stuck(leaver, publishes[queue] * 16)
        leaver.drop()

    channel = server.connect().channel()
    for queue in publishes:
        channel.wait_for_deletion(f"{queue} own")
        consume_all(server, queue, [0], KIB)


def test_a_blocked_client_is_not_blamed_for_its_unread_heartbeats(start_stomp: Start) -> None:
    server = start_stomp({"flow": LASTING["disk"]}, heartbeat_ms=200)
    server.wait_for_alarm("disk")
    blocked = server.connect(client_properties=HEEDS_BLOCKING, heartbeat=1).channel()
    blocked.publish("", blocked.declare_queue(durable=True), delivery_mode=PERSISTENT)
    blocked.connection.control.receive("connection.blocked")
    client = server.connect_stomp(heart_beat="200,200")
    client.post("SEND", destination="/queue/queue")
    with contextlib.suppress(ConnectionClosed, Disconnected):
        server.connect(heartbeat=1).wait_for_close()
    assert not blocked.connection.has_ended()
    assert not client.has_ended()
