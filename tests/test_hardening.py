"""The release binary has the defences that the build asks for."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.stoatmq_only

DEFENCES = {
    "PIE": r"\(FLAGS_1\).* PIE",
    "RELRO": r"GNU_RELRO",
    "immediate binding, which makes RELRO full": r"\(FLAGS\).* BIND_NOW",
    "a stack that can't be executed": r"GNU_STACK.* RW  ",
    "stack protector": r"UND __stack_chk_fail",
    "FORTIFY": r"UND __\w*(printf|memcpy)_chk",
}


def test_the_binary_is_hardened(binary: Path, pytestconfig: pytest.Config) -> None:
    if pytestconfig.getoption("sanitized"):
        pytest.skip("only the release build is hardened")
    command = ["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", str(binary)]
    elf = subprocess.check_output(command, env=os.environ | {"LC_ALL": "C"}, text=True)
    assert [name for name, sign in DEFENCES.items() if not re.search(sign, elf)] == []
