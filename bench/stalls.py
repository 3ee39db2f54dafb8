"""Measures how long quiet clients are kept waiting while StoatMQ does heavy work for another."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ

from .footprint import BACKLOG_QUEUE, DRAIN_OPTIONS, FILL_OPTIONS, backlog_options
from .load import LoadFailed, LoadTool

PAUSE_S = 0.001
LARGE_MESSAGE_OPTIONS = ("--count", 1, "--persistent", "--confirms", 1, "--prefetch", 1)


class QuietClient:
    """Sends itself one small message at a time, on a connection and a queue of its own."""

    def __init__(self, broker: StoatMQ, *, is_persistent: bool) -> None:
        self._is_persistent = is_persistent
        self._channel = broker.connect().channel(confirm=is_persistent)
        self._queue = self._channel.declare_queue(durable=is_persistent)
        self._channel.consume(self._queue)
        self._round_trip_s()  # the first waits for whatever its setting up left to do

    def worst_round_trip_s(self, until: threading.Event) -> float:
        worst_s = self._round_trip_s()
        while not until.wait(PAUSE_S):
            worst_s = max(worst_s, self._round_trip_s())
        return worst_s

    def _round_trip_s(self) -> float:
        channel, mode = self._channel, PERSISTENT if self._is_persistent else 1
        start_s = time.monotonic()
        channel.publish("", self._queue, b"quiet", delivery_mode=mode)
        delivery = channel.delivery()
        if self._is_persistent:
            channel.wait_for_confirms()
        span_s = time.monotonic() - start_s
        channel.ack(delivery.delivery_tag)
        return span_s


def measure(
    broker: StoatMQ, tool: LoadTool, count: int, large_bytes: int, settle_s: float
) -> tuple[float, ...]:
    """Takes a broker that has never been started. The figures are in the order of their rows."""

    def fill() -> None:
        tool.run(*backlog_options(broker), "--fill", count, "--persistent", *FILL_OPTIONS)

    def drain() -> None:
        tool.run(*backlog_options(broker), "--drain", count, *DRAIN_OPTIONS)

    def purge() -> None:
        purged = broker.connect().channel().call("queue.purge", queue=BACKLOG_QUEUE).message_count
        if purged != count:
            raise LoadFailed(f"the purge counted {purged} messages, not {count}")

    def pass_large_message(url: str) -> None:
        tool.run("--url", url, "--size", large_bytes, *LARGE_MESSAGE_OPTIONS)

    def during(work: Callable[[], None]) -> list[float]:
        return worst_round_trips_s(broker, work, settle_s)

    broker.start()
    at_rest = during(lambda: None)
    over_amqp = during(lambda: pass_large_message(broker.url))
    over_stomp = during(lambda: pass_large_message(f"stomp://{broker.host}:{broker.stomp_port}"))
    fill()
    _restart_cold(broker)
    draining = during(drain)
    fill()
    return *at_rest, *draining, *during(purge), *over_amqp, *over_stomp


def worst_round_trips_s(broker: StoatMQ, work: Callable[[], None], after_s: float) -> list[float]:
    """Transient, then persistent. They go on for `after_s`, as the broker tidies up afterwards."""
    os.sync()
    clients = [QuietClient(broker, is_persistent=kind) for kind in (False, True)]
    is_over = threading.Event()
    with ThreadPoolExecutor(len(clients)) as pool:
        worst = [pool.submit(client.worst_round_trip_s, is_over) for client in clients]
        try:
            work()
            time.sleep(after_s)
        finally:
            is_over.set()
    broker.drop_connections()
    return [each.result() for each in worst]


def _restart_cold(broker: StoatMQ) -> None:
    """With none of the log in the page cache."""
    broker.stop()
    for path in broker.segments():
        with path.open("rb") as segment:
            os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    broker.start()
