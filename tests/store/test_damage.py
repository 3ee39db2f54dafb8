"""Files that changed while the broker was down: torn writes, corruption and mix-ups."""

import contextlib
import random
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, sized_body
from tests.harness.errors import Closed, Disconnected, connection_error
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

SIZE = 2 * KIB


def store_one_by_one(server: StoatMQ, count: int) -> None:
    """Gives each message a batch of its own."""
    for number in range(count):
        store(server, "queue", [number], SIZE)


def middle_of_message(server: StoatMQ, number: int) -> tuple[Path, int]:
    for segment in server.segments():
        if (offset := segment.read_bytes().find(sized_body(number, SIZE))) >= 0:
            return segment, offset + SIZE // 2
    raise AssertionError(f"message {number} is in no segment")


def flip_byte(path: Path, offset: int) -> None:
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x01
    path.write_bytes(data)


def contents_of(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.glob("*/*") if path.is_file()}


@pytest.mark.parametrize(("ending", "damaged"), [("stop", 5), ("stop", 9), ("kill", 5)])
def test_corruption_is_named_and_never_delivered(
    stoatmq: StoatMQ, ending: str, damaged: int
) -> None:
    store_one_by_one(stoatmq, 10)
    getattr(stoatmq, ending)()
    segment, offset = middle_of_message(stoatmq, damaged)
    flip_byte(segment, offset)

    # The broker may find the damage while it recovers, or only when it reads the message.
    if stoatmq.try_start():
        channel = stoatmq.connect().channel()
        with contextlib.suppress(Closed, Disconnected):
            channel.consume("queue")
            stoatmq.wait_for_log(segment.name)
            channel.round_trip()
        stoatmq.wait_for_log(segment.name)
        intact = {sized_body(number, SIZE) for number in range(10) if number != damaged}
        assert all(m.body in intact for m in channel.inbox if m.name == "basic.deliver")
        stoatmq.process.kill()
        stoatmq.wait_for_exit()
    else:
        assert stoatmq.wait_for_exit() > 0

    offsets = re.findall(rf"{re.escape(segment.name)}.*offset (\d+)", stoatmq.log)
    assert any(0 <= offset - int(named) < 2 * SIZE for named in offsets), stoatmq.log


def test_a_get_of_a_damaged_message_is_an_error_and_keeps_it(stoatmq: StoatMQ) -> None:
    store_one_by_one(stoatmq, 2)
    stoatmq.stop()
    segment, offset = middle_of_message(stoatmq, 0)
    flip_byte(segment, offset)
    stoatmq.start()
    for _ in range(2):
        channel = stoatmq.connect().channel()
        with connection_error(541, "basic.get", "can't be read from disk"):
            channel.get("queue", no_ack=True)

    stoatmq.stop()
    flip_byte(segment, offset)
    stoatmq.start()
    consume_all(stoatmq, "queue", range(2), SIZE)


@pytest.mark.parametrize("rest", ["zeros", "noise", "missing"])
def test_a_torn_tail_is_cut(stoatmq: StoatMQ, seed: int, rest: str) -> None:
    """Leaves the last batch as a power cut in the middle of its write would have."""
    store_one_by_one(stoatmq, 10)
    stoatmq.kill()
    segment, offset = middle_of_message(stoatmq, 9)
    data = segment.read_bytes()
    noise = random.Random(seed).randbytes(SIZE) if rest == "noise" else b""
    segment.write_bytes((data[:offset] + noise).ljust(0 if rest == "missing" else len(data), b"\0"))

    stoatmq.start()
    assert segment.name in stoatmq.log
    store(stoatmq, "queue", [10], SIZE)
    stoatmq.restart(kill=True)
    stoatmq.restart()
    consume_all(stoatmq, "queue", [*range(9), 10], SIZE)


@pytest.mark.parametrize("damage", ["flipped", "truncated"])
def test_a_damaged_checkpoint_is_rebuilt_from_the_one_before(stoatmq: StoatMQ, damage: str) -> None:
    store(stoatmq, "queue", range(5), SIZE)
    stoatmq.restart()
    store(stoatmq, "queue", range(5, 10), SIZE)
    store(stoatmq, "later", [10], SIZE)
    stoatmq.stop()
    newest = stoatmq.checkpoints()[-1]
    middle = newest.stat().st_size // 2
    if damage == "flipped":
        flip_byte(newest, middle)
    else:
        newest.write_bytes(newest.read_bytes()[:middle])

    stoatmq.start()
    assert newest.name in stoatmq.log
    consume_all(stoatmq, "queue", range(10), SIZE)
    consume_all(stoatmq, "later", [10], SIZE)


def test_the_log_of_another_store_is_refused(start_stoatmq: Callable[..., StoatMQ]) -> None:
    ours, theirs = start_stoatmq(), start_stoatmq()
    for server in (ours, theirs):
        store(server, "queue", range(5), SIZE)
        server.stop()
    shutil.rmtree(ours.data_dir / "wal")
    shutil.copytree(theirs.data_dir / "wal", ours.data_dir / "wal")

    before = contents_of(ours.data_dir)
    assert not ours.try_start()
    assert ours.wait_for_exit() == 1
    assert str(ours.data_dir) in ours.log
    assert contents_of(ours.data_dir) == before


def test_a_missing_segment_is_not_passed_over_in_silence(
    start_stoatmq: Callable[..., StoatMQ],
) -> None:
    server = start_stoatmq(database={"wal_segment_size": "1MiB"})
    store(server, "queue", range(2000), SIZE)
    server.stop()
    segment = server.segments()[1]
    segment.unlink()

    if server.try_start():
        server.connect().channel().send("basic.consume", queue="queue", no_ack=True)
        server.wait_for_log(segment.name)
        server.process.kill()
    assert server.wait_for_exit() != 0
    assert segment.name in server.log
