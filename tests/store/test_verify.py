"""`stoatmq store verify`, and the options and steps that it shares with repair and backup."""

import os
import subprocess
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, bodies_of, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.store.steps import store
from tests.store.test_damage import SIZE, flip_byte, middle_of_message, store_one_by_one

pytestmark = pytest.mark.stoatmq_only

Start = Callable[..., StoatMQ]
SMALL_SEGMENTS = {"wal_segment_size": "1MiB"}


def run(
    binary: Path, *arguments: str | Path, wrapper: Sequence[str] = (), **environment: str
) -> subprocess.CompletedProcess[str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("STOATMQ_")}
    command = [*wrapper, binary, *arguments]
    return subprocess.run(
        command,
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )


def tool(server: StoatMQ, *arguments: str | Path, status: int = 0) -> str:
    """Runs a command with the broker's settings, and returns all that it printed."""
    result = run(server.binary, *arguments, "--config", server.config_path)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def bodies_in(server: StoatMQ, queue: str) -> list[bytes]:
    channel = server.connect().channel()
    count = channel.inspect(queue).message_count
    channel.consume(queue, no_ack=True)
    return bodies_of(channel.deliveries(count))


def snapshot(directory: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def verify(server: StoatMQ, status: int = 0) -> str:
    before = snapshot(server.data_dir)
    output = tool(server, "store", "verify", status=status)
    assert snapshot(server.data_dir) == before
    assert ("store repair" in output) == (status == 1)
    return output


@pytest.fixture
def stoatmq(start_stoatmq: Start) -> StoatMQ:
    return start_stoatmq(database=SMALL_SEGMENTS)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_sound_store_is_summed_up(stoatmq: StoatMQ, ending: str) -> None:
    store(stoatmq, "small", range(1000), SIZE)
    store(stoatmq, "large", range(2), 1500 * KIB)
    getattr(stoatmq, ending)()
    assert f"2 queues, 1002 messages, {1000 * SIZE + 3000 * KIB} bytes" in verify(stoatmq)


def test_the_store_of_the_first_release_is_sound(binary: Path, tmp_path: Path) -> None:
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path)
    result = run(binary, "store", "verify", next(tmp_path.rglob("wal")).parent)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_damage_is_named_with_its_queue(stoatmq: StoatMQ, ending: str) -> None:
    store_one_by_one(stoatmq, 10)
    getattr(stoatmq, ending)()
    segment, offset = middle_of_message(stoatmq, 5)
    flip_byte(segment, offset)
    start = offset // 4096 * 4096 + 38
    line = f"queue 'queue' in vhost '/': 1 message lost, in {segment} at offset {start}\n"
    assert line in verify(stoatmq, status=1)


def test_names_stay_text(stoatmq: StoatMQ) -> None:
    store(stoatmq, "a\x1b[2Jb", [0], SIZE)
    stoatmq.stop()
    flip_byte(*middle_of_message(stoatmq, 0))
    output = verify(stoatmq, status=1)
    assert "[2J" in output
    assert "\x1b" not in output


def test_a_torn_tail_is_no_damage(stoatmq: StoatMQ) -> None:
    store_one_by_one(stoatmq, 3)
    stoatmq.kill()
    segment, offset = middle_of_message(stoatmq, 2)
    segment.write_bytes(segment.read_bytes()[:offset])
    output = verify(stoatmq)
    assert "torn write" in output
    assert "2 messages" in output


@pytest.mark.parametrize("place", ["finished message", "index", "older", "newer"])
def test_damage_that_costs_nothing_says_so(stoatmq: StoatMQ, place: str) -> None:
    store(stoatmq, "queue", range(600), SIZE)
    stoatmq.connect().channel().get("queue", no_ack=True)
    stoatmq.restart()
    stoatmq.stop()
    if place == "finished message":
        path, offset = middle_of_message(stoatmq, 0)
    elif place == "index":
        path = stoatmq.segments()[0]
        data = path.read_bytes()
        last = max(data.find(sized_body(number, SIZE)) for number in range(400, 600))
        offset = last + SIZE + 60
    else:
        path, offset = stoatmq.checkpoints()[place == "newer"], 200
    flip_byte(path, offset)
    output = verify(stoatmq, status=1)
    assert f"{path} at offset" in output
    assert "Nothing is lost" in output


def test_a_running_broker_is_left_alone(stoatmq: StoatMQ) -> None:
    assert "stoatmq backup" in tool(stoatmq, "store", "verify", status=1)
    assert "locked" in tool(stoatmq, "store", "repair", status=1)


def test_no_store_is_made(binary: Path, tmp_path: Path) -> None:
    for source in (tmp_path, tmp_path / "absent"):
        for command in (["store", "verify"], ["store", "repair"], ["backup", tmp_path / "copy"]):
            result = run(binary, *command, "--data-dir", source)
            assert (result.returncode, "no store" in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("store --help", 0),
        ("store repair --help", 0),
        ("backup -h", 0),
        ("store", 2),
        ("store mend", 2),
        ("store verify a b", 2),
        ("store verify --data-dir", 2),
        ("store verify --fast", 2),
        ("backup", 2),
        ("store verify --config absent.yaml", 78),
    ],
)
def test_options(binary: Path, line: str, status: int) -> None:
    result = run(binary, *line.split())
    assert result.returncode == status
    assert "Usage" in result.stdout if status == 0 else result.stderr
