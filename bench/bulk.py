"""Requests that were encoded beforehand and go out in batches, so that Python sets no pace."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tests.harness import frames
from tests.harness.channel import Channel

BATCH = 1000
T = TypeVar("T")


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, BATCH)):
        yield batch


class Calls:
    """One method many times. Only the last of each batch asks for an answer, and is waited for."""

    def __init__(self, channel: Channel, method: str, calls: Iterable[dict[str, Any]]) -> None:
        self._channel, self._method = channel, method
        self._batches = [
            b"".join(self._encode(fields, no_wait=True) for fields in others)
            + self._encode(last, no_wait=False)
            for *others, last in batches(calls)
        ]

    def make(self) -> None:
        for batch in self._batches:
            self._channel.connection.write(batch)
            self._channel.receive(f"{self._method}-ok")

    def _encode(self, fields: dict[str, Any], *, no_wait: bool) -> bytes:
        return frames.method_frame(self._channel.number, self._method, no_wait=no_wait, **fields)
