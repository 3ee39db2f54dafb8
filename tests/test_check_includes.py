"""The script that keeps includes pointing down the layers."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.paths import REPOSITORY

pytestmark = pytest.mark.stoatmq_only


def breaches(directory: Path, files: dict[str, str]) -> list[str]:
    for name, text in files.items():
        path = directory / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command = [sys.executable, str(REPOSITORY / "scripts/check_includes.py"), "src"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (1 if result.stdout else 0, "")
    return result.stdout.splitlines()


def test_a_folder_includes_itself_lower_rows_and_the_system(tmp_path: Path) -> None:
    files = {
        "bench/a.c": '#include "bench/a.h"\n#include "amqp/a.h"\n#include <uv.h>\n',
        "bench/a.h": "",
        "amqp/a.h": '#include "base/a.h"\n/* #include "bench/a.h" */\n',
        "base/a.h": "#include <net/if.h>\n",
    }
    assert breaches(tmp_path, files) == []


@pytest.mark.parametrize(
    ("folder", "target", "where"),
    [
        ("server", "cli", "above"),
        ("amqp", "bench", "above"),
        ("broker", "amqp", "above"),
        ("store", "broker", "above"),
        ("config", "net", "above"),
        ("base", "message", "above"),
        ("bench", "admin", "beside"),
        ("stomp", "amqp", "beside"),
        ("maintenance", "stomp", "beside"),
        ("broker", "maintenance", "above"),
        ("net", "store", "beside"),
        ("message", "config", "beside"),
    ],
)
def test_includes_point_neither_up_nor_sideways(
    tmp_path: Path, folder: str, target: str, where: str
) -> None:
    files = {f"{folder}/a.c": f'\n#include "{target}/b.h"\n', f"{target}/b.h": ""}
    assert breaches(tmp_path, files) == [
        f"src/{folder}/a.c:2: {folder}/ includes {target}/b.h, but {target}/ is {where} it"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "#include <broker/b.h>",
        ' #  include"broker/b.h"',
        '#include "../../broker/b.h"',
        "#include <base/../broker/b.h>",
    ],
)
def test_other_spellings_are_caught_too(tmp_path: Path, line: str) -> None:
    [breach] = breaches(tmp_path, {"base/deep/a.c": line, "broker/b.h": ""})
    assert breach.startswith("src/base/deep/a.c:1: ")


@pytest.mark.parametrize("folder", ["amqp", "stomp", "http", "broker"])
@pytest.mark.parametrize("header", ["uv.h", "openssl/ssl.h"])
def test_the_core_includes_no_io_library(tmp_path: Path, folder: str, header: str) -> None:
    assert breaches(tmp_path, {f"{folder}/a.c": f"#include <{header}>"}) == [
        f"src/{folder}/a.c:1: {folder}/ may include neither libuv nor OpenSSL: {header}"
    ]


def test_io_libraries_are_found_through_other_headers(tmp_path: Path) -> None:
    files = {
        "broker/a.c": '#include "net/a.h"',
        "net/a.h": '#include "net/b.h"',
        "net/b.h": '#include "net/a.h"\n#include <uv.h>',
    }
    [breach] = breaches(tmp_path, files)
    assert breach.endswith(": net/a.h -> net/b.h -> uv.h")


def test_a_new_folder_needs_a_row(tmp_path: Path) -> None:
    assert breaches(tmp_path, {"extra/a.h": "", "cli/a.c": '#include "extra/a.h"'}) == [
        "src/extra/a.h: is in no layer; move it, or add its folder to LAYERS"
    ]


def test_a_wrong_root_does_not_pass(tmp_path: Path) -> None:
    assert breaches(tmp_path, {}) == ["src: there are no sources here"]
