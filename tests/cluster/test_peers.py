"""Who may speak on the cluster's port."""

import contextlib
import random
import shutil
import socket
import ssl
from pathlib import Path

import pytest

from tests.cluster.steps import Start, node_tls, require_silence, wait_for_outage
from tests.configuration.steps import hang_up
from tests.harness import frames
from tests.harness.certificates import Authority
from tests.harness.cluster import SECRET, Cluster, Node
from tests.harness.waiting import PATIENCE_S
from tests.store.steps import consume_all, store
from tests.store.test_damage import contents_of

pytestmark = pytest.mark.stoatmq_only

SIZE = 100
# A loopback address that the test certificates don't name.
UNNAMED = "127.0.0.2"


def require_shut_out(node: Node, leader: Node, cause: str) -> None:
    node.start()
    node.wait_for_log(cause)
    wait_for_outage(node)
    client = node.dial_stomp()
    client.post("CONNECT", accept_version="1.2")
    require_silence(client)
    assert node.name not in leader.view()["in_sync"]
    node.stop()
    assert not any(b"private" in data for data in contents_of(node.data_dir).values())


def test_a_node_needs_the_secret(start_cluster: Start, tmp_path: Path) -> None:
    cluster = start_cluster("a", cluster={"min_in_sync": 1})
    a = cluster["a"]
    store(a, "private", [0], SIZE)
    b = cluster.add_node("b", cluster={"secret": SECRET + "?"})
    require_shut_out(b, a, "secret")

    (tmp_path / "secret").write_text(f"{SECRET}\n")
    del b.settings["cluster"]["secret"]
    b.configure(cluster={"secret_file": str(tmp_path / "secret")})
    b.start()
    cluster.wait_until_whole()
    consume_all(b, "private", [0], SIZE)
    assert not any(SECRET in node.whole_log for node in cluster)
    assert not any(SECRET.encode() in value for value in cluster.etcd.contents().values())


def test_nodes_meet_over_mutual_tls(
    start_cluster: Start, authority: Authority, tmp_path: Path
) -> None:
    own = authority.issue("before")
    cluster = start_cluster("ab", cluster=node_tls(authority, own))
    a, b = cluster
    store(b, "private", range(3), 500_000)
    assert cluster.step_down() is b
    cluster.wait_until_whole()

    foreign = Authority(tmp_path, "Another CA").server
    require_shut_out(cluster.add_node("foreign", cluster=node_tls(authority, foreign)), b, "TLS")
    plain = cluster.add_node("plain")
    del plain.settings["cluster"]["tls"]
    require_shut_out(plain, b, f"{b.host}:{b.cluster_port}")
    consume_all(a, "private", range(3), 500_000)

    renewed = authority.issue("after")
    shutil.copy(renewed.cert, own.cert)
    shutil.copy(renewed.key, own.key)
    hang_up(b)
    with (
        socket.create_connection((b.host, b.cluster_port), PATIENCE_S) as peer,
        authority.client_context(renewed).wrap_socket(peer, server_hostname=b.host) as secured,
    ):
        assert secured.getpeercert(True) == ssl.PEM_cert_to_DER_cert(renewed.cert.read_text())


def test_the_leaders_certificate_must_name_its_host(
    make_cluster: Start, authority: Authority
) -> None:
    cluster = make_cluster("a", cluster=node_tls(authority, authority.server) | {"min_in_sync": 1})
    a = cluster["a"]
    a.configure(cluster={"listen": f"{UNNAMED}:{a.cluster_port}"})
    cluster.start()
    store(a, "private", [0], SIZE)
    require_shut_out(cluster.add_node("b"), a, "certificate")


def test_rubbish_on_the_port_harms_nobody(cluster: Cluster, seed: int) -> None:
    dice = random.Random(seed)
    noise = [dice.randbytes(size) for size in (1, 7, 40, 300, 100_000) for _ in range(4)]
    strays = [frames.PROTOCOL_HEADER, b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 64, bytes(64), b""]
    channel = cluster["b"].connect().channel()
    epoch = cluster["a"].view()["epoch"]
    for node in cluster.nodes[:2]:
        for data in noise + strays:
            address = (node.host, node.cluster_port)
            with (
                socket.create_connection(address, PATIENCE_S) as peer,
                contextlib.suppress(ConnectionError),
            ):
                peer.sendall(data)
                with contextlib.suppress(OSError):
                    peer.shutdown(socket.SHUT_WR)
                while peer.recv(4096):
                    pass
    channel.declare_queue("jobs", durable=True)
    assert cluster.wait_until_whole().view()["epoch"] == epoch
