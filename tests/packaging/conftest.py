"""The release build, installed under a temporary prefix."""

import os
import subprocess
from pathlib import Path

import pytest


def install(build: Path, prefix: Path) -> None:
    # Naming the component leaves the manifest of a real installation alone.
    command = ["cmake", "--install", build, "--prefix", prefix, "--component", "Unspecified"]
    subprocess.run(command, check=True)


@pytest.fixture(scope="session")
def build(binary: Path, pytestconfig: pytest.Config) -> Path:
    if pytestconfig.getoption("sanitized"):
        pytest.skip("only the release build is installed")
    return binary.parent


@pytest.fixture
def prefix(build: Path, tmp_path: Path) -> Path:
    install(build, tmp_path / "prefix")
    return tmp_path / "prefix"


@pytest.fixture(autouse=True)
def without_settings(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STOATMQ_")]:
        monkeypatch.delenv(name)
