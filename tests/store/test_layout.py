"""Where the store's files lie, when a segment is sealed, and when a checkpoint is taken."""

from pathlib import Path

import pytest

from tests.harness.bodies import KIB, MIB, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import Restart, Start, consume_all, store

pytestmark = pytest.mark.stoatmq_only

SIZE = 10 * KIB


def messages_by_segment(server: StoatMQ, count: int) -> list[list[int]]:
    contents = (segment.read_bytes() for segment in server.segments())
    found = ([n for n in range(count) if sized_body(n, SIZE) in data] for data in contents)
    return [numbers for numbers in found if numbers]


@pytest.mark.parametrize("segment_mb", [1, 2])
def test_segment_mb(make_stoatmq: Start, segment_mb: int) -> None:
    server = make_stoatmq(durable={"segment_mb": segment_mb})
    del server.settings["database"]["wal_segment_size"]
    server.start()
    store(server, "queue", range(500), SIZE)
    sizes = [segment.stat().st_size for segment in server.segments()]
    assert max(sizes) == segment_mb * MIB
    assert 5 / segment_mb <= len(sizes) <= 5 / segment_mb + 3
    server.restart(kill=True)
    consume_all(server, "queue", range(500), SIZE)


@pytest.mark.parametrize(
    ("section", "given", "size_mib"),
    [
        ("database", {}, 16),
        ("database", {"wal_segment_size": "256MiB"}, 256),
        ("durable", {"segment_mb": 24}, 24),
    ],
)
def test_only_a_size_that_was_not_given_starts_smaller(
    make_stoatmq: Start, section: str, given: dict[str, object], size_mib: int
) -> None:
    server = make_stoatmq()
    del server.settings["database"]["wal_segment_size"]
    server.settings.setdefault(section, {}).update(given)
    server.start()
    store(server, "queue", range(1), SIZE)
    assert [segment.stat().st_size for segment in server.segments()] == [size_mib * MIB]


@pytest.mark.threads
@pytest.mark.parametrize("limit", [1, 7])
def test_segment_max_messages(start_stoatmq: Start, restart: Restart, limit: int) -> None:
    server = start_stoatmq(durable={"segment_max_messages": limit})
    count = 4 * limit + 1
    store(server, "queue", range(count), SIZE)
    wanted = [list(range(first, min(first + limit, count))) for first in range(0, count, limit)]
    assert messages_by_segment(server, count) == wanted
    for sealed in server.segments()[:4]:
        assert sealed.stat().st_size < limit * SIZE + 64 * KIB
    restart(server)
    consume_all(server, "queue", range(count), SIZE)


def test_the_log_and_the_checkpoints_can_lie_elsewhere(
    start_stoatmq: Start, tmp_path: Path, restart: Restart
) -> None:
    log, meta = tmp_path / "fast/the log", tmp_path / "safe/meta"
    server = start_stoatmq(durable={"path": str(log)}, meta={"path": str(meta)})
    store(server, "queue", range(500), SIZE)
    restart(server)
    consume_all(server, "queue", range(500), SIZE)
    server.stop()
    assert list(log.glob("*.log"))
    assert list(meta.glob("*.checkpoint"))
    assert not [*server.data_dir.rglob("*.log"), *server.data_dir.rglob("*.checkpoint")]


def test_the_log_and_the_checkpoints_can_share_a_directory(
    start_stoatmq: Start, tmp_path: Path
) -> None:
    server = start_stoatmq(durable={"path": str(tmp_path)}, meta={"path": f"{tmp_path}/."})
    store(server, "queue", range(1000), SIZE)
    server.restart(kill=True)
    consume_all(server, "queue", range(1000), SIZE)


@pytest.mark.parametrize("section", ["durable", "meta"])
def test_a_moved_directory_is_locked(
    start_stoatmq: Start, make_stoatmq: Start, tmp_path: Path, section: str
) -> None:
    settings = {section: {"path": str(tmp_path)}}
    server = start_stoatmq(**settings)
    store(server, "queue", range(5), SIZE)
    second = make_stoatmq(**settings).run_to_exit()
    assert second.returncode == 1
    assert str(tmp_path) in second.stdout + second.stderr
    assert "another StoatMQ" in second.stdout + second.stderr
    server.restart(kill=True)
    consume_all(server, "queue", range(5), SIZE)


@pytest.mark.parametrize("section", ["durable", "meta"])
def test_a_changed_path_does_not_lose_messages_in_silence(
    start_stoatmq: Start, tmp_path: Path, section: str
) -> None:
    server = start_stoatmq()
    store(server, "queue", range(5), SIZE)
    server.stop()
    server.configure(**{section: {"path": str(tmp_path)}})
    if not server.try_start():
        assert server.wait_for_exit() == 1
        del server.settings[section]
        server.start()
    consume_all(server, "queue", range(5), SIZE)


def test_auto_snapshot_after_ops(start_stoatmq: Start) -> None:
    server = start_stoatmq(database={"auto_snapshot_after_ops": 20})
    server.restart()
    channel = server.connect().channel()

    def is_checkpointed(name: str) -> bool:
        try:
            return any(name.encode() in path.read_bytes() for path in server.checkpoints())
        except FileNotFoundError:
            return False

    names = [f"<queue {number}>" for number in range(70)]
    for name in names:
        channel.declare_queue(name, durable=True)
    wait_until(lambda: is_checkpointed(names[49]), "a checkpoint of the first 50 queues")
    assert int(server.checkpoints()[-1].stem) < 10
    server.restart(kill=True)
    channel = server.connect().channel()
    assert all(channel.has_queue(name) for name in names)
