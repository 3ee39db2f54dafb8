"""A relay to a loopback port that keeps what passes through it."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.harness.ports import LOOPBACK


@dataclass
class Tap:
    port: int = 0
    sent: bytearray = field(default_factory=bytearray)
    answered: bytearray = field(default_factory=bytearray)


@contextmanager
def wiretap(port: int) -> Iterator[Tap]:
    tap = Tap()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection((LOOPBACK, port)) as remote:
                ways = {self.request: (remote, tap.sent), remote: (self.request, tap.answered)}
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
