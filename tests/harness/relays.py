"""A network on loopback that can be cut without privileges: servers meet through TCP relays."""

import contextlib
import math
import socket
import struct
import threading
from pathlib import Path

from .broker import Server
from .networks import Host
from .ports import LOOPBACK

CHUNK_BYTES = 256 * 1024
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
NLM_F_REQUEST = 1
ALL_BITS = 0xFFFFFFFF

Pair = frozenset[str | None]


class Relays:
    """A cut holds bytes back until it is healed, as TCP does with packets that are dropped."""

    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._sockets: set[socket.socket] = set()
        self._allowances: dict[Pair, float] = {}
        self._changed = threading.Condition()

    def add_host(self, _name: str, /) -> Host:
        return Host()

    def attach(self, name: str, server: Server, port: int, /) -> int:
        self._servers[name] = server
        listener = socket.create_server((LOOPBACK, 0))
        self._sockets.add(listener)
        threading.Thread(target=self._accept, args=[listener, name, port], daemon=True).start()
        return int(listener.getsockname()[1])

    def cut(self, name: str, *others: str, after_bytes: int = 0) -> None:
        with self._changed:
            self._allowances |= {frozenset({name, other}): after_bytes for other in others}

    def is_cut(self, name: str, other: str) -> bool:
        return self._allowances.get(frozenset({name, other}), math.inf) <= 0

    def heal(self) -> None:
        with self._changed:
            self._allowances.clear()
            self._changed.notify_all()

    def close(self) -> None:
        self.heal()
        for each in list(self._sockets):
            _shut(each, socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, name: str, port: int) -> None:
        with listener, contextlib.suppress(OSError):
            while True:
                arguments = [listener.accept()[0], name, port]
                threading.Thread(target=self._relay, args=arguments, daemon=True).start()

    def _relay(self, dialer: socket.socket, name: str, port: int) -> None:
        with dialer, socket.socket() as target, contextlib.suppress(OSError):
            self._sockets |= {dialer, target}
            try:
                pair = frozenset({name, self._owner_of(dialer)})
                self._pass(pair, 0)
                target.connect((LOOPBACK, port))
                back = threading.Thread(target=self._copy, args=[pair, target, dialer], daemon=True)
                back.start()
                self._copy(pair, dialer, target)
                back.join()
            finally:
                self._sockets -= {dialer, target}

    def _copy(self, pair: Pair, source: socket.socket, target: socket.socket) -> None:
        how = socket.SHUT_RDWR
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(CHUNK_BYTES):
                self._pass(pair, len(data))
                target.sendall(data)
            how = socket.SHUT_WR
        self._pass(pair, 0)
        _shut(target, how)

    def _pass(self, pair: Pair, size: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._allowances.get(pair, math.inf) > 0)
            if pair in self._allowances:
                self._allowances[pair] -= size

    def _owner_of(self, dialer: socket.socket) -> str | None:
        """All dial from one address, so only the kernel knows whose connection this is."""
        file = f"socket:[{_inode_of_far_end(dialer)}]"
        owners = (name for name, each in list(self._servers.items()) if file in _files_of(each))
        return next(owners, None)


def _inode_of_far_end(near: socket.socket) -> int:
    """By sock_diag(7). Reading /proc/net/tcp can take a tenth of a second."""
    address = socket.inet_aton(LOOPBACK)
    ports = near.getpeername()[1], near.getsockname()[1]
    request = struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, ALL_BITS)
    request += struct.pack(">HH16s16s4xII", *ports, address, address, ALL_BITS, ALL_BITS)
    header = struct.pack("=IHH8x", 16 + len(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        kind, inode = struct.unpack_from("=4xH78xI", kernel.recv(4096))
    if kind != SOCK_DIAG_BY_FAMILY:
        raise ConnectionError("the dialer has gone")
    return int(inode)


def _files_of(server: Server) -> set[str]:
    files = set()
    # The server may stop at any moment.
    with contextlib.suppress(OSError, AssertionError):
        for descriptor in Path(f"/proc/{server.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                files.add(str(descriptor.readlink()))
    return files


def _shut(peer: socket.socket, how: int) -> None:
    with contextlib.suppress(OSError):
        peer.shutdown(how)
