"""Makes and removes many queues and bindings, and sees what that does to a quiet client."""

import statistics
import time
from collections.abc import Sequence
from typing import NamedTuple

from tests.harness.broker import Broker
from tests.harness.channel import Channel

from .bulk import Calls
from .lab import Figures, Lab, Study
from .load import LoadFailed
from .quiet import beside
from .results import RABBITMQ, STOATMQ, Bound, Row, Target, per_second, seconds, times
from .topics import EXCHANGE, Fleet, set_up

FEW, MANY = 10_000, 100_000
# It declares or deletes a few hundred queues a second at best.
RABBITMQ_DIVISOR = 100
# How many of the names are looked up, to see that the work was done.
SPOT_CHECKS = 20


class Rates(NamedTuple):
    declared: float
    deleted: float


class Queues:
    """Durable ones, or with `exclusive` those of the channel's connection."""

    def __init__(self, channel: Channel, count: int, *, exclusive: bool = False) -> None:
        self._names = [f"bench-many-{number}" for number in range(count)]
        self._channel = channel
        flags = {"exclusive": exclusive, "durable": not exclusive}
        self.declaring = Calls(
            channel, "queue.declare", ({"queue": n} | flags for n in self._names)
        )

    def deleting(self) -> Calls:
        return Calls(self._channel, "queue.delete", ({"queue": name} for name in self._names))

    def require(self, channel: Channel, *, exist: bool) -> None:
        for name in self._names[:: -max(len(self._names) // SPOT_CHECKS, 1)]:
            if channel.has_queue(name) != exist:
                raise LoadFailed(f"{name} {'is missing' if exist else 'is still there'}")


def _rates(broker: Broker, count: int) -> Rates:
    channel = broker.connect().channel()
    queues = Queues(channel, count)

    def rate(calls: Calls, *, exist: bool) -> float:
        start_s = time.monotonic()
        calls.make()
        span_s = time.monotonic() - start_s
        queues.require(channel, exist=exist)
        return count / span_s

    return Rates(rate(queues.declaring, exist=True), rate(queues.deleting(), exist=False))


def _medians(runs: Sequence[Rates]) -> Rates:
    return Rates(*map(statistics.median, zip(*runs, strict=True)))


def _measure_rates(lab: Lab) -> Figures:
    sizes = lab.plan.scaled(FEW), lab.plan.scaled(MANY)
    with lab.new_broker() as broker:
        broker.start()
        if lab.subject == RABBITMQ:
            few, many = (_rates(broker, max(size // RABBITMQ_DIVISOR, 1)) for size in sizes)
            return few.declared, many.declared, None, few.deleted, many.deleted, None
        runs = [[_rates(broker, size) for size in sizes] for _ in range(lab.plan.runs)]
    few, many = map(_medians, zip(*runs, strict=True))
    return [
        figure
        for of_few, of_many in zip(few, many, strict=True)
        for figure in (of_few, of_many, of_few / of_many)
    ]


def _worst_trip_deleting_exchange(broker: Broker, count: int, settle_s: float) -> float:
    channel = broker.connect().channel()
    set_up(channel, Fleet(count))
    found = beside(broker, lambda: channel.call("exchange.delete", exchange=EXCHANGE), settle_s)
    if channel.has_exchange(EXCHANGE):
        raise LoadFailed("the exchange is still there")
    return found.transient.worst_s


def _worst_trip_closing_owner(broker: Broker, count: int, settle_s: float) -> float:
    owner = broker.connect()
    queues = Queues(owner.channel(), count, exclusive=True)
    queues.declaring.make()
    found = beside(broker, owner.close, settle_s)
    queues.require(broker.connect().channel(), exist=False)
    return found.transient.worst_s


def _measure_removals(lab: Lab) -> Figures:
    count, settle_s = lab.plan.scaled(MANY), lab.plan.settle_s / 2
    with lab.new_broker() as broker:
        broker.start()
        return [
            measure(broker, count, settle_s)
            for measure in (_worst_trip_deleting_exchange, _worst_trip_closing_owner)
        ]


def _rate_rows(verb: str) -> tuple[Row, ...]:
    note = f"classic, 1/{RABBITMQ_DIVISOR} as many"
    return (
        *(Row(f"{verb} {size:,} queues", per_second, None, note) for size in (FEW, MANY)),
        # The larger tables no longer fit the processor's caches.
        Row(f"{MANY // FEW}x the queues: time to {verb} one", times, Target(Bound.AT_MOST, 2)),
    )


_REMOVAL_ROWS = (
    Row(f"worst trip: exchange with {MANY:,} bindings goes", seconds),
    Row(f"worst trip: owner of {MANY:,} queues leaves", seconds),
)
STUDIES = (
    Study("declare", (*_rate_rows("declare"), *_rate_rows("delete")), _measure_rates),
    Study("removals", _REMOVAL_ROWS, _measure_removals, subjects=(STOATMQ,)),
)
