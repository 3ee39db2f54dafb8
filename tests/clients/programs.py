"""Installs and runs the round-trip programs that are written in other languages."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.installing import install_once, run_tool
from tests.harness.paths import BUILD

SOURCES = Path(__file__).parent
COUNT = 500


def install(source: Path, manifests: Sequence[str], command: Sequence[str]) -> Path:
    """Runs `command` in a directory under build/ that has copies of `manifests`, and returns it."""
    target = BUILD / "clients" / source.name
    paths = [source / name for name in manifests]

    def copy_and_run() -> None:
        target.mkdir()
        for path in paths:
            shutil.copy(path, target)
        run_tool(command, cwd=target)

    install_once(target, "".join(path.read_text() for path in paths), copy_and_run)
    return target


def install_node_modules(source: Path) -> Path:
    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    return install(source, ["package.json", "package-lock.json"], command) / "node_modules"


def check_round_trip(broker: Broker, command: Sequence[str | Path]) -> None:
    queue = unique_name()
    assert run_tool([*command, broker.url, queue, str(COUNT)]).splitlines() == [
        f"confirmed {COUNT}",
        "returned 312",
        *(f"{number}: message {number}" for number in range(COUNT)),
    ]
    assert broker.connect().channel().drain(queue) == []
