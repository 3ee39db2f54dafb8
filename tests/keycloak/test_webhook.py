"""POST /api/keycloak/events."""

import hmac
import http.client
import json
import socket
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pytest

from tests.configuration.steps import EVERYTHING, PASSWORD, user
from tests.harness.bodies import MIB
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.keycloak.steps import (
    EXCHANGE,
    REPEAT,
    TAKEN,
    WEBHOOK,
    Start,
    add_tap,
    basic,
    call,
    compact,
    drain,
    drain_ids,
    event,
    post,
    post_all,
)
from tests.store.test_syncing import SLOW, is_synced_between, log_write_of, replies
from tests.store.tracing import Trace

pytestmark = pytest.mark.stoatmq_only

USER_EVENT = {
    "id": "e1",
    "time": 1_700_000_000_000,
    "type": "LOGIN",
    "realmId": "r1",
    "realmName": "shop",
    "clientId": "web",
    "userId": "u1",
    "sessionId": "s1",
    "ipAddress": "::1",
    "error": None,
    "details": {"username": "ann"},
}
ACTOR = {
    "realmId": "r0",
    "realmName": "master",
    "clientId": "c",
    "userId": "u0",
    "ipAddress": "::1",
}
ADMIN_EVENT = {
    "id": "a1",
    "time": 1_700_000_000_001,
    "realmId": "r1",
    "realmName": "shop",
    "authDetails": ACTOR,
    "resourceType": "REALM_ROLE",
    "resourceTypeAsString": "REALM_ROLE",
    "operationType": "CREATE",
    "resourcePath": "roles/clerk",
    "resourceId": "clerk",
    "representation": '{"name":"clerk"}',
    "error": None,
    "details": None,
}


@pytest.fixture
def server(start: Start) -> StoatMQ:
    started = start()
    add_tap(started)
    return started


def only(fields: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names.split()}


def signed(body: bytes, secret: str = "hush") -> dict[str, str]:
    return {"X-Keycloak-Signature": hmac.new(secret.encode(), body, "sha256").hexdigest()}


def request_for(name: str, *more: str, size: int | None = None) -> bytes:
    body = compact(event(name))
    lines = [f"POST {WEBHOOK} HTTP/1.1", "Host: x", "Authorization: " + basic()["Authorization"]]
    return (
        "\r\n".join([*lines, *more, f"Content-Length: {size or len(body)}", "", ""]).encode() + body
    )


def dial(server: StoatMQ) -> socket.socket:
    return socket.create_connection((server.host, server.http_port), PATIENCE_S)


def read_answer(stream: IO[bytes]) -> tuple[int, str]:
    status = int(stream.readline().split()[1])
    headers = http.client.parse_headers(stream)  # type: ignore[arg-type]
    return status, stream.read(int(headers["Content-Length"])).decode()


def require_both_events(server: StoatMQ, admin_event: dict[str, Any]) -> None:
    assert [(message.routing_key, message.body) for message in drain(server)] == [
        ("shop.EVENT.LOGIN", compact(USER_EVENT)),
        ("shop.ADMIN_EVENT.REALM_ROLE_CREATE", compact(admin_event)),
    ]


def test_the_shape_of_kete(server: StoatMQ) -> None:
    post_all(server, USER_EVENT, dict(reversed(ADMIN_EVENT.items())))
    require_both_events(server, ADMIN_EVENT)


def test_the_shape_of_p2_inc(server: StoatMQ) -> None:
    """It puts a realm's name into the realmId of authDetails."""
    who = only(USER_EVENT, "clientId userId ipAddress sessionId") | {"username": "ann"}
    login = only(USER_EVENT, "id time realmId realmName details") | {"uid": "delivery-1"}
    login |= {"type": "access.LOGIN", "authDetails": who | {"realmId": "shop"}}
    actor = ACTOR | {"realmId": "master"}
    change = ADMIN_EVENT | {"authDetails": actor, "details": {}}
    sent = change | {"type": "admin.REALM_ROLE-CREATE", "uid": "delivery-2"}
    del sent["resourceTypeAsString"]
    post_all(server, login, sent)
    require_both_events(server, change)

    older = {"uid": "delivery-3", "type": "access.LOGOUT", "realmId": "r1"}
    assert [post(server, older, "?realm=shop") for _ in range(2)] == [TAKEN, REPEAT]
    assert drain_ids(server) == ["delivery-3"]


@pytest.mark.parametrize("query", ["?realm=shop", "/?realm=shop"])
def test_the_shape_of_vymalo(server: StoatMQ, query: str) -> None:
    """Its client adds a slash to the path that it is given."""
    login = only(USER_EVENT, "type realmId id time clientId userId ipAddress details sessionId")
    change = only(ADMIN_EVENT, "realmId id time resourcePath representation")
    change |= {"type": "REALM_ROLE-CREATE"} | only(ACTOR, "clientId userId ipAddress")
    assert [post(server, body, query) for body in (login, change)] == [TAKEN, TAKEN]
    actor = ACTOR | {"realmId": None, "realmName": None}
    require_both_events(server, ADMIN_EVENT | {"authDetails": actor})


