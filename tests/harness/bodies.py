"""Message bodies that show which message they are, and whether they came back whole."""

import random
from collections.abc import Iterable

from .frames import Method

KIB = 1024
MIB = 1024 * KIB

# A prime length, so that no two frames, chunks or segments of one body hold the same bytes.
_NOISE_BYTES = 1_000_003
_NOISE = random.Random(0).randbytes(_NOISE_BYTES)


def numbered(count: int, start: int = 0) -> list[bytes]:
    return [b"%d" % number for number in range(start, start + count)]


def sized_body(number: int, size: int) -> bytes:
    """`number` in the first eight bytes, then noise that depends on it."""
    start = number * 7919 % _NOISE_BYTES
    body = number.to_bytes(8, "big") + _NOISE[start : start + size]
    if len(body) < size:
        body += _NOISE * ((size - len(body)) // _NOISE_BYTES + 1)
    return body[:size]


def number_of(body: bytes) -> int:
    return int.from_bytes(body[:8], "big")


def check_body(body: bytes, number: int, size: int) -> None:
    """Fails with one line, where a plain assert would print megabytes."""
    if body != sized_body(number, size):
        raise AssertionError(
            f"wanted message {number} of {size} bytes, whole; "
            f"got {len(body)} bytes that start as message {number_of(body)}"
        )


def bodies_of(messages: Iterable[Method]) -> list[bytes]:
    return [message.body for message in messages]
