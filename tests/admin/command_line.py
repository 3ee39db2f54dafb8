"""Runs the commands that manage a broker, and reads their tables."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.harness.stoatmq import SANITIZER_REPORT
from tests.harness.waiting import PATIENCE_S


@dataclass
class Command:
    """`place` has the options that say which broker."""

    binary: Path
    directory: Path
    place: Sequence[str] = ()

    def __call__(self, *words: str, status: int = 0, **options: Any) -> str:
        """Returns standard output; or for a failure, which prints nothing there, the error."""
        result = self.run(*words, **options)
        assert result.returncode == status, result
        assert not (result.stdout if status > 1 else result.stderr), result
        return result.stderr if status > 1 else result.stdout

    def json(self, *words: str, **options: Any) -> Any:
        return json.loads(self(*words, "--json", **options))

    def at(self, *place: str | Path) -> "Command":
        return Command(self.binary, self.directory, [str(word) for word in place])

    def line(self, *words: str) -> list[str | Path]:
        return [self.binary, words[0], *self.place, *words[1:]]

    def run(
        self,
        *words: str,
        stdin: str = "",
        environment: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
    ) -> subprocess.CompletedProcess[str]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("STOATMQ_")}
        result = subprocess.run(
            [*wrapper, *self.line(*words)],
            cwd=self.directory,
            env=inherited | dict(environment or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_S,
            check=False,
        )
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result


def _cells(line: str) -> list[str]:
    return re.split(r"  +", line.strip())


def rows(text: str, title: str | None = None) -> list[dict[str, str]]:
    """The table that `text` is, or that it has under `title`."""
    table = text if title is None else text.split(f"\n\n{title}\n")[1].split("\n\n", maxsplit=1)[0]
    headings, *lines = map(_cells, table.splitlines())
    return [dict(zip(headings, line, strict=True)) for line in lines]


def record(text: str) -> dict[str, str]:
    """The labelled lines that `text` starts with."""
    lines = map(_cells, text.split("\n\n", maxsplit=1)[0].splitlines())
    return {cells[0]: cells[1] for cells in lines if len(cells) == 2}
