"""The way to etcd: outages, TLS, logins and several endpoints."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.steps import HASTY, Start, stop_in_order, wait_for_outage
from tests.configuration.steps import PASSWORD
from tests.harness.certificates import Authority
from tests.harness.etcd import Etcd
from tests.harness.waiting import wait_until
from tests.store.steps import consume_all, store

pytestmark = pytest.mark.stoatmq_only

SIZE = 100


def test_service_pauses_without_etcd_and_resumes_by_itself(start_cluster: Start) -> None:
    cluster = start_cluster(cluster=HASTY)
    store(cluster["a"], "jobs", [0], SIZE)
    clients = [node.connect() for node in cluster]
    cluster.etcd.kill()
    wait_until(lambda: all(client.has_ended() for client in clients), "the clients to be let go")
    cluster["c"].restart()
    for node in cluster:
        wait_for_outage(node, "etcd")
        assert not node.view()["halted"]
        node.wait_for_log(f"{cluster.etcd.host}:{cluster.etcd.port}")

    cluster.etcd.start()
    cluster.wait_until_whole()
    store(cluster["c"], "jobs", [1], SIZE)
    consume_all(cluster["b"], "jobs", range(2), SIZE)


def test_tls_and_a_login(make_cluster: Start, authority: Authority, tmp_path: Path) -> None:
    etcd = Etcd(authority=authority)
    assert etcd.client_identity
    files = {
        "ca_path": str(authority.cert),
        "cert_path": str(etcd.client_identity.cert),
        "key_path": str(etcd.client_identity.key),
    }
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    cluster = make_cluster("ab", etcd=etcd, cluster={"etcd_tls": files, "etcd_username": "broker"})
    a, b = cluster
    a.configure(cluster={"etcd_password": PASSWORD})
    b.configure(cluster={"etcd_password_file": str(tmp_path / "password")})
    etcd.start()
    etcd.require_login("broker", PASSWORD, "/stoatmq")
    cluster.start()
    store(b, "jobs", [0], SIZE)

    # A restart makes etcd forget its tokens.
    etcd.restart(kill=True)
    cluster.wait_until_whole()
    consume_all(cluster.step_down(), "jobs", [0], SIZE)

    for name, cause, settings in [
        ("guesser", "password", {"etcd_password": "wrong guess"}),
        ("doubter", "certificate", {"etcd_password": PASSWORD, "etcd_tls": {"ca_path": ""}}),
    ]:
        node = cluster.add_node(name, cluster=settings)
        assert cause in node.command("cluster", "bootstrap", status=1)
        node.start()
        wait_for_outage(node, cause)
    for secret in (PASSWORD, "wrong guess"):
        assert not any(secret in node.whole_log for node in cluster)


def test_any_one_of_three_etcd_members_may_die(make_cluster: Start) -> None:
    with ExitStack() as cleanup:
        members = [Etcd(election_ms=300) for _ in range(3)]
        for each in members[1:]:
            cleanup.callback(each.close)
        urls = [each.url for each in members]
        cluster = make_cluster("ab", etcd=members[0], cluster={"etcd": urls})
        for each in members:
            each.members = members
            each.launch()
        for each in members:
            each.wait_until_ready()
        cluster.start()
        for number, victim in enumerate(members):
            victim.kill()
            cluster.wait_until_whole()
            store(cluster.step_down(), "jobs", [number], SIZE)
            victim.start()
        consume_all(cluster.wait_until_whole(), "jobs", range(3), SIZE)
        stop_in_order(cluster)
