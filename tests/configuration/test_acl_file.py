"""The ACL file is watched, however it is replaced."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.configuration.steps import (
    HASH,
    REFUSED,
    Make,
    acl_text,
    hang_up,
    log_in,
    logged_until,
    may_log_in,
    reload,
    user,
)
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

APPLIED = "reloaded the ACL file"
KEPT = "the last good rules stay"
TWO_LOOKS_S = 0.6


@pytest.fixture
def path(tmp_path: Path) -> Path:
    """A link into `..data`, which is a link to a folder, as Kubernetes mounts a secret."""
    swap_folder(tmp_path / "acl.yaml", acl_text("old", "stays"))
    (tmp_path / "acl.yaml").symlink_to("..data/acl.yaml")
    return tmp_path / "acl.yaml"


@pytest.fixture
def server(start_stoatmq: Make, path: Path) -> StoatMQ:
    return start_stoatmq(acl={"file_path": str(path)})


def edit_in_place(path: Path, text: str) -> None:
    """Keeps the time stamp, as `cp -p` may."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rename_over(path: Path, text: str) -> None:
    path.with_name("draft").write_text(text)
    path.with_name("draft").replace(path)


def swap_folder(path: Path, text: str) -> None:
    folder = path.with_name(f"..{len(list(path.parent.iterdir()))}")
    folder.mkdir()
    (folder / path.name).write_text(text)
    path.with_name("..draft").symlink_to(folder.name)
    path.with_name("..draft").replace(path.with_name("..data"))


@pytest.mark.parametrize(
    "change", [edit_in_place, rename_over, pytest.param(swap_folder, marks=pytest.mark.threads)]
)
def test_a_change_is_applied(
    server: StoatMQ, path: Path, change: Callable[[Path, str], None]
) -> None:
    connection = log_in(server, "stays")
    logged_until(server, APPLIED, lambda: change(path, acl_text("new", "stays")))
    assert may_log_in(server, "new")
    assert not may_log_in(server, "old")
    connection.channel()


def test_a_missing_file_stops_the_start(make_stoatmq: Make) -> None:
    server = make_stoatmq(acl={"file_path": "gone.yaml"})
    result = server.run_to_exit()
    assert result.returncode == os.EX_CONFIG
    assert 'acl.file_path is "gone.yaml": cannot read the file' in result.stderr
    assert not server.data_dir.exists()


def test_the_last_good_rules_outlast_bad_files(server: StoatMQ, path: Path) -> None:
    faults: dict[str, Callable[[], object]] = {
        "cannot read the file": path.unlink,
        "users is missing": path.touch,
        "not valid YAML": lambda: rename_over(path, acl_text("new")[:-20]),
        "users[1].username is": lambda: rename_over(path, acl_text("new", "new")),
    }
    for problem, cause in faults.items():
        assert problem in logged_until(server, KEPT, cause)
        assert may_log_in(server, "old")
    time.sleep(TWO_LOOKS_S)  # nothing shows that it has looked again and kept quiet
    assert "users[1].username is" in hang_up(server, REFUSED)
    logged_until(server, APPLIED, lambda: rename_over(path, "users: []"))
    assert not may_log_in(server, "old")
    assert not may_log_in(server, "guest", "guest")
    assert server.log.count(KEPT) == len(faults)
    assert HASH not in server.log


def test_its_users_win_over_those_of_the_settings(start_stoatmq: Make, path: Path) -> None:
    users = [user("old", password_hash=""), user("listed")]
    server = start_stoatmq(acl={"file_path": str(path)}, security={"users": users})
    assert may_log_in(server, "old")
    assert may_log_in(server, "listed")
    logged_until(server, APPLIED, lambda: rename_over(path, acl_text("stays")))
    assert not may_log_in(server, "old")
    assert may_log_in(server, "listed")


def test_a_reload_starts_and_ends_the_watch(stoatmq: StoatMQ, path: Path) -> None:
    reload(stoatmq, acl={"file_path": str(path)}, security={"users": [user("listed")]})
    assert may_log_in(stoatmq, "old")
    logged_until(stoatmq, APPLIED, lambda: rename_over(path, acl_text("new")))
    assert may_log_in(stoatmq, "new")
    assert may_log_in(stoatmq, "listed")
    reload(stoatmq, acl={"file_path": ""})
    assert not may_log_in(stoatmq, "new")
