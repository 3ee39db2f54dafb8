"""Routes through a topic exchange with few bindings and with many.

Each device has one binding, so a message has about as many deliveries at either size.
"""

import itertools
import random
import statistics
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from tests.harness import frames
from tests.harness.broker import Broker
from tests.harness.channel import Channel

from .bulk import BATCH, Calls, batches
from .lab import Figures, Lab, Study
from .load import LoadFailed
from .results import MIB, STOATMQ, Bound, Row, Target, per_second, times

FEW, MANY = 1000, 100_000
# It makes a few hundred bindings a second.
RABBITMQ_DIVISOR = 25
MESSAGES = 100_000
BATCHES_IN_FLIGHT = 5
BODY = bytes(16)
EXCHANGE = "bench-topics"
# These, like the words of a key, are equally long, and so then are all deliveries.
QUEUES = [f"bench-topics-{number}" for number in range(10)]
REGIONS = ("eu", "us", "ap", "sa")
METRICS = ("temp", "load", "volt", "door", "fuel")
LEVELS = ("info",) * 15 + ("warn",) * 4 + ("fail",)
SHAPES = (
    *["{0}.{1}.{2}.{3}"] * 6,
    "{0}.{1}.*.{3}",
    "*.{1}.{2}.*",
    "{0}.{1}.#",
    "#.{1}.{2}.#",
)
BROAD_PATTERNS = ("#.fail", "eu.*.door.*", "ap.#.fuel.warn")
# The share of messages whose last two words are not those that their device's binding was made of.
STRAY_SHARE = 0.2


def fits(pattern: Sequence[str], key: Sequence[str]) -> bool:
    if pattern and pattern[0] == "#":
        return any(fits(pattern[1:], key[skipped:]) for skipped in range(len(key) + 1))
    if not pattern or not key:
        return not pattern and not key
    return pattern[0] in {"*", key[0]} and fits(pattern[1:], key[1:])


class Fleet:
    """Devices with keys such as `eu.d000042.temp.info`, and the bindings that follow them."""

    def __init__(self, count: int) -> None:
        self._random = random.Random(count)
        pick = self._random.choice
        self._devices = [
            (pick(REGIONS), f"d{number:07}", pick(METRICS), pick(LEVELS)) for number in range(count)
        ]
        self._own = [(pick(SHAPES).format(*words), pick(QUEUES)) for words in self._devices]
        self._broad = list(zip(BROAD_PATTERNS, QUEUES, strict=False))
        self.bindings = self._own + self._broad

    def message(self) -> tuple[str, set[str]]:
        """A routing key, and the queues that it must reach."""
        number = self._random.randrange(len(self._devices))
        words = self._devices[number]
        if self._random.random() < STRAY_SHARE:
            words = *words[:2], self._random.choice(METRICS), self._random.choice(LEVELS)
        candidates = self._own[number], *self._broad
        queues = {queue for pattern, queue in candidates if fits(pattern.split("."), words)}
        return ".".join(words), queues


class Batch(NamedTuple):
    frames: bytes
    message_count: int
    delivery_count: int


class Circuit:
    """One publisher, and one connection that consumes from every queue."""

    def __init__(self, broker: Broker, binding_count: int, message_count: int) -> None:
        fleet = Fleet(binding_count)
        self._publisher = broker.connect().channel()
        self._consumer = broker.connect().channel()
        set_up(self._consumer, fleet)
        messages = [fleet.message() for _ in range(message_count)]
        publishes = [self._publisher.publish_frames(EXCHANGE, key, BODY) for key, _ in messages]
        self._delivery_bytes = self._check_routes(publishes[:BATCH], messages[:BATCH])
        self._batches = [
            Batch(b"".join(part), len(part), sum(len(queues) for _, queues in routes))
            for part, routes in zip(batches(publishes), batches(messages), strict=True)
        ]
        self._scratch = bytearray(MIB)

    def rate(self, duration_s: float) -> float:
        """Messages published a second, until the last of their deliveries has come."""
        in_flight: deque[int] = deque()
        published = 0
        start_s = time.monotonic()
        for batch in itertools.cycle(self._batches):
            self._publisher.connection.write(batch.frames)
            published += batch.message_count
            in_flight.append(batch.delivery_count)
            if len(in_flight) == BATCHES_IN_FLIGHT:
                self._skip_deliveries(in_flight.popleft())
            if time.monotonic() - start_s >= duration_s:
                break
        self._skip_deliveries(sum(in_flight))
        span_s = time.monotonic() - start_s
        self._require_no_more()
        return published / span_s

    def _check_routes(
        self, publishes: Sequence[bytes], messages: Sequence[tuple[str, set[str]]]
    ) -> int:
        """Reads these deliveries one by one, and returns how large each is."""
        due = Counter((key, queue) for key, queues in messages for queue in queues)
        self._publisher.connection.write(b"".join(publishes))
        deliveries = self._consumer.deliveries(due.total())
        if Counter((each.routing_key, each.consumer_tag) for each in deliveries) != due:
            raise LoadFailed("messages reached other queues than their keys call for")
        self._require_no_more()
        sample = deliveries[0]
        return len(
            frames.method_frame(0, sample.name, **sample.fields)
            + frames.header_frame(0, len(BODY), sample.raw_properties)
            + frames.frame(frames.BODY, 0, BODY)
        )

    def _skip_deliveries(self, count: int) -> None:
        left = count * self._delivery_bytes
        while left > 0:
            size = self._consumer.connection.socket.recv_into(self._scratch, min(left, MIB))
            if size == 0:
                raise LoadFailed("the broker closed the consumers' connection")
            left -= size

    def _require_no_more(self) -> None:
        self._publisher.round_trip()
        if any(self._consumer.pending(queue) for queue in QUEUES):
            raise LoadFailed("more was delivered than the keys call for")


def set_up(channel: Channel, fleet: Fleet) -> None:
    channel.declare_exchange("topic", EXCHANGE, durable=True)
    for queue in QUEUES:
        channel.declare_queue(queue, durable=True)
        channel.consume(queue, consumer_tag=queue, no_ack=True)
    bindings = (
        {"queue": queue, "exchange": EXCHANGE, "routing_key": pattern}
        for pattern, queue in fleet.bindings
    )
    Calls(channel, "queue.bind", bindings).make()


def _measure(lab: Lab) -> Figures:
    plan = lab.plan

    def median_rate(binding_count: int) -> float:
        with lab.new_broker() as broker:
            broker.start()
            circuit = Circuit(broker, plan.scaled(binding_count), plan.scaled(MESSAGES))
            circuit.rate(plan.warmup_s)
            return statistics.median(circuit.rate(plan.duration_s) for _ in range(plan.runs))

    is_ours = lab.subject == STOATMQ
    few, many = median_rate(FEW), median_rate(MANY if is_ours else MANY // RABBITMQ_DIVISOR)
    return few, many, few / many if is_ours else None


_ROWS = (
    Row(f"topic routing, {FEW:,} bindings", per_second),
    Row(f"topic routing, {MANY:,} bindings", per_second, None, f"1/{RABBITMQ_DIVISOR} as many"),
    # The work is the same, but the larger index no longer fits the processor's caches.
    Row(f"{MANY // FEW}x the bindings: time per message", times, Target(Bound.AT_MOST, 2)),
)
STUDIES = (Study("topics", _ROWS, _measure),)
