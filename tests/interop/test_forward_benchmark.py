"""The benchmark of forwarding, which needs RabbitMQ, runs and verifies. Speed is not judged."""

import json
import sys
from pathlib import Path

from tests.harness.installing import run_tool
from tests.harness.paths import REPOSITORY


def test_it_measures_the_route_and_the_load_tool(binary: Path, tmp_path: Path) -> None:
    figures = tmp_path / "figures.json"
    options = f"--runs 1 --forwarded 2000 --binary {binary} --directory {tmp_path} --json {figures}"
    run_tool([sys.executable, "-m", "bench", "forward", *options.split()], cwd=REPOSITORY)
    samples = json.loads(figures.read_text())["samples"]
    assert [sorted(row) for row in samples.values()] == [["RabbitMQ", "StoatMQ"]] * 2
