"""Records whose checksums are sound but whose content is not, as after a bug or a newer release."""

import subprocess
from collections.abc import Callable

import pytest

from tests.fuzz.seeds import store as kinds
from tests.fuzz.seeds.store import fields, message
from tests.harness.stoatmq import StoatMQ
from tests.store.forging import FILE_HEADER, add_to_checkpoint, append_batch, records
from tests.store.steps import consume_all, store

pytestmark = pytest.mark.stoatmq_only

SIZE = 100
COUNT = 3
NO_LANE = 999 << 16
UNKNOWN_TYPE = 200
SKIPPABLE = 1

Forgery = Callable[[int], tuple[int, bytes]]  # from the lane of the queue

IN_THE_LOG: dict[str, Forgery] = {
    "a number that is taken": lambda lane: message(lane, 0),
    "a message without its body": lambda lane: (
        kinds.MESSAGE,
        fields(3, 9, 9000, fields(lane, 50), b"", b"queue", b"\0\0", 5, NO_LANE | 0xFFFE),
    ),
    "a chunk that is cut short": lambda _: (kinds.CHUNK, b"\x80"),
    "a settlement in no lane": lambda _: (kinds.SETTLE, fields(NO_LANE, 0, 1, 0, 1)),
    "a note in no lane": lambda _: (kinds.NOTE, fields(NO_LANE, 0, 1, 1, 0)),
    "a definition that is cut short": lambda _: (kinds.DEFINE, b"\x80"),
    "the end of no definition": lambda _: (kinds.UNDEFINE, fields(999)),
}

IN_A_CHECKPOINT: dict[str, Forgery] = {
    "a position inside a batch": lambda _: (kinds.COUNTERS, fields(0, 1 << 32 | 5000, 1, 1)),
    "a definition that is cut short": lambda _: (kinds.DEFINE, b"\x80"),
    "a lane twice": lambda lane: (kinds.LANE, fields(lane, 1, 0, 0, 0, 0, 0)),
    "messages in no segment": lambda _: (kinds.LANE, fields(NO_LANE, 1, 0, 0, 1, 0, 1, 0, 0)),
    "an extent past its lane": lambda _: (kinds.LANE, fields(NO_LANE, 1, 0, 0, 0, 1, 1, 0, 5, 0)),
    "a body that is a queue": lambda lane: (kinds.LANE, fields(NO_LANE, 1, 0, 0, 0, 0, 1, 0, lane)),
    "notes of no lane": lambda _: (kinds.LANE_NOTES, fields(NO_LANE, 0)),
}


@pytest.fixture
def stopped(stoatmq: StoatMQ) -> StoatMQ:
    store(stoatmq, "queue", range(COUNT), SIZE)
    stoatmq.stop()
    return stoatmq


def lane_of_queue(server: StoatMQ) -> int:
    checkpoint = records(server.checkpoints()[-1].read_bytes(), FILE_HEADER)
    payload = next(payload for _, kind, payload in checkpoint if kind == kinds.LANE)
    size = next(index for index, byte in enumerate(payload) if byte < 0x80) + 1
    return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(payload[:size]))


def refusal(server: StoatMQ) -> str:
    before = [path.read_bytes() for path in server.segments() + server.checkpoints()]
    result = server.run_to_exit()
    assert result.returncode == 1
    assert [path.read_bytes() for path in server.segments() + server.checkpoints()] == before
    return result.stderr


def store_command(server: StoatMQ, action: str) -> subprocess.CompletedProcess[str]:
    command = [server.binary, "store", action, server.data_dir]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_starts_with_all(server: StoatMQ) -> None:
    server.start()
    consume_all(server, "queue", range(COUNT), SIZE)


@pytest.mark.parametrize("forgery", IN_THE_LOG)
def test_one_in_the_log_is_named_and_repaired(stopped: StoatMQ, forgery: str) -> None:
    segment = stopped.segments()[-1]
    offset = append_batch(segment, *IN_THE_LOG[forgery](lane_of_queue(stopped)))
    assert f"{segment} at offset {offset}" in refusal(stopped)
    verdict = store_command(stopped, "verify")
    assert verdict.returncode == 1, verdict.stdout
    assert store_command(stopped, "repair").returncode == 0
    assert_starts_with_all(stopped)


@pytest.mark.parametrize("forgery", IN_A_CHECKPOINT)
def test_one_in_a_checkpoint_loses_nothing(stopped: StoatMQ, forgery: str) -> None:
    checkpoint = stopped.checkpoints()[-1]
    offset = add_to_checkpoint(checkpoint, *IN_A_CHECKPOINT[forgery](lane_of_queue(stopped)))
    assert_starts_with_all(stopped)
    assert str(offset) in stopped.wait_for_log(checkpoint.name)


@pytest.mark.parametrize("place", ["batch", "checkpoint"])
def test_what_a_newer_release_wrote_is_left_alone(stopped: StoatMQ, place: str) -> None:
    if place == "batch":
        append_batch(path := stopped.segments()[-1], kinds.UNDEFINE, fields(1), batch_flags=1)
    else:
        add_to_checkpoint(path := stopped.checkpoints()[-1], UNKNOWN_TYPE, b"")
    forged = path.read_bytes()
    assert str(path) in (words := refusal(stopped))
    assert "newer" in words
    assert store_command(stopped, "repair").returncode == 1
    assert path.read_bytes() == forged


def test_repair_drops_no_message_that_a_newer_release_might_read(stopped: StoatMQ) -> None:
    offset = append_batch(segment := stopped.segments()[-1], kinds.MESSAGE, fields(1, 9))
    forged = segment.read_bytes()
    assert f"{segment} at offset {offset}" in refusal(stopped)
    result = store_command(stopped, "repair")
    assert (result.returncode, segment.read_bytes()) == (1, forged)
    assert "run a newer StoatMQ" in result.stderr


def test_a_newer_release_may_mark_a_record_as_skippable(stopped: StoatMQ) -> None:
    add_to_checkpoint(checkpoint := stopped.checkpoints()[-1], UNKNOWN_TYPE, b"", flags=SKIPPABLE)
    assert_starts_with_all(stopped)
    assert checkpoint.name not in stopped.log


def test_a_renamed_segment_is_refused(stopped: StoatMQ) -> None:
    segment = stopped.segments()[-1]
    segment.rename(segment.with_name("0000000099.log"))
    assert f"it holds segment {int(segment.stem)}; was it renamed?" in refusal(stopped)
