"""What a cluster tells Prometheus and the API's callers, against what the manual says."""

import re
from collections.abc import Callable
from typing import Any

import pytest

from tests.admin.description import OF_A_CLUSTER, Description
from tests.harness.admin_api import Api
from tests.harness.cluster import Cluster, Node
from tests.harness.metrics import scrape, serve_metrics
from tests.harness.paths import EXAMPLES, REPOSITORY
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.stoatmq_only

PREFIX = "stoatmq_cluster_"
SERIES_NAME = re.compile(rf"{PREFIX}\w+")


def figures(node: Node) -> dict[str, float]:
    series = scrape(node).series
    return {
        name.removeprefix(PREFIX): samples[0][1]
        for name, samples in series.items()
        if name.startswith(PREFIX) and not samples[0][0]
    }


def check(node: Node, name: str) -> int:
    return Api(node).status("GET", f"/api/health/checks/{name}")


def test_metrics_and_checks_follow_the_cluster(make_cluster: Callable[..., Cluster]) -> None:
    cluster = make_cluster(cluster={"lease_seconds": 2})
    for node in cluster:
        serve_metrics(node)
    cluster.start()
    a, b, c = cluster
    manual = (REPOSITORY / "docs/monitoring.md").read_text()
    alerts = (EXAMPLES / "prometheus/alerts.yml").read_text()
    usual = {"in_service": 1, "halted": 0, "epoch": a.view()["epoch"], "min_in_sync": 2}
    for node in cluster:
        node.wait_for_view(lambda view: None not in [it["lag_bytes"] for it in view["members"]])
        page = scrape(node)
        names = set(filter(SERIES_NAME.match, page.series))
        assert names == set(SERIES_NAME.findall(manual)) >= set(SERIES_NAME.findall(alerts))
        assert figures(node) == usual | {"is_leader": node is a, "in_sync_nodes": 3}
        assert page.by(f"{PREFIX}member_in_sync", "node") == {"a": 1, "b": 1, "c": 1}
        assert ("rabbitmq_queues" in page.series) == (node is a)
    assert check(b, "node-is-quorum-critical") == 200

    c.kill()
    cluster.wait_until_whole(a, b)
    page = scrape(a)
    assert page.by(f"{PREFIX}member_in_sync", "node") == {"a": 1, "b": 1, "c": 0}
    assert page.value("stoatmq_alarm", alarm="in_sync") == 0
    assert (check(b, "node-is-quorum-critical"), check(b, "alarms")) == (503, 200)

    b.kill()
    wait_until(lambda: scrape(a).value("stoatmq_alarm", alarm="in_sync") == 1, "the alarm")
    a.wait_for_view(in_sync=["a"])
    assert figures(a) == usual | {"is_leader": 1, "in_sync_nodes": 1}
    assert (check(a, "alarms"), check(a, "is-in-service")) == (503, 200)

    cluster.etcd.kill()
    a.wait_for_view(in_service=False)
    assert figures(a)["in_service"] == 0
    assert (check(a, "is-in-service"), check(a, "ready-to-serve-clients")) == (503, 503)


def test_the_lag_is_what_a_follower_lacks(make_cluster: Callable[..., Cluster]) -> None:
    cluster = make_cluster("ab", cluster={"follower_timeout_ms": 600_000, "lease_seconds": 60})
    a, b = cluster
    serve_metrics(a)
    cluster.start()

    def lag_bytes() -> float:
        return scrape(a).value(f"{PREFIX}member_lag_bytes", node="b")

    channel = a.connect().channel()
    queue = channel.declare_queue("jobs", durable=True)
    b.pause()
    channel.publish("", queue, bytes(100_000), delivery_mode=2)
    wait_until(lambda: 100_000 <= lag_bytes() < 110_000, "the lag")
    b.resume()
    wait_until(lambda: lag_bytes() == 0, "the lag to end")


def test_the_api_answers_as_described(start_cluster: Callable[..., Cluster]) -> None:
    cluster = start_cluster("ab", cluster={"min_in_sync": 1})
    description = Description()

    def call(node: Node, method: str, path: str, status: int) -> Any:
        reply = Api(node).request(method, path)
        assert reply.status == status, reply.body
        response = description.root["paths"][path][method.lower()]["responses"][str(status)]
        description.check(reply.json, description.schema_of(response) or {}, path)
        return reply.json

    assert [call(node, "GET", "/api/cluster", 200)["node"] for node in cluster] == ["a", "b"]
    ending = call(cluster["b"], "POST", "/api/cluster/step-down", 202)
    assert (ending["leader"], cluster.leader(after_epoch=ending["epoch"]).name) == ("a", "b")
    cluster["a"].stop()
    cluster["b"].wait_for_view(in_sync=["b"], in_service=True)
    call(cluster["b"], "POST", "/api/cluster/step-down", 409)
    call(cluster["b"], "GET", "/api/cluster", 200)
    assert [it for it in description.unkept() if it.startswith(OF_A_CLUSTER)] == []
