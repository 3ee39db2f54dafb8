"""Who gets in: tickets, the local socket, and requests that other sites' pages send."""

import http.client
import json
import socket
import stat
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pytest

from tests.harness.admin_api import Api
from tests.harness.bodies import MIB
from tests.harness.isolation import IN_NAMESPACE, can_isolate
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S, wait_until

pytestmark = pytest.mark.stoatmq_only

TICKETS_OF_USER_MAX = 32
LARGE_BODIES_MAX = 4


def with_ticket(api: Api, ticket: str, method: str = "GET", path: str = "/api/whoami") -> int:
    return api.request(method, path, headers={"Authorization": f"Bearer {ticket}"}).status


def ask_locally(directory: Path, path: str = "/api/whoami") -> Any:
    with closing(http.client.HTTPConnection("localhost")) as client:
        client.sock = socket.socket(socket.AF_UNIX)
        client.sock.connect(str(directory / "admin.sock"))
        client.request("GET", path)
        return json.load(client.getresponse())


def test_a_ticket_stands_for_the_password_until_it_is_given_back(api: Api) -> None:
    session = api.post("/api/session")
    ticket, other = session["ticket"], api.post("/api/session")["ticket"]
    assert (session["name"], session["tags"]) == ("guest", ["administrator"])
    assert with_ticket(api, ticket) == 200
    assert with_ticket(api, ticket[:-1]) == with_ticket(api, "x" * len(ticket)) == 401
    assert with_ticket(api, ticket, "POST", "/api/session") == 400
    assert with_ticket(api, ticket, "DELETE", "/api/session") == 204
    assert (with_ticket(api, ticket), with_ticket(api, other)) == (401, 200)
    assert ticket not in api.broker.log


def test_the_oldest_ticket_of_a_user_makes_room(api: Api) -> None:
    tickets = [api.post("/api/session")["ticket"] for _ in range(TICKETS_OF_USER_MAX + 1)]
    assert [with_ticket(api, ticket) for ticket in tickets] == [401] + [200] * TICKETS_OF_USER_MAX


def test_a_script_gets_no_dialog(stoatmq: StoatMQ) -> None:
    api = Api(stoatmq, password="wrong")
    for headers, scheme in ({}, "Basic "), ({"X-Requested-With": "fetch"}, "Bearer "):
        reply = api.request("GET", "/api/whoami", headers=headers)
        assert reply.status == 401
        assert reply.headers["WWW-Authenticate"].startswith(scheme)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 201),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://mq.example"}, 201),
        # A name that was pointed at loopback, by someone who knows guest's password like anyone.
        ({"Origin": "http://mq.example", "Host": "mq.example"}, 401),
        ({"Host": "mq.example"}, 201),
    ],
)
def test_only_our_own_page_changes_anything(api: Api, headers: dict[str, str], status: int) -> None:
    assert api.request("POST", "/api/session", headers=headers).status == status


def test_the_local_socket_needs_no_port_and_no_password(
    start_stoatmq: Callable[..., StoatMQ], restart: Callable[[StoatMQ], None]
) -> None:
    server = start_stoatmq(network={"max_connections": 1})
    path = server.data_dir / "admin.sock"
    restart(server)
    server.connect()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert ask_locally(server.data_dir) == {"name": "(owner)", "tags": ["administrator"]}
    server.stop()
    assert not path.exists()


def test_the_local_socket_in_a_long_path(
    start_stoatmq: Callable[..., StoatMQ], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    server = start_stoatmq(database={"data_dir": str(tmp_path / ("long" * 40))})
    monkeypatch.chdir(server.data_dir)
    assert ask_locally(Path())["name"] == "(owner)"


def test_the_usual_port_is_opened_if_it_is_free(binary: Path, tmp_path: Path) -> None:
    """In a network of their own, the second of two brokers finds it taken, and runs without."""
    if not can_isolate():
        pytest.skip("this system allows no namespaces")
    script = """
        ip link set lo up
        trap 'kill $(jobs -p); wait' EXIT
        for port in 5001 5002; do
            "$0" --set database.data_dir=$port --set network.port=$port \\
                --set database.wal_segment_size=4MiB 2>$port.log &
            until grep -qs ready: $port.log; do kill -0 $! && sleep 0.01 || exit; done
        done
        : </dev/tcp/127.0.0.1/15672
    """
    command = [*IN_NAMESPACE, "bash", "-c", script, str(binary)]
    subprocess.run(command, cwd=tmp_path, timeout=PATIENCE_S, check=True)
    first, second = ((tmp_path / f"{port}.log").read_text() for port in (5001, 5002))
    assert "amqp://0.0.0.0:5001, http://0.0.0.0:15672 as guest" in first
    assert "amqp://0.0.0.0:5002 as guest" in second
    assert "admin.port: can't listen on 0.0.0.0:15672" in second


def test_only_a_few_large_bodies_are_taken_at_a_time(api: Api) -> None:
    head = b"POST /api/definitions HTTP/1.1\r\nHost: x\r\nContent-Length: 9000000\r\n\r\n"
    large = b"{}" + b" " * MIB
    with ExitStack() as strangers:
        for _ in range(LARGE_BODIES_MAX):
            stranger = socket.create_connection((api.broker.host, api.broker.http_port))
            strangers.enter_context(stranger).sendall(head + large)
            for _ in range(20):  # turns in which that is read, 256 KiB in each
                api.get("/api/whoami")
        assert api.status("POST", "/api/definitions", large) == 503
        assert api.status("POST", "/api/definitions", b"{}") == 204
    wait_until(lambda: api.status("POST", "/api/definitions", large) == 204, "room")
