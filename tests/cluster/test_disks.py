"""Nodes whose disk hangs, fills up or is damaged."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cluster.steps import LEASE_S, Start, hand_to, member
from tests.harness.admin_api import Api
from tests.harness.bodies import KIB, MIB
from tests.harness.channel import PERSISTENT
from tests.harness.cluster import Node
from tests.harness.errors import ConnectionClosed, Disconnected
from tests.harness.installing import require_tool
from tests.harness.small_disk import small_disk
from tests.store.steps import consume_all, open_publisher, store
from tests.store.test_damage import SIZE, middle_of_message

pytestmark = pytest.mark.stoatmq_only

TIMEOUT_S = 0.6
IMPATIENT = {"lease_seconds": LEASE_S, "follower_timeout_ms": int(TIMEOUT_S * 1000)}


@contextmanager
def hanging_disk(node: Node) -> Iterator[None]:
    """Its syncs don't return, while the rest of it runs on."""
    require_tool("strace")
    tampering = ["--trace=fsync,fdatasync", "--inject=fsync,fdatasync:delay_enter=100s"]
    command = ["strace", "--follow-forks", "--output=/dev/null", f"--attach={node.pid}", *tampering]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            if "attached" not in (words := tracer.stderr.readline()):
                pytest.skip(f"this system lets no tracer attach: {words}")
            yield
        finally:
            tracer.kill()


def test_a_node_whose_disk_hangs_is_left_behind(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=IMPATIENT)
    a, b, c = cluster
    channel = open_publisher(a, "jobs", "other")
    with hanging_disk(c):
        store(a, "jobs", [0], SIZE)
        # It reconnects, and must not get to hold commits up again.
        deadline = time.monotonic() + 2 * TIMEOUT_S
        while time.monotonic() < deadline:
            assert channel.offer("", "other", b"", delivery_mode=PERSISTENT)
            view = a.view()
            assert (view["in_sync"], member(view, c)["state"] == "following") == (["a", "b"], False)
    epoch = cluster.wait_until_whole().view()["epoch"]

    with hanging_disk(a):
        channel.send("queue.declare", queue="never confirmed", durable=True)
        assert cluster.leader(after_epoch=epoch) is not a
        store(b, "jobs", [1], SIZE)
        with pytest.raises((ConnectionClosed, Disconnected)):
            channel.receive("queue.declare-ok")
    cluster.wait_until_whole()
    consume_all(a, "jobs", range(2), SIZE)


def test_the_last_followers_hanging_disk_raises_the_alarm(start_cluster: Start) -> None:
    a, b = start_cluster("ab", cluster=IMPATIENT)
    channel = open_publisher(a, "jobs")
    with hanging_disk(b):
        channel.publish("", "jobs", b"waits", delivery_mode=PERSISTENT)
        a.wait_for_alarm("in_sync")
        assert a.view()["in_sync"] == ["a"]
    channel.wait_for_confirms()


def test_a_winner_whose_disk_hangs_makes_way(start_cluster: Start) -> None:
    cluster = start_cluster("ab", cluster=IMPATIENT | {"min_in_sync": 1})
    a, b = cluster
    store(a, "jobs", [0], SIZE)
    with hanging_disk(b):
        ending = Api(a).post("/api/cluster/step-down")
        a.wait_for_view(lambda view: view["epoch"] > ending["epoch"], leader="a", in_service=True)
        store(a, "jobs", [1], SIZE)
    cluster.wait_until_whole()
    consume_all(b, "jobs", range(2), SIZE)


def test_a_follower_whose_disk_has_filled_up_comes_back(
    make_cluster: Start, tmp_path: Path
) -> None:
    bulk, size = range(200), 100 * KIB
    with small_disk(tmp_path, 12 * MIB) as disk:
        cluster = make_cluster(cluster=IMPATIENT)
        a, _, c = cluster
        c.configure(database={"data_dir": str(disk.path / "data")})
        c.configure(flow={"disk_free_limit_bytes": 0})
        cluster.start()
        store(a, "bulk", bulk, size)
        assert a.view()["in_sync"] == ["a", "b"]
        consume_all(a, "bulk", bulk, size)
        store(a, "jobs", [0], SIZE)
        hand_to(cluster, c)
        consume_all(c, "jobs", [0], SIZE)
        c.stop()


def test_damage_on_the_leader_is_named_and_not_copied(start_cluster: Start) -> None:
    cluster = start_cluster("ab", cluster=IMPATIENT)
    a, b = cluster
    store(a, "jobs", range(600), SIZE)
    segment, offset = middle_of_message(a, 5)
    with segment.open("r+b") as file:
        file.seek(offset)
        file.write(b"damage")

    c = cluster.add_node("c")
    c.start()
    for node in (a, c):
        node.wait_for_log(segment.name)
    assert a.view()["in_sync"] == ["a", "b"]
    assert cluster.step_down() is b
    a.stop()
    a.wipe()
    a.start()
    hand_to(cluster, c)
    consume_all(c, "jobs", range(600), SIZE)
