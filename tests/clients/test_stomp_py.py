"""stomp.py, in each version of the protocol and over TLS."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import pytest

import stomp  # type: ignore[import-untyped]
from tests.harness.bodies import MIB, check_body, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.channel import unique_name
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

CLASSES = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}


class Peer:
    """A connection, and the listener that keeps what it is told."""

    def __init__(self, host: str, port: int, version: str, ca: Path | None, **options: Any) -> None:
        self.version = version
        self._events: defaultdict[str, SimpleQueue[Any]] = defaultdict(SimpleQueue)
        for kind in ("message", "receipt", "error"):
            setattr(self, f"on_{kind}", self._events[kind].put)
        self.on_heartbeat = lambda: self._events["heartbeat"].put(None)
        if version != "1.0":
            options["vhost"] = "/"
        self.stomp = CLASSES[version]([(host, port)], auto_decode=False, **options)
        if ca:
            self.stomp.set_ssl([(host, port)], ca_certs=str(ca))
        self.stomp.set_listener("peer", self)
        self.stomp.connect("guest", "guest", wait=True)

    def next(self, kind: str = "message") -> Any:
        return self._events[kind].get(timeout=PATIENCE_S)

    def send(self, destination: str, body: bytes, headers: Any = None) -> None:
        self.stomp.send(destination, body, headers=headers, receipt="sent")
        self.next("receipt")

    def subscribe(self, destination: str, ack: str = "auto", headers: Any = None) -> None:
        self.stomp.subscribe(destination, destination, ack, headers, receipt="subscribed")
        self.next("receipt")

    def ack(self, message: Any, **options: Any) -> None:
        names = {"1.0": ["message-id"], "1.1": ["message-id", "subscription"], "1.2": ["ack"]}
        self.stomp.ack(*(message.headers[name] for name in names[self.version]), **options)

    def leave(self) -> None:
        if self.stomp.is_connected():
            self.stomp.disconnect(receipt="goodbye")


Connect = Callable[[], Peer]


@pytest.fixture(params=[*CLASSES, pytest.param("tls", marks=pytest.mark.stoatmq_only)])
def connect(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Connect]:
    if request.param == "tls":
        authority = Authority(tmp_path)
        server = request.getfixturevalue("start_stomp")({"security": authority.security_settings()})
        arguments: Any = (server.host, server.stomp_tls_port, "1.2", authority.cert)
    else:
        server = request.getfixturevalue("broker")
        arguments = (server.host, server.stomp_port, request.param, None)
    peers = []

    def connect() -> Peer:
        peers.append(Peer(*arguments))
        return peers[-1]

    yield connect
    for peer in peers:
        peer.leave()


def test_a_queue(connect: Connect) -> None:
    queue = f"/queue/{unique_name()}"
    producer, first, second = connect(), connect(), connect()
    for body in numbered(20):
        producer.send(queue, body, {"place": "größe"})
    first.subscribe(queue, "client", {"prefetch-count": 5})
    for body in numbered(10):
        message = first.next()
        assert (message.body, message.headers["place"]) == (body, "größe")
        first.ack(message)
    first.leave()
    second.subscribe(queue)
    assert sorted(second.next().body for _ in range(10)) == numbered(10, start=10)


def test_events(connect: Connect) -> None:
    topic = f"/topic/{unique_name()}"
    subscribers = [connect(), connect()]
    for subscriber in subscribers:
        subscriber.subscribe(f"{topic}.*")
    connect().send(f"{topic}.a", sized_body(1, MIB))
    for subscriber in subscribers:
        message = subscriber.next()
        assert message.headers["destination"] == f"{topic}.a"
        check_body(message.body, 1, MIB)


def test_a_transaction(connect: Connect) -> None:
    queue = f"/queue/{unique_name()}"
    peer = connect()
    peer.subscribe(queue)
    for body, end in [(b"aborted", peer.stomp.abort), (b"committed", peer.stomp.commit)]:
        transaction = peer.stomp.begin()
        peer.stomp.send(queue, body, transaction=transaction)
        end(transaction)
    assert peer.next().body == b"committed"


@pytest.mark.stoatmq_only
def test_the_store(connect: Connect) -> None:
    peer = connect()
    for body in numbered(5, start=1):
        peer.send("/store/a", body)
    for sequence in (2, 3):
        member = connect()
        headers = {"start-from": "sequence:2", "group": "g", "prefetch-count": 1}
        member.subscribe("/store/a", "client", headers)
        message = member.next()
        assert int(message.headers["sequence"]) == int(message.body) == sequence
        member.ack(message)
        member.leave()


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(("destination", "body"), [("/command/a", b""), ("/query/a", b"answer")])
def test_a_request(connect: Connect, destination: str, body: bytes) -> None:
    caller, responder = connect(), connect()
    headers = {"reply-to": "/reply/a", "correlation-id": "7"}
    caller.subscribe("/reply/a")
    caller.send(destination, b"question", headers)
    assert caller.next().headers["rpc-error"] == "no responder"

    responder.subscribe(destination)
    caller.send(destination, b"question", headers)
    responder.send(responder.next().headers["reply-to"], b"answer")
    reply = caller.next()
    assert (reply.headers["correlation-id"], reply.body) == ("7", body)
    assert reply.headers.get("executed", "true") == "true"


def test_an_error_reaches_the_listener(broker: Broker) -> None:
    peer = Peer(broker.host, broker.stomp_port, "1.2", None)
    peer.stomp.send("/nowhere/a", b"")
    assert "destination" in peer.next("error").headers["message"]
    peer.stomp.transport.disconnect_socket()


@pytest.mark.stoatmq_only
def test_heartbeats_keep_an_idle_connection(start_stomp: Callable[..., StoatMQ]) -> None:
    server = start_stomp(heartbeat_ms=1000)
    peer = Peer(server.host, server.stomp_port, "1.2", None, heartbeats=(1000, 1000))
    for _ in range(5):
        peer.next("heartbeat")
    peer.send("/queue/a", b"still here")
    peer.leave()
