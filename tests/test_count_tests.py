"""The script behind the closing line of ./dev test."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.paths import REPOSITORY

pytestmark = pytest.mark.stoatmq_only

PASSING = "[ RUN      ] a\n[       OK ] a\n"
FAILING = "[ RUN      ] b\n[  FAILED  ] b\n[  FAILED  ] 1 test(s), listed below:\n"
SKIPPING = "[ RUN      ] c\n[  SKIPPED ] c\n[  SKIPPED ] 1 test(s), listed below:\n"


def program(output: str, verdict: str = "") -> str:
    return f"<testcase>{verdict}<system-out>{output}</system-out></testcase>"


@pytest.mark.parametrize(
    ("cases", "line", "status"),
    [
        (["<testcase/>", "<testcase><skipped/></testcase>"], "1 passed, 0 failed", 0),
        (["<testcase/>", "<testcase><failure/></testcase>"], "1 passed, 1 failed", 1),
        (["<testcase><error/></testcase>"], "0 passed, 1 failed", 1),
        (['<testcase status="notrun"><skipped/></testcase>'], "0 passed, 1 failed", 1),
        ([program(PASSING * 3 + SKIPPING), "<testcase/>"], "4 passed, 0 failed", 0),
        ([program(PASSING + FAILING * 2, "<failure/>")], "1 passed, 2 failed", 1),
        ([program(PASSING + "LeakSanitizer", "<failure/>")], "1 passed, 1 failed", 1),
        ([], "0 passed, 0 failed", 1),
    ],
)
def test_totals(tmp_path: Path, cases: list[str], line: str, status: int) -> None:
    for number, case in enumerate(cases):
        (tmp_path / f"{number}.xml").write_text(f"<testsuite>{case}</testsuite>")
    command = [sys.executable, str(REPOSITORY / "scripts/count_tests.py"), str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.stdout.splitlines()[-1], result.returncode) == (line, status)
