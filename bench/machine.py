"""Puts every subject under the same conditions, and says what they are."""

import os
import platform
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SPARE_DESCRIPTORS = 4096


def prepare(cores: int, connections: int) -> None:
    """The brokers and the load tool inherit both settings."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    _limit_descriptors(connections)


@contextmanager
def room_for(connections: int) -> Iterator[None]:
    """For the brokers that are started in the block."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    _limit_descriptors(connections)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def _limit_descriptors(connections: int) -> None:
    # No more than is needed: Erlang sizes a table by this limit, which would count as its memory.
    _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(connections + SPARE_DESCRIPTORS, ceiling)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))


def describe(directory: Path) -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}, Linux {platform.release()}, "
        f"data on {_file_system(directory)}"
    )


def _file_system(directory: Path) -> str:
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    kinds = {Path(point): kind for _, point, kind, *_ in mounts}
    path = directory.resolve()
    return next((kinds[p] for p in (path, *path.parents) if p in kinds), "an unknown file system")
