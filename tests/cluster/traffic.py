"""Clients that keep a cluster busy, reconnect for ever, and record all that they are told."""

import contextlib
import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Self

from tests.cluster.history import Deliveries, History, Mark, Series, check_sightings
from tests.harness.bodies import KIB, check_body, number_of, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.client import Connection
from tests.harness.cluster import Cluster, Node
from tests.harness.errors import ConnectionClosed
from tests.harness.stomp_client import StompClient, StompError
from tests.harness.waiting import PATIENCE_S, wait_until

# Nobody consumes the first, so that no delivery hides a loss.
KEPT, STREAM, WORK = "kept", "store.ledger", "work"
ARGUMENTS = {
    KEPT: {},
    STREAM: {"x-queue-type": "stream"},
    # A connection that the leader doesn't yet know to be dead can't be overtaken.
    WORK: {"x-single-active-consumer": True},
}
LAST = Mark(0, 0)
PREFETCH = 200
USUAL_BATCH, BURST, BURST_SHARE = 8, 400, 0.01
RECONNECT_S = 0.02
LONGEST_REST_S = 0.04
CONNECTION_FORCED = 320

Batch = list[tuple[Series, bytes]]
Send = Callable[[Batch], Iterator[Series]]


def body_of(mark: Mark, destination: str) -> bytes:
    """Most bytes go to the queue that is consumed, so that segments die and are compacted."""
    number = mark.series << 32 | mark.number
    scatter = (mark.series * 7919 + mark.number) * 2654435761 % 2**32
    rarity, usual_bytes = (200, 4 * KIB) if destination == WORK else (10_000, 100)
    is_large = scatter % rarity == 0
    return sized_body(number, 300 * KIB if is_large else 8 + scatter % usual_bytes)


def mark_of(body: bytes, destination: str) -> Mark:
    mark = Mark(*divmod(number_of(body), 2**32))
    check_body(body, number_of(body), len(body_of(mark, destination)))
    return mark


class Traffic:
    """Each node has a publisher of each protocol, which stays with it even when it is deposed."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.history = History()
        self.deliveries = Deliveries()
        self.phase = "the start"
        self._cluster = cluster
        self._seed = seed
        self._sightings: list[tuple[int, Mark]] = []
        self._problems: list[str] = []
        # When a batch was confirmed, and when its connection was dialled.
        self._confirms: list[tuple[float, float]] = []
        self._latest_confirmed_send_s: dict[str, float] = {}
        self._publishers: list[threading.Thread] = []
        self._readers: list[threading.Thread] = []
        self._stop_publishing = threading.Event()
        self._stop_reading = threading.Event()

    def __enter__(self) -> Self:
        with _amqp(self._cluster.leader()) as channel:
            for name, arguments in ARGUMENTS.items():
                channel.declare_queue(name, durable=True, arguments=arguments)
        for node in self._cluster:
            for protocol, connect in [("AMQP", _amqp_sender), ("STOMP", _stomp_sender)]:
                name = f"{protocol} at {node.name}"
                self._latest_confirmed_send_s[name] = 0
                session = partial(self._publish, name, partial(connect, node))
                self._publishers.append(self._spawn(name, session, self._stop_publishing))
        for name, read in [("the consumer", self._consume), ("the stream's reader", self._tail)]:
            self._readers.append(self._spawn(name, read, self._stop_reading))
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_publishing.set()
        self._stop_reading.set()

    def wait_for_confirms(self, *nodes: Node) -> None:
        """Waits until each publisher, at these nodes or all, has had a new message confirmed."""
        now = time.monotonic()
        endings = tuple(f" at {node.name}" for node in nodes or self._cluster)
        names = [name for name in self._latest_confirmed_send_s if name.endswith(endings)]

        def are_served() -> bool:
            assert not self._problems, "\n".join(self._problems)
            return all(self._latest_confirmed_send_s[name] > now for name in names)

        wait_until(are_served, f"confirms for {', '.join(names)}")

    def resumed_after_s(self, start_s: float) -> float:
        """Until the first confirm on a connection that was dialled after that time."""
        return next(at for at, dialled in self._confirms if dialled > start_s) - start_s

    def longest_pause_s(self, start_s: float) -> float:
        times = sorted([start_s, *(at for at, _ in self._confirms if at > start_s)])
        return max(later - earlier for earlier, later in pairwise(times))

    def finish(self) -> list[str]:
        """Ends the traffic, reads all that the cluster holds, and says what is wrong."""
        self._stop_publishing.set()
        self._join(self._publishers)
        leader = self._cluster.leader()
        with _amqp(leader) as channel:
            for name in ARGUMENTS:
                assert channel.offer("", name, body_of(LAST, name), delivery_mode=PERSISTENT)
        self._join(self._readers)
        stream = _read(leader, STREAM)
        return [
            *self._problems,
            *self.deliveries.problems,
            *self.history.check(KEPT, _read(leader, KEPT)),
            *self.history.check(STREAM, stream),
            *self.history.check(WORK, self.deliveries.firsts),
            *check_sightings(self._sightings, stream),
        ]

    def _join(self, threads: list[threading.Thread]) -> None:
        for thread in threads:
            thread.join(PATIENCE_S)
            if thread.is_alive():
                self._problems.append(f"{thread.name} never finished")

    def _spawn(
        self, name: str, session: Callable[[random.Random], None], stop: threading.Event
    ) -> threading.Thread:
        def run() -> None:
            dice = random.Random(f"{self._seed} {name}")
            while not stop.wait(RECONNECT_S):
                try:
                    return session(dice)
                except Exception as error:  # noqa: BLE001
                    if not _is_failover(error):
                        self._problems.append(f"{name}, in {self.phase}: {traceback.format_exc()}")
            return None

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread

    def _publish(
        self,
        name: str,
        connect: Callable[[], contextlib.AbstractContextManager[Send]],
        dice: random.Random,
    ) -> None:
        dialled_s = time.monotonic()
        with connect() as send:
            own = [self.history.begin(name, destination) for destination in ARGUMENTS]
            try:
                while not self._stop_publishing.is_set():
                    sent_s = time.monotonic()
                    most = BURST if dice.random() < BURST_SHARE else USUAL_BATCH
                    chosen = dice.choices(own, k=dice.randint(1, most))
                    batch = [(each, body_of(each.next_mark(), each.destination)) for each in chosen]
                    for series in send(batch):
                        series.confirmed += 1
                    self._confirms.append((time.monotonic(), dialled_s))
                    self._latest_confirmed_send_s[name] = sent_s
                    time.sleep(dice.uniform(0, LONGEST_REST_S))
            finally:
                for series in own:
                    series.ended_in = self.phase

    def _consume(self, dice: random.Random) -> None:
        consume = dice.choice([self._consume_amqp, self._consume_stomp])
        consume(dice.choice(self._cluster.nodes))

    def _consume_amqp(self, node: Node) -> None:
        with _amqp(node) as channel:
            channel.qos(PREFETCH)
            channel.consume(WORK)
            while (mark := mark_of((message := channel.delivery()).body, WORK)) != LAST:
                self.deliveries.add(mark)
                channel.ack(message.delivery_tag)

    def _consume_stomp(self, node: Node) -> None:
        with _stomp(node) as client:
            client.subscribe(f"/amq/queue/{WORK}", ack="client", prefetch_count=PREFETCH)
            while True:
                messages = client.messages(max(len(client.inbox), 1))
                marks = [mark_of(message.body, WORK) for message in messages]
                for mark in marks:
                    if mark == LAST:
                        return
                    self.deliveries.add(mark)
                client.ack(messages[-1])
                self.deliveries.settled.update(marks)

    def _tail(self, dice: random.Random) -> None:
        with _stomp(dice.choice(self._cluster.nodes)) as client:
            start = f"sequence:{len(self._sightings) + 1}"
            client.subscribe("/store/" + STREAM.removeprefix("store."), start_from=start)
            while (mark := mark_of((message := client.message()).body, STREAM)) != LAST:
                sequence = int(message["sequence"])
                assert sequence == len(self._sightings) + 1, f"the stream jumped to {sequence}"
                self._sightings.append((sequence, mark))


def _is_failover(error: Exception) -> bool:
    """A time-out is not: no fault lasts as long as a client's patience."""
    if isinstance(error, ConnectionClosed):
        return error.code == CONNECTION_FORCED
    return isinstance(error, ConnectionError | StompError)


