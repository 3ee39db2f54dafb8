"""The STOMP test client, inside a WebSocket."""

from collections import deque
from itertools import count

import websocket

from .stomp_client import StompClient
from .waiting import PATIENCE_S


class WebSocketStompClient(StompClient):
    def __init__(self, url: str, origin: str | None = None) -> None:
        self._websocket = websocket.create_connection(
            url, PATIENCE_S, http_no_proxy=["*"], skip_utf8_validation=True, origin=origin
        )
        assert self._websocket.sock
        self.socket = self._websocket.sock
        self.version = "1.0"
        self.expects_close_after_error = True
        self.inbox = deque()
        self._input = bytearray()
        self._numbers = count(1)

    def write(self, data: bytes) -> None:
        self._websocket.send_binary(data)

    def _receive(self) -> bytes:
        opcode, data = self._websocket.recv_data()
        return b"" if opcode == websocket.ABNF.OPCODE_CLOSE else bytes(data)
