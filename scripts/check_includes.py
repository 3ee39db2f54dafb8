"""Checks that includes point only down the layers, and that the core stays free of I/O libraries.

Prints one line for each breach, and exits 1 if there is any.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

# From the top down. A folder may include itself and the rows below its own.
LAYERS = (
    ("cli",),
    ("server", "migrate"),
    ("admin", "bench", "keycloak", "forward", "cluster"),
    ("amqp", "stomp", "http", "maintenance"),
    ("broker",),
    ("store", "auth", "net"),
    ("message", "config"),
    ("base",),
)
ROW_OF = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}

# These take bytes, events and the time as arguments, so that transcripts can test them.
WITHOUT_IO = {"amqp", "stomp", "http", "broker"}
IO_HEADER = re.compile(r"uv\.h|uv/.*|openssl/.*")

SOURCE_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".hpp", ".inc"}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


@dataclass(frozen=True)
class Include:
    line: int
    header: str
    is_quoted: bool


# By the path from the source root, which is also how a header is included.
Sources = Mapping[str, list[Include]]


def read_includes(path: Path) -> list[Include]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [
        Include(number, match[2], is_quoted=match[1] == '"')
        for number, line in enumerate(lines, start=1)
        if (match := INCLUDE.match(line))
    ]


def folder_of(name: str) -> str:
    return name.partition("/")[0]


def path_to_io(header: str, sources: Sources, seen: set[str]) -> list[str]:
    """The chain of includes from `header` to libuv or OpenSSL; empty if there is none."""
    if IO_HEADER.fullmatch(header):
        return [header]
    if header not in seen:
        seen.add(header)
        for include in sources.get(header, []):
            if rest := path_to_io(include.header, sources, seen):
                return [header, *rest]
    return []


def judge(folder: str, include: Include, sources: Sources) -> Iterator[str]:
    header = include.header
    if header in sources:
        target = folder_of(header)
        # A folder without a row is reported for itself.
        if target != folder and target in ROW_OF and ROW_OF[target] <= ROW_OF[folder]:
            where = "beside" if ROW_OF[target] == ROW_OF[folder] else "above"
            yield f"{folder}/ includes {header}, but {target}/ is {where} it"
    elif include.is_quoted or ".." in header.split("/"):
        yield f'{header} is not a path from the source root; write "folder/name.h" or <library.h>'
    if folder in WITHOUT_IO and (chain := path_to_io(header, sources, set())):
        yield f"{folder}/ may include neither libuv nor OpenSSL: {' -> '.join(chain)}"


def find_breaches(root: Path) -> Iterator[str]:
    sources = {
        path.relative_to(root).as_posix(): read_includes(path)
        for path in sorted(root.rglob("*"))
        if path.suffix in SOURCE_SUFFIXES
    }
    if not sources:
        yield f"{root}: there are no sources here"
    for name, includes in sources.items():
        folder = folder_of(name)
        if folder not in ROW_OF:
            yield f"{root / name}: is in no layer; move it, or add its folder to LAYERS"
            continue
        for include in includes:
            for breach in judge(folder, include, sources):
                yield f"{root / name}:{include.line}: {breach}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds the layers")
    breaches = list(find_breaches(parser.parse_args().root))
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
