"""Who is in the set, and what happens when too few are."""

import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from tests.cluster.steps import (
    HASTY,
    PATIENT,
    Start,
    member,
    require_no_leader,
    require_silence,
    wait_for_outage,
    wait_for_state,
)
from tests.harness.admin_api import Api
from tests.harness.channel import PERSISTENT
from tests.harness.cluster import ETCD, Node
from tests.harness.errors import ConnectionClosed, Disconnected
from tests.harness.installing import require_tool
from tests.harness.relays import Relays
from tests.store.steps import consume_all, open_publisher, store

pytestmark = pytest.mark.stoatmq_only

QUORUM_CRITICAL = "/api/health/checks/node-is-quorum-critical"


@contextmanager
def hanging_disk(node: Node) -> Iterator[None]:
    """Its syncs don't return, while the rest of it runs on."""
    require_tool("strace")
    tampering = ["--trace=fdatasync", "--inject=fdatasync:delay_enter=100s", "--output=/dev/null"]
    command = ["strace", "--follow-forks", f"--attach={node.pid}", *tampering]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            if "attached" not in (words := tracer.stderr.readline()):
                pytest.skip(f"this system lets no tracer attach: {words}")
            yield
        finally:
            tracer.kill()


def test_a_closed_follower_is_dropped_at_once_but_in_etcd_first(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=PATIENT | {"lease_seconds": 60})
    a, b, c = cluster
    channel = open_publisher(a, "jobs")
    assert Api(b).status("GET", QUORUM_CRITICAL) == 200

    # The write reaches etcd, and the leader can't know what became of it.
    cluster.etcd.send_signal(signal.SIGSTOP)
    try:
        c.kill()
        channel.publish("", "jobs", b"waits", delivery_mode=PERSISTENT)
        require_silence(channel.connection)
    finally:
        cluster.etcd.send_signal(signal.SIGCONT)
    channel.wait_for_confirms()
    assert a.view()["in_sync"] == ["a", "b"]
    assert Api(b).status("GET", QUORUM_CRITICAL) == 503


def test_a_returning_follower_is_waited_for_before_etcd_has_it(
    start_cluster: Start, relays: Relays
) -> None:
    cluster = start_cluster(through=relays, cluster=PATIENT | {"lease_seconds": 60})
    a, _, c = cluster
    c.stop()
    store(a, "jobs", [0], 100)
    channel = open_publisher(a)
    relays.cut("a", ETCD)
    c.start()
    assert not wait_for_state(a, c, "following")["in_sync"]
    relays.cut("a", "c")
    channel.publish("", "jobs", b"waits", delivery_mode=PERSISTENT)
    require_silence(channel.connection)
    relays.heal()
    channel.wait_for_confirms()
    assert cluster.wait_until_whole() is a


def test_a_silent_follower_is_dropped_and_comes_back(start_cluster: Start, relays: Relays) -> None:
    cluster = start_cluster(through=relays, cluster={"follower_timeout_ms": 1500})
    a, _, c = cluster
    store(a, "jobs", [0], 100)
    relays.cut("a", "c")
    start_s = time.monotonic()
    store(a, "jobs", [1], 100)
    assert time.monotonic() - start_s > 0.75
    assert a.view()["in_sync"] == ["a", "b"]
    assert not member(c.wait_for_view(in_sync=["a", "b"]), c)["in_sync"]

    relays.heal()
    assert cluster.wait_until_whole() is a
    assert wait_for_state(a, c, "following")["in_sync"]
    a.wait_for_view(lambda view: member(view, c)["lag_bytes"] == 0)


def test_too_few_block_persistent_messages_and_nothing_else(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=HASTY | {"min_in_sync": 3})
    a, b, c = cluster
    store(a, "jobs", range(3), 100)
    publisher, other = open_publisher(b, "later"), open_publisher(b, "fleeting")
    sender, early = b.connect_stomp(), open_publisher(b, "early")
    c.kill()
    early.publish("", "early", b"before the alarm", delivery_mode=PERSISTENT)
    a.wait_for_alarm("in_sync")
    assert a.view()["in_sync"] == ["a", "b"]

    publisher.publish("", "later", b"by AMQP", delivery_mode=PERSISTENT)
    sender.post("SEND", None, b"by STOMP", destination="/queue/later", receipt="sent")
    publisher.connection.control.receive("connection.blocked")
    assert other.offer("", "fleeting", b"transient")
    consume_all(b, "jobs", range(3), 100)
    require_silence(sender, early.connection)
    assert other.inspect("later").message_count == 0

    c.start()
    publisher.connection.control.receive("connection.unblocked")
    publisher.wait_for_confirms()
    early.wait_for_confirms()
    assert sender.receipt() == "sent"
    assert a.view()["in_sync"] == [*"abc"]
    a.wait_for_alarm("in_sync", is_on=False)


def test_one_node_can_be_enough_and_then_the_other_is_stale(start_cluster: Start) -> None:
    cluster = start_cluster("ab", cluster=HASTY | {"min_in_sync": 1})
    a, b = cluster
    b.kill()
    store(a, "jobs", [0], 100)
    refusal = Api(a).request("POST", "/api/cluster/step-down", {})
    assert (refusal.status, "in sync" in refusal.reason) == (409, True)

    a.stop()
    b.start()
    require_no_leader(b)
    wait_for_outage(b)
    a.start()
    assert cluster.wait_until_whole() is a
    consume_all(cluster.step_down(), "jobs", [0], 100)


def test_a_leader_without_etcd_stops_before_another_starts(
    start_cluster: Start, relays: Relays
) -> None:
    cluster = start_cluster(through=relays, cluster=HASTY)
    a, b, c = cluster
    connection = a.connect()
    relays.cut("a", ETCD)
    b.wait_for_view(lambda view: view["leader"] in {"b", "c"})
    assert connection.has_ended()
    assert a.view()["role"] == "follower"
    with pytest.raises((ConnectionClosed, Disconnected)):
        connection.wait_for_close()
    store(c, "jobs", [0], 100)
    relays.heal()
    assert cluster.wait_until_whole() is not a
    consume_all(a, "jobs", [0], 100)


def test_a_node_whose_disk_hangs_is_left_behind(start_cluster: Start) -> None:
    cluster = start_cluster(cluster={"follower_timeout_ms": 600})
    a, b, c = cluster
    with hanging_disk(c):
        store(a, "jobs", [0], 100)
        assert a.view()["in_sync"] == ["a", "b"]
    epoch = cluster.wait_until_whole().view()["epoch"]

    channel = open_publisher(a)
    with hanging_disk(a):
        channel.send("queue.declare", queue="never confirmed", durable=True)
        assert cluster.leader(after_epoch=epoch) is not a
        store(b, "jobs", [1], 100)
        with pytest.raises((ConnectionClosed, Disconnected)):
            channel.receive("queue.declare-ok")
    cluster.wait_until_whole()
    consume_all(a, "jobs", range(2), 100)
