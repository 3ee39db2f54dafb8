"""Quiet clients, whose round trips show how long a broker's work for others keeps them waiting."""

import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT

PAUSE_S = 0.001


class Span(NamedTuple):
    """On the monotonic clock."""

    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def overlaps(self, other: "Span") -> bool:
        return self.start_s <= other.end_s and other.start_s <= self.end_s


class Waits(NamedTuple):
    p99_s: float
    worst_s: float

    @classmethod
    def of(cls, trips: list[Span], work: Span) -> "Waits":
        """The percentile is of the trips during `work`, or of all if it fell between two."""
        during = [trip for trip in trips if trip.overlaps(work)] or trips
        lengths = sorted(trip.length_s for trip in during)
        p99_s = lengths[math.ceil(len(lengths) * 0.99) - 1]
        return cls(p99_s, max(trip.length_s for trip in trips))


class Disturbance(NamedTuple):
    transient: Waits
    persistent: Waits


class QuietClient:
    """Sends itself one small message at a time, on a connection and a queue of its own."""

    def __init__(self, broker: Broker, *, is_persistent: bool) -> None:
        self._is_persistent = is_persistent
        self._channel = broker.connect().channel(confirm=is_persistent)
        self._queue = self._channel.declare_queue(durable=is_persistent)
        self._channel.consume(self._queue)
        self._round_trip()  # the first waits for whatever its setting up left to do

    def round_trips(self, until: threading.Event) -> list[Span]:
        trips = [self._round_trip()]
        while not until.wait(PAUSE_S):
            trips.append(self._round_trip())
        self._channel.connection.drop()
        return trips

    def _round_trip(self) -> Span:
        channel, mode = self._channel, PERSISTENT if self._is_persistent else 1
        start_s = time.monotonic()
        channel.publish("", self._queue, b"quiet", delivery_mode=mode)
        delivery = channel.delivery()
        if self._is_persistent:
            channel.wait_for_confirms()
        trip = Span(start_s, time.monotonic())
        channel.ack(delivery.delivery_tag)
        return trip


def beside(broker: Broker, work: Callable[[], object], after_s: float = 0) -> Disturbance:
    """The clients go on for `after_s`, as the broker tidies up afterwards.

    If only a part of `work` is the job in question, it returns that part's `Span`.
    """
    os.sync()
    clients = [QuietClient(broker, is_persistent=kind) for kind in (False, True)]
    is_over = threading.Event()
    with ThreadPoolExecutor(len(clients)) as pool:
        trips = [pool.submit(client.round_trips, is_over) for client in clients]
        try:
            start_s = time.monotonic()
            part = work()
            span = part if isinstance(part, Span) else Span(start_s, time.monotonic())
            time.sleep(after_s)
        finally:
            is_over.set()
    return Disturbance(*(Waits.of(each.result(), span) for each in trips))
