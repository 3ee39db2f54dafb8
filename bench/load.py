"""Runs the load tool, `stoatmq bench`, and reads its report."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Report = dict[str, Any]
HOLD_LIMIT_S = 600


class LoadFailed(Exception):
    """The tool gave up on a run, or found that it does not add up."""


@dataclass(frozen=True)
class LoadTool:
    binary: Path

    def run(self, *options: object) -> Report:
        with self._start(*options) as tool:
            output, complaint = tool.communicate()
        if tool.returncode != 0:
            raise LoadFailed(complaint.strip() or f"the tool exited with {tool.returncode}")
        return dict(json.loads(output))

    @contextmanager
    def idle_connections(self, url: str, count: int) -> Iterator[None]:
        """Holds `count` connections from before the block until after it."""
        with self._start("--url", url, "--idle", count, "--duration", HOLD_LIMIT_S) as tool:
            assert tool.stdout is not None
            if tool.stdout.readline():
                yield
                if tool.poll() is None:
                    return
            raise LoadFailed(tool.communicate()[1].strip())

    @contextmanager
    def _start(self, *options: object) -> Iterator[subprocess.Popen[str]]:
        command = [str(self.binary), "bench", "--json", *map(str, options)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as tool:
            try:
                yield tool
            finally:
                tool.terminate()
