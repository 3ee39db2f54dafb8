"""Who gets in from an address that is not loopback.

The broker and its clients run in a network namespace of their own, where this module is the main
program. It has such an address, and no way out.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pytest

from tests.harness.installing import run_tool
from tests.harness.isolation import IN_NAMESPACE, can_isolate
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError

pytestmark = pytest.mark.stoatmq_only

OTHER_ADDRESS = "192.0.2.1"
LOGINS: dict[str, dict[str, Any]] = {"guest": {}, "none": {"login": None, "passcode": None}}


@pytest.mark.parametrize(("anonymous_user", "admitted"), [("", []), ("guest", ["none"])])
def test_only_the_anonymous_user(binary: Path, anonymous_user: str, admitted: list[str]) -> None:
    if not can_isolate():
        pytest.skip("this system allows no network namespace")
    command: list[str | Path] = [sys.executable, "-m", __name__, binary, anonymous_user]
    assert json.loads(run_tool([*IN_NAMESPACE, *command], cwd=REPOSITORY)) == admitted


def is_admitted(port: int, login: dict[str, Any]) -> bool:
    client = StompClient(OTHER_ADDRESS, port, source=OTHER_ADDRESS)
    try:
        client.handshake(**login)
    except StompError:
        return False
    finally:
        client.drop()
    return True


def main(binary: Path, anonymous_user: str) -> None:
    run_tool(["ip", "link", "set", "lo", "up"])
    run_tool(["ip", "address", "add", f"{OTHER_ADDRESS}/32", "dev", "lo"])
    settings = {
        "database": {"wal_segment_size": "1MiB"},
        "stomp": {"enable": True, "bind": OTHER_ADDRESS},
        "security": {"anonymous_user": anonymous_user},
    }
    with StoatMQ(binary, settings) as server:
        print(json.dumps([who for who in LOGINS if is_admitted(server.stomp_port, LOGINS[who])]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
