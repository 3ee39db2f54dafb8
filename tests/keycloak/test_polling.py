"""What polling asks of a Keycloak that works, and what it makes of the answers."""

import json
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import pytest

from tests.harness.admin_api import get_json
from tests.harness.certificates import Authority
from tests.harness.waiting import wait_until
from tests.keycloak.listener import server_context
from tests.keycloak.mock_keycloak import (
    ADMIN_EVENTS,
    EVENTS,
    REALMS,
    SECRET,
    TOKEN,
    MockKeycloak,
    now_ms,
    reply,
)
from tests.keycloak.steps import (
    EXCHANGE,
    OTHER_LOOPBACK,
    Start,
    compact,
    drain,
    drain_ids,
    logged,
    wait_for_feed,
    wait_for_keycloak,
)

pytestmark = pytest.mark.stoatmq_only

PAST_MS = 1_700_000_000_000


def ms_of(text: str) -> int:
    return round(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.threads
def test_a_user_event(keycloak: MockKeycloak, start_polling: Start) -> None:
    details = {"username": "zoë", "auth_method": "openid-connect"}
    row = {"details": details, "error": "bad", "clientId": "web", "realmId": "r1", "novel": 1}
    keycloak.add(id="e1", time=PAST_MS, type="LOGIN_ERROR", **row)
    server = start_polling()
    wait_for_feed(server, taken=1)
    (message,) = drain(server)
    assert message.body.decode() == (
        '{"id":"e1","time":1700000000000,"type":"LOGIN_ERROR","realmId":"r1","realmName":"shop",'
        '"clientId":"web","userId":null,"sessionId":null,"ipAddress":null,"error":"bad",'
        '"details":{"username":"zoë","auth_method":"openid-connect"}}'
    )
    assert (message.exchange, message.routing_key) == (EXCHANGE, "shop.EVENT.LOGIN_ERROR")
    assert message.properties == {
        "content_type": "application/json",
        "delivery_mode": 2,
        "message_id": "e1",
        "headers": {
            "event-type": "LOGIN_ERROR",
            "eventtype": "LOGIN_ERROR",
            "event-kind": "USER_EVENT",
            "eventkind": "EVENT",
            "event-id": "e1",
            "_AMQ_DUPL_ID": "e1",
            "x-event-realm": "shop",
            "x-event-result": "ERROR",
        },
    }


def test_an_admin_event(keycloak: MockKeycloak, start_polling: Start) -> None:
    actor = {"realmId": "r1", "clientId": "cli", "userId": "u0", "ipAddress": "::1"}
    row = {"realmId": "r1", "resourcePath": "users/u1", "representation": '{"a":1}'}
    keycloak.add_admin(id="a1", time=PAST_MS, authDetails=actor, **row)
    keycloak.add_admin(time=PAST_MS + 1, authDetails=actor | {"realmId": "r0"}, **row)
    server = start_polling()
    wait_for_feed(server, kind="ADMIN_EVENT", taken=2)
    message, by_outsider = drain(server)
    assert message.body.decode() == (
        '{"id":"a1","time":1700000000000,"realmId":"r1","realmName":"shop","authDetails":'
        '{"realmId":"r1","realmName":"shop","clientId":"cli","userId":"u0","ipAddress":"::1"},'
        '"resourceType":"USER","resourceTypeAsString":"USER","operationType":"CREATE",'
        '"resourcePath":"users/u1","resourceId":"u1","representation":"{\\"a\\":1}",'
        '"error":null,"details":null}'
    )
    assert json.loads(by_outsider.body)["authDetails"]["realmName"] is None
    assert message.routing_key == "shop.ADMIN_EVENT.USER_CREATE"
    assert message.properties["headers"] == {
        "event-type": "USER_CREATE",
        "eventtype": "USER_CREATE",
        "event-kind": "ADMIN_EVENT",
        "eventkind": "ADMIN_EVENT",
        "event-id": "a1",
        "_AMQ_DUPL_ID": "a1",
        "x-event-realm": "shop",
        "x-event-result": "SUCCESS",
        "x-event-resource-type": "USER",
        "x-event-operation-type": "CREATE",
    }


def test_the_requests_and_the_status(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.add(time=PAST_MS)
    server = start_polling(overlap="5s", page_size=7, poll_interval="100ms")
    wait_for_feed(server, taken=1)
    keycloak.wait_for_requests(EVENTS, 3)

    first, *later = keycloak.asked(EVENTS)
    assert first.query == {"direction": "asc", "dateFrom": "0", "first": "0", "max": "7"}
    assert first.headers["Host"] == f"{keycloak.host}:{keycloak.port}"
    assert {request.query["dateFrom"] for request in later} == {str(PAST_MS - 5000)}
    assert min(b.at_s - a.at_s for a, b in pairwise(later)) >= 0.09
    assert (len(keycloak.asked(TOKEN)), keycloak.asked(REALMS)) == (1, [])

    status = get_json(server, "/api/keycloak")
    users, admins = status.pop("feeds")
    well = {"failing": False, "last_error": None, "last_error_time": None}
    assert status == {"url": keycloak.url} | well
    assert (ms_of(users.pop("newest_event")), ms_of(users.pop("cursor"))) == (
        PAST_MS,
        PAST_MS - 5000,
    )
    assert users == {"realm": "shop", "kind": "USER_EVENT", "taken": 1} | well
    idle = {"taken": 0, "newest_event": None, "cursor": None}
    assert admins == {"realm": "shop", "kind": "ADMIN_EVENT"} | idle | well


def test_the_status_without_polling(start: Start) -> None:
    well = {"failing": False, "last_error": None, "last_error_time": None}
    assert get_json(start(), "/api/keycloak") == {"url": None, "feeds": []} | well


@pytest.mark.threads
@pytest.mark.parametrize("named", [[], ["shop", "a.b c/é"]], ids=["found", "named"])
def test_several_realms(keycloak: MockKeycloak, start_polling: Start, named: list[str]) -> None:
    keys = {"shop": "shop", "a.b c/é": "a_b_c_é", "third": "third"}
    for realm in keys:
        keycloak.add_realm(realm)
        keycloak.add(realm, id="the same in each")
    server = start_polling(realms=named)
    for realm in named or keys:
        wait_for_feed(server, realm, taken=1)
    got = {json.loads(each.body)["realmName"]: each.routing_key for each in drain(server)}
    assert got == {realm: f"{keys[realm]}.EVENT.LOGIN" for realm in named or keys}
    assert len(get_json(server, "/api/keycloak")["feeds"]) == 2 * len(got)


def test_a_client_that_may_not_list_realms_polls_its_own(
    keycloak: MockKeycloak, start_polling: Start, tmp_path: Path
) -> None:
    keycloak.auth_realm, keycloak.client_id, keycloak.prefix = "shop", "my client", "/id/auth"
    keycloak.faults[REALMS] = reply(403)
    wanted = keycloak.add()
    (tmp_path / "secret").write_text(SECRET + "\n")
    server = start_polling(
        {"vhosts": [{"name": "/"}, {"name": "events"}]},
        url=keycloak.url + "/",
        realms=[],
        auth_realm="shop",
        client_id="my client",
        client_secret=None,
        client_secret_file=str(tmp_path / "secret"),
        vhost="events",
    )
    wait_for_feed(server, taken=1)
    assert drain_ids(server, vhost="events") == [wanted]
    assert not server.connect().channel().has_exchange(EXCHANGE)
    assert logged(server, "error") == []


@pytest.mark.parametrize("page_size", [2, 500])
def test_a_late_row_is_taken_within_the_overlap(
    keycloak: MockKeycloak, start_polling: Start, page_size: int
) -> None:
    early = [keycloak.add(time=PAST_MS - age) for age in range(7, -1, -1)]
    server = start_polling(overlap="10s", page_size=page_size)
    wait_for_feed(server, cursor="2023-11-14T22:13:10.000Z")
    keycloak.add(time=PAST_MS - 10_001)
    late = keycloak.add(time=PAST_MS - 10_000)
    wait_for_feed(server, taken=9)
    keycloak.wait_for_requests(EVENTS, 10)
    assert drain_ids(server) == [*early, late]


@pytest.mark.threads
@pytest.mark.parametrize("overlap", ["0", "60s"])
def test_ties_across_pages(keycloak: MockKeycloak, start_polling: Start, overlap: str) -> None:
    ties = [3, 4, 1, 5, 23, 2, 4, 9]
    times = {
        keycloak.add(time=PAST_MS + step): step
        for step, count in enumerate(ties)
        for _ in range(count)
    }
    server = start_polling(page_size=4, overlap=overlap)
    wait_for_feed(server, taken=len(times))
    times[keycloak.add(time=PAST_MS + len(ties) - 1)] = len(ties) - 1
    wait_for_feed(server, taken=len(times))
    keycloak.wait_for_requests(EVENTS, 20)
    got = drain_ids(server)
    assert sorted(got) == sorted(times)
    assert [times[each] for each in got] == sorted(times.values())


def test_a_page_of_more_events_than_a_turn_takes(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    wanted = [keycloak.add(time=PAST_MS + step) for step in range(1100)]
    server = start_polling(page_size=2000, overlap="0")
    wait_for_feed(server, taken=len(wanted))
    assert drain_ids(server) == wanted


@pytest.mark.parametrize("page_size", [1, 500])
def test_rows_from_the_future_hide_no_others(
    keycloak: MockKeycloak, start_polling: Start, page_size: int
) -> None:
    wanted = [keycloak.add(time=now_ms() + days * 86_400_000) for days in (1, 2)]
    server = start_polling(page_size=page_size)
    wait_for_feed(server, taken=2)
    keycloak.wait_for_requests(EVENTS, 8)
    wanted.append(keycloak.add())
    assert ms_of(wait_for_feed(server, taken=3)["newest_event"]) <= now_ms()
    server.restart()
    wanted.append(keycloak.add())
    wait_for_feed(server, taken=1)
    assert drain_ids(server) == wanted


@pytest.mark.parametrize("realms", [["shop"], []], ids=["named", "found"])
def test_start_from_now_holds_only_for_the_first_start(
    keycloak: MockKeycloak, start_polling: Start, realms: list[str]
) -> None:
    keycloak.add(time=now_ms() - 1000)
    server = start_polling(start_from="now", realms=realms)
    keycloak.wait_for_requests(EVENTS, 2)
    server.stop()
    keycloak.add_realm("new")
    wanted = [keycloak.add(), keycloak.add("new")]
    server.start()
    wait_for_feed(server, taken=1)
    if not realms:
        wait_for_feed(server, "new", taken=1)
    assert sorted(drain_ids(server)) == wanted[: 1 if realms else 2]


@pytest.mark.parametrize("included", [False, True])
def test_own_logins(keycloak: MockKeycloak, start_polling: Start, included: bool) -> None:
    keycloak.add_realm("master")
    own = [keycloak.add("master", type="CLIENT_LOGIN", clientId="stoatmq", time=PAST_MS)]
    others = [
        keycloak.add("master", type="CLIENT_LOGIN", clientId="other"),
        keycloak.add("master", type="CLIENT_LOGIN_ERROR", clientId="stoatmq"),
        keycloak.add("shop", type="CLIENT_LOGIN", clientId="stoatmq"),
    ]
    server = start_polling(realms=[], include_own_logins=included)
    wait_for_feed(server, "master", taken=2 + included)
    wait_for_feed(server, "shop", taken=1)
    assert sorted(drain_ids(server)) == own * included + others


def test_a_token_is_renewed_as_it_ages_or_when_it_is_refused(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    server = start_polling()
    keycloak.wait_for_requests(EVENTS, 1)
    keycloak.token_life_s = 1
    keycloak.tokens.clear()
    wait_until(lambda: len(keycloak.tokens) == 2, "a token for the 401, and one for its age")
    keycloak.add()
    wait_for_feed(server, taken=1)
    assert keycloak.asked(EVENTS)[-1].headers["Authorization"] != f"Bearer {keycloak.tokens[0]}"
    assert logged(server, "error") == []


def chunked(body: bytes) -> bytes:
    parts = [body[at : at + 7] for at in range(0, len(body), 7)]
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks


def test_each_way_to_frame_a_reply(keycloak: MockKeycloak, start_polling: Start) -> None:
    frames = [
        chunked,
        lambda body: b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body,
        lambda body: b"HTTP/1.0 200 OK\r\n\r\n" + body,
        lambda body: b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + reply(200, body),
        lambda body: reply(200, b"\xef\xbb\xbf" + body),
        lambda body: reply(200, body) + b"surplus",
        # It hangs up without notice, as a server does with an idle connection.
        lambda body: b"\r\n" + reply(200, body),
    ]
    server = start_polling()
    wanted = []
    for keycloak.frame in frames:
        keycloak.wait_for_requests(EVENTS, 2)
        wanted.append(keycloak.add())
        wait_for_feed(server, taken=len(wanted))
    assert drain_ids(server) == wanted
    assert logged(server, "error") == []


def test_text_that_only_java_can_hold(keycloak: MockKeycloak, start_polling: Start) -> None:
    texts = [{"a": "x\0y"}, {"a": "\ud83d", "b": "\ude00\ud83d😀", "c": "\\ud83d"}, {"k\0": "v"}]
    wanted = [{"a": "x\0y"}, {"a": "�", "b": "��😀", "c": "\\ud83d"}, {"k�": "v"}]
    server = start_polling(overlap="0")
    for number, details in enumerate(texts):
        keycloak.add_admin(details=details, time=PAST_MS + number)
        wait_for_feed(server, kind="ADMIN_EVENT", taken=number + 1)
    keycloak.wait_for_requests(ADMIN_EVENTS, 2)
    got = [message.body.partition(b'"details":')[2] for message in drain(server)]
    assert got == [compact(details) + b"}" for details in wanted]


@pytest.mark.threads
def test_https(keycloak: MockKeycloak, start_polling: Start, authority: Authority) -> None:
    keycloak.tls = server_context(authority, verify_clients=True)
    identity = authority.issue("stoatmq")
    key_store = {"loader": {"kind": "pem-file-text"}}
    key_store["loader"]["text"] = identity.cert.read_text() + identity.key.read_text()
    wanted = keycloak.add()
    server = start_polling(
        tls={"trust_store": {"path": str(authority.cert)}, "key_store": key_store}
    )
    wait_for_feed(server, taken=1)
    assert drain_ids(server) == [wanted]


def test_https_needs_the_right_authority_and_name(
    keycloak: MockKeycloak, start_polling: Start, authority: Authority, stranger: Authority
) -> None:
    keycloak.stop()
    keycloak.tls, keycloak.host = server_context(authority), OTHER_LOOPBACK
    keycloak.start()
    keycloak.add()
    server = start_polling(tls={"trust_store": {"path": str(stranger.cert)}})
    assert "issuer certificate" in wait_for_keycloak(server, failing=True)["last_error"]

    server.configure(keycloak={"tls": {"trust_store": {"path": str(authority.cert)}}})
    server.restart()
    assert "mismatch" in wait_for_keycloak(server, failing=True)["last_error"]
    assert keycloak.requests == []

    server.configure(keycloak={"tls": {"verify_hostname": False}})
    server.restart()
    wait_for_feed(server, taken=1)
