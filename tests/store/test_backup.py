"""`stoatmq backup`: copies of stopped, busy and damaged stores."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, check_body, number_of, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.installing import require_tool
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import consume_all, store
from tests.store.test_damage import SIZE, flip_byte, middle_of_message
from tests.store.test_verify import SMALL_SEGMENTS, Start, bodies_in, run, snapshot, tool

pytestmark = pytest.mark.stoatmq_only


def tampered_backup(
    server: StoatMQ, copy: Path, *tampering: str
) -> subprocess.CompletedProcess[str]:
    require_tool("strace")
    return run(
        server.binary,
        *("backup", copy, "--config", server.config_path),
        wrapper=["strace", f"--output={server.directory / 'trace'}", *tampering],
        LSAN_OPTIONS="detect_leaks=0",
    )


@pytest.mark.parametrize("state", ["running", "stop", "kill"])
def test_a_backup_is_a_data_directory(start_stoatmq: Start, tmp_path: Path, state: str) -> None:
    server = start_stoatmq(
        database={"wal_segment_size": "16MiB"},
        durable={"path": str(tmp_path / "log")},
        meta={"path": str(tmp_path / "state")},
    )
    store(server, "small", range(100), SIZE)
    server.restart()
    store(server, "large", [0], 600 * KIB)
    if state != "running":
        getattr(server, state)()
    copy = tmp_path / "new/copy"
    assert "2 queues, 101 messages" in tool(server, "backup", copy)

    files = [path for path in copy.rglob("*") if path.is_file()]
    assert all(re.search(r"/(wal/\d+\.log|meta/\d+\.checkpoint)$", str(path)) for path in files)
    assert sum(path.stat().st_size for path in files) < 2048 * KIB
    assert "sound" in tool(server, "store", "verify", copy)
    restored = start_stoatmq(database={"data_dir": str(copy)})
    consume_all(restored, "small", range(100), SIZE)
    consume_all(restored, "large", [0], 600 * KIB)


@pytest.mark.threads
def test_backups_amid_rotation_and_compaction(start_stoatmq: Start, tmp_path: Path) -> None:
    compaction = {"partial_compaction_interval_secs": 1, "partial_compaction_min_reclaim_bytes": 1}
    server = start_stoatmq(database=SMALL_SEGMENTS | {"wal_segment_count": 4}, durable=compaction)
    channel = server.connect().channel(confirm=True)
    for name in ("kept", "passing"):
        channel.declare_queue(name, durable=True)
    confirmed = 0

    def add_traffic() -> None:
        nonlocal confirmed
        channel.fill("passing", [bytes(16 * KIB)] * 16, delivery_mode=PERSISTENT)
        channel.publish("", "kept", sized_body(confirmed, SIZE), delivery_mode=PERSISTENT)
        channel.wait_for_confirms()
        channel.call("queue.purge", queue="passing")
        confirmed += 1

    wait_until(lambda: add_traffic() or "compacted" in server.log, "a compaction")
    copies: dict[Path, int] = {}
    for copy in (tmp_path / name for name in "abcd"):
        copies[copy] = confirmed
        command = [server.binary, "backup", copy, "--config", server.config_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as backup:
            while backup.poll() is None:
                add_traffic()
            assert backup.returncode == 0, backup.communicate()[0]

    for copy, count in copies.items():
        restored = start_stoatmq(database=SMALL_SEGMENTS | {"data_dir": str(copy)})
        bodies = bodies_in(restored, "kept")
        assert len(bodies) >= count
        for number, body in enumerate(bodies):
            check_body(body, number, SIZE)


def test_a_directory_that_holds_something_is_refused(stoatmq: StoatMQ, tmp_path: Path) -> None:
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/precious").write_text("")
    before = snapshot(tmp_path / "copy")
    assert "not empty" in tool(stoatmq, "backup", tmp_path / "copy", status=1)
    assert snapshot(tmp_path / "copy") == before


def test_an_unfinished_backup_is_no_store(stoatmq: StoatMQ, tmp_path: Path) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    copy = tmp_path / "copy"
    result = tampered_backup(stoatmq, copy, "--inject=pwrite64:error=ENOSPC:when=2+")
    assert (result.returncode, "No space" in result.stderr) == (1, True)
    for action in ("verify", "repair"):
        assert "never completed" in tool(stoatmq, "store", action, copy, status=1)
    stoatmq.stop()
    stoatmq.settings["database"]["data_dir"] = str(copy)
    assert "never completed" in stoatmq.run_to_exit().stderr


def test_a_long_run_shows_progress(stoatmq: StoatMQ, tmp_path: Path) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    result = tampered_backup(stoatmq, tmp_path / "copy", "--inject=fdatasync:delay_exit=1s:when=1")
    assert result.returncode == 0
    assert re.fullmatch(r"([a-z ]+: \d+% \(\d+ of \d+ MiB\)\n)+", result.stderr)


def test_damage_is_reported_and_the_copy_can_be_repaired(
    start_stoatmq: Start, tmp_path: Path
) -> None:
    server = start_stoatmq(database=SMALL_SEGMENTS)
    store(server, "queue", range(5), SIZE)
    server.stop()
    flip_byte(*middle_of_message(server, 2))
    copy = tmp_path / "copy"
    assert "1 message lost" in tool(server, "backup", copy, status=1)
    tool(server, "store", "repair", copy)
    restored = start_stoatmq(database=SMALL_SEGMENTS | {"data_dir": str(copy)})
    bodies = bodies_in(restored, "queue")
    assert [number_of(body) for body in bodies] == [0, 1, 3, 4]
