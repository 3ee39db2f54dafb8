"""A small file system that really fills up: a tmpfs in a mount namespace of its own.

A process that does nothing else keeps the namespace, so it outlives any broker. Everyone else
reaches the files through that process's root in /proc.
"""

import errno
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from .installing import require_tool

_MOUNT_AND_WAIT = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && echo mounted && exec cat'
_PAGE_BYTES = 4096


class SmallDisk:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._filler = path / "filler"

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def leave_free(self, wanted_bytes: int) -> None:
        """Grows or shrinks a file that is not the broker's."""
        with self._filler.open("ab", buffering=0) as filler:
            size = max(filler.tell() + self.free_bytes - wanted_bytes, 0)
            if size <= filler.tell():
                filler.truncate(size)
                return
            try:
                while filler.tell() < size:
                    filler.write(bytes(min(size - filler.tell(), 256 * _PAGE_BYTES)))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def remove_filler(self) -> None:
        self._filler.unlink()


@contextmanager
def small_disk(mount_point: Path, size_bytes: int) -> Iterator[SmallDisk]:
    """Skips the test on a system that allows no such namespace."""
    require_tool("unshare")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *as_root, "--mount", "sh", "-c", _MOUNT_AND_WAIT, "sh"]
    with subprocess.Popen(
        [*command, str(size_bytes), mount_point],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as keeper:
        assert keeper.stdout is not None
        if (answer := keeper.stdout.readline().strip()) != "mounted":
            pytest.skip(f"can't mount a tmpfs in a namespace: {answer}")
        yield SmallDisk(Path(f"/proc/{keeper.pid}/root{mount_point.resolve()}"))
