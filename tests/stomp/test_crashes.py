"""kill -9 at random moments breaks no promise that a receipt made."""

import contextlib
import random
import signal
import threading
from collections.abc import Iterator
from itertools import count

import pytest

from tests.harness.bodies import KIB, check_body, number_of, sized_body
from tests.harness.errors import Disconnected
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import StartStomp, drain, drain_bodies, sequences_of

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

ROUNDS = 8
WINDOW = 50
SIZES = [8, 200, 200, 200, 5 * KIB, 40 * KIB]
DURABLE = {"id": "1", "durable": True, "auto_delete": False}


@pytest.fixture
def stoatmq(start_stomp: StartStomp) -> StoatMQ:
    return start_stomp({"database": {"wal_segment_size": "1MiB"}})


@contextlib.contextmanager
def until_killed(server: StoatMQ, rng: random.Random) -> Iterator[threading.Timer]:
    """Yields a timer for the caller to start. Ends when that has killed, with a restart."""
    timer = threading.Timer(rng.uniform(0, 0.02), server.process.kill)
    with contextlib.suppress(Disconnected):
        yield timer
    assert server.wait_for_exit() == -signal.SIGKILL, server.log
    timer.join()
    server.drop_connections()
    server.start()


def body_for(number: int) -> bytes:
    return sized_body(number, SIZES[number % len(SIZES)])


def numbers_in(bodies: list[bytes]) -> list[int]:
    for body in bodies:
        check_body(body, number_of(body), SIZES[number_of(body) % len(SIZES)])
    return [number_of(body) for body in bodies]


@pytest.mark.parametrize(
    ("destination", "subscription"),
    [("/queue/a", {}), ("/topic/a", DURABLE), ("/store/a", {"group": "g"})],
    ids=["queue", "durable", "store"],
)
def test_receipted_messages_survive(
    stoatmq: StoatMQ, seed: int, destination: str, subscription: dict[str, object]
) -> None:
    rng = random.Random(f"{seed} {destination}")
    drain(stoatmq, destination, **subscription)
    numbers = count()
    receipted = set()
    for _ in range(ROUNDS):
        client = stoatmq.connect_stomp()
        fuse = rng.randrange(WINDOW + 1, 500)
        with until_killed(stoatmq, rng) as timer:
            for sent, number in enumerate(numbers):
                if sent == fuse:
                    timer.start()
                client.post("SEND", None, body_for(number), destination=destination, receipt=number)
                if sent >= WINDOW:
                    receipted.add(int(client.receipt()))

    kept = numbers_in(drain_bodies(stoatmq, destination, **subscription))
    assert kept == sorted(set(kept))
    assert sorted(receipted - set(kept)) == []


def test_a_sequence_that_a_reader_saw_never_changes(stoatmq: StoatMQ, seed: int) -> None:
    rng = random.Random(seed)
    numbers = count()
    seen = {}
    for _ in range(ROUNDS):
        client = stoatmq.connect_stomp()
        client.subscribe("/store/a")
        fuse = rng.randrange(WINDOW + 1, 300)
        with until_killed(stoatmq, rng) as timer:
            for sent, number in enumerate(numbers):
                if sent == fuse:
                    timer.start()
                client.post(
                    "SEND", None, body_for(number), destination="/store/a", persistent=False
                )
                if sent >= WINDOW:
                    message = client.message()
                    assert message["sequence"] not in seen
                    seen[message["sequence"]] = number_of(message.body)

    replayed = drain(stoatmq, "/store/a", start_from="first")
    assert sequences_of(replayed) == list(range(1, len(replayed) + 1))
    assert seen.items() <= {m["sequence"]: number_of(m.body) for m in replayed}.items()


def move(client: StompClient, transaction: int) -> int:
    """Acknowledges one message and sends it to two places, and returns its number."""
    message = client.message()
    client.post("BEGIN", transaction=transaction)
    client.post("SEND", None, message.body, destination="/queue/out", transaction=transaction)
    client.post("ACK", client.naming(message), transaction=transaction)
    client.post("SEND", None, message.body, destination="/store/out", transaction=transaction)
    client.call("COMMIT", transaction=transaction)
    return number_of(message.body)


@pytest.mark.parametrize(
    ("source", "subscription"),
    [("/queue/in", {}), ("/store/in", {"group": "g", "start-from": "first"})],
    ids=["queue", "group"],
)
def test_a_transaction_moves_each_message_exactly_once(
    stoatmq: StoatMQ, seed: int, source: str, subscription: dict[str, object]
) -> None:
    rng = random.Random(f"{seed} {source}")
    total = 3000
    stoatmq.connect_stomp().fill(source, map(body_for, range(total)))
    committed = []
    for _ in range(ROUNDS):
        client = stoatmq.connect_stomp()
        client.subscribe(source, subscription, ack="client-individual", prefetch_count=5)
        fuse = rng.randrange(20)
        with until_killed(stoatmq, rng) as timer:
            for transaction in range(total // ROUNDS):
                if transaction == fuse:
                    timer.start()
                committed.append(move(client, transaction))

    moved = numbers_in(drain_bodies(stoatmq, "/queue/out"))
    assert numbers_in(drain_bodies(stoatmq, "/store/out", start_from="first")) == moved
    left = numbers_in(drain_bodies(stoatmq, source, headers=subscription))
    assert moved + left == list(range(total))
    assert set(committed) <= set(moved)


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_transaction_larger_than_a_segment(stoatmq: StoatMQ, is_committed: bool) -> None:
    client = stoatmq.connect_stomp()
    client.call("BEGIN", transaction="t")
    client.fill("/queue/a", map(body_for, range(500)), transaction="t")
    client.call("COMMIT" if is_committed else "BEGIN", transaction="t" if is_committed else "u")
    stoatmq.restart(kill=True)
    assert numbers_in(drain_bodies(stoatmq, "/queue/a")) == list(range(500 * is_committed))


def test_a_kill_during_a_large_commit_leaves_all_or_nothing(stoatmq: StoatMQ, seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        client = stoatmq.connect_stomp()
        client.call("BEGIN", transaction="t")
        client.fill("/queue/a", map(body_for, range(500)), transaction="t")
        with until_killed(stoatmq, rng) as timer:
            client.post("COMMIT", transaction="t")
            timer.start()
        assert numbers_in(drain_bodies(stoatmq, "/queue/a")) in ([], list(range(500)))


@pytest.mark.parametrize("receipted", ["ACK", "DISCONNECT"])
def test_a_receipted_settlement_survives(stoatmq: StoatMQ, receipted: str) -> None:
    client = stoatmq.connect_stomp()
    client.fill("/queue/a", [b"settled", b"kept"])
    client.subscribe("/queue/a", ack="client")
    if receipted == "ACK":
        client.ack(client.message())
    else:
        client.post("ACK", client.naming(client.message()))
        client.disconnect()
    stoatmq.restart(kill=True)
    assert drain_bodies(stoatmq, "/queue/a") == [b"kept"]


def test_only_a_persistent_message_survives(stoatmq: StoatMQ) -> None:
    client = stoatmq.connect_stomp()
    queue = "/queue/" + "n" * 500
    for persistent in (None, False, True):
        client.send(queue, str(persistent).encode(), persistent=persistent)
    stoatmq.restart(kill=True)
    assert drain_bodies(stoatmq, queue) == [b"None", b"True"]
