"""CONNECT, versions, virtual hosts, logins and DISCONNECT."""

import socket

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.errors import Disconnected
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError
from tests.harness.waiting import wait_until
from tests.stomp.steps import StartStomp, drain_bodies


@pytest.mark.parametrize("command", ["CONNECT", "STOMP"])
def test_both_commands_connect(broker: Broker, command: str) -> None:
    connected = broker.dial_stomp().handshake(command=command)
    assert connected["version"] == "1.2"
    assert connected["server"].startswith(f"{broker.product}/")


def test_each_connection_has_its_own_session(broker: Broker) -> None:
    assert len({broker.dial_stomp().handshake()["session"] for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (None, "1.0"),
        ("1.0", "1.0"),
        ("1.0,1.1", "1.1"),
        ("1.0,1.1,1.2", "1.2"),
        ("1.2,1.0", "1.2"),
        ("1.1,2.0", "1.1"),
    ],
)
def test_the_highest_common_version_wins(broker: Broker, offered: str | None, chosen: str) -> None:
    assert broker.connect_stomp(accept_version=offered).version == chosen


@pytest.mark.parametrize("offered", ["2.0", "0.9,1.3", "1.21"])
def test_no_version_in_common(broker: Broker, offered: str) -> None:
    client = broker.dial_stomp()
    with client.refused(cause="version") as error:
        client.handshake(accept_version=offered)
    assert error["version"] == "1.0,1.1,1.2"


def test_host_selects_a_virtual_host(broker: Broker, queue: str, name: str) -> None:
    broker.connect_stomp(host="other").send(queue, b"body")
    assert not broker.connect().channel().has_queue(name)
    assert broker.connect(vhost="other").channel().drain_bodies(name) == [b"body"]


@pytest.mark.parametrize(
    "host",
    [
        None,
        pytest.param("localhost", marks=pytest.mark.differs(reason="RabbitMQ refuses it")),
        pytest.param("", marks=pytest.mark.differs(reason="RabbitMQ refuses it")),
    ],
)
def test_any_other_host_is_the_default(broker: Broker, queue: str, host: str | None) -> None:
    broker.connect_stomp(host=host).send(queue, b"body")
    assert drain_bodies(broker, queue) == [b"body"]


@pytest.mark.parametrize(
    ("login", "passcode"), [("guest", "wrong"), ("guest", ""), ("nobody", "guest")]
)
def test_a_wrong_login_is_refused(broker: Broker, login: str, passcode: str) -> None:
    client = broker.dial_stomp()
    with client.refused():
        client.handshake(login=login, passcode=passcode)


@pytest.mark.stoatmq_only
def test_a_passcode_is_neither_echoed_nor_logged(stoatmq: StoatMQ) -> None:
    client = stoatmq.dial_stomp()
    with client.refused() as error:
        client.handshake(passcode="sesame")
    stoatmq.wait_for_log("closing the STOMP connection")
    assert "sesame" not in f"{error} {error.body!r} {stoatmq.log}"


def test_no_login_is_guest_on_loopback(broker: Broker, queue: str) -> None:
    client = broker.connect_stomp(login=None, passcode=None)
    client.send(queue, b"body", user_id="guest")
    assert drain_bodies(broker, queue) == [b"body"]


@pytest.mark.differs(reason="RabbitMQ unescapes CONNECT, against the specification")
def test_the_headers_of_connect_are_not_escaped(broker: Broker) -> None:
    broker.connect_stomp(client_id="C:\\temp").round_trip()


@pytest.mark.parametrize("command", ["SEND", "SUBSCRIBE", "BEGIN", "ACK"])
def test_nothing_may_come_before_connect(broker: Broker, queue: str, command: str) -> None:
    client = broker.dial_stomp()
    with client.refused():
        client.post(command, destination=queue, id="1", transaction="1")
    assert drain_bodies(broker, queue) == []


@pytest.mark.differs(reason="RabbitMQ hangs up without an ERROR")
def test_a_second_connect_is_an_error(client: StompClient) -> None:
    with client.refused():
        client.handshake()


def test_frames_may_follow_connect_in_one_packet(broker: Broker, queue: str) -> None:
    client = broker.dial_stomp()
    client.write(
        client.encode("CONNECT", accept_version="1.2", login="guest", passcode="guest")
        + client.encode("SEND", body=b"body", destination=queue, receipt="sent")
    )
    client.connected()
    assert client.receipt() == "sent"
    assert drain_bodies(broker, queue) == [b"body"]


def test_disconnect_is_receipted_and_then_the_socket_closes(broker: Broker, version: str) -> None:
    client = broker.connect_stomp(version)
    client.call("DISCONNECT")
    assert client.read_to_end().strip() == b""


@pytest.mark.parametrize("how", ["disconnect", "half-close"])
def test_what_was_sent_before_leaving_arrives(broker: Broker, queue: str, how: str) -> None:
    consumer, client = broker.connect_stomp(), broker.connect_stomp()
    consumer.subscribe(queue)
    client.write_all(client.encode("SEND", body=body, destination=queue) for body in numbered(500))
    if how == "disconnect":
        client.post("DISCONNECT")
    else:
        client.socket.shutdown(socket.SHUT_WR)
    assert consumer.bodies(500) == numbered(500)


def test_frames_after_disconnect_are_ignored(
    broker: Broker, client: StompClient, queue: str
) -> None:
    client.write(client.encode("DISCONNECT") + client.encode("SEND", destination=queue))
    with pytest.raises(Disconnected):
        client.wait_for_close()
    assert drain_bodies(broker, queue) == []


def can_connect(server: StoatMQ) -> bool:
    client = server.dial_stomp()
    try:
        client.handshake()
    except StompError:
        client.drop()
        return False
    return True


@pytest.mark.stoatmq_only
def test_max_connections_counts_sockets(start_stomp: StartStomp) -> None:
    server = start_stomp(max_connections=3)
    silent, _, last = server.dial_stomp(), server.dial_stomp(), server.connect_stomp()
    with server.dial_stomp().refused("too many connections"):
        pass
    eager = server.dial_stomp()
    with eager.refused("too many connections"):
        eager.handshake()
    server.connect().channel().round_trip()
    last.round_trip()

    silent.drop()
    wait_until(lambda: can_connect(server), "room for a connection")
    assert not can_connect(server)


@pytest.mark.stoatmq_only
def test_max_connections_of_zero_is_no_limit(start_stomp: StartStomp) -> None:
    server = start_stomp(max_connections=0)
    for client in [server.connect_stomp() for _ in range(50)]:
        client.round_trip()


@pytest.mark.stoatmq_only
def test_a_graceful_stop_says_so(stoatmq: StoatMQ, client: StompClient) -> None:
    stoatmq.stop()
    with client.refused():
        pass