def test_the_least_that_is_an_event(server: StoatMQ) -> None:
    for _ in range(2):
        assert post(server, {"type": "LOGIN"}, "?x=1&realm=my+sh%C3%B6p") == TAKEN
    first, second = drain(server)
    assert first.body == compact(
        dict.fromkeys(USER_EVENT) | {"type": "LOGIN", "realmName": "my shöp"}
    )
    made_up = [message.properties["headers"]["event-id"] for message in (first, second)]
    assert made_up[0] != made_up[1]
    assert first.properties["headers"]["_AMQ_DUPL_ID"] == made_up[0]


def test_each_part_of_a_routing_key_is_one_short_word(server: StoatMQ) -> None:
    post_all(server, event("1", "a.#", type="*.b-c"), event("2", "x" + "é" * 100, type="T" * 200))
    assert [message.routing_key for message in drain(server)] == [
        "a__.EVENT.__b-c",
        f"x{'é' * 59}.EVENT.{'T' * 120}",
    ]


def test_a_body_that_is_no_event(server: StoatMQ) -> None:
    no_type = "it needs the string type, or the strings resourceType and operationType"
    no_time = "; it must be milliseconds since 1970"
    causes: list[tuple[Any, str]] = [
        (b"", "it is empty, and not JSON"),
        (b'{"type":', "it is not JSON: unexpected token near end of file, at byte 8"),
        (b'"\xff"', "it is not JSON: unable to decode byte 0xff near '\"', at byte 1"),
        (b"[" * 5000, "it is not JSON: maximum parsing depth reached near '[', at byte 2049"),
        ([event("x")], "it is a list; send one event as an object"),
        (None, "it is null; send one event as an object"),
        ({"realmName": "shop"}, no_type),
        ({"realmName": "shop", "resourceType": "USER"}, no_type),
        (event("x", type=7), no_type),
        (event("x", type="access."), no_type),
        (event("x", type="admin.USER"), no_type),
        ({"type": "LOGIN"}, "it has no realmName; add that, or ?realm=NAME to the URL"),
        (event("x", time="noon"), "time is a string" + no_time),
        (event("x", time=-1), "time is a number" + no_time),
        (event("x", time=1e300), "time is a number" + no_time),
        (event("x", userId=True), "userId is a boolean; it must be a string"),
        (event("x", details=[]), "details is a list; it must be an object"),
        (
            ADMIN_EVENT | {"authDetails": {"userId": 1}},
            "authDetails: userId is a number; it must be a string",
        ),
        (event("x" * 256), "its id has 256 bytes, and the limit is 255"),
        (event("x", "r" * 1025), "its realm has 1025 bytes, and the limit is 1024"),
        (event("x", type="T" * 1025), "its type has 1025 bytes, and the limit is 1024"),
    ]
    start = "the body is not a Keycloak event: "
    assert [post(server, body) for body, _ in causes] == [(400, start + why) for _, why in causes]
    assert post(server, {"type": "LOGIN"}, "?realm=%FF") == (400, start + "its realm is not UTF-8")
    assert call(server, WEBHOOK, None, basic())[0] == 405
    assert drain(server) == []


def test_the_largest_body(server: StoatMQ) -> None:
    assert post(server, compact(event("large")).ljust(MIB)) == TAKEN
    with dial(server) as client, client.makefile("rb") as stream:
        client.sendall(request_for("larger", size=MIB + 1))
        assert read_answer(stream)[0] == 413
    assert drain_ids(server) == ["large"]


def test_basic_is_a_user_who_may_write_to_the_exchange(start: Start) -> None:
    writer = {"vhost": "/", "write": r"^stoatmq\.keycloak$"}
    topics = [{"vhost": "/", "exchange": EXCHANGE, "write": r"^shop\."}]
    users = [
        user("writer", tags=[], permissions=[writer]),
        user("shop", permissions=[writer], topic_permissions=topics),
        user("reader", permissions=[EVERYTHING | {"write": ""}]),
        user("elsewhere", permissions=[EVERYTHING | {"vhost": "other"}]),
    ]
    server = start(security={"users": users})

    def status_of(name: str, realm: str = "shop", password: str = PASSWORD) -> int:
        return post(server, event(name, realm), headers=basic(name, password))[0]

    assert post(server, event("x"), headers={})[0] == 401
    assert (status_of("writer", password="wrong"), status_of("nobody")) == (401, 401)
    assert (status_of("reader"), status_of("elsewhere"), status_of("shop", "bank")) == (403,) * 3
    assert post(server, b"rubbish", headers=basic("reader", PASSWORD))[0] == 403
    assert (status_of("writer"), status_of("shop")) == (200, 200)
    for name, realm in [("reader", "shop"), ("shop", "bank"), ("x", "shop")]:
        assert post(server, event(name, realm), headers=basic("writer", PASSWORD)) == TAKEN


