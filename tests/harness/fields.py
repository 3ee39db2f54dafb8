"""AMQP's data types as bytes, with field tables in RabbitMQ's dialect."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

Table = Mapping[str, Any]

NUMBER_DOMAINS = {"octet": ">B", "short": ">H", "long": ">I", "longlong": ">Q"}
NUMBER_FIELDS = {
    "t": ">?", "b": ">b", "B": ">B", "s": ">h", "u": ">H", "I": ">i", "i": ">I", "l": ">q",
    "L": ">q", "f": ">f", "d": ">d", "T": ">Q",
}  # fmt: skip
DEFAULT_FIELD_TYPES = {
    bool: "t", int: "I", float: "d", str: "S", bytes: "x", list: "A", dict: "F", type(None): "V",
}  # fmt: skip


class Field(NamedTuple):
    """A table value with a chosen type octet. A decimal's value is (scale, digits)."""

    type: str
    value: Any


def encode(domain: str, value: Any) -> bytes:
    """A string or a table may also be given as its raw bytes, and None is the zero value."""
    if domain in NUMBER_DOMAINS:
        return struct.pack(NUMBER_DOMAINS[domain], value or 0)
    if isinstance(value, Mapping):
        value = encode_entries(value)
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value or b""
    return encode("octet" if domain == "shortstr" else "long", len(data)) + data


def encode_entries(table: Table) -> bytes:
    return b"".join(encode("shortstr", name) + encode_field(value) for name, value in table.items())


def encode_field(field: Any) -> bytes:
    kind, value = field if isinstance(field, Field) else (DEFAULT_FIELD_TYPES[type(field)], field)
    if kind in NUMBER_FIELDS:
        data = struct.pack(NUMBER_FIELDS[kind], value)
    elif kind == "D":
        data = struct.pack(">Bi", *value)
    elif kind == "A":
        data = encode("longstr", b"".join(map(encode_field, value)))
    else:
        data = b"" if kind == "V" else encode("longstr", value)
    return kind.encode() + data


class Reader:
    """Decodes values in turn. With `typed`, table values come as `Field`s."""

    def __init__(self, data: bytes, *, typed: bool = False) -> None:
        self._data = data
        self._offset = 0
        self._typed = typed

    @property
    def at_end(self) -> bool:
        return self._offset == len(self._data)

    def read(self, domain: str) -> Any:
        if domain in NUMBER_DOMAINS:
            return self._unpack(NUMBER_DOMAINS[domain])[0]
        if domain == "table":
            entries, table = self._nested(), {}
            while not entries.at_end:
                name = entries.read("shortstr")
                table[name] = entries.read_field()
            return table
        length = self.read("octet" if domain == "shortstr" else "long")
        return self._take(length).decode(errors="surrogateescape")

    def read_field(self) -> Any:
        kind = self._take(1).decode()
        value: Any
        if kind in NUMBER_FIELDS:
            value = self._unpack(NUMBER_FIELDS[kind])[0]
        elif kind == "D":
            value = self._unpack(">Bi")
        elif kind == "x":
            value = self._take(self.read("long"))
        elif kind == "A":
            items, value = self._nested(), []
            while not items.at_end:
                value.append(items.read_field())
        else:
            value = None if kind == "V" else self.read({"S": "longstr", "F": "table"}[kind])
        return Field(kind, value) if self._typed else value

    def _nested(self) -> "Reader":
        return Reader(self._take(self.read("long")), typed=self._typed)

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def _take(self, count: int) -> bytes:
        start, self._offset = self._offset, self._offset + count
        assert self._offset <= len(self._data), f"truncated data from the broker: {self._data!r}"
        return self._data[start : self._offset]
