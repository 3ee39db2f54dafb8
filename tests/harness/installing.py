"""Installs a tool under build/ once, however many test processes ask for it."""

import fcntl
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


def install_once(target: Path, version: str, install: Callable[[], None]) -> None:
    """Runs `install` unless it has already filled `target` with this `version`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stamp = target / ".installed"
    with target.with_name(f"{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == version:
            return
        shutil.rmtree(target, ignore_errors=True)
        install()
        stamp.write_text(version)


def require_tool(name: str | Path) -> None:
    if shutil.which(name) is None:
        raise RuntimeError(f"{name} is needed but is not on PATH")


def run_tool(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Returns the command's output, or raises an error that shows it."""
    require_tool(command[0])
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        line = " ".join(map(str, command))
        raise RuntimeError(f"{line} exited {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout
