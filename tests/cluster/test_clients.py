"""Clients of any node, and what a change of leader means for them."""

import contextlib
import http.client
import json
import socket
import time
from collections.abc import Callable

import pytest

from tests.cluster.steps import (
    IN_SERVICE,
    PATIENT,
    Start,
    node_tls,
    require_silence,
    wait_for_outage,
)
from tests.configuration.steps import PASSWORD, may_log_in, reload, user
from tests.harness import frames
from tests.harness.admin_api import Api
from tests.harness.bodies import MIB, check_body, numbered, sized_body
from tests.harness.certificates import Authority
from tests.harness.channel import PERSISTENT
from tests.harness.client import Connection
from tests.harness.cluster import Cluster
from tests.harness.errors import ConnectionClosed, Disconnected
from tests.harness.relays import Relays
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError
from tests.harness.waiting import PATIENCE_S, wait_until
from tests.harness.websocket_client import WebSocketStompClient
from tests.server.test_tls import TlsConnection
from tests.store.steps import consume_all, store

pytestmark = pytest.mark.stoatmq_only

STEP_DOWN = "/api/cluster/step-down"
OTHER_LOOPBACK = "127.0.0.2"


@pytest.mark.threads
def test_every_node_serves_every_protocol(cluster: Cluster) -> None:
    for node in cluster:
        view = node.view()
        assert view["role"] == ("leader" if node.name == "a" else "follower")
        assert (view["node"], view["leader"], view["in_sync"]) == (node.name, "a", [*"abc"])
        assert (view["halted"], view["reason"], view["min_in_sync"]) == (False, None, 2)
        assert Api(node, "nobody").status("GET", IN_SERVICE) == 200

        web = WebSocketStompClient(node.websocket_url)
        with contextlib.closing(web.socket):
            web.handshake()
            web.subscribe("/queue/jobs")
            node.connect_stomp().send("/queue/jobs", b"by STOMP")
            assert node.connect().channel(confirm=True).offer("", "jobs", sized_body(1, 3 * MIB))
            letter = {"routing_key": "jobs", "payload": "by HTTP", "payload_encoding": "string"}
            Api(node).post("/api/exchanges/%2F/amq.default/publish", letter | {"properties": {}})
            first, second, third = web.bodies(3)
            assert (first, third) == (b"by STOMP", b"by HTTP")
            check_body(second, 1, 3 * MIB)
            web.disconnect()
        assert Api(node, "nobody").status("GET", "/api/queues") == 401


def test_a_follower_passes_on_the_address_and_the_certificate(
    make_cluster: Start, authority: Authority
) -> None:
    security = authority.security_settings(verify_clients=True) | {"users": [user("till")]}
    cluster = make_cluster("ab", security=security)
    a, b = cluster
    secure_port = b.reserve_port()
    secure = {"name": "secure", "host": b.host, "port": secure_port}
    b.settings["listeners"].append(secure | authority.listener_settings(verify_clients=True))
    cluster.start()
    context = authority.client_context(authority.issue("till"))

    with contextlib.ExitStack() as cleanup:
        plain = Connection(b.host, b.port, source=OTHER_LOOPBACK)
        amqp = TlsConnection(b.host, secure_port, context)
        stomp = StompClient(b.host, b.stomp_tls_port, source=OTHER_LOOPBACK, tls=context)
        clients: dict[Connection | StompClient, bool] = {plain: False, amqp: True, stomp: True}
        for client in clients:
            cleanup.callback(client.drop)
        plain.handshake(response=f"\0till\0{PASSWORD}".encode())
        amqp.handshake(mechanism="EXTERNAL", response=b"")
        stomp.handshake(login=None, passcode=None)
        listed = Api(a, "till", PASSWORD).get("/api/connections")
        assert {(each["peer_host"], each["peer_port"], each["ssl"]) for each in listed} == {
            (*client.socket.getsockname(), is_secure) for client, is_secure in clients.items()
        }
        assert {each["user"] for each in listed} == {"till"}
    with pytest.raises(ConnectionClosed):
        b.connect(mechanism="EXTERNAL", response=b"")
    Api(b, "till", PASSWORD).wait_for("/api/connections", lambda listed: listed == [])


@pytest.mark.parametrize("between_nodes", ["tcp", "tls"])
def test_a_follower_passes_on_a_hang_up(
    start_cluster: Start, authority: Authority, between_nodes: str
) -> None:
    settings = node_tls(authority, authority.server) if between_nodes == "tls" else {}
    a, b = start_cluster("ab", cluster=settings)
    sender = b.connect_stomp()
    sender.write_all(
        sender.encode("SEND", None, body, destination="/queue/jobs", receipt=body.decode())
        for body in numbered(3)
    )
    sender.socket.shutdown(socket.SHUT_WR)
    assert [sender.receipt().encode() for _ in range(3)] == numbered(3)
    assert sender.read_to_end() == b""

    for hang_up in (b.drop_connections, b.reset_connections):
        assert b.connect().channel().get("jobs").body == b"0"
        client = b.connect_stomp()
        client.subscribe("/queue/jobs", ack="client")
        assert client.bodies(2) == [b"1", b"2"]
        hang_up()
        Api(a).wait_for("/api/connections", lambda listed: listed == [])
        Api(a).wait_for_fields("/api/queues/%2F/jobs", messages_ready=3)


