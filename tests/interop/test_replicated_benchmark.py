"""The benchmark of two clusters runs, and counts RabbitMQ's copies. Speed is not judged."""

import json
import sys
from pathlib import Path

import pytest

from bench.load import LoadFailed
from bench.replication import aim_at_rabbitmq
from tests.harness.installing import run_tool
from tests.harness.paths import REPOSITORY
from tests.harness.rabbitmq import RabbitMQ


@pytest.mark.timeout(600)
def test_it_measures_both_clusters(binary: Path, tmp_path: Path) -> None:
    figures = tmp_path / "figures.json"
    options = f"--runs 2 --duration 0.5 --binary {binary} --directory {tmp_path} --json {figures}"
    table = run_tool([sys.executable, "-m", "bench", "replicated", *options.split()], REPOSITORY)
    (samples,) = json.loads(figures.read_text())["samples"].values()
    assert {subject: len(runs) for subject, runs in samples.items()} == {
        "StoatMQ": 2,
        "RabbitMQ": 2,
    }
    assert "≥ 5x RabbitMQ" in table
    assert list(tmp_path.iterdir()) == [figures]


def test_a_quorum_queue_with_too_few_members_is_not_measured() -> None:
    with RabbitMQ() as alone, pytest.raises(LoadFailed, match=r"needs 2 followers, but has \{\}"):
        aim_at_rabbitmq(alone)
