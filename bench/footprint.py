"""Measures a broker's process: memory, and the time until it serves.

Each function takes a broker that has never been started, and returns its rows' figures.
"""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.harness.broker import Broker
from tests.harness.client import Connection
from tests.harness.ports import is_listening

from .load import LoadTool
from .scenarios import BACKLOG_BODY_BYTES

SHORTEST_PAUSE_S = 0.0005
BACKLOG_NAME = "backlog"
BACKLOG_QUEUE = f"bench-{BACKLOG_NAME}-0"
FILL_OPTIONS = ("--confirms", 10_000)
DRAIN_OPTIONS = ("--prefetch", 10_000, "--ack-every", 1000)


class Filled(NamedTuple):
    broker: Broker
    length: int
    memory_bytes: float
    fill_s: float


class Backlog(NamedTuple):
    memory_bytes: float
    first_delivery_s: float
    drain_s: float


def idle(broker: Broker, settle_s: float) -> tuple[float, ...]:
    start_s = time_start(broker)
    time.sleep(settle_s)
    return broker.rss_bytes(), start_s


def connections(broker: Broker, tool: LoadTool, count: int, settle_s: float) -> tuple[float, ...]:
    broker.start()
    time.sleep(settle_s)
    before_bytes = broker.rss_bytes()
    with tool.idle_connections(broker.url, count):
        time.sleep(settle_s)
        return ((broker.rss_bytes() - before_bytes) / count,)


def fill_backlog(broker: Broker, tool: LoadTool, count: int) -> Filled:
    """Leaves the broker killed, for `recover_backlog`."""
    broker.start()
    fill = tool.run(*backlog_options(broker), "--fill", count, "--persistent", *FILL_OPTIONS)
    # Read at once: waiting would let the broker tidy up for the kill.
    filled_bytes = broker.rss_bytes()
    broker.kill()
    return Filled(broker, count, filled_bytes, fill["seconds"])


def recover_backlog(filled: Filled, tool: LoadTool, settle_s: float, *, verify: bool) -> Backlog:
    broker = filled.broker
    first_delivery_s = time_start(broker, _await_first_delivery)
    time.sleep(settle_s)
    memory_bytes = max(filled.memory_bytes, broker.rss_bytes())
    drain = (*backlog_options(broker), "--drain", filled.length, *DRAIN_OPTIONS)
    drain_s = tool.run(*drain)["seconds"] if verify else math.nan
    return Backlog(memory_bytes, first_delivery_s, drain_s)


def backlog_options(broker: Broker, body_bytes: int = BACKLOG_BODY_BYTES) -> tuple[object, ...]:
    return "--url", broker.url, "--name", BACKLOG_NAME, "--size", body_bytes


def _await_first_delivery(connection: Connection) -> None:
    """Leaves it unacknowledged, so that it goes back to the queue."""
    channel = connection.channel()
    channel.qos(1)
    channel.consume(BACKLOG_QUEUE)
    channel.delivery()


def time_start(broker: Broker, then: Callable[[Connection], object] = lambda _: None) -> float:
    """From launching the broker until a client has logged in and done `then`.

    The client knocks from a thread of its own, since the launcher polls too coarsely to time by.
    """
    launch_is_over = threading.Event()

    def knock() -> float:
        while not launch_is_over.is_set() and not is_listening(broker.port):
            time.sleep(max(SHORTEST_PAUSE_S, (time.monotonic() - launch_s) / 100))
        connection = broker.connect()
        then(connection)
        served_s = time.monotonic()
        connection.close()
        return served_s - launch_s

    with ThreadPoolExecutor(1) as pool:
        launch_s = time.monotonic()
        client = pool.submit(knock)
        try:
            broker.start()
        finally:
            launch_is_over.set()
        return client.result()
