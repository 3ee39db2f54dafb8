"""A way to a broker that stops passing its words on, so that a test can act in mid-migration."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from tests.harness.waiting import PATIENCE_S


class Valve:
    """Closes after `after_bytes` have come from the broker. They pass through `alter`."""

    def __init__(self, port: int, after_bytes: int, own_port: int = 0) -> None:
        self._target = ("127.0.0.1", port)
        self._left = after_bytes
        self.alter: Callable[[bytes], bytes] = bytes
        self._closed = threading.Event()
        self._opened = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", own_port))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def wait_until_closed(self) -> None:
        assert self._closed.wait(PATIENCE_S), f"{self._left} bytes have yet to pass"

    def open(self) -> None:
        self._opened.set()

    def remove(self) -> None:
        self.open()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            upward = threading.Thread(target=self._copy, args=(near, far, False), daemon=True)
            upward.start()
            self._copy(far, near, True)
            upward.join()

    def _copy(self, source: socket.socket, target: socket.socket, counts: bool) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(16384):
                self._left -= len(data) * counts
                if counts and self._left < 0:
                    self._closed.set()
                    self._opened.wait()
                target.sendall(self.alter(data) if counts else data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
