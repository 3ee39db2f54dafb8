"""The same protocol over WebSocket and TLS."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
import websocket

from tests.harness.bodies import MIB, check_body, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.ports import LOOPBACK, is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import StartStomp, drain_bodies

Dial = Callable[..., Any]


class WebClient(StompClient):
    """Each write is one WebSocket message."""

    def __init__(self, port: int, origin: str | None = None, offer: str = "v12.stomp") -> None:
        super().__init__(LOOPBACK, port)
        self.web = websocket.create_connection(
            f"ws://{LOOPBACK}:{port}/ws",
            socket=self.socket,
            subprotocols=[offer],
            origin=origin,
            suppress_origin=origin is None,
        )

    def write(self, data: bytes) -> None:
        self.web.send_binary(data)

    def _receive(self) -> bytes:
        opcode, data = self.web.recv_data()
        return b"" if opcode == websocket.ABNF.OPCODE_CLOSE else bytes(data)


@pytest.fixture
def dial() -> Iterator[Dial]:
    """Makes a client of the given class, and drops it after the test."""
    with ExitStack() as cleanup:

        def make(kind: type[StompClient], *arguments: Any, **options: Any) -> StompClient:
            client = kind(*arguments, **options)
            cleanup.callback(client.drop)
            return client

        yield make


def test_each_subprotocol(broker: Broker, dial: Dial, queue: str, version: str) -> None:
    offer = f"v{version.replace('.', '')}.stomp"
    client = dial(WebClient, broker.http_port, offer=offer)
    assert client.web.subprotocol == offer
    client.handshake(version)
    client.send(queue, b"body")
    assert drain_bodies(broker, queue) == [b"body"]


@pytest.mark.parametrize("step", [1, 7, 1_000_000])
def test_a_message_is_not_a_frame(broker: Broker, dial: Dial, queue: str, step: int) -> None:
    client = dial(WebClient, broker.http_port)
    client.handshake()
    client.subscribe(queue)
    data = b"".join(client.encode("SEND", None, body, destination=queue) for body in numbered(10))
    for start in range(0, len(data), step):
        client.write(data[start : start + step])
    assert client.bodies(10) == numbered(10)


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("login", [{}, {"login": None, "passcode": None}], ids=["guest", "none"])
def test_only_a_trusted_page_is_guest_or_anonymous(
    start_stomp: StartStomp, dial: Dial, login: dict[str, None]
) -> None:
    server = start_stomp(
        {"security": {"anonymous_user": "guest"}}, ws_origins=["https://app.example.com"]
    )
    for origin in (None, "http://localhost:8000", "http://127.0.0.1", "https://app.example.com"):
        dial(WebClient, server.http_port, origin).handshake(**login)
    for origin in ("http://app.example.com", "http://localhost.example.com", "null"):
        client = dial(WebClient, server.http_port, origin)
        with client.refused():
            client.handshake(**login)


@pytest.fixture
def authority(tmp_path: Path) -> Authority:
    return Authority(tmp_path)


@pytest.fixture
def everywhere(make_stoatmq: Callable[..., StoatMQ], authority: Authority) -> StoatMQ:
    server = make_stoatmq(
        stomp={"enable": True, "max_connections": 4, "max_body_size": MIB},
        security=authority.security_settings(),
    )
    server.settings["stomp"]["ws_port"] = server.reserve_port()
    server.start()
    return server


def dial_each_port(server: StoatMQ, dial: Dial, authority: Authority) -> Iterator[StompClient]:
    yield server.dial_stomp()
    yield dial(StompClient, server.host, server.stomp_tls_port, tls=authority.client_context())
    yield dial(WebClient, server.http_port)
    yield dial(WebClient, server.settings["stomp"]["ws_port"])


@pytest.mark.stoatmq_only
def test_every_port_has_the_same_limits(
    everywhere: StoatMQ, dial: Dial, authority: Authority
) -> None:
    clients = list(dial_each_port(everywhere, dial, authority))
    for client in clients:
        client.handshake()
    for extra in dial_each_port(everywhere, dial, authority):
        with extra.refused("too many connections"):
            pass
    for client in clients:
        client.subscribe("/topic/a")
        client.send("/topic/a", sized_body(1, MIB))
        check_body(client.message().body, 1, MIB)
        with client.refused("frame too large"):
            client.send("/topic/a", bytes(MIB + 1))


@pytest.mark.stoatmq_only
def test_a_certificate_names_the_user(
    start_stomp: StartStomp, dial: Dial, authority: Authority
) -> None:
    server = start_stomp({"security": authority.security_settings(verify_clients=True)})

    def dial_as(user: str) -> Any:
        context = authority.client_context(authority.issue(user))
        return dial(StompClient, server.host, server.stomp_tls_port, tls=context)

    dial_as("guest").handshake(login=None, passcode=None)
    dial_as("stranger").handshake()
    stranger = dial_as("stranger")
    with stranger.refused():
        stranger.handshake(login=None, passcode=None)


@pytest.mark.stoatmq_only
def test_without_a_certificate_the_tls_port_stays_shut(stoatmq: StoatMQ) -> None:
    assert not is_listening(stoatmq.stomp_tls_port)


@pytest.mark.stoatmq_only
def test_tls_alone(start_stomp: StartStomp, dial: Dial, authority: Authority) -> None:
    pem = {"cert": authority.server.cert, "key": authority.server.key}
    security = {name: {"data": path.read_text()} for name, path in pem.items()}
    server = start_stomp({"security": security}, port="")
    assert not is_listening(server.stomp_port)
    context = authority.client_context()
    dial(StompClient, server.host, server.stomp_tls_port, tls=context).handshake()
