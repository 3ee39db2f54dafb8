"""guest may log in from loopback only.

The broker and its clients run in a network namespace of their own, where this module is the main
program. It has an address that is not loopback, and no way out.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.client import Connection
from tests.harness.errors import ConnectionClosed
from tests.harness.installing import require_tool, run_tool
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

IN_NAMESPACE = ["unshare", "--map-root-user", "--net"]
OTHER_ADDRESS = "192.0.2.1"
EXPECTED_CODES = {"127.0.0.1": 200, "127.0.0.2": 200, OTHER_ADDRESS: 403}


def test_guest_is_refused_from_another_address(binary: Path) -> None:
    require_tool("unshare")
    trial = subprocess.run([*IN_NAMESPACE, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"this system allows no network namespace: {trial.stderr.strip()}")
    output = run_tool([*IN_NAMESPACE, sys.executable, "-m", __name__, binary], cwd=REPOSITORY)
    assert json.loads(output) == EXPECTED_CODES


def login_code(address: str, port: int) -> int:
    connection = Connection(address, port, source=address)
    try:
        connection.handshake()
    except ConnectionClosed as refusal:
        return refusal.code
    finally:
        connection.drop()
    return 200


def main(binary: Path) -> None:
    run_tool(["ip", "link", "set", "lo", "up"])
    run_tool(["ip", "address", "add", f"{OTHER_ADDRESS}/32", "dev", "lo"])
    server = StoatMQ(binary, {"database": {"wal_segment_size": "1MiB"}})
    server.settings["listeners"][0]["host"] = "0.0.0.0"
    with server:
        print(json.dumps({address: login_code(address, server.port) for address in EXPECTED_CODES}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
