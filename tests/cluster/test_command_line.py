"""`stoatmq cluster status` and `step-down`, and the other commands on the nodes of a cluster."""

from collections.abc import Callable

import pytest

from tests.admin.command_line import Command, record, rows
from tests.harness.admin_api import Api
from tests.harness.cluster import Cluster, Node
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

Start = Callable[..., Cluster]


def locally(node: StoatMQ) -> Command:
    return Command(node.binary, node.directory).at("--data-dir", node.data_dir)


def by_url(node: Node) -> Command:
    return locally(node).at("--url", f"http://{node.host}:{node.http_port}")


def test_status_and_step_down_work_through_any_node(cluster: Cluster) -> None:
    epoch = cluster["a"].view()["epoch"]
    for node in cluster:
        node.wait_for_view(lambda view: [it["lag_bytes"] for it in view["members"]] == [0, 0, 0])
        for cli in locally(node), by_url(node):
            text = cli("cluster", "status")
            assert record(text) == {
                "Node": node.name,
                "Role": "leader" if node.name == "a" else "follower",
                "Leader": "a",
                "Epoch": str(epoch),
                "In service": "yes",
                "In sync": "a, b, c",
                "Needed in sync": "2",
            }
            assert [list(row.values()) for row in rows(text, "Nodes")] == [
                ["a", "leading", "yes", "0 B"],
                ["b", "following", "yes", "0 B"],
                ["c", "following", "yes", "0 B"],
            ]
    assert locally(cluster["b"]).json("cluster", "status") == cluster["b"].view()
    assert record(locally(cluster["b"])("status"))["Queues"] == "0"

    said = locally(cluster["a"])("cluster", "step-down")
    second = cluster["a"].view()["leader"]
    assert second != "a"
    assert said == f"{second} has taken over from a.\n"

    cluster.wait_until_whole()
    Api(cluster["a"]).put("/api/users/watcher", {"password": "p", "tags": "monitoring"})
    as_watcher = ("cluster", "step-down", "--user", "watcher")
    refusal = by_url(cluster["a"])(*as_watcher, status=4, environment={"STOATMQ_PASSWORD": "p"})
    assert "administrator" in refusal
    ended = by_url(cluster["a"]).json("cluster", "step-down")
    assert ended["in_service"]
    assert ended["leader"] == cluster.leader().name != second


def test_a_leader_that_is_alone_says_so_and_stays(start_cluster: Start) -> None:
    cli = locally(start_cluster("a")["a"])
    assert cli("cluster", "status").startswith("Too few nodes are in sync, so publishers of")
    assert [row["NAME"] for row in rows(cli("status"), "Alarms")] == ["in_sync"]
    assert "in sync" in cli("cluster", "step-down", status=4)
    assert cli.json("cluster", "status")["role"] == "leader"


def test_a_halted_node_says_so(start_cluster: Start) -> None:
    cluster = start_cluster("a")
    node = cluster["a"]
    cluster.etcd.call("kv/deleterange", key=b"/", range_end=b"0")
    reason = node.wait_for_view(halted=True)["reason"]
    text = locally(node)("cluster", "status")
    assert text.startswith("This node has halted")
    assert reason in text


def test_reload_is_for_the_node_whose_socket_is_used(start_cluster: Start) -> None:
    a, b = start_cluster("ab")
    b.configure(cluster={"min_in_sync": 1})
    b.write_config()
    assert locally(b)("reload") == "Needs a restart: cluster.min_in_sync\nReloaded.\n"
    assert locally(a)("reload") == by_url(b)("reload") == "Reloaded.\n"
    assert b.view()["min_in_sync"] == 2


def test_a_node_without_service_says_why(make_cluster: Start) -> None:
    cluster = make_cluster("a")
    node = cluster["a"]
    cluster.etcd.start()
    cluster.start_nodes(node)
    reason = node.wait_for_view(lambda view: "bootstrap" in view["reason"])["reason"]
    for cli in locally(node), by_url(node):
        shown = record(cli("cluster", "status"))
        assert (shown["In service"], shown["Reason"]) == ("no", reason)
        assert "Leader" not in shown
        assert reason in cli("cluster", "step-down", status=4)
        assert reason in cli("queues", status=4)
        checks = rows(cli("health", status=1))
        assert [(row["STATUS"], reason in row["REASON"]) for row in checks] == [
            ("failed", True)
        ] * 3


def test_step_down_fails_if_nobody_takes_over(start_cluster: Start) -> None:
    cluster = start_cluster("ab", cluster={"lease_seconds": 30})
    cluster.etcd.kill()
    result = locally(cluster["a"]).run("cluster", "step-down", "--timeout", "1")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("stoatmq cluster: no new leader serves after 1 s: ")
    for node in cluster:
        node.kill()


def test_a_single_broker(stoatmq: StoatMQ) -> None:
    cli = locally(stoatmq)
    assert record(cli("cluster", "status")) == {"Role": "single"}
    assert "cluster" in cli("cluster", "step-down", status=4).removeprefix("stoatmq cluster")
    assert "say status, step-down, bootstrap or promote" in cli("cluster", status=2)
    assert "put bootstrap before the options" in cli("cluster", "bootstrap", status=2)
    for action in "status", "step-down", "bootstrap", "promote":
        assert f"\n  stoatmq cluster {action}" in cli("cluster", "--help")
