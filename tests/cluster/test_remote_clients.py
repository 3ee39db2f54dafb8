"""guest stays on loopback, though the leader gets every follower's client from loopback.

The cluster and its clients run in a network namespace of their own, where this module is the main
program. It has an address that is not loopback, and no way out.
"""

import base64
import http.client
import json
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness.cluster import Cluster
from tests.harness.installing import run_tool
from tests.harness.isolation import IN_NAMESPACE, can_isolate
from tests.harness.paths import REPOSITORY
from tests.harness.ports import LOOPBACK
from tests.harness.waiting import PATIENCE_S
from tests.server.test_guest import OTHER_ADDRESS, login_code
from tests.stomp.test_remote_logins import is_admitted

pytestmark = pytest.mark.stoatmq_only


def test_a_follower_lets_no_remote_guest_in(binary: Path) -> None:
    if not can_isolate():
        pytest.skip("this system allows no network namespace")
    output = run_tool([*IN_NAMESPACE, sys.executable, "-m", __name__, binary], cwd=REPOSITORY)
    assert json.loads(output) == {"amqp": [200, 403], "http": [200, 401], "stomp": [False, False]}


def http_status(address: str, port: int) -> int:
    client = http.client.HTTPConnection(address, port, PATIENCE_S, (address, 0))
    login = base64.b64encode(b"guest:guest").decode()
    with closing(client):
        headers = {"Authorization": f"Basic {login}", "X-Forwarded-For": LOOPBACK}
        client.request("GET", "/api/whoami", headers=headers)
        return client.getresponse().status


def main(binary: Path) -> None:
    run_tool(["ip", "link", "set", "lo", "up"])
    run_tool(["ip", "address", "add", f"{OTHER_ADDRESS}/32", "dev", "lo"])
    cluster = Cluster(binary, {"database": {"wal_segment_size": "1MiB"}}, names="ab")
    b = cluster["b"]
    b.settings["listeners"][0]["host"] = "0.0.0.0"
    b.configure(stomp={"bind": "0.0.0.0"}, admin={"bind": "0.0.0.0"})
    addresses = (LOOPBACK, OTHER_ADDRESS)
    logins: tuple[dict[str, None], ...] = ({}, {"login": None, "passcode": None})
    with cluster:
        answers = {
            "amqp": [login_code(address, b.port) for address in addresses],
            "http": [http_status(address, b.http_port) for address in addresses],
            "stomp": [is_admitted(b.stomp_port, login) for login in logins],
        }
    print(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
