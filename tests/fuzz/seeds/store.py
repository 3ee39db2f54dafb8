"""Small stores for fuzz_store.c, as docs/storage-format.md describes them."""

import struct

from tests.harness.fields import encode_entries
from tests.harness.frames import encode_properties

from .message import RULES, STREAM

BLOCK, RECORD_HEADER = 4096, 14
BATCH, INDEX, MESSAGE, CHUNK, SETTLE, DEFINE, UNDEFINE, AMEND, NOTE = 1, 3, 4, 5, 6, 7, 8, 9, 10
COUNTERS, SEGMENT, LANE, END, LANE_NOTES = 64, 65, 66, 67, 68
QUEUE, RULED, LOG, BUCKET, BODY = 3 << 16, 4 << 16, 5 << 16 | 2, 9 << 16, 12 << 16 | 0xFFFE
PROPERTIES = encode_properties(headers={"CC": ["q"]}, expiration="5000", message_id="m")

Item = tuple[int, bytes]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def fields(*values: int | bytes) -> bytes:
    return b"".join(varint(v) if isinstance(v, int) else varint(len(v)) + v for v in values)


def batch(synced: int) -> Item:
    return BATCH, struct.pack("<QQII", synced, 0, 0, 0)


def message(lane: int, number: int, due_ms: int = 0) -> Item:
    start = fields(9, number + 1, 9000, due_ms) if due_ms else fields(1, number + 1, 9000)
    return MESSAGE, start + fields(fields(lane, number), b"x", b"k", PROPERTIES, b"hi")


def size_of(items: list[Item]) -> int:
    return sum(RECORD_HEADER + len(payload) for _, payload in items)


def store(*items: Item) -> bytes:
    return b"".join(bytes([kind]) + fields(payload) for kind, payload in items)


def index(start: int, size: int) -> Item:
    """Of a stretch with the first two messages of QUEUE and of LOG."""
    spans = [fields(1, 0, 2, start + half * size // 2, size // 2) for half in (0, 1)]
    rows = struct.pack("<QQQIIQQQ", QUEUE, 0, 2, 0, 2, 4, 9000, 9000)
    rows += struct.pack("<QQQIIQQQ", LOG, 0, 2, len(spans[0]), 2, 2 * len(PROPERTIES), 9000, 9000)
    return INDEX, struct.pack("<I", 2) + rows + b"".join(spans)


DEFINITIONS = [
    (DEFINE, fields(*definition))
    for definition in [
        (1, 1, b"/"),
        (2, 2, 1, 0, b"x", b"x-delayed-message", encode_entries({"x-delayed-type": "headers"})),
        (3, 3, 1, 0, b"q", b""),
        (4, 3, 1, 0, b"r", encode_entries(RULES)),
        (5, 3, 1, 0, b"s", encode_entries(STREAM)),
        (6, 4, 2, 3, b"k", encode_entries({"x-match": "any", "a": 1})),
        (7, 5, 5, b"g", 0, 1, 1, 0, 1),
        (8, 6, 1, 0, 1, b"p", b"^q", b"queues", encode_entries({"dead-letter-exchange": "x"})),
        (9, 7, 3, 0, 12000),
        (11, 3, 1, 2, b"gone", b"", 9000),
    ]
] + [(DEFINE, fields(10, 8, 4) + bytes(range(16)) + fields(9000))]
MESSAGES = [message(lane, number) for lane in (QUEUE, LOG) for number in (0, 1)]
CHANGES = [
    *(message(RULED, number) for number in range(3)),
    message(BUCKET, 0, due_ms=12001),
    (CHUNK, fields(BODY, 0, 0) + b"large"),
    (MESSAGE, fields(3, 9, 9000, fields(QUEUE, 2), b"", b"q", b"\0\0", 5, BODY)),
    (SETTLE, fields(RULED, 2, 1, 0, 1)),
    (NOTE, fields(RULED, 1, 2, 1, 1)),
    (AMEND, fields(10) + bytes(16) + fields(9000)),
    (UNDEFINE, fields(6)),
]


def checkpoint(position: int, *outlines: Item) -> list[Item]:
    lane = fields(2, 1, 4, 1, 0, 2, 1, 1, 0, 2, 0)
    return [
        (ord("K"), b"\1"),
        (COUNTERS, fields(1, position, 11, 2)),
        *outlines,
        *DEFINITIONS,
        (LANE, fields(QUEUE) + lane),
        (LANE_NOTES, fields(QUEUE, 1, 0, 2, 1, 0)),
        (LANE, fields(LOG) + lane + fields(1, 2, 4, 9000, 0)),
        (END, b""),
    ]


def outline(number: int, start: int) -> bytes:
    size = size_of(MESSAGES)
    return fields(number, 1, start + size, size_of([index(start, size)]), 4, 8, size, 4)


def checkpointed() -> bytes:
    start, end = BLOCK + size_of([batch(0)]), 1 << 32 | 2 * BLOCK
    first = [(ord("S"), b"\1"), batch(0), *MESSAGES, index(start, size_of(MESSAGES))]
    second = [(ord("S"), b"\2"), batch(end), *CHANGES]
    return store(*first, *second, *checkpoint(end, (SEGMENT, outline(1, start))))


def compacted() -> bytes:
    first = [(ord("M"), b"\2\1" + outline(2, BLOCK)), *MESSAGES, index(BLOCK, size_of(MESSAGES))]
    return store(*first, (ord("S"), b"\3"), batch(0), *checkpoint(3 << 32 | 2 * BLOCK))


LOGGED = store(
    (ord("S"), b"\1"), batch(0), *DEFINITIONS, *MESSAGES, *CHANGES, batch(1 << 32 | 2 * BLOCK)
)
SEEDS = {
    "log": b"\2" + LOGGED,
    "checkpoint": b"\2" + checkpointed(),
    "compacted": b"\2" + compacted(),
    "verify": b"\0" + checkpointed(),
    "repair": b"\1" + LOGGED + store((ord("X"), fields(BLOCK + 900))),
}
