"""kill -9 at random moments under load loses no confirmed message."""

import contextlib
import random
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.bodies import KIB, MIB, check_body, number_of, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.errors import Disconnected
from tests.harness.stoatmq import StoatMQ

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

ROUNDS = 12
UNCONFIRMED_LIMIT = 100
SIZE_WEIGHTS = {8: 300, 200: 400, 5 * KIB: 280, 200 * KIB: 18, 3 * MIB // 2: 2}


class Ledger:
    """What was published to the fanout exchange, and what each queue has given back."""

    def __init__(self, queues: list[str]) -> None:
        self.sizes: list[int] = []
        self.transient: set[int] = set()
        self.confirmed: set[int] = set()
        self.first_of_run = 0
        self._first_seen: dict[str, dict[int, None]] = {queue: {} for queue in queues}
        self._last_of_run: dict[str, int] = {}

    def start_run(self) -> None:
        self.first_of_run = len(self.sizes)
        self._last_of_run.clear()

    def record_delivery(self, queue: str, body: bytes) -> None:
        number = number_of(body)
        check_body(body, number, self.sizes[number])
        assert number > self._last_of_run.get(queue, -1), f"{number} is out of order in {queue}"
        assert number >= self.first_of_run or number not in self.transient, f"{number} survived"
        self._last_of_run[queue] = number
        self._first_seen[queue].setdefault(number)

    def check_nothing_is_lost(self, queue: str) -> None:
        owed = self.confirmed - self.transient
        assert sorted(owed - self._first_seen[queue].keys()) == [], f"lost from {queue}"
        assert [number for number in self._first_seen[queue] if number in owed] == sorted(owed)


@contextlib.contextmanager
def killer(server: StoatMQ, delay_s: float) -> Iterator[threading.Timer]:
    """Yields a timer for the caller to start, and ends with the death of the broker."""
    timer = threading.Timer(delay_s, server.process.kill)
    yield timer
    assert server.wait_for_exit() == -signal.SIGKILL, server.log
    timer.join()


def publish_until_killed(server: StoatMQ, ledger: Ledger, rng: random.Random) -> None:
    channel = server.connect().channel(confirm=True)
    fuse = rng.randrange(1, 1500)
    with killer(server, rng.uniform(0, 0.02)) as timer, contextlib.suppress(Disconnected):
        while True:
            if channel.published == fuse:
                timer.start()
            number = len(ledger.sizes)
            ledger.sizes += rng.choices(list(SIZE_WEIGHTS), list(SIZE_WEIGHTS.values()))
            mode = PERSISTENT if rng.random() < 0.9 else 1
            if mode != PERSISTENT:
                ledger.transient.add(number)
            body = sized_body(number, ledger.sizes[number])
            channel.publish("amq.fanout", "", body, delivery_mode=mode)
            channel.wait_for_confirms(through=channel.published - UNCONFIRMED_LIMIT)

    # Confirms that were on their way at the kill are promises too.
    with contextlib.suppress(Disconnected):
        channel.wait_for_confirms()
    first = ledger.first_of_run
    ledger.confirmed.update(range(first, first + channel.confirmed_through))


def consume_until_killed(channel: Channel, queue: str, ledger: Ledger) -> None:
    with contextlib.suppress(Disconnected):
        channel.qos(50)
        channel.consume(queue)
        while True:
            delivery = channel.delivery()
            ledger.record_delivery(queue, delivery.body)
            channel.ack(delivery.delivery_tag)


def drain(server: StoatMQ, queue: str, ledger: Ledger) -> None:
    channel = server.connect().channel()
    for message in iter(lambda: channel.try_get(queue, no_ack=True), None):
        ledger.record_delivery(queue, message.body)
    ledger.check_nothing_is_lost(queue)


@pytest.mark.parametrize("segment_size", ["1MiB", "16MiB"])
def test_random_kills(start_stoatmq: Callable[..., StoatMQ], seed: int, segment_size: str) -> None:
    """One queue is consumed all along. The other builds backlogs that span several crashes."""
    rng = random.Random(f"{seed} {segment_size}")
    server = start_stoatmq(database={"wal_segment_size": segment_size})
    ledger = Ledger(["worked", "waiting"])
    channel = server.connect().channel()
    for queue in ("worked", "waiting"):
        channel.bind(channel.declare_queue(queue, durable=True), "amq.fanout")

    for _ in range(ROUNDS):
        # The load draws as many numbers as time allows, so it must not disturb this generator.
        load_rng = random.Random(rng.random())
        if rng.random() < 0.3:
            drain(server, "waiting", ledger)
        with ThreadPoolExecutor() as pool:
            consumer = pool.submit(
                consume_until_killed, server.connect().channel(), "worked", ledger
            )
            publish_until_killed(server, ledger, load_rng)
            consumer.result()
        server.drop_connections()

        if rng.random() < 0.5:
            server.launch()
            with killer(server, rng.uniform(0, 0.03)) as timer:
                timer.start()
        server.start()
        ledger.start_run()

    assert ledger.confirmed
    drain(server, "worked", ledger)
    drain(server, "waiting", ledger)
