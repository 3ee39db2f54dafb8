"""Who gets in: tickets, the local socket, and requests that other sites' pages send."""

import http.client
import json
import socket
import stat
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from tests.harness.admin_api import Api
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

TICKETS_OF_USER_MAX = 32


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
