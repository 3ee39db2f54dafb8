"""`stoatmq store repair`: what comes through each kind of damage."""

import random
import re
import shutil
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, number_of, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store
from tests.store.test_damage import SIZE, flip_byte, middle_of_message, store_one_by_one
from tests.store.test_verify import SMALL_SEGMENTS, Start, bodies_in, snapshot, tool, verify

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def stoatmq(start_stoatmq: Start) -> StoatMQ:
    return start_stoatmq(database=SMALL_SEGMENTS, stomp={"enable": True})


def repair(server: StoatMQ) -> str:
    """Requires damage before and none after, and starts the broker."""
    verify(server, status=1)
    output = tool(server, "store", "repair")
    verify(server)
    server.start()
    return output


def overwrite(path: Path, offset: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def find(server: StoatMQ, data: bytes) -> tuple[Path, int]:
    places = ((segment, segment.read_bytes().find(data)) for segment in server.segments())
    return next(place for place in places if place[1] >= 0)


def numbers_in(server: StoatMQ, count: int) -> list[int]:
    """The messages whose bodies are whole in some segment."""
    log = b"".join(segment.read_bytes() for segment in server.segments())
    whole, at = [], 0
    for number in range(count):
        if (found := log.find(sized_body(number, SIZE), at)) >= 0:
            whole.append(number)
            at = found
    return whole


def test_a_sound_store_is_not_changed(stoatmq: StoatMQ) -> None:
    store(stoatmq, "queue", range(10), SIZE)
    stoatmq.kill()
    before = snapshot(stoatmq.data_dir)
    assert "nothing was changed" in tool(stoatmq, "store", "repair")
    assert snapshot(stoatmq.data_dir) == before


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_one_bad_record_costs_one_message(stoatmq: StoatMQ, ending: str) -> None:
    store(stoatmq, "queue", range(100), SIZE)
    store(stoatmq, "later", [100], SIZE)
    getattr(stoatmq, ending)()
    segment, offset = middle_of_message(stoatmq, 50)
    flip_byte(segment, offset)
    damaged = segment.read_bytes()

    output = repair(stoatmq)
    assert f"queue 'queue' in vhost '/': 1 message lost, in {segment} at offset" in output
    [aside] = re.findall(r"unchanged, in (.*)", output)
    assert Path(aside, segment.name).read_bytes() == damaged
    store(stoatmq, "queue", [101], SIZE)
    stoatmq.restart(kill=True)
    consume_all(stoatmq, "queue", [*range(50), *range(51, 100), 101], SIZE)
    consume_all(stoatmq, "later", [100], SIZE)


@pytest.mark.parametrize("damage", ["missing", "truncated", "salt", "header", "no header"])
def test_a_damaged_segment(stoatmq: StoatMQ, damage: str) -> None:
    store(stoatmq, "queue", range(1200), SIZE)
    stoatmq.stop()
    segment = stoatmq.segments()[1]
    data = segment.read_bytes()
    if damage in {"missing", "no header"}:
        segment.unlink()
    elif damage == "truncated":
        segment.write_bytes(data[: data.find(sized_body(700, SIZE)) + 100])
    elif damage == "salt":
        flip_byte(segment, 38)
    else:
        overwrite(segment, 0, bytes(32))
    kept = numbers_in(stoatmq, 1200)
    if damage == "no header":
        segment.write_bytes(bytes(128) + data[128:])

    output = repair(stoatmq)
    assert segment.name in output
    assert (f"{1200 - len(kept)} messages lost" if len(kept) < 1200 else "Nothing is") in output
    consume_all(stoatmq, "queue", kept, SIZE)


@pytest.mark.parametrize("damage", ["flipped", "deleted"])
def test_both_checkpoints_lost_with_the_start_of_the_log(stoatmq: StoatMQ, damage: str) -> None:
    store(stoatmq, "queue", range(600), SIZE)
    first = stoatmq.segments()[0]
    consume_all(stoatmq, "queue", range(600), SIZE)
    store(stoatmq, "queue", range(600, 700), SIZE)
    stoatmq.restart()
    stoatmq.stop()
    first.unlink(missing_ok=True)
    if damage == "deleted":
        shutil.rmtree(stoatmq.data_dir / "meta")
        before = snapshot(stoatmq.data_dir)
        assert "meta.path" in tool(stoatmq, "store", "repair", status=1)
        assert snapshot(stoatmq.data_dir) == before
        (stoatmq.data_dir / "meta").mkdir()
    for checkpoint in stoatmq.checkpoints():
        flip_byte(checkpoint, 135)
    old_names = [segment.name for segment in stoatmq.segments()]

    output = repair(stoatmq)
    assert sorted(path.name for path in stoatmq.data_dir.glob("wal/damaged-*/*")) == old_names
    name = re.findall(r"queue '(recovered-\d+)'", output)[0] if damage == "deleted" else "queue"
    consume_all(stoatmq, name, range(600, 700), SIZE)
    assert stoatmq.connect().channel().has_exchange("amq.topic")


def test_a_lost_queue_gets_a_name_and_loses_its_bindings(stoatmq: StoatMQ) -> None:
    store(stoatmq, "precious", range(5), SIZE)
    stoatmq.connect().channel().bind("precious", "amq.direct", "key")
    store(stoatmq, "other", [5], SIZE)
    stoatmq.kill()
    flip_byte(*find(stoatmq, b"precious"))

    output = repair(stoatmq)
    assert "binding 'key' of exchange 'amq.direct'" in output
    consume_all(stoatmq, re.findall(r"queue '(recovered-\d+)'", output)[0], range(5), SIZE)


def test_counts_delays_keys_and_priorities_come_through(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    arguments = {"x-delivery-limit": 5, "x-message-deduplication": True, "x-max-priority": 3}
    channel.declare_queue("queue", durable=True, arguments=arguments)
    channel.publish("", "queue", b"low", delivery_mode=PERSISTENT, message_id="seen")
    channel.publish("", "queue", b"high", delivery_mode=PERSISTENT, priority=3)
    channel.publish("", "queue", b"later", delivery_mode=PERSISTENT, headers={"x-delay": 10**9})
    channel.wait_for_confirms()
    channel.nack(channel.get("queue").delivery_tag, requeue=True)
    channel.round_trip()
    stoatmq.restart()
    stoatmq.stop()
    flip_byte(stoatmq.checkpoints()[-1], 135)

    repair(stoatmq)
    channel = stoatmq.connect().channel(confirm=True)
    channel.publish("", "queue", b"again", delivery_mode=PERSISTENT, message_id="seen")
    high, low = channel.drain("queue")
    assert (high.body, low.body) == (b"high", b"low")
    assert high.properties["headers"] == {"x-delivery-count": 1}
    assert channel.call("queue.purge", queue="queue").message_count == 1


def test_a_lost_chunk_costs_its_message(stoatmq: StoatMQ) -> None:
    size = 700 * KIB
    store(stoatmq, "queue", [0, 40, 80], size)
    stoatmq.stop()
    flip_byte(*find(stoatmq, sized_body(40, size)[:64]))
    assert "1 message lost, in " in repair(stoatmq)
    consume_all(stoatmq, "queue", [0, 80], size)


def test_a_stream_closes_its_holes_and_groups_keep_their_place(stoatmq: StoatMQ) -> None:
    client = stoatmq.connect_stomp()
    client.fill("/store/s", [sized_body(number, SIZE) for number in range(10)])
    group = {"group": "g", "ack": "client-individual"}
    client.subscribe("/store/s", group, start_from="first")
    for message in client.messages(10)[:4]:
        client.ack(message)
    client.fill("/queue/after-the-acks", [b""])
    stoatmq.stop()
    for number in (2, 6):
        flip_byte(*middle_of_message(stoatmq, number))

    assert "offset 0 becomes 2, and offsets from 7 on stay" in repair(stoatmq)
    reader, member = stoatmq.connect_stomp(), stoatmq.connect_stomp()
    reader.subscribe("/store/s", start_from="first")
    member.subscribe("/store/s", group)
    stoatmq.connect_stomp().fill("/store/s", [sized_body(10, SIZE)])
    assert [number_of(body) for body in reader.bodies(9)] == [0, 1, 3, 4, 5, 7, 8, 9, 10]
    assert [number_of(body) for body in member.bodies(6)] == [4, 5, 7, 8, 9, 10]


def test_a_repaired_store_can_be_repaired_again(stoatmq: StoatMQ) -> None:
    store_one_by_one(stoatmq, 5)
    for number in (1, 3):
        stoatmq.stop()
        segment, offset = middle_of_message(stoatmq, number)
        flip_byte(segment, offset)
        overwrite(segment, 0, bytes(20))
        repair(stoatmq)
    consume_all(stoatmq, "queue", [0, 2, 4], SIZE)


@pytest.mark.parametrize("round_", range(4))
def test_random_damage(stoatmq: StoatMQ, seed: int, round_: int) -> None:
    chance = random.Random(seed * 100 + round_)
    channel = stoatmq.connect().channel(confirm=True)
    for name in "ab":
        channel.bind(channel.declare_queue(name, durable=True), "amq.fanout")
    stoatmq.restart()
    channel = stoatmq.connect().channel(confirm=True)
    sizes = [chance.choice([10, SIZE, SIZE, 20 * KIB]) for _ in range(300)] + [600 * KIB] * 2
    chance.shuffle(sizes)
    for number, size in enumerate(sizes):
        channel.publish("amq.fanout", "", sized_body(number, size), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    stoatmq.stop()
    for segment in stoatmq.segments()[1:-1]:
        overwrite(segment, chance.randrange(4096, 400 * KIB), chance.randbytes(5000))
    if round_ % 2:
        flip_byte(stoatmq.checkpoints()[-1], chance.randrange(300))

    output = repair(stoatmq)
    for name in "ab":
        bodies = bodies_in(stoatmq, name)
        numbers = [number_of(body) for body in bodies]
        assert numbers == sorted(set(numbers))
        assert all(b == sized_body(n, sizes[n]) for n, b in zip(numbers, bodies, strict=True))
        lost = sum(map(int, re.findall(rf"queue '{name}'.*?: (\d+) message", output)))
        assert len(numbers) + lost == len(sizes)
        assert lost < 30


def test_priorities_and_delays_come_through(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    channel.declare_queue("precious", durable=True, arguments={"x-max-priority": 5})
    for number in range(4):
        body = sized_body(number, SIZE)
        channel.publish("", "precious", body, delivery_mode=PERSISTENT, priority=number)
    arguments = {"x-delayed-type": "fanout"}
    channel.declare_exchange("x-delayed-message", "later", durable=True, arguments=arguments)
    channel.publish("later", "", b"", delivery_mode=PERSISTENT, headers={"x-delay": 3_600_000})
    channel.wait_for_confirms()
    stoatmq.kill()
    assert "5 messages" in verify(stoatmq)
    flip_byte(*find(stoatmq, b"precious"))

    output = repair(stoatmq)
    assert "5 messages" in output
    consume_all(stoatmq, re.findall(r"queue '(recovered-\d+)'", output)[0], [3, 2, 1, 0], SIZE)