@contextlib.contextmanager
def _amqp(node: Node) -> Iterator[Channel]:
    connection = Connection(node.host, node.port)
    try:
        connection.handshake()
        yield connection.channel(confirm=True)
    finally:
        connection.drop()


@contextlib.contextmanager
def _stomp(node: Node) -> Iterator[StompClient]:
    client = StompClient(node.host, node.stomp_port)
    try:
        client.handshake()
        yield client
    finally:
        client.drop()


@contextlib.contextmanager
def _amqp_sender(node: Node) -> Iterator[Send]:
    def send(batch: Batch) -> Iterator[Series]:
        first = channel.published + 1
        frames = (
            channel.publish_frames("", series.destination, body, delivery_mode=PERSISTENT)
            for series, body in batch
        )
        channel.connection.write(b"".join(frames))
        for tag, (series, _) in enumerate(batch, start=first):
            channel.wait_for_confirms(through=tag)
            yield series

    with _amqp(node) as channel:
        yield send


@contextlib.contextmanager
def _stomp_sender(node: Node) -> Iterator[Send]:
    def send(batch: Batch) -> Iterator[Series]:
        client.write_all(
            client.encode("SEND", None, body, destination=f"/amq/queue/{to.destination}", receipt=n)
            for n, (to, body) in enumerate(batch)
        )
        for index, (series, _) in enumerate(batch):
            assert client.receipt() == str(index)
            yield series

    with _stomp(node) as client:
        yield send


def _read(node: Node, name: str) -> list[Mark]:
    """Takes nothing out."""
    marks = []
    with _amqp(node) as channel:
        if name == STREAM:
            channel.qos(PREFETCH)
        channel.consume(name, arguments={"x-stream-offset": "first"} if name == STREAM else {})
        while (mark := mark_of((message := channel.delivery()).body, name)) != LAST:
            marks.append(mark)
            if name == STREAM and len(marks) % (PREFETCH // 2) == 0:
                channel.ack(message.delivery_tag, multiple=True)
    return marks