@pytest.mark.parametrize("key", ["webhook_secret", "webhook_secret_file"])
def test_signatures(start: Start, tmp_path: Path, key: str) -> None:
    (tmp_path / "secret").write_text("hush\n")
    server = start(keycloak={key: "hush" if key == "webhook_secret" else str(tmp_path / "secret")})
    add_tap(server)
    body = compact(event("signed"))
    right = signed(body)["X-Keycloak-Signature"]
    words = (
        "X-Keycloak-Signature is not the hex HMAC-SHA256 of the body under keycloak.webhook_secret"
    )
    for wrong in ["", "zz", right[:-2], right[:-1], right + "00", right * 9]:
        assert post(server, body, headers={"X-Keycloak-Signature": wrong}) == (401, words)
    assert post(server, body + b" ", headers=signed(body)) == (401, words)
    assert post(server, body, headers=signed(body, "other") | basic()) == (401, words)
    assert call(server, "/api/routes", None, signed(b""))[0] == 401
    assert post(server, body, headers=signed(body)) == TAKEN
    assert post(server, body, headers={"x-keycloak-signature": right.upper()}) == REPEAT
    assert post(server, event("basic")) == TAKEN
    assert drain_ids(server) == ["signed", "basic"]


def test_a_signature_without_a_secret(server: StoatMQ) -> None:
    body = compact(event("x"))
    words = "a signature can't be checked: keycloak.webhook_secret is not set"
    assert post(server, body, headers=signed(body, "")) == (401, words)
    assert post(server, body, headers=signed(body) | basic()) == TAKEN


def test_a_repeat_is_known_after_a_restart(
    server: StoatMQ, restart: Callable[[StoatMQ], None]
) -> None:
    post_all(server, event("1"), event("1", "bank"))
    restart(server)
    assert post(server, event("1", type="LOGOUT")) == REPEAT
    assert [json.loads(each.body)["realmName"] for each in drain(server)] == ["shop", "bank"]


@pytest.mark.parametrize(
    "durable", [{"flush_mode": "always"}, {"flush_mode": "interval_ms"}], ids=["always", "interval"]
)
def test_the_answer_follows_the_sync(make: Start, durable: dict[str, Any]) -> None:
    server = make(durable=durable)
    trace = Trace(server, SLOW)
    add_tap(server)
    with dial(server) as one, dial(server) as other:
        for client in (one, other):
            client.sendall(request_for("precious"))
        answers = {read_answer(client.makefile("rb")) for client in (one, other)}
    server.kill()
    assert answers == {TAKEN, REPEAT}
    calls = trace.calls()
    write = log_write_of(calls, b'"precious"')
    sent = [reply for reply in replies(calls) if b'{"taken"' in reply.data]
    assert [is_synced_between(calls, write, reply) for reply in sent] == [True, True]
    server.start()
    assert drain_ids(server) == ["precious"]


def test_pipelined_requests_up_to_one_that_closes(server: StoatMQ) -> None:
    names = [f"e{number}" for number in range(20)]
    last = request_for("last", "Connection: close") + request_for("too late")
    with dial(server) as client, client.makefile("rb") as stream:
        client.sendall(b"".join(map(request_for, [*names, "e0"])) + last)
        assert [read_answer(stream) for _ in range(22)] == [TAKEN] * 20 + [REPEAT, TAKEN]
        assert stream.read() == b""
    assert drain_ids(server) == [*names, "last"]


def test_a_client_that_leaves_early(server: StoatMQ) -> None:
    names = [f"e{number}" for number in range(20)]
    for name in names:
        with dial(server) as client:
            client.sendall(request_for(name))
    with dial(server) as client:
        client.sendall(request_for("cut short")[:-1])
    assert {post(server, event(name))[0] for name in names} == {200}
    assert sorted(drain_ids(server)) == sorted(names)


def test_a_quota(start: Start) -> None:
    server = start(quota={"policy": "block", "limit_bytes": "64KiB"})
    add_tap(server)
    padding = {"text": "x" * 30_000}
    answers = [post(server, event(str(number), details=padding)) for number in range(6)]
    taken_count = answers.count(TAKEN)
    assert [status for status, _ in answers[taken_count:]] == [503] * (6 - taken_count)
    assert "quota" in answers[-1][1]
    assert drain_ids(server) == [str(number) for number in range(taken_count)]
