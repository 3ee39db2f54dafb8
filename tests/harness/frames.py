"""AMQP frames to and from bytes."""

import struct
from dataclasses import dataclass, field
from typing import Any

from .fields import Reader, encode
from .methods import METHOD_NAMES, METHODS, PROPERTIES, domain_of

PROTOCOL_HEADER = b"AMQP\x00\x00\x09\x01"
METHOD, HEADER, BODY, HEARTBEAT = 1, 2, 3, 8
FRAME_END = b"\xce"
FRAME_START = struct.Struct(">BHI")
FRAME_OVERHEAD = FRAME_START.size + len(FRAME_END)
CONTENT_HEADER = struct.Struct(">HHQ")
BASIC_CLASS = 60


@dataclass
class Method:
    """A method from the broker, with its content if it has any. Its fields read as attributes."""

    name: str
    fields: dict[str, Any]
    raw_properties: bytes = field(default=b"\0\0", repr=False)
    body: bytes = field(default=b"", repr=False)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.fields[name]
        except KeyError:
            raise AttributeError(f"{self.name} has no field {name}") from None

    @property
    def properties(self) -> dict[str, Any]:
        return decode_properties(self.raw_properties)


def frame(kind: int, channel: int, payload: bytes = b"") -> bytes:
    return FRAME_START.pack(kind, channel, len(payload)) + payload + FRAME_END


def method_frame(channel: int, name: str, /, **fields: Any) -> bytes:
    return frame(METHOD, channel, encode_method(name, **fields))


def header_frame(channel: int, body_size: int, raw_properties: bytes = b"\0\0") -> bytes:
    return frame(HEADER, channel, CONTENT_HEADER.pack(BASIC_CLASS, 0, body_size) + raw_properties)


def body_frames(channel: int, body: bytes, frame_max: int) -> bytes:
    step = frame_max - FRAME_OVERHEAD
    return b"".join(frame(BODY, channel, body[i : i + step]) for i in range(0, len(body), step))


def encode_method(name: str, /, **fields: Any) -> bytes:
    """Fields that are left out are zero, false or empty."""
    class_id, method_id, names = METHODS[name]
    payload = bytearray(struct.pack(">HH", class_id, method_id))
    bit = 0
    for field_name in names.split():
        domain, value = domain_of(field_name), fields.pop(field_name, None)
        if domain == "bit":
            if bit == 0:
                payload.append(0)
            payload[-1] |= bool(value) << bit
            bit += 1
        else:
            payload += encode(domain, value)
            bit = 0
    if fields:
        raise TypeError(f"{name} has no field {', '.join(fields)}")
    return bytes(payload)


def decode_method(payload: bytes) -> Method:
    reader = Reader(payload)
    name = METHOD_NAMES[reader.read("short"), reader.read("short")]
    fields: dict[str, Any] = {}
    bit = bits = 0
    for field_name in METHODS[name][2].split():
        if (domain := domain_of(field_name)) == "bit":
            if bit == 0:
                bits = reader.read("octet")
            fields[field_name] = bool(bits >> bit & 1)
            bit += 1
        else:
            fields[field_name] = reader.read(domain)
            bit = 0
    assert reader.at_end, f"{name} has trailing bytes: {payload!r}"
    return Method(name, fields)


def encode_properties(**properties: Any) -> bytes:
    flags, values = 0, b""
    for name in sorted(properties, key=PROPERTIES.index):
        flags |= 0x8000 >> PROPERTIES.index(name)
        values += encode(domain_of(name), properties[name])
    return encode("short", flags) + values


def decode_properties(raw: bytes, *, typed: bool = False) -> dict[str, Any]:
    reader = Reader(raw, typed=typed)
    flags = reader.read("short")
    present = [name for index, name in enumerate(PROPERTIES) if flags & 0x8000 >> index]
    return {name: reader.read(domain_of(name)) for name in present}
