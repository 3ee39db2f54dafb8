"""Writes records with sound checksums into a stopped broker's files, by docs/storage-format.md."""

import ctypes
import struct
from collections.abc import Iterator
from pathlib import Path

from tests.fuzz.seeds.store import BATCH, BLOCK, END, RECORD_HEADER

FILE_HEADER = 128
PADDING = 2

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
_xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
_xxh3.restype = ctypes.c_uint64


def _sealed(file: bytes, offset: int, kind: int, payload: bytes, flags: int = 0) -> bytes:
    (salt,) = struct.unpack_from("<Q", file, 36)
    rest = struct.pack("<IBB", RECORD_HEADER + len(payload), kind, flags) + payload
    return struct.pack("<Q", _xxh3(rest, len(rest), salt ^ offset)) + rest


def records(file: bytes, offset: int) -> Iterator[tuple[int, int, bytes]]:
    """The offset, type and payload of each, as far as they are sound."""
    while offset + RECORD_HEADER <= len(file):
        size, kind, flags = struct.unpack_from("<IBB", file, offset + 8)
        payload = file[offset + RECORD_HEADER : offset + size]
        if file[offset : offset + size] != _sealed(file, offset, kind, payload, flags):
            return
        yield offset, kind, payload
        offset += size


def append_batch(segment: Path, kind: int, payload: bytes, *, batch_flags: int = 0) -> int:
    """With one record, whose offset it returns."""
    file = segment.read_bytes()
    *_, (last, _, last_payload) = records(file, BLOCK)
    start = last + RECORD_HEADER + len(last_payload)
    header = struct.pack("<QQII", int(segment.stem) << 32 | start, 0, BLOCK, batch_flags)
    batch = _sealed(file, start, BATCH, header)
    offset = start + len(batch)
    batch += _sealed(file, offset, kind, payload)
    batch += _sealed(file, start + len(batch), PADDING, bytes(BLOCK - len(batch) - RECORD_HEADER))
    segment.write_bytes(file[:start] + batch + file[start + BLOCK :])
    return offset


def add_to_checkpoint(checkpoint: Path, kind: int, payload: bytes, *, flags: int = 0) -> int:
    """As its last record but the end. Returns the offset."""
    file = checkpoint.read_bytes()
    *_, (offset, _, _) = records(file, FILE_HEADER)
    forged = file[:offset] + _sealed(file, offset, kind, payload, flags)
    checkpoint.write_bytes(forged + _sealed(file, len(forged), END, b""))
    return offset
