"""A small blocking STOMP client that sends whatever it is told to, and checks what comes back.

Headers are keywords, with `_` for `-`, or a mapping for names that no keyword can spell.
"""

import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

from .errors import Disconnected
from .stomp_frames import Frame, decode_head, encode_frame
from .waiting import PATIENCE_S

READ_BYTES = 256 * 1024
WRITE_BATCH_BYTES = 256 * 1024


class StompError(Exception):
    """The broker sent ERROR."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.text = f"{frame.headers.get('message')}: {frame.body.decode(errors='replace')}"
        super().__init__(self.text)


class StompClient:
    """One socket. A MESSAGE that comes while a RECEIPT is awaited waits in `inbox`."""

    def __init__(
        self,
        host: str,
        port: int,
        *,
        source: str | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        source_address = (source, 0) if source else None
        self.socket = socket.create_connection((host, port), PATIENCE_S, source_address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.version = "1.0"
        self.expects_close_after_error = True
        self.inbox: deque[Frame] = deque()
        self._input = bytearray()
        self._numbers = count(1)

    # Bytes

    def write(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except ConnectionError as error:
            raise Disconnected(str(error)) from None

    def drop(self) -> None:
        """Closes the socket without a word."""
        self.socket.close()

    def has_ended(self) -> bool:
        """Whether the broker has hung up. Reads nothing."""
        poller = select.poll()
        poller.register(self.socket, select.POLLRDHUP)
        return bool(poller.poll(0))

    def read_to_end(self) -> bytes:
        """Returns the bytes that come before the broker hangs up. A reset is an error."""
        while data := self._receive():
            self._input += data
        return self._take(len(self._input))

    def is_silent(self) -> bool:
        """Whether nothing but heart-beats has come and is unread. For plain TCP."""
        while select.select([self.socket], [], [], 0)[0]:
            self._read_more()
        return not self._input.strip(b"\n")

    def read_heartbeat(self) -> None:
        assert self._take(1) == b"\n"

    def _receive(self) -> bytes:
        return self.socket.recv(READ_BYTES)

    def _read_more(self) -> None:
        try:
            data = self._receive()
        except ConnectionError as error:
            raise Disconnected(str(error)) from None
        if not data:
            raise Disconnected("the broker closed the socket")
        self._input += data

    def _take(self, size: int) -> bytes:
        while len(self._input) < size:
            self._read_more()
        data = bytes(self._input[:size])
        del self._input[:size]
        return data

    def _take_through(self, end: bytes) -> bytes:
        while (index := self._input.find(end)) < 0:
            self._read_more()
        return self._take(index + len(end))[:index]

    # Any frame

    def encode(
        self,
        command: str,
        headers: Mapping[str, object] | None = None,
        body: bytes = b"",
        **named: object,
    ) -> bytes:
        """A header whose value is None is left out."""
        merged = {name.replace("_", "-"): value for name, value in named.items()} | {
            **(headers or {})
        }
        if body:
            merged.setdefault("content-length", len(body))
        pairs = [(name, value) for name, value in merged.items() if value is not None]
        return encode_frame(command, pairs, body, self.version)

    def post(self, command: str, *parts: Any, **named: Any) -> None:
        """Sends a frame and waits for nothing."""
        self.write(self.encode(command, *parts, **named))

    def call(self, command: str, *parts: Any, **named: Any) -> None:
        """Sends a frame and waits for its receipt."""
        receipt = self.new_id("receipt")
        self.post(command, *parts, receipt=receipt, **named)
        assert self.receipt() == receipt

    def new_id(self, kind: str) -> str:
        return f"{kind}-{next(self._numbers)}"

    def read_frame(self) -> Frame:
        """Skips heart-beats, and raises ERROR."""
        deadline = time.monotonic() + PATIENCE_S
        while not (head := self._take_through(b"\n\n").lstrip(b"\n")):
            if time.monotonic() > deadline:
                raise TimeoutError(f"only heart-beats came for {PATIENCE_S:g} s")
        frame = decode_head(head, self.version)
        if "content-length" in frame:
            frame.body = self._take(int(frame["content-length"]))
            assert self._take(1) == b"\0", f"no NUL after the body of {frame}"
        else:
            frame.body = self._take_through(b"\0")
        if frame.command == "ERROR":
            raise StompError(frame)
        return frame

    def receipt(self) -> str:
        """Returns the id in the next RECEIPT."""
        while (frame := self.read_frame()).command == "MESSAGE":
            self.inbox.append(frame)
        assert frame.command == "RECEIPT", frame
        return frame["receipt-id"]

    def wait_for_close(self) -> None:
        """Reads until that raises `StompError` or `Disconnected`."""
        while True:
            self.read_frame()

    @contextmanager
    def refused(self, message: str | None = None, cause: str = "") -> Iterator[Frame]:
        """Expects ERROR, during the block or after it, and then an orderly close.

        `message` is its whole header, and `cause` is part of that or of its body. The frame that
        is yielded becomes the ERROR.
        """
        result = Frame("ERROR", [])
        try:
            yield result
            self.wait_for_close()
        except StompError as error:
            vars(result).update(vars(error.frame))
            text = error.text
        assert message in {None, result["message"]}, f"got {text!r}; wanted {message!r}"
        assert cause.lower() in text.lower(), f"got {text!r}; wanted {cause!r} in it"
        if self.expects_close_after_error:
            assert self.read_to_end().strip(b"\n") == b""

    # Connecting

    def handshake(self, version: str = "1.2", command: str = "CONNECT", **named: Any) -> Frame:
        """Returns CONNECTED."""
        defaults = {"login": "guest", "passcode": "guest"}
        if version != "1.0":
            defaults |= {"accept_version": version, "host": "/"}
        self.post(command, **(defaults | named))
        return self.connected()

    def connected(self) -> Frame:
        frame = self.read_frame()
        assert frame.command == "CONNECTED", frame
        self.version = frame.headers.get("version", "1.0")
        return frame

    def disconnect(self) -> None:
        self.call("DISCONNECT")
        self.drop()

    def round_trip(self) -> None:
        """Returns when the broker has dealt with all that was sent, or raises its objection."""
        transaction = self.new_id("transaction")
        self.post("BEGIN", transaction=transaction)
        self.call("ABORT", transaction=transaction)

    # Sending

    def send(
        self,
        destination: str,
        body: bytes = b"",
        headers: Mapping[str, object] | None = None,
        **named: Any,
    ) -> None:
        """Waits for the receipt."""
        self.call("SEND", headers, body, destination=destination, **named)

    def fill(self, destination: str, bodies: Iterable[bytes], **named: Any) -> None:
        """Sends without waiting, but for the receipt of the last."""
        self.write_all(
            self.encode("SEND", None, body, destination=destination, **named, receipt=receipt)
            for body, receipt in _mark_last(bodies, "filled")
        )
        assert self.receipt() == "filled"

    def write_all(self, frames: Iterable[bytes]) -> None:
        batch = bytearray()
        for frame in frames:
            batch += frame
            if len(batch) >= WRITE_BATCH_BYTES:
                self.write(bytes(batch))
                batch.clear()
        self.write(bytes(batch))

    # Receiving

    def subscribe(
        self, destination: str, headers: Mapping[str, object] | None = None, **named: Any
    ) -> str:
        """Waits for the receipt, and returns the subscription's id."""
        named.setdefault("id", self.new_id("subscription"))
        self.call("SUBSCRIBE", headers, destination=destination, **named)
        return str(named["id"])

    def message(self) -> Frame:
        frame = self.inbox.popleft() if self.inbox else self.read_frame()
        assert frame.command == "MESSAGE", frame
        return frame

    def messages(self, number: int) -> list[Frame]:
        return [self.message() for _ in range(number)]

    def bodies(self, number: int) -> list[bytes]:
        return [self.message().body for _ in range(number)]

    def bodies_before(self, last: bytes) -> list[bytes]:
        """Takes messages through the one whose body is `last`."""
        return list(iter(lambda: self.message().body, last))

    def pending(self) -> list[bytes]:
        """The bodies that have come by the end of a round trip, and were not taken."""
        self.round_trip()
        return [frame.body for frame in self.inbox]

    def naming(self, message: Frame) -> dict[str, object]:
        """The headers with which this version acknowledges `message`."""
        if self.version == "1.2":
            return {"id": message["ack"]}
        subscription = message["subscription"] if self.version == "1.1" else None
        return {"message-id": message["message-id"], "subscription": subscription}

    def ack(self, message: Frame, **named: Any) -> None:
        self.call("ACK", self.naming(message), **named)

    def nack(self, message: Frame, **named: Any) -> None:
        self.call("NACK", self.naming(message), **named)


def _mark_last(bodies: Iterable[bytes], mark: str) -> Iterator[tuple[bytes, str | None]]:
    rest = iter(bodies)
    held = next(rest)
    for body in rest:
        yield held, None
        held = body
    yield held, mark
