"""What reaches the next leader, and what waits until it has."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.cluster.steps import (
    HASTY,
    PATIENT,
    WATCH_S,
    Start,
    hand_to,
    has_on_disk,
    member,
    require_silence,
)
from tests.configuration.steps import PASSWORD, log_in
from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB, MIB, numbered, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.cluster import Node
from tests.harness.errors import channel_error
from tests.harness.relays import Relays
from tests.harness.waiting import wait_until
from tests.keycloak.mock_keycloak import EVENTS, MockKeycloak
from tests.keycloak.scripted_broker import ScriptedBroker
from tests.keycloak.steps import (
    REPEAT,
    TAKEN,
    event,
    ids_in,
    polling,
    post,
    route,
    wait_for_feed,
    wait_for_route,
)
from tests.store.steps import consume_all, store
from tests.store.test_flush_modes import LAZIEST
from tests.store.tracing import Trace

pytestmark = pytest.mark.stoatmq_only

DELAY_S = 4
PAST_MS = 1_700_000_000_000
GROUP = {"group": "billing", "start-from": "first", "ack": "client-individual"}


@pytest.fixture
def scripted() -> Iterator[ScriptedBroker]:
    with closing(ScriptedBroker()) as server:
        server.start()
        yield server


def make_one_of_everything(node: Node) -> None:
    api = Api(node)
    api.put(at("vhosts", "shop"))
    api.put(at("users", "till"), {"password": PASSWORD, "tags": "management"})
    api.put(at("permissions", "/", "till"), {"configure": "^till", "write": ".*", "read": ".*"})
    api.put(at("policies", "/", "short"), {"pattern": "^capped$", "definition": {"max-length": 1}})

    channel = node.connect().channel(confirm=True)
    channel.declare_exchange("topic", "orders", durable=True)
    channel.declare_queue("capped", durable=True)
    channel.bind("capped", "orders", "tea.*")
    channel.call("queue.delete", queue=channel.declare_queue("deleted", durable=True))
    channel.declare_queue("once", durable=True, arguments={"x-message-deduplication": True})
    assert channel.offer("", "once", b"first", delivery_mode=PERSISTENT, message_id="key")
    assert channel.get("once", no_ack=True).body == b"first"
    dying = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    channel.declare_queue("dead", durable=True)
    channel.declare_queue("brief", durable=True, arguments=dying | {"x-message-ttl": 100})
    assert channel.offer("", "brief", b"expires", delivery_mode=PERSISTENT)
    store(node, "large", range(2), 2 * MIB)

    client = node.connect_stomp()
    client.send("/queue/later", b"%f" % time.time(), x_delay=DELAY_S * 1000)
    for destination, headers in [("/queue/jobs", {}), ("/store/ledger", GROUP)]:
        client.fill(destination, numbered(4))
        client.subscribe(destination, headers, ack="client-individual")
        for message in client.messages(4)[::2]:
            client.ack(message)


def check_one_of_everything(node: Node) -> None:
    client = node.connect_stomp()
    client.subscribe("/queue/later")
    assert float(client.message().body) + DELAY_S <= time.time() + 0.001
    client.subscribe("/store/ledger", GROUP)
    assert client.bodies(2) == [b"1", b"3"]
    client.subscribe("/store/ledger", start_from="first")
    assert [(each["sequence"], each.body) for each in client.messages(4)] == [
        (str(number + 1), body) for number, body in enumerate(numbered(4))
    ]
    assert client.pending() == []

    node.connect(vhost="shop").close()
    with channel_error(403):
        log_in(node, "till").channel().declare_queue("other")
    channel = node.connect().channel(confirm=True)
    for body in numbered(2):
        assert channel.offer("orders", "tea.green", body)
    assert channel.drain_bodies("capped") == [b"1"]
    assert channel.offer("", "once", b"again", delivery_mode=PERSISTENT, message_id="key")
    assert channel.drain_bodies("once") == []
    assert [(each.body, each.redelivered) for each in channel.drain("jobs")] == [
        (b"1", True),
        (b"3", True),
    ]
    (letter,) = channel.drain("dead")
    assert [death["count"] for death in letter.properties["headers"]["x-death"]] == [1]
    assert not channel.has_queue("deleted")
    consume_all(node, "large", range(2), 2 * MIB)


@pytest.mark.threads
def test_everything_durable_outlives_a_killed_leader(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=HASTY)
    make_one_of_everything(cluster["b"])
    check_one_of_everything(cluster.kill_leader())


@pytest.mark.threads
def test_everything_durable_reaches_a_node_that_copies(start_cluster: Start) -> None:
    cluster = start_cluster("a", cluster={"min_in_sync": 1})
    make_one_of_everything(cluster["a"])
    cluster.add_node("b").start()
    cluster.wait_until_whole()
    assert cluster.step_down() is cluster["b"]
    check_one_of_everything(cluster["b"])


def test_the_leader_alone_polls_and_forwards(
    make_cluster: Start, scripted: ScriptedBroker, seed: int
) -> None:
    with closing(MockKeycloak(seed)) as keycloak:
        keycloak.start()
        wanted = [keycloak.add(time=PAST_MS + step * 1000) for step in range(5)]
        cluster = make_cluster("ab", keycloak=polling(keycloak, overlap="2s"))
        # Each node's requests can be told from the other's.
        for node, page_size in zip(cluster, (100, 200), strict=True):
            forwarding = route(scripted.port, headers={"node": node.name})
            node.configure(keycloak={"page_size": page_size}, routes={"r": forwarding})
        cluster.start()
        a, b = cluster
        wait_for_feed(b, taken=5)
        assert post(b, event("posted")) == TAKEN
        scripted.wait_for_sends(6)
        wait_for_route(b, backlog=0)
        store(b, "barrier", [0], 8)
        assert {request.query["max"] for request in keycloak.asked(EVENTS)} == {"100"}

        assert cluster.step_down() is b
        later = keycloak.add(time=PAST_MS + 3500)
        wait_until(lambda: later in ids_in(scripted.bodies), "the new leader to forward")
        assert post(a, event("posted")) == REPEAT
        keycloak.wait_for_requests(EVENTS, 5)
        queries = [request.query for request in keycloak.asked(EVENTS)]
        first = next(query for query in queries if query["max"] == "200")
        assert first["dateFrom"] == str(PAST_MS + 2000)
        assert {query["max"] for query in queries[-5:]} == {"200"}
        assert ids_in(scripted.bodies) == [*wanted, "posted", later]
        assert [send.frame["node"] for send in scripted.sends] == [*"aaaaaa", "b"]


def test_promises_wait_for_every_member_and_deliveries_do_not(
    start_cluster: Start, relays: Relays, scripted: ScriptedBroker
) -> None:
    routes = {"r": route(scripted.port, {"source": {"queue": "out"}})}
    a, b, c = start_cluster(through=relays, cluster=PATIENT, routes=routes)
    publisher, declarer, consumer = (a.connect().channel(confirm=True) for _ in range(3))
    for queue in ("out", "jobs"):
        publisher.declare_queue(queue, durable=True)
    consumer.consume("jobs")
    sender, reader = a.connect_stomp(), a.connect_stomp()
    reader.subscribe("/store/ledger")
    wait_for_route(a, connected=True)

    relays.cut("a", "c")
    with ThreadPoolExecutor() as pool:
        try:
            sender.post("SEND", None, b"entry", destination="/store/ledger", receipt="entry")
            declarer.send("queue.declare", queue="new", durable=True)
            by_http = pool.submit(Api(a).put, at("vhosts", "shop"))
            for queue in ("out", "jobs"):
                publisher.publish("", queue, f"for {queue}".encode(), delivery_mode=PERSISTENT)
            assert consumer.delivery().body == b"for jobs"
            wait_until(lambda: has_on_disk(b, b"for jobs"), "the other follower to have it")
            require_silence(publisher.connection, declarer.connection, sender, reader)
            assert (by_http.done(), scripted.bodies) == (False, [])
            assert member(a.view(), c)["lag_bytes"] > 0
        finally:
            relays.heal()
        by_http.result()
    publisher.wait_for_confirms()
    assert has_on_disk(c, b"for jobs")
    declarer.receive("queue.declare-ok")
    assert (sender.receipt(), reader.message().body) == ("entry", b"entry")
    assert scripted.wait_for_sends(1)[0].frame.body == b"for out"


def test_checkpoints_and_reclaiming_wait_for_the_commit(
    start_cluster: Start, relays: Relays
) -> None:
    a, b = start_cluster("ab", through=relays, cluster=PATIENT)
    count, size = 100, 40 * KIB
    store(a, "jobs", range(count), size)
    channel = a.connect().channel()
    channel.consume("jobs")
    channel.deliveries(count)
    oldest = [a.segments()[0], b.segments()[0]]

    relays.cut("a", "b")
    channel.ack(count, multiple=True)
    channel.round_trip()
    time.sleep(5 * WATCH_S)  # a finished segment goes after about a second
    assert has_on_disk(a, sized_body(1, size))
    assert all(segment.exists() for segment in oldest)
    relays.heal()
    wait_until(lambda: not any(path.exists() for path in oldest), "both nodes to reclaim")


@pytest.mark.parametrize(("slow", "mode"), [("a", "interval_ms"), ("b", "every_n")])
def test_a_confirm_follows_each_members_sync_in_any_flush_mode(
    make_cluster: Start, slow: str, mode: str
) -> None:
    sync_s = 0.15
    cluster = make_cluster("ab", durable=LAZIEST[mode], cluster=PATIENT | {"lease_seconds": 30})
    cluster.etcd.start()
    cluster["a"].command("cluster", "bootstrap")
    Trace(cluster[slow], f"delay_exit={sync_s}s", writes=False)
    cluster.start_nodes(*(node for node in cluster if node.name != slow))
    channel = cluster.wait_until_whole().connect().channel(confirm=True)
    channel.declare_queue("jobs", durable=True)
    for body in numbered(3):
        sent_s = time.monotonic()
        assert channel.offer("", "jobs", body, delivery_mode=PERSISTENT)
        assert time.monotonic() - sent_s >= sync_s


def test_the_new_leaders_log_wins_whole(start_cluster: Start, relays: Relays) -> None:
    cluster = start_cluster(through=relays, cluster=HASTY | PATIENT)
    a, b, c = cluster
    channel = a.connect().channel(confirm=True)
    channel.declare_queue("jobs", durable=True)
    assert channel.offer("", "jobs", b"on all", delivery_mode=PERSISTENT)
    relays.cut("a", "c")
    channel.publish("", "jobs", b"on a and b", delivery_mode=PERSISTENT)
    wait_until(lambda: has_on_disk(b, b"on a and b"), "b to have the second message")
    relays.cut("a", "b")
    channel.publish("", "jobs", b"on a alone", delivery_mode=PERSISTENT)
    channel.send("queue.declare", queue="doomed", durable=True)
    wait_until(lambda: has_on_disk(a, b"doomed"), "a to have its own tail")

    # What the cuts hold back must find nobody, and b must win.
    for node in cluster:
        node.kill()
    relays.heal()
    b.start()
    b.wait_for_view(role="leader")
    c.start()
    assert cluster.wait_until_whole() is b
    b.connect_stomp().send("/queue/jobs", b"from b")
    a.start()
    for heir in (a, c):
        hand_to(cluster, heir)
        channel = heir.connect().channel()
        assert not channel.has_queue("doomed")
        assert channel.inspect("jobs").message_count == 3
        assert [channel.get("jobs").body for _ in range(3)] == [b"on all", b"on a and b", b"from b"]
