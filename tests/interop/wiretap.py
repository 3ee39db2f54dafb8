"""A relay to a loopback port that keeps what passes through it."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.harness.ports import LOOPBACK
from tests.harness.stomp_frames import Frame, decode_head


@dataclass
class Conversation:
    sent: bytearray = field(default_factory=bytearray)
    answered: bytearray = field(default_factory=bytearray)


@dataclass
class Tap:
    """One conversation for each connection, the oldest first."""

    port: int = 0
    conversations: list[Conversation] = field(default_factory=list)

    @property
    def sent(self) -> bytes:
        return b"".join(bytes(each.sent) for each in self.conversations)

    @property
    def answered(self) -> bytes:
        return b"".join(bytes(each.answered) for each in self.conversations)


def stomp_heads(data: bytearray, command: str) -> list[Frame]:
    """The whole frames with that command, without their bodies, which must hold no NUL."""
    heads = (frame.lstrip(b"\n").partition(b"\n\n")[0] for frame in bytes(data).split(b"\0")[:-1])
    return [decode_head(head, "1.2") for head in heads if head.startswith(f"{command}\n".encode())]


@contextmanager
def wiretap(port: int) -> Iterator[Tap]:
    tap = Tap()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            tap.conversations.append(talk := Conversation())
            with suppress(OSError), socket.create_connection((LOOPBACK, port)) as remote:
                ways = {self.request: (remote, talk.sent), remote: (self.request, talk.answered)}
                while data := (source := select.select(list(ways), [], [])[0][0]).recv(65536):
                    target, record = ways[source]
                    record.extend(data)
                    target.sendall(data)

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Relay) as server:
        server.daemon_threads = True
        tap.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield tap
        finally:
            server.shutdown()
