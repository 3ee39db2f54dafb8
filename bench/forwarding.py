"""Sends one backlog to RabbitMQ's STOMP port: with the load tool, or through a route of StoatMQ.

Each function returns messages a second, once it has verified what RabbitMQ holds.
"""

import os
import time

from tests.harness.admin_api import route_status
from tests.harness.broker import Broker
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

from .footprint import BACKLOG_NAME, BACKLOG_QUEUE, DRAIN_OPTIONS, FILL_OPTIONS, backlog_options
from .load import LoadFailed, LoadTool
from .scenarios import FORWARD_BODY_BYTES, FORWARD_RECEIPTS

ROUTE = "bench"
POLL_S = 0.02
SLOWEST_PER_SECOND = 500


def send_directly(remote: Broker, tool: LoadTool, count: int, queue_type: str) -> float:
    where = ("--url", f"stomp://{remote.host}:{remote.stomp_port}", "--name", BACKLOG_NAME)
    load = ("--size", FORWARD_BODY_BYTES, "--persistent", "--confirms", FORWARD_RECEIPTS)
    _prepare(remote, queue_type)
    report = tool.run(*where, *load, "--fill", count, "--queue-type", queue_type)
    _verify(remote, tool, count)
    return count / float(report["seconds"])


def forward(local: StoatMQ, remote: Broker, tool: LoadTool, count: int, queue_type: str) -> float:
    """Takes a `local` that has never been started. Its start with the backlog is timed too."""
    local.start()
    queue = backlog_options(local, FORWARD_BODY_BYTES)
    tool.run(*queue, "--fill", count, "--persistent", *FILL_OPTIONS)
    local.stop()
    destination = {
        "kind": "stomp",
        "host": remote.host,
        "port": remote.stomp_port,
        "virtual_host": "/",
        "username": "guest",
        "password": "guest",
        "destination": f"/queue/{BACKLOG_QUEUE}",
        "headers": {"x-queue-type": queue_type},
        "max_in_flight": FORWARD_RECEIPTS,
    }
    route = {"source": {"queue": BACKLOG_QUEUE}, "destination": destination}
    local.configure(routes={ROUTE: route})
    _prepare(remote, queue_type)

    start_s = time.monotonic()
    local.start()
    while (status := route_status(local, ROUTE))["forwarded"] < count:
        if status["last_error"]:
            raise LoadFailed(status["last_error"])
        if time.monotonic() - start_s > PATIENCE_S + count / SLOWEST_PER_SECOND:
            raise LoadFailed(f"the route stalled after {status['forwarded']} messages")
        time.sleep(POLL_S)
    span_s = time.monotonic() - start_s
    _verify(remote, tool, count)
    return count / span_s


def _prepare(remote: Broker, queue_type: str) -> None:
    """Makes the queue beforehand, so that neither sender is charged for that."""
    arguments = {"x-queue-type": queue_type}
    remote.connect().channel().declare_queue(BACKLOG_QUEUE, durable=True, arguments=arguments)
    remote.drop_connections()
    os.sync()


def _verify(remote: Broker, tool: LoadTool, count: int) -> None:
    """Deletes the queue too."""
    tool.run(*backlog_options(remote, FORWARD_BODY_BYTES), "--drain", count, *DRAIN_OPTIONS)
