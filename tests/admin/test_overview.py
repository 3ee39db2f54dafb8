"""The overview, the node and the health checks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.admin.test_queues import user_with
from tests.admin.test_sessions import ask_locally
from tests.configuration.steps import NO_DISK, NO_MEMORY, reload
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

CHECKS = "/api/health/checks/"
PROBES = ("is-in-service", "below-node-connection-limit", "ready-to-serve-clients")


def test_overview_and_node(api: Api, broker: Broker, channel: Channel, queue: str) -> None:
    channel.fill(queue, [b""] * 2)
    overview = api.wait_for("/api/overview", lambda got: got["queue_totals"]["messages_ready"] >= 2)
    assert overview["rabbitmq_version"].startswith("4.2.")
    assert overview["cluster_name"] == api.get("/api/cluster-name")["name"]
    assert {"direct", "topic"} <= {each["name"] for each in overview["exchange_types"]}
    ports = {(each["protocol"], each["port"]) for each in overview["listeners"]}
    assert {
        ("amqp", broker.port),
        ("stomp", broker.stomp_port),
        ("http", broker.http_port),
    } <= ports

    (node,) = api.wait_for("/api/nodes", lambda got: got[0]["mem_used"])
    assert (node["name"], node["running"], node["partitions"]) == (overview["node"], True, [])
    assert 0 < node["mem_used"] < node["mem_limit"]
    assert node["disk_free"] > node["disk_free_limit"]
    assert node["mem_alarm"] is node["disk_free_alarm"] is False
    assert api.get(at("nodes", node["name"]))["os_pid"] == node["os_pid"]
    assert api.status("GET", at("nodes", "nobody@nowhere")) == 404
    assert api.get("/api/version").startswith("4.2.")
    for path in ("extensions", "feature-flags", "deprecated-features", "deprecated-features/used"):
        assert isinstance(api.get(f"/api/{path}"), list)

    manager = user_with(api, "management")
    assert manager.status("GET", "/api/nodes") == 401
    assert "listeners" not in manager.get("/api/overview")
    assert user_with(api, "monitoring").status("GET", "/api/nodes") == 200


def test_health_checks(api: Api, broker: Broker) -> None:
    def ask(check: str) -> tuple[int, Any]:
        reply = api.request("GET", CHECKS + check)
        return reply.status, reply.json

    for check in (
        "alarms",
        "local-alarms",
        "virtual-hosts",
        "node-is-quorum-critical",
        "metadata-store/initialized",
        "metadata-store/initialized/with-data",
        "certificate-expiration/1/years",
        f"port-listener/{broker.port}",
        "protocol-listener/amqp091,STOMP,http",
    ):
        assert api.get(CHECKS + check)["status"] == "ok", check
    for probe in PROBES:
        assert Api(broker, "nobody").get(CHECKS + probe) == {"status": "ok"}
    assert Api(broker, "nobody").status("GET", CHECKS + "alarms") == 401

    status, verdict = ask("port-listener/1")
    assert (status, verdict["status"], verdict["missing"]) == (503, "failed", 1)
    assert broker.port in verdict["ports"]
    status, verdict = ask("protocol-listener/amqp,mqtt")
    assert (status, verdict["missing"], "amqp" in verdict["protocols"]) == (503, ["mqtt"], True)
    for bad in ("port-listener/x", "certificate-expiration/x/days", "certificate-expiration/1/eon"):
        assert ask(bad)[0] == 400, bad
    assert api.get(at("aliveness-test", "/")) == {"status": "ok"}
    assert api.status("GET", at("aliveness-test", "nowhere")) == 404


@pytest.mark.stoatmq_only
def test_totals_are_exact_and_keep_to_what_the_user_may_see(api: Api, stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    elsewhere = stoatmq.connect(vhost="other").channel(confirm=True)
    for name in ("a", "b"):
        channel.bind(channel.declare_queue(name), "amq.fanout")
    for number in range(300):
        elsewhere.send("queue.declare", queue=str(number), no_wait=True)
    elsewhere.offer("", "0")
    channel.offer("amq.fanout", "")
    channel.offer("", "nowhere")
    channel.publish("", "nowhere", mandatory=True)
    channel.receive("basic.return")
    channel.wait_for_confirms()
    channel.consume("a")
    channel.delivery()

    overview = api.get("/api/overview")
    counts = {"connections": 2, "channels": 2, "consumers": 1, "queues": 302, "stuck_queues": 2}
    assert overview["object_totals"] == counts | {"exchanges": len(api.get("/api/exchanges"))}
    totals = {"messages": 3, "messages_ready": 2, "messages_unacknowledged": 1}
    assert totals.items() <= overview["queue_totals"].items()
    stats = {"publish": 4, "confirm": 4, "drop_unroutable": 1, "return_unroutable": 1, "deliver": 1}
    assert stats.items() <= overview["message_stats"].items()
    assert api.get("/api/nodes")[0]["os_pid"] == str(stoatmq.pid)

    own = user_with(api, "management").get("/api/overview")
    assert (own["object_totals"]["queues"], own["object_totals"]["connections"]) == (2, 0)
    assert own["queue_totals"]["messages"] == own["message_stats"]["publish"] == 2
    api.delete(at("queues", "/", "a"))
    assert api.get("/api/overview")["message_stats"] == overview["message_stats"]


@pytest.mark.stoatmq_only
def test_alarms_and_certificates_fail_their_checks(
    start_stomp: Callable[..., StoatMQ], tmp_path: Path
) -> None:
    server = start_stomp({"security": Authority(tmp_path).security_settings()})
    api = Api(server)
    assert api.get("/api/overview")["alarms"] == []
    assert api.status("GET", CHECKS + "certificate-expiration/0/days") == 200
    for span in ("200/years", f"{10**30}/years"):
        expiring = api.request("GET", f"{CHECKS}certificate-expiration/{span}")
        ports = [each["port"] for each in expiring.json["expired"]]
        assert (expiring.status, ports) == (503, [server.stomp_tls_port])

    reload(server, flow=NO_MEMORY | NO_DISK)
    (node,) = api.wait_for(
        "/api/nodes", lambda got: got[0]["mem_alarm"] & got[0]["disk_free_alarm"]
    )
    assert [alarm["name"] for alarm in api.get("/api/overview")["alarms"]] == ["memory", "disk"]
    failed = api.request("GET", CHECKS + "alarms")
    assert (failed.status, failed.json["status"]) == (503, "failed")
    assert "publishers are blocked" in failed.reason
    assert failed.json["alarms"] == node["alarms"]


@pytest.mark.stoatmq_only
def test_a_full_broker_is_not_ready(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(network={"max_connections": 2})

    def verdicts() -> list[str]:
        return [ask_locally(server.data_dir, CHECKS + probe)["status"] for probe in PROBES]

    server.connect()
    last = server.connect()
    assert verdicts() == ["ok", "failed", "failed"]
    last.close()
    wait_until(lambda: verdicts() == ["ok"] * 3, "room for one more")
