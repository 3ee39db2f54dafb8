"""The README's two commands need nothing but git and Debian."""

import re

import pytest

from . import readme
from .conftest import IN_CLONE, Clone


def test_dev_run_builds_without_warnings_and_passes_a_message(clone: Clone) -> None:
    assert re.findall(r".*warning: .*", clone.log) == []
    assert clone.first_message.splitlines()[-1] == "hello"


def test_dev_test_installs_what_it_needs(clone: Clone, pytestconfig: pytest.Config) -> None:
    # The tests make namespaces and mounts of their own.
    with clone.root.running("--capability=all"):
        tests = clone.root.start("test", ["sh", "-c", IN_CLONE + readme.TEST])
        if pytestconfig.getoption("whole"):
            tests.wait()
        else:
            tests.wait_for_log(r"^[.sFE]{20}")
            assert re.search(r"^\.{20}", tests.log, re.MULTILINE), tests.log[-2000:]
