"""A small blocking AMQP client that sends whatever it is told to, and checks what comes back."""

import contextlib
import select
import socket
import time
from collections import defaultdict, deque
from typing import Any

from . import frames
from .channel import Channel
from .errors import ConnectionClosed, Disconnected
from .fields import Table
from .frames import Method
from .methods import METHODS_WITH_CONTENT
from .waiting import PATIENCE_S

DEFAULT_FRAME_MAX = 131072
READ_BUFFER_BYTES = 256 * 1024
CAPABILITIES = {"authentication_failure_close": True, "consumer_cancel_notify": True}
# The `client_properties` of a client that wants connection.blocked and connection.unblocked.
HEEDS_BLOCKING = {"capabilities": CAPABILITIES | {"connection.blocked": True}}


class Connection:
    """One socket. Methods wait in their channel's inbox until they are asked for."""

    def __init__(self, host: str, port: int, source: str | None = None) -> None:
        source_address = (source, 0) if source else None
        self.socket = socket.create_connection((host, port), PATIENCE_S, source_address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.frame_max = DEFAULT_FRAME_MAX
        self.inboxes: defaultdict[int, deque[Method]] = defaultdict(deque)
        self.control = Channel(self, 0)
        self._input = self.socket.makefile("rb", buffering=READ_BUFFER_BYTES)
        self._last_channel = 0

    def greet(self) -> Method:
        """Returns connection.start."""
        self.write(frames.PROTOCOL_HEADER)
        return self.control.receive("connection.start")

    def log_in(
        self,
        mechanism: str = "PLAIN",
        response: bytes = b"\0guest\0guest",
        client_properties: Table | None = None,
    ) -> Method:
        """Returns connection.tune."""
        if client_properties is None:
            client_properties = {"product": "stoatmq-tests", "capabilities": CAPABILITIES}
        self.greet()
        self.control.send(
            "connection.start-ok",
            client_properties=client_properties,
            mechanism=mechanism,
            response=response,
            locale="en_US",
        )
        return self.control.receive("connection.tune")

    def handshake(
        self,
        *,
        vhost: str = "/",
        channel_max: int = 2047,
        frame_max: int = DEFAULT_FRAME_MAX,
        heartbeat: int = 0,
        **login: Any,
    ) -> None:
        self.log_in(**login)
        self.frame_max = frame_max or DEFAULT_FRAME_MAX
        self.control.send(
            "connection.tune-ok", channel_max=channel_max, frame_max=frame_max, heartbeat=heartbeat
        )
        self.control.call("connection.open", virtual_host=vhost)

    def channel(self, number: int | None = None, *, confirm: bool = False) -> Channel:
        if number is None:
            number = self._last_channel = self._last_channel + 1
        channel = Channel(self, number)
        channel.call("channel.open")
        if confirm:
            channel.call("confirm.select")
        return channel

    def close(self) -> None:
        self.control.call("connection.close", reply_code=200)
        self.drop()

    def drop(self) -> None:
        """Closes the socket without a word."""
        self._input.close()
        self.socket.close()

    def has_ended(self) -> bool:
        """Whether the broker has hung up. Reads nothing."""
        poller = select.poll()
        poller.register(self.socket, select.POLLRDHUP)
        return bool(poller.poll(0))

    @property
    def is_blocked(self) -> bool:
        """By the notices that were read and not taken."""
        return bool(self.control.inbox) and self.control.inbox[-1].name == "connection.blocked"

    def write(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except ConnectionError as error:
            raise Disconnected(str(error)) from None

    def read_frame(self) -> tuple[int, int, bytes]:
        """Returns the type, the channel and the payload."""
        kind, channel, size = frames.FRAME_START.unpack(self._read(frames.FRAME_START.size))
        assert size + frames.FRAME_OVERHEAD <= self.frame_max, f"a frame of {size} bytes"
        payload = self._read(size)
        assert self._read(1) == frames.FRAME_END
        return kind, channel, payload

    def read_to_end(self) -> bytes:
        """Returns the bytes that come before the broker hangs up."""
        data = b""
        with contextlib.suppress(ConnectionResetError):
            while byte := self._input.read(1):
                data += byte
        return data

    def read_method(self) -> None:
        """Moves one method into its inbox. Answers connection.close, and raises it."""
        channel, payload = self._read_frame_of_type(frames.METHOD)
        method = frames.decode_method(payload)
        if method.name == "connection.close":
            assert channel == 0
            with contextlib.suppress(Disconnected):
                self.control.send("connection.close-ok")
            raise ConnectionClosed(method)
        if method.name in METHODS_WITH_CONTENT:
            self._read_content(channel, method)
        self.inboxes[channel].append(method)

    def wait_for_close(self) -> None:
        """Reads until that raises `ConnectionClosed` or `Disconnected`."""
        while True:
            self.read_method()

    def _read_content(self, channel: int, method: Method) -> None:
        header_channel, header = self._read_frame_of_type(frames.HEADER)
        class_id, weight, remaining = frames.CONTENT_HEADER.unpack_from(header)
        assert (header_channel, class_id, weight) == (channel, frames.BASIC_CLASS, 0)
        method.raw_properties = header[frames.CONTENT_HEADER.size :]
        parts = []
        while remaining:
            body_channel, part = self._read_frame_of_type(frames.BODY)
            assert body_channel == channel
            assert 0 < len(part) <= remaining
            remaining -= len(part)
            parts.append(part)
        method.body = b"".join(parts)

    def _read_frame_of_type(self, wanted: int) -> tuple[int, bytes]:
        deadline = time.monotonic() + PATIENCE_S
        kind, channel, payload = self.read_frame()
        while kind == frames.HEARTBEAT:
            if time.monotonic() > deadline:
                raise TimeoutError(f"only heartbeats came for {PATIENCE_S:g} s")
            kind, channel, payload = self.read_frame()
        assert kind == wanted, f"a frame of type {kind} where {wanted} was due"
        return channel, payload

    def _read(self, count: int) -> bytes:
        try:
            data = self._input.read(count)
        except ConnectionError as error:
            raise Disconnected(str(error)) from None
        if len(data) < count:
            raise Disconnected("the broker closed the socket")
        return data
