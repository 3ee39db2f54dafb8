"""Measures how long quiet clients are kept waiting while many queues are listed and scraped."""

import base64
import http.client
from contextlib import closing

from tests.harness.metrics import metrics_port, serve_metrics
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

from .load import LoadFailed
from .quiet import beside
from .results import KIB
from .scale import declare_all

REPEATS = 3
GUEST = {"Authorization": "Basic " + base64.b64encode(b"guest:guest").decode()}


def measure(broker: StoatMQ, count: int, settle_s: float) -> tuple[float, ...]:
    """Takes a broker that has never been started. The figures are in the order of their rows."""

    def worst_s(port: int, path: str) -> float:
        def work() -> None:
            for _ in range(REPEATS):
                _download(broker.host, port, path)

        return beside(broker, work).transient.worst_s

    serve_metrics(broker)
    broker.start()
    declare_all(broker.connect().channel(), [f"bench-idle-{number}" for number in range(count)])
    beside(broker, lambda: None, settle_s)  # for the checkpoint that this sets off
    return (
        beside(broker, lambda: None, settle_s).transient.worst_s,
        worst_s(broker.http_port, "/api/queues"),
        worst_s(broker.http_port, "/api/queues?sort=messages&page=1"),
        worst_s(broker.http_port, "/api/overview"),
        worst_s(metrics_port(broker), "/metrics"),
    )


def _download(host: str, port: int, path: str) -> None:
    """Keeps nothing, since parsing it would hold up the quiet clients' threads."""
    with closing(http.client.HTTPConnection(host, port, timeout=PATIENCE_S)) as client:
        client.request("GET", path, headers=GUEST)
        response = client.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise LoadFailed(f"GET {path} got {response.status}")
        while response.read(64 * KIB):
            pass
