"""STOMP frames to and from bytes, in each version's escaping."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

Headers = Mapping[str, object] | Iterable[tuple[str, object]]

VERSIONS = ("1.0", "1.1", "1.2")
ESCAPES = {
    "1.0": {},
    "1.1": {"\\": "\\\\", "\n": "\\n", ":": "\\c"},
    "1.2": {"\\": "\\\\", "\n": "\\n", ":": "\\c", "\r": "\\r"},
}
_ESCAPE_TABLES = {version: str.maketrans(escapes) for version, escapes in ESCAPES.items()}
_UNESCAPES = {
    version: {escape: text for text, escape in escapes.items()}
    for version, escapes in ESCAPES.items()
}


@dataclass
class Frame:
    """A frame from the broker. `frame[name]` is the first header of that name."""

    command: str
    header_list: list[tuple[str, str]]
    body: bytes = field(default=b"", repr=False)

    def __post_init__(self) -> None:
        self.headers = dict(reversed(self.header_list))

    def __getitem__(self, name: str) -> str:
        assert name in self.headers, f"{self} has no {name}"
        return self.headers[name]

    def __contains__(self, name: str) -> bool:
        return name in self.headers


def encode_frame(
    command: str, headers: Headers = (), body: bytes = b"", version: str = "1.2"
) -> bytes:
    """Adds no header of its own, not even content-length."""
    table = _ESCAPE_TABLES[version]
    pairs = headers.items() if isinstance(headers, Mapping) else headers
    lines = "".join(
        f"{name.translate(table)}:{_text_of(value).translate(table)}\n" for name, value in pairs
    )
    return f"{command}\n{lines}\n".encode(errors="surrogateescape") + body + b"\0"


def decode_head(head: bytes, version: str) -> Frame:
    """`head` ends before the blank line."""
    assert b"\0" not in head, f"a NUL among the headers: {head!r}"
    command, *lines = head.decode(errors="surrogateescape").split("\n")
    is_escaped = version != "1.0" and command != "CONNECTED" and b"\\" in head
    pairs = []
    for line in lines:
        name, colon, value = line.partition(":")
        assert colon, f"a header without a colon: {head!r}"
        if is_escaped:
            name, value = _unescape(name, version), _unescape(value, version)
        pairs.append((name, value))
    return Frame(command, pairs)


def _text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unescape(text: str, version: str) -> str:
    def replace(match: re.Match[str]) -> str:
        assert match[0] in _UNESCAPES[version], f"{text!r} has an escape that {version} lacks"
        return _UNESCAPES[version][match[0]]

    return re.sub(r"\\.?", replace, text)
