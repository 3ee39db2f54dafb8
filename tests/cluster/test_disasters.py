"""What halts a node, and the way out by forced promotion."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.cluster.steps import (
    HASTY,
    Start,
    kill_at_once,
    require_no_leader,
    restore_data,
    save_data,
    wait_for_halt,
)
from tests.harness.cluster import Node
from tests.harness.etcd import Etcd
from tests.harness.installing import run_tool
from tests.store.steps import consume_all, store
from tests.store.test_damage import contents_of

pytestmark = pytest.mark.stoatmq_only

SIZE = 100


def save_etcd(etcd: Etcd, backup: Path) -> None:
    etcd.send_signal(signal.SIGSTOP)
    try:
        run_tool(["cp", "--recursive", "--sparse=always", etcd.data_dir, backup])
    finally:
        etcd.send_signal(signal.SIGCONT)


def replace_etcd(etcd: Etcd, backup: Path | None) -> None:
    etcd.kill()
    shutil.rmtree(etcd.data_dir)
    if backup:
        shutil.move(backup, etcd.data_dir)
    etcd.start()


def start_into_halt(node: Node) -> str:
    """Requires that it leaves its store alone. Returns the reason, and the node stopped."""
    before = contents_of(node.data_dir)
    node.start()
    reason = wait_for_halt(node)
    node.stop()
    after = contents_of(node.data_dir)
    assert [path for path in before | after if before.get(path) != after.get(path)] == []
    return reason


def test_a_stale_node_leads_only_by_force(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=HASTY)
    a, b, c = cluster
    store(a, "jobs", [0], SIZE)
    c.stop()
    store(a, "jobs", [1], SIZE)
    assert "leader" in c.command("cluster", "promote", "--force", status=1)
    kill_at_once(cluster)
    c.start()
    require_no_leader(c)
    assert "is locked" in c.command("cluster", "promote", "--force", status=1)
    c.stop()

    before = cluster.etcd.contents()
    warning = c.command("cluster", "promote", status=1)
    assert "lost" in warning
    assert "--force" in warning
    assert cluster.etcd.contents() == before
    assert "lost" in c.command("cluster", "promote", "--force")
    cluster.start_nodes(a, b)
    require_no_leader(a, b)
    c.start()
    assert cluster.wait_until_whole() is c
    store(c, "jobs", [2], SIZE)
    consume_all(cluster.step_down(), "jobs", [0, 2], SIZE)


@pytest.mark.parametrize("fate", ["lost", "restored"])
def test_a_lost_or_restored_etcd_halts_every_node(
    start_cluster: Start, tmp_path: Path, fate: str
) -> None:
    cluster = start_cluster("ab", cluster=HASTY)
    (a, b), etcd = cluster, cluster.etcd
    save_etcd(etcd, tmp_path / "etcd")
    store(cluster.step_down(), "jobs", [0], SIZE)
    epoch = cluster.wait_until_whole().view()["epoch"]

    replace_etcd(etcd, tmp_path / "etcd" if fate == "restored" else None)
    cause = "epoch" if fate == "restored" else "etcd"
    for node in cluster:
        assert cause in wait_for_halt(node)
    a.stop()
    assert cause in start_into_halt(a)
    # The leases that a restored etcd brought back must end first.
    etcd.wait_for_no_leases()

    a.command("cluster", "promote", "--force")
    a.start()
    assert a.wait_for_view(in_service=True)["epoch"] > epoch
    assert b.view()["halted"]
    b.restart()
    assert cluster.wait_until_whole() is a
    consume_all(cluster.step_down(), "jobs", [0], SIZE)


@pytest.mark.parametrize("put_back", ["volume", "etcd"])
def test_nodes_halt_before_they_cut_what_is_committed(
    start_cluster: Start, tmp_path: Path, put_back: str
) -> None:
    cluster = start_cluster(cluster=HASTY)
    (a, b, c), etcd = cluster, cluster.etcd
    store(a, "jobs", [0], SIZE)
    if put_back == "volume":
        save_data(c)
    else:
        save_etcd(etcd, tmp_path / "etcd")
        c.stop()
    store(cluster.leader(), "jobs", [1], SIZE)
    time.sleep(1)  # the log notes its last commit after a quarter of a second of quiet
    kill_at_once(cluster)
    if put_back == "volume":
        restore_data(c, as_snapshot=True)
    else:
        replace_etcd(etcd, tmp_path / "etcd")

    # Nothing tells c that it is behind.
    c.start()
    c.wait_for_view(role="leader")
    b.start()
    assert "committed" in wait_for_halt(b)
    c.wait_for_view(in_sync=["c"])
    b.restart()
    assert "committed" in wait_for_halt(b)

    for node in (b, c):
        node.stop()
    b.command("cluster", "promote", "--force")
    cluster.start_nodes(a, b, c)
    cluster.wait_until_whole()
    consume_all(c, "jobs", range(2), SIZE)


def test_data_from_elsewhere_halts_a_node(start_cluster: Start) -> None:
    ours = start_cluster("a", cluster={"min_in_sync": 1})
    single, stranger = ours.add_node("single"), ours.add_node("stranger")
    section = single.settings.pop("cluster")
    single.start()
    store(single, "jobs", [0], SIZE)
    single.stop()
    single.configure(cluster=section)

    # Two clusters share one etcd by their prefixes.
    stranger.configure(cluster={"etcd_prefix": "/stoatmq-2"})
    stranger.command("cluster", "bootstrap")
    stranger.start()
    stranger.wait_for_view(leader="stranger", in_sync=["stranger"], in_service=True)
    store(stranger, "jobs", [1], SIZE)
    stranger.stop()
    stranger.configure(cluster={"etcd_prefix": "/stoatmq"})

    assert "single broker" in start_into_halt(single)
    assert "another cluster" in start_into_halt(stranger)
    assert ours.wait_until_whole() is ours["a"]
    assert not ours["a"].connect().channel().has_queue("jobs")
