"""How a node becomes a member: by bootstrap, or by copying."""

import pytest

from tests.cluster.steps import (
    HASTY,
    MEMBER_FILE,
    PATIENT,
    Start,
    hand_to,
    has_on_disk,
    kill_at_once,
    member,
    require_no_leader,
    restore_data,
    save_data,
    stop_in_order,
    stored_messages,
    wait_for_halt,
    wait_for_outage,
    wait_for_state,
)
from tests.cluster.traffic import Traffic
from tests.harness.bodies import KIB, MIB, sized_body
from tests.harness.relays import Relays
from tests.harness.waiting import wait_until
from tests.store.steps import consume_all, segment_bytes, store
from tests.store.test_damage import SIZE, flip_byte, middle_of_message

pytestmark = pytest.mark.stoatmq_only

BULK = range(150)
BULK_BYTES = 40 * KIB


def test_a_single_broker_becomes_a_cluster_with_its_data(make_cluster: Start) -> None:
    cluster = make_cluster()
    a, b, c = cluster
    section = a.settings.pop("cluster")
    a.start()
    store(a, "jobs", BULK, BULK_BYTES)
    a.configure(cluster=section)
    cluster.etcd.start()
    assert "is locked" in a.command("cluster", "bootstrap", status=1)
    assert cluster.etcd.contents() == {}
    a.kill()

    cluster.start()
    assert "already" in cluster.add_node("d").command("cluster", "bootstrap", status=1)
    assert all(key.startswith("/stoatmq") for key in cluster.etcd.contents())
    assert not any(sized_body(0, 64) in value for value in cluster.etcd.contents().values())
    a.stop()
    assert cluster.wait_until_whole(b, c) is not a
    consume_all(c, "jobs", BULK, BULK_BYTES)

    assert (a.data_dir / MEMBER_FILE).exists()
    del a.settings["cluster"]
    refusal = a.run_to_exit()
    assert refusal.returncode != 0
    assert "cluster" in refusal.stdout + refusal.stderr


@pytest.mark.threads
def test_a_new_node_copies_under_traffic_though_both_ends_are_killed(
    start_cluster: Start, relays: Relays, seed: int
) -> None:
    cluster = start_cluster("ab", through=relays, cluster={"lease_seconds": 2})
    a, b = cluster
    store(a, "bulk", BULK, BULK_BYTES)
    with Traffic(cluster, seed) as traffic:
        c = cluster.add_node("c")
        relays.cut("c", "a", "b", after_bytes=2 * MIB)
        c.start()
        for victim in (c, a):
            wait_until(lambda: relays.is_cut("c", "a"), "the copy to be under way")
            assert not wait_for_state(a, c, "copying")["in_sync"]
            traffic.wait_for_confirms()
            victim.kill()
            relays.heal()
            if victim is c:
                a.wait_for_view(lambda view: member(view, c).get("state") != "copying")
                relays.cut("c", "a", "b", after_bytes=2 * MIB)
            victim.start()
        hand_to(cluster, c)
        traffic.wait_for_confirms(b)
        assert traffic.finish() == []
    consume_all(c, "bulk", BULK, BULK_BYTES)


@pytest.mark.parametrize(("keep_bytes", "way_back"), [("1GiB", "catching_up"), ("1MiB", "copying")])
def test_the_log_is_kept_for_an_absent_node_up_to_a_bound(
    start_cluster: Start, relays: Relays, keep_bytes: str, way_back: str
) -> None:
    settings = {"keep_bytes": keep_bytes, "min_in_sync": 1}
    cluster = start_cluster("ab", through=relays, cluster=settings)
    a, b = cluster
    b.stop()
    for _ in range(3):
        store(a, "passing", BULK, BULK_BYTES)
        consume_all(a, "passing", BULK, BULK_BYTES)
    if way_back == "copying":
        wait_until(lambda: segment_bytes(a) < 8 * MIB, "the leader to let its log go")
    store(a, "bulk", BULK, BULK_BYTES)

    relays.cut("a", "b", after_bytes=MIB)
    b.start()
    wait_until(lambda: relays.is_cut("a", "b"), "b to be on its way")
    assert not wait_for_state(a, b, way_back)["in_sync"]
    relays.heal()
    hand_to(cluster, b)
    consume_all(b, "passing", [], BULK_BYTES)
    consume_all(b, "bulk", BULK, BULK_BYTES)


def test_a_wiped_restored_or_repaired_node_is_a_new_member(start_cluster: Start) -> None:
    names = ["a", "wiped", "restored", "copied", "snapshot", "repaired"]
    cluster = start_cluster(names, cluster=HASTY | PATIENT)
    a, wiped, restored, copied, snapshot, repaired = cluster
    store(a, "jobs", range(10), SIZE)
    restored.command("backup", restored.directory / "saved")
    save_data(copied)
    save_data(snapshot)
    snapshot.restart()
    cluster.wait_until_whole()
    for number in range(10, 20):
        store(a, "jobs", [number], SIZE)
    kill_at_once(cluster)

    # Each is still named in the set, and lacks a confirmed message.
    wiped.wipe()
    restore_data(restored)
    restore_data(copied)
    flip_byte(*middle_of_message(repaired, 12))
    repaired.command("store", "repair")
    # A start with an empty directory must not make etcd forget the last start of the real one.
    snapshot.wipe()
    cluster.etcd.wait_for_no_leases()
    snapshot.start()
    wait_until(lambda: cluster.etcd.contents("/stoatmq/alive/"), "the empty node to enrol")
    snapshot.stop()
    restore_data(snapshot, as_snapshot=True)
    cluster.start_nodes(*cluster.nodes[1:])
    require_no_leader(*cluster.nodes[1:])

    a.start()
    assert cluster.wait_until_whole() is a
    cluster.step_down()
    cluster.wait_until_whole()
    stop_in_order(cluster)
    assert [stored_messages(node) for node in cluster] == [20] * len(names)


def test_after_all_have_stopped_they_come_back_in_any_order(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=HASTY)
    rounds = [("abc", "abc"), ("cba", "acb"), ("bac", "bca")]
    for number, (stopping, starting) in enumerate(rounds):
        store(cluster.leader(), "jobs", [number], SIZE)
        for name in stopping:
            cluster[name].stop()
        for name in starting:
            cluster[name].start()
        cluster.wait_until_whole()
    consume_all(cluster.leader(), "jobs", range(len(rounds)), SIZE)


def test_a_second_node_of_one_name_stays_out(start_cluster: Start) -> None:
    cluster = start_cluster("ab")
    b = cluster["b"]
    twin = cluster.add_node("twin")
    twin.configure(cluster={"node": "b"})
    twin.start()
    wait_for_outage(twin, "another node named 'b'")
    store(b, "jobs", [0], SIZE)
    assert has_on_disk(b, sized_body(0, SIZE))
    assert twin.segments() == []


def test_a_clone_that_is_started_elsewhere_halts_the_original(start_cluster: Start) -> None:
    cluster = start_cluster("ab")
    a, b = cluster
    store(a, "jobs", [0], SIZE)
    save_data(b)
    clone = cluster.add_node("clone")
    clone.configure(cluster={"node": "b"})
    (b.directory / "saved").rename(clone.data_dir)
    # A clone of the volume has the same file, and not a copy with a birth of its own.
    (b.directory / MEMBER_FILE).replace(clone.data_dir / MEMBER_FILE)
    clone.start()
    assert "clone" in wait_for_halt(b)
    store(a, "jobs", [1], SIZE)
    assert has_on_disk(clone, sized_body(1, SIZE))
    assert not has_on_disk(b, sized_body(1, SIZE))
