"""What STOMP's three series count."""

import urllib.request
from collections.abc import Callable

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S, wait_until
from tests.stomp.test_events import flood, read_flood

pytestmark = pytest.mark.stoatmq_only


class Series:
    def __init__(self, make_stoatmq: Callable[..., StoatMQ]) -> None:
        self.server = make_stoatmq(stomp={"enable": True})
        self.address = f"{self.server.host}:{self.server.reserve_port()}"
        self.server.configure(metrics={"prometheus_listen": self.address})
        self.server.start()

    def read(self, name: str) -> float:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.address}/metrics", timeout=PATIENCE_S) as response:
            lines = response.read().decode().splitlines()
        (line,) = (line for line in lines if line.startswith(f"stoatmq_stomp_{name} "))
        return float(line.split()[1])

    def count(self, operation: str, status: str = "success") -> float:
        return self.read(f'operations_total{{operation="{operation}",status="{status}"}}')

    def duration(self, part: str, operation: str) -> float:
        return self.read(f'operation_duration_seconds_{part}{{operation="{operation}"}}')


def test_operations_are_counted_by_how_they_end(make_stoatmq: Callable[..., StoatMQ]) -> None:
    series = Series(make_stoatmq)
    server = series.server
    client = server.connect_stomp()
    client.subscribe("/queue/a", ack="client-individual")
    client.send("/queue/a")
    client.ack(client.message())
    client.send("/query/nobody", reply_to="/temp-queue/r")
    client.message()
    assert series.read("connections") == 1
    with client.refused("invalid destination"):
        client.send("/topic/*")
    with (stranger := server.dial_stomp()).refused("Bad CONNECT"):
        stranger.handshake(passcode="wrong")
    with (confused := server.connect_stomp()).refused("Bad command"):
        confused.post("SING")

    successes = {"connect": 2, "subscribe": 1, "send": 2, "ack": 1, "message": 2, "nack": 0}
    assert {name: series.count(name) for name in successes} == successes
    errors = {"connect": 1, "send": 1, "request": 1, "invalid": 1, "ack": 0}
    assert {name: series.count(name, "error") for name in errors} == errors
    for name in ("subscribe", "request"):
        assert series.duration("count", name) == 1
        assert series.duration("sum", name) > 0
    assert 1 <= series.duration("count", "send") <= 3
    wait_until(lambda: series.read("connections") == 0, "the connections to end")

    stalled = server.connect_stomp()
    stalled.subscribe("/topic/a")
    flood(server, "/topic/a")
    dropped = series.count("message", "dropped")
    assert dropped == sum(end - start for start, end in read_flood(stalled)) > 0
