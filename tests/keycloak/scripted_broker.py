"""A STOMP server that records what it gets, and answers as a test tells it to."""

import contextlib
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from io import BufferedReader

from tests.harness.stomp_frames import Frame, decode_head, encode_frame
from tests.harness.waiting import wait_until
from tests.keycloak.listener import Listener, shut


@dataclass
class Peer:
    """A connection. `frames` starts with its CONNECT."""

    socket: socket.socket
    version: str = "1.0"
    frames: list[Frame] = field(default_factory=list)
    beat_count: int = 0
    is_welcome: bool = False
    has_ended: bool = False

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self.socket.sendall(data)

    def post(self, command: str, headers: dict[str, str], body: bytes = b"") -> None:
        self.write(encode_frame(command, headers, body, self.version))

    def hang_up(self) -> None:
        shut(self.socket)


@dataclass
class Send:
    peer: Peer
    frame: Frame
    at_s: float = field(default_factory=time.monotonic)

    def accept(self) -> None:
        if "receipt" in self.frame:
            self.peer.post("RECEIPT", {"receipt-id": self.frame["receipt"]})

    def ignore(self) -> None:
        pass

    def refuse(self, words: str = "not wanted") -> None:
        """As ActiveMQ does: it names the receipt, and stays connected."""
        self.peer.post("ERROR", {"message": words, "receipt-id": self.frame["receipt"]})

    def refuse_vaguely(self) -> None:
        """As RabbitMQ does."""
        self.peer.post("ERROR", {"message": "not_found"}, b"no exchange 'x'\n")


class ScriptedBroker(Listener):
    """`denial` gives the words with which to refuse a CONNECT, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.welcome = {"version": "1.2"}
        self.denial: Callable[[Frame], str | None] = lambda _: None
        self.greeting: bytes | None = None  # instead of any answer to CONNECT
        self.on_send: Callable[[Send], None] = Send.accept
        self.answers_probes = True
        self.peers: list[Peer] = []
        self.sends: list[Send] = []

    @property
    def bodies(self) -> list[bytes]:
        return [send.frame.body for send in self.sends]

    @property
    def open_peers(self) -> list[Peer]:
        return [peer for peer in self.peers if peer.is_welcome and not peer.has_ended]

    def wait_for_sends(self, count: int) -> list[Send]:
        wait_until(lambda: len(self.sends) >= count, f"{count} SENDs")
        return self.sends[:count]

    def refuse_bodies(self, *bodies: bytes, how: Callable[[Send], None] = Send.refuse) -> None:
        self.on_send = lambda send: how(send) if send.frame.body in bodies else send.accept()

    def serve(self, peer: socket.socket) -> None:
        client = Peer(peer)
        try:
            with peer.makefile("rb") as stream:
                while frame := _read_frame(stream, client):
                    client.frames.append(frame)
                    self._take(client, frame)
        finally:
            client.has_ended = True

    def _take(self, peer: Peer, frame: Frame) -> None:
        if frame.command == "CONNECT":
            self.peers.append(peer)
            self._greet(peer, frame)
        elif frame.command == "SEND":
            on_send = self.on_send
            self.sends.append(send := Send(peer, frame))
            on_send(send)
        elif "receipt" in frame and self.answers_probes:
            peer.post("RECEIPT", {"receipt-id": frame["receipt"]})

    def _greet(self, peer: Peer, frame: Frame) -> None:
        if self.greeting is not None:
            peer.write(self.greeting)
        elif words := self.denial(frame):
            peer.post("ERROR", {"message": "Bad CONNECT"}, words.encode())
        else:
            peer.is_welcome = True
            peer.post("CONNECTED", self.welcome)
            peer.version = self.welcome.get("version", "1.0")


def _read_frame(stream: BufferedReader, peer: Peer) -> Frame | None:
    while (head := stream.readline()) == b"\n":
        peer.beat_count += 1
    while (line := stream.readline()) not in {b"\n", b""}:
        head += line
    if not line:
        return None
    frame = decode_head(head[:-1], peer.version)
    frame.body = stream.read(int(frame.headers.get("content-length", 0)))
    return frame if stream.read(1) == b"\0" else None
