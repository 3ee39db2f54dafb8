"""Who is in the set, and what happens when too few are."""

import signal
import time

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
from tests.harness.cluster import ETCD
from tests.harness.errors import ConnectionClosed, Disconnected
from tests.harness.relays import Relays
from tests.harness.waiting import wait_until
from tests.store.steps import consume_all, open_publisher, store

pytestmark = pytest.mark.stoatmq_only

QUORUM_CRITICAL = "/api/health/checks/node-is-quorum-critical"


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
    stranded = c.connect()
    relays.cut("a", "c")
    start_s = time.monotonic()
    store(a, "jobs", [1], 100)
    assert time.monotonic() - start_s > 0.75
    assert a.view()["in_sync"] == ["a", "b"]
    assert not member(c.wait_for_view(in_sync=["a", "b"]), c)["in_sync"]
    wait_until(stranded.has_ended, "the follower to let its client go")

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
    leaver = b.connect_stomp()
    c.kill()
    leaver.post("SEND", None, b"asks for no receipt", destination="/queue/early")
    early.publish("", "early", b"before the alarm", delivery_mode=PERSISTENT)
    a.wait_for_alarm("in_sync")
    assert a.view()["in_sync"] == ["a", "b"]

    publisher.publish("", "later", b"by AMQP", delivery_mode=PERSISTENT)
    sender.post("SEND", None, b"by STOMP", destination="/queue/later", receipt="sent")
    publisher.connection.control.receive("connection.blocked")
    assert other.offer("", "fleeting", b"transient")
    consume_all(b, "jobs", range(3), 100)
    # A later receipt vouches for that SEND too, though a declaration lies between them.
    leaver.post("SUBSCRIBE", destination="/queue/new", id="new")
    leaver.post("DISCONNECT", receipt="bye")
    require_silence(sender, early.connection, leaver)
    assert other.inspect("later").message_count == 0

    c.start()
    publisher.connection.control.receive("connection.unblocked")
    publisher.wait_for_confirms()
    early.wait_for_confirms()
    assert (sender.receipt(), leaver.receipt()) == ("sent", "bye")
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


def test_a_leader_that_nobody_can_dial_makes_way(make_cluster: Start) -> None:
    cluster = make_cluster("ab", cluster=HASTY)
    a, b = cluster
    b.configure(cluster={"advertise": f"{b.host}:{b.reserve_port()}"})
    cluster.start()
    assert cluster.step_down() is a
    b.wait_for_log("cluster.advertise")
    store(b, "jobs", [0], 100)
    assert a.view()["in_sync"] == ["a", "b"]
