"""What the tests of this folder do to a cluster, and ask of it."""

import re
import select
import shutil
import time
from collections.abc import Callable

from tests.harness.admin_api import Api
from tests.harness.certificates import Authority, Identity
from tests.harness.client import Connection
from tests.harness.cluster import Cluster, Node, View
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until

Start = Callable[..., Cluster]

LEASE_S = 2
# For tests that wait for a lease to end or a follower to be missed, and for those that must not.
HASTY = {"lease_seconds": LEASE_S, "follower_timeout_ms": 1000}
PATIENT = {"follower_timeout_ms": 600_000}
# How long to watch for what must not happen, where it would take a few milliseconds.
WATCH_S = 0.4
MEMBER_FILE = "cluster.member"
IN_SERVICE = "/api/health/checks/is-in-service"


def node_tls(trusted: Authority, own: Identity) -> dict[str, object]:
    paths = {"ca_path": trusted.cert, "cert_path": own.cert, "key_path": own.key}
    return {"tls": {name: str(path) for name, path in paths.items()}}


def member(view: View, node: Node) -> View:
    return next((each for each in view["members"] if each["name"] == node.name), {})


def wait_for_state(leader: Node, node: Node, state: str) -> View:
    view = leader.wait_for_view(lambda view: member(view, node).get("state") == state)
    return member(view, node)


def hand_to(cluster: Cluster, heir: Node) -> None:
    """Leaves the leader no other choice."""
    leader = cluster.wait_until_whole()
    if leader is not heir:
        others = [node for node in cluster.followers() if node is not heir]
        for node in others:
            node.stop()
        cluster.wait_until_whole()
        assert cluster.step_down() is heir
        cluster.start_nodes(*others)
        cluster.wait_until_whole()


def kill_at_once(cluster: Cluster) -> None:
    """Nobody gets the time to change the set."""
    nodes = [cluster.leader(), *cluster.followers()]
    for node in nodes:
        node.pause()
    for node in nodes:
        node.kill()


def stop_in_order(cluster: Cluster) -> None:
    for node in [*cluster.followers(), cluster.leader()]:
        node.stop()


def stored_messages(node: Node) -> int:
    """Requires that its store is sound."""
    return int(re.findall(r"is sound: .* (\d+) messages?", node.command("store", "verify"))[0])


def has_on_disk(node: Node, data: bytes) -> bool:
    return any(data in segment.read_bytes() for segment in node.segments())


def require_silence(*clients: Connection | StompClient) -> None:
    """For clients that have read all that came before."""
    assert select.select([client.socket for client in clients], [], [], WATCH_S)[0] == []


def require_no_leader(*nodes: Node) -> None:
    """Watches from when the last leader's lease has ended."""
    for node in nodes:
        node.wait_for_view(lambda view: "there is no leader" in (view["reason"] or ""))
    deadline = time.monotonic() + 3 * WATCH_S
    while time.monotonic() < deadline:
        for node in nodes:
            view = node.view()
            assert (view["role"], view["leader"], view["in_service"]) == ("follower", None, False)
        time.sleep(0.05)


def wait_for_outage(node: Node, cause: str = "") -> str:
    """Requires that HTTP gives a reason with `cause` in it, and returns that."""
    view = node.wait_for_view(lambda view: cause in (view["reason"] or ""), in_service=False)
    for path in (IN_SERVICE, "/api/health/checks/ready-to-serve-clients", "/api/overview"):
        reply = Api(node).request("GET", path)
        assert (reply.status, cause in reply.reason) == (503, True), (path, reply)
    assert view["reason"]
    return str(view["reason"])


def wait_for_halt(node: Node) -> str:
    """Returns the reason, which must be in the log as an error."""
    node.wait_for_view(halted=True)
    reason = wait_for_outage(node)
    wait_until(lambda: '"level":"error"' in node.log, f"{node} to log why it has halted")
    return reason


def save_data(node: Node) -> None:
    """While it runs."""
    node.pause()
    shutil.copytree(
        node.data_dir, node.directory / "saved", ignore=shutil.ignore_patterns("*.sock")
    )
    (node.directory / MEMBER_FILE).hardlink_to(node.data_dir / MEMBER_FILE)
    node.resume()


def restore_data(node: Node, *, as_snapshot: bool = False) -> None:
    """A volume's snapshot brings back the very file that marks the member, and not a copy."""
    node.wipe()
    node.data_dir.mkdir()
    if as_snapshot:
        (node.data_dir / MEMBER_FILE).hardlink_to(node.directory / MEMBER_FILE)
    shutil.copytree(node.directory / "saved", node.data_dir, dirs_exist_ok=True)
