"""Gives either broker the two things of RabbitMQ's that amqp091-go's tests ask for by name.

Connections through the relay are told that the product is RabbitMQ, and can be listed and cut with
two requests of RabbitMQ's management API. Its port is fixed, so this is for a network namespace.
"""

import contextlib
import json
import socket
import socketserver
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from tests.harness.broker import Broker
from tests.harness.frames import (
    FRAME_END,
    FRAME_START,
    METHOD,
    PROTOCOL_HEADER,
    decode_method,
    frame,
    method_frame,
)
from tests.harness.ports import LOOPBACK

MANAGEMENT_PORT = 15672


class _Client(NamedTuple):
    socket: socket.socket
    connection_name: str


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, broker: Broker) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.target = (broker.host, broker.port)
        self.clients: dict[str, _Client] = {}


class _Api(ThreadingHTTPServer):
    def __init__(self, clients: dict[str, _Client]) -> None:
        super().__init__((LOOPBACK, MANAGEMENT_PORT), _Request)
        self.clients = clients


@contextlib.contextmanager
def management_relay(broker: Broker) -> Iterator[str]:
    """Yields the URL to connect to."""
    with contextlib.ExitStack() as cleanup:
        relay = cleanup.enter_context(_Relay(broker))
        for server in (relay, cleanup.enter_context(_Api(relay.clients))):
            threading.Thread(target=server.serve_forever, daemon=True).start()
            cleanup.callback(server.shutdown)
        yield f"amqp://guest:guest@{LOOPBACK}:{relay.server_address[1]}/"


class _Connection(socketserver.BaseRequestHandler):
    server: _Relay

    def handle(self) -> None:
        client, name = self.request, str(self.client_address[1])
        with socket.create_connection(self.server.target) as broker:
            broker.sendall(client.recv(len(PROTOCOL_HEADER), socket.MSG_WAITALL))
            start = decode_method(_read_payload(broker))
            start.server_properties["product"] = "RabbitMQ"
            client.sendall(method_frame(0, start.name, **start.fields))

            start_ok = _read_payload(client)
            properties = decode_method(start_ok).client_properties
            self.server.clients[name] = _Client(client, properties.get("connection_name", ""))
            broker.sendall(frame(METHOD, 0, start_ok))

            back = threading.Thread(target=_copy, args=[broker, client], daemon=True)
            back.start()
            _copy(client, broker)
            self.server.clients.pop(name, None)
            back.join()


class _Request(BaseHTTPRequestHandler):
    server: _Api

    def do_GET(self) -> None:
        listed = [
            {"name": name, "client_properties": {"connection_name": client.connection_name}}
            for name, client in self.server.clients.copy().items()
        ]
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(json.dumps(listed).encode())

    def do_DELETE(self) -> None:
        if client := self.server.clients.pop(self.path.rpartition("/")[2], None):
            client.socket.shutdown(socket.SHUT_RDWR)
        self.send_response(HTTPStatus.NO_CONTENT if client else HTTPStatus.NOT_FOUND)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def _read_payload(source: socket.socket) -> bytes:
    *_, size = FRAME_START.unpack(source.recv(FRAME_START.size, socket.MSG_WAITALL))
    return source.recv(size + len(FRAME_END), socket.MSG_WAITALL)[:size]


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)
