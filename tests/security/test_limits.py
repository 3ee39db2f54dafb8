"""What a client that is not let in can cost, and the limits that no other test reaches.

The time-outs, the throttle and the line of passwords have unit tests, with a clock of their own.
"""

import contextlib
import json
import resource
import struct
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from tests.harness import frames
from tests.harness.bodies import KIB, MIB
from tests.harness.channel import Channel
from tests.harness.client import Connection
from tests.harness.errors import ConnectionClosed, Disconnected, channel_error, connection_error
from tests.harness.fields import Table
from tests.harness.installing import run_tool
from tests.harness.isolation import IN_NAMESPACE, can_isolate
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until

from .accounts import (
    ADMINISTRATOR,
    PASSWORD,
    Start,
    basic,
    bcrypt_hash,
    connect,
    connect_stomp,
    events,
    plain,
    start_with,
    user,
    whoami,
)

pytestmark = pytest.mark.stoatmq_only

BEFORE_LOGIN_MAX_BYTES = 64 * KIB
OTHER_ADDRESSES = ("192.0.2.1", "192.0.2.2")
STORM_SIZE = 1000
# Of a password that nobody knows. A check takes a good part of a second.
COSTLY_HASH = "$2b$12$" + "a" * 53


def test_bytes_before_the_login(start_stomp: Start) -> None:
    server = start_stomp()
    cause = f"more than {BEFORE_LOGIN_MAX_BYTES} bytes came before the login"
    connection = server.dial()
    connection.greet()
    connection.write(frames.frame(frames.HEARTBEAT, 0) * (BEFORE_LOGIN_MAX_BYTES // 8))
    with connection_error(530, text=cause):
        connection.wait_for_close()

    connection = server.dial()
    connection.greet()
    connection.write(struct.pack(">BHI", frames.METHOD, 0, 17 * KIB))
    with connection_error(501):
        connection.wait_for_close()

    with (client := server.dial_stomp()).refused("limit reached", cause):
        client.write(b"\n" * (BEFORE_LOGIN_MAX_BYTES + 1))
    client = server.dial_stomp()
    client.write(b"\n" * (BEFORE_LOGIN_MAX_BYTES - KIB))
    client.handshake()
    client.write(b"\n" * 2 * BEFORE_LOGIN_MAX_BYTES)
    client.round_trip()


def try_connect(server: StoatMQ) -> Connection | None:
    with contextlib.suppress(ConnectionClosed, Disconnected):
        return connect(server, "alice")
    return None


@pytest.mark.parametrize("setting", ["network.max_connections", "ulimit -n"])
def test_connections_of_all_protocols_count_together(make_stoatmq: Start, setting: str) -> None:
    limit = 40
    server = start_with(make_stoatmq, user("alice", tags=["management"]))
    if setting == "ulimit -n":
        server.wrapper = ["prlimit", f"--nofile={limit + 48}"]
    else:
        server.configure(network={"max_connections": limit})
    server.start()
    channel = connect(server, "alice").channel()
    clients = [connect_stomp(server, "alice") for _ in range(limit - 1)]

    with connection_error(530, text=setting):
        connect(server, "alice")
    with server.dial_stomp().refused("too many connections", setting):
        pass
    status, body = whoami(server, basic("alice"))
    assert status == 503
    assert setting in body
    assert f"has {limit} connections" in server.wait_for_log("not accepting connections")

    channel.round_trip()
    clients.pop().disconnect()
    wait_until(lambda: try_connect(server), "room for one more")


def test_silent_surplus_connections_keep_nobody_from_an_answer(start_stoatmq: Start) -> None:
    server = start_with(start_stoatmq, user("alice"), network={"max_connections": 1})
    connect(server, "alice")
    silent = [server.dial() for _ in range(10)]
    with connection_error(530, text="network.max_connections"):
        connect(server, "alice")
    assert silent[0].read_to_end() == b""


def test_channels(stoatmq: StoatMQ) -> None:
    connection = stoatmq.connect(channel_max=0)
    connection.write(b"".join(frames.method_frame(n, "channel.open") for n in range(1, 2048)))
    Channel(connection, 2047).receive("channel.open-ok")
    with connection_error(530, text="2047"):
        connection.channel(2048)


def nested(depth: int) -> Table:
    return {"inner": nested(depth - 1)} if depth > 1 else {}


def test_the_nesting_of_tables(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect(client_properties=nested(64)).channel(confirm=True)
    assert channel.offer("", "", headers=nested(64))
    with connection_error(502, text="64"):
        channel.offer("", "", headers=nested(65))
    with connection_error(502, text="64"):
        stoatmq.connect(client_properties=nested(65))


def test_the_size_of_a_connections_transactions(stoatmq: StoatMQ) -> None:
    connection = stoatmq.connect()
    first, second = connection.channel(), connection.channel()
    queue = first.declare_queue()
    for channel, count in [(first, 1), (second, 255)]:
        channel.call("tx.select")
        message = channel.publish_frames("", queue, bytes(MIB))
        for _ in range(count):
            connection.write(message)
    with channel_error(406, text=f"open transactions may hold {256 * MIB} bytes"):
        second.call("tx.commit")
    first.call("tx.commit")
    assert first.inspect(queue).message_count == 1


@pytest.fixture
def crowded(start_stoatmq: Start, binary: Path) -> StoatMQ:
    """Has room for a storm. Nobody can log in as `target`."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    users = [user(name, password_hash=bcrypt_hash(binary)) for name in ("alice", "bob", "fleet")]
    security = {"users": [ADMINISTRATOR, *users, user("target", password_hash=COSTLY_HASH)]}
    return start_stoatmq(stomp={"enable": True, "max_connections": 0}, security=security)


def start_flow(server: StoatMQ) -> Callable[[], None]:
    """Returns a step that passes the next message from a publisher to a consumer."""
    channel = connect(server, "alice").channel()
    queue = channel.declare_queue()
    channel.consume(queue, no_ack=True)

    def step() -> None:
        channel.publish("", queue, body := str(channel.published).encode())
        assert channel.delivery().body == body

    return step


def storm(
    server: StoatMQ, name: str, passwords: Sequence[str], meanwhile: Callable[[], None]
) -> list[StompClient]:
    clients = []
    for password in passwords:
        clients.append(client := server.dial_stomp())
        client.post("CONNECT", login=name, passcode=password)
        meanwhile()
    return clients


@pytest.mark.threads
def test_a_thousand_clients_come_back_together(crowded: StoatMQ) -> None:
    flow = start_flow(crowded)
    connections = [crowded.dial() for _ in range(STORM_SIZE // 2)]
    for connection in connections:
        connection.greet()
    for connection in connections:
        connection.control.send("connection.start-ok", mechanism="PLAIN", response=plain("fleet"))
    clients = storm(crowded, "fleet", [PASSWORD] * (STORM_SIZE // 2), flow)
    connect(crowded, "bob")
    for connection, client in zip(connections, clients, strict=True):
        connection.control.receive("connection.tune")
        client.connected()
    flow()


def test_a_storm_of_wrong_passwords_keeps_nobody_else_waiting(crowded: StoatMQ) -> None:
    flow = start_flow(crowded)
    guessers = storm(crowded, "target", [f"guess {n}" for n in range(STORM_SIZE)], flow)
    connect(crowded, "bob")
    flow()
    assert sum(not guesser.has_ended() for guesser in guessers) > 32, "bob has waited for the line"

    # A place in the line comes free now and then, and one of these may have got it.
    turned_away = wait_until(lambda: [g for g in guessers[-100:] if g.has_ended()], "a refusal")
    with turned_away[0].refused("limit reached", "64 passwords are waiting to be checked"):
        pass


def test_failed_logins_slow_their_address_down_and_lock_nobody_out(binary: Path) -> None:
    if not can_isolate():
        pytest.skip("this system allows no network namespace")
    output = run_tool([*IN_NAMESPACE, sys.executable, "-m", __name__, binary], cwd=REPOSITORY)
    order, waited_s = json.loads(output)
    assert order[2:] == [OTHER_ADDRESSES[0]]
    assert waited_s >= 0.99


def log_in_after_failures(binary: Path) -> None:
    """The main program in a namespace. Prints the order of the logins, and how long they took."""
    run_tool(["ip", "link", "set", "lo", "up"])
    for address in OTHER_ADDRESSES:
        run_tool(["ip", "address", "add", f"{address}/32", "dev", "lo"])
    settings = {
        "database": {"wal_segment_size": "1MiB"},
        "stomp": {"enable": True},
        "security": {"users": [user("alice", tags=["administrator"])]},
    }

    def try_password(source: str, password: str) -> StompClient:
        client = StompClient(server.host, server.stomp_port, source=source)
        client.post("CONNECT", login="alice", passcode=password)
        return client

    with StoatMQ(binary, settings) as server:
        for source in (OTHER_ADDRESSES[0], "127.0.0.1"):
            for client in [try_password(source, "wrong") for _ in range(8)]:
                with client.socket, client.refused("Bad CONNECT"):
                    pass
        started_s = time.monotonic()
        for client in [try_password(each, PASSWORD) for each in (*OTHER_ADDRESSES, "127.0.0.1")]:
            with client.socket:
                client.connected()
        waited_s = time.monotonic() - started_s
        server.stop()
        print(json.dumps([[e["peer"].split(":")[0] for e in events(server, "login")], waited_s]))


if __name__ == "__main__":
    log_in_after_failures(Path(sys.argv[1]))
