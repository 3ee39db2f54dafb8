"""What the examples share: a stomp.py connection whose frames can be waited for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, Protocol

import stomp  # type: ignore[import-untyped]

TIMEOUT_S = 30


class Frame(Protocol):
    cmd: str
    headers: dict[str, str]
    body: str


class Inbox:
    """stomp.py calls a listener on a thread of its own. This one passes the frames on."""

    def __init__(self) -> None:
        self._messages: SimpleQueue[Frame] = SimpleQueue()
        self._receipts: SimpleQueue[Frame] = SimpleQueue()

    def on_message(self, frame: Frame) -> None:
        self._messages.put(frame)

    def on_receipt(self, frame: Frame) -> None:
        self._receipts.put(frame)

    def on_error(self, frame: Frame) -> None:
        self._messages.put(frame)
        self._receipts.put(frame)

    def message(self) -> Frame:
        return _take(self._messages)

    def receipt(self) -> Frame:
        return _take(self._receipts)


def _take(frames: SimpleQueue[Frame]) -> Frame:
    frame = frames.get(timeout=TIMEOUT_S)
    if frame.cmd == "ERROR":
        raise ConnectionError(f"{frame.headers['message']}: {frame.body}")
    return frame


@contextmanager
def connect() -> Iterator[tuple[Any, Inbox]]:
    """Connects to this machine, on the port that is the program's argument or else on 61613."""
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 61613
    connection = stomp.Connection12([("127.0.0.1", port)], vhost="/")
    inbox = Inbox()
    connection.set_listener("inbox", inbox)
    connection.connect("guest", "guest", wait=True)
    yield connection, inbox
    connection.disconnect(receipt="goodbye")
