import subprocess
from pathlib import Path

import pytest

from tests.configuration.steps import Run
from tests.harness.certificates import Authority
from tests.harness.waiting import PATIENCE_S


@pytest.fixture(scope="session")
def successor(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    """One that has nothing to do with `authority`."""
    return Authority(tmp_path_factory.mktemp("successor"), "Another CA")


@pytest.fixture
def config(binary: Path, tmp_path: Path) -> Run:
    """Returns the status, the output and the errors. No run may leave a file behind."""

    def run(*words: str, **variables: str) -> tuple[int, str, str]:
        before = set(tmp_path.rglob("*"))
        result = subprocess.run(
            [binary, "config", *words],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            check=False,
        )
        assert set(tmp_path.rglob("*")) == before
        return result.returncode, result.stdout, result.stderr

    return run
