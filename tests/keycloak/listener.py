"""What the two mock servers have in common."""

import contextlib
import socket
import ssl
import threading
from abc import ABC, abstractmethod

from tests.harness.certificates import Authority
from tests.harness.ports import LOOPBACK, ReservedPort


def server_context(authority: Authority, *, verify_clients: bool = False) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.server.cert, authority.server.key)
    if verify_clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(authority.cert)
    return context


def shut(peer: socket.socket) -> None:
    """Unlike a close, this wakes a thread that waits on the socket."""
    with contextlib.suppress(OSError):
        socket.socket.shutdown(peer, socket.SHUT_RDWR)


class Listener(ABC):
    """Serves each connection on a thread. It keeps its port while it is stopped."""

    def __init__(self) -> None:
        self._reserved = ReservedPort()
        self.host = LOOPBACK
        self.port = self._reserved.number
        self.tls: ssl.SSLContext | None = None
        self._acceptor: tuple[socket.socket, threading.Thread] | None = None
        self._peers: list[socket.socket] = []

    @abstractmethod
    def serve(self, peer: socket.socket) -> None:
        """Returns to hang up."""

    def start(self) -> None:
        listening = socket.create_server((self.host, self.port))
        self._acceptor = listening, threading.Thread(target=self._accept, args=[listening])
        self._acceptor[1].start()

    def stop(self) -> None:
        if self._acceptor:
            shut(self._acceptor[0])
            self._acceptor[1].join()
            self._acceptor = None
        while self._peers:
            shut(self._peers.pop())

    def close(self) -> None:
        self.stop()
        self._reserved.release()

    def _accept(self, listening: socket.socket) -> None:
        with listening, contextlib.suppress(OSError):
            while True:
                peer, _ = listening.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self.tls:
                    peer = self.tls.wrap_socket(peer, True, do_handshake_on_connect=False)
                self._peers.append(peer)
                threading.Thread(target=self._run, args=[peer], daemon=True).start()

    def _run(self, peer: socket.socket) -> None:
        with peer, contextlib.suppress(OSError):
            self.serve(peer)