def test_a_follower_serves_https(make_cluster: Start, authority: Authority) -> None:
    cluster = make_cluster("ab")
    a, b = cluster
    security = authority.security_settings(verify_clients=True) | {"users": [user("till")]}
    a.configure(security=security)
    b.configure(security=security, admin={"tls": True})
    cluster.etcd.start()
    a.command("cluster", "bootstrap")
    cluster.start_nodes(a, b)
    a.wait_for_view(in_service=True, in_sync=["a", "b"])
    context = authority.client_context(authority.issue("till"))
    client = http.client.HTTPSConnection(b.host, b.http_port, timeout=PATIENCE_S, context=context)

    def get(path: str) -> dict[str, object]:
        client.request("GET", path)
        return dict(json.load(client.getresponse()))

    with contextlib.closing(client):
        wait_until(lambda: get("/api/cluster")["in_service"], "b to serve")
        # On one connection, each request goes to the node that it is for.
        for _ in range(2):
            assert get("/api/whoami")["name"] == "till"
            assert get("/api/cluster")["node"] == "b"
    b.stop()


@pytest.mark.threads
def test_a_step_down_ends_connections_and_what_is_not_durable(cluster: Cluster) -> None:
    a, b, _ = cluster
    clients = [connect() for node in cluster for connect in (node.connect, node.connect_stomp)]
    channel = b.connect().channel(confirm=True)
    channel.declare_queue("fleeting")
    channel.declare_queue("jobs", durable=True)
    assert channel.offer("", "jobs", b"transient")
    assert channel.offer("", "jobs", b"persistent", delivery_mode=PERSISTENT)
    Api(b).put("/api/users/watcher", {"password": PASSWORD, "tags": "monitoring"})
    assert Api(b, "watcher", PASSWORD).status("POST", STEP_DOWN, {}) == 401

    epoch = a.view()["epoch"]
    reply = Api(b).request("POST", STEP_DOWN, {})
    assert (reply.status, reply.json) == (202, {"leader": "a", "epoch": epoch})
    for client in clients:
        with pytest.raises((ConnectionClosed, StompError, Disconnected)):
            client.wait_for_close()
    assert cluster.leader(after_epoch=epoch) is not a
    cluster.wait_until_whole()
    channel = a.connect().channel()
    assert not channel.has_queue("fleeting")
    assert channel.drain_bodies("jobs") == [b"persistent"]


def test_a_rolling_restart_waits_for_no_lease(start_cluster: Start) -> None:
    cluster = start_cluster(cluster={"lease_seconds": 300})
    for number in range(3):
        leader = cluster.wait_until_whole()
        store(leader, "jobs", [number], 100)
        leader.stop()
        assert cluster.leader() is not leader
        leader.start()
    consume_all(cluster.wait_until_whole(), "jobs", range(3), 100)


def test_a_reload_on_a_follower_counts_when_it_leads(start_cluster: Start) -> None:
    cluster = start_cluster("ab", security={"users": [user("old")]})
    a, b = cluster
    reload(b, security={"users": [user("new")]})
    assert (may_log_in(b, "old"), may_log_in(b, "new")) == (True, False)
    ending = Api(a, "old", PASSWORD).post(STEP_DOWN)
    assert cluster.leader(after_epoch=ending["epoch"]) is b
    assert (may_log_in(a, "old"), may_log_in(a, "new")) == (False, True)


def test_clients_wait_ten_seconds_for_a_leader(make_cluster: Start) -> None:
    cluster = make_cluster("ab")
    a, b = cluster
    cluster.etcd.start()
    b.start()
    wait_for_outage(b, "bootstrap")

    def knock() -> tuple[Connection, StompClient]:
        connection, client = b.dial(), b.dial_stomp()
        connection.write(frames.PROTOCOL_HEADER)
        client.post("CONNECT", accept_version="1.2")
        return connection, client

    start_s = time.monotonic()
    for client in knock():
        with pytest.raises((ConnectionClosed, StompError, Disconnected)):
            client.wait_for_close()
        assert time.monotonic() - start_s > 9.9

    a.command("cluster", "bootstrap")
    connection, client = knock()
    require_silence(connection, client)
    a.start()
    connection.control.receive("connection.start")
    client.connected()
    assert cluster.wait_until_whole() is a


def test_tunnels_leave_the_store_its_descriptors(make_cluster: Start, relays: Relays) -> None:
    cluster = make_cluster("ab", through=relays, cluster=PATIENT)
    a, b = cluster
    b.wrapper = ("prlimit", "--nofile=256:256")
    cluster.start()
    relays.cut("a", "b")
    crowd = [b.dial_stomp() for _ in range(104)]
    for client in crowd:
        client.post("CONNECT", accept_version="1.2")
    relays.heal()
    served = 0
    for client in crowd:
        with contextlib.suppress(StompError, Disconnected):
            client.connected()
            served += 1
    assert 50 < served < len(crowd)
    store(a, "jobs", range(3), MIB)
    b.drop_connections()
    wait_until(lambda: Api(b).status("GET", IN_SERVICE) == 200, "b to have room again")
    assert cluster.step_down() is b
    assert "open files" not in b.log.replace("the limit on open files", "")


def test_a_single_broker_says_so(start_stomp: Callable[[], StoatMQ]) -> None:
    api = Api(start_stomp())
    assert api.get("/api/cluster") == {"role": "single"}
    assert api.status("POST", STEP_DOWN, {}) == 409
