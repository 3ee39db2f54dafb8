"""`stoatmq keycloak check`, and the examples in the docs."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.harness.certificates import Authority
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.keycloak.listener import server_context
from tests.keycloak.mock_keycloak import ADMIN_EVENTS, REALMS, MockKeycloak, reply
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import Start, polling, route

pytestmark = pytest.mark.stoatmq_only

NO_URL = "keycloak.url is not set, so events can come only by the webhook"
NO_ROUTES = "note  there are no routes, so events go only to the exchange stoatmq.keycloak"
NOT_SENT = "note  destinations are tried only with --send"
ALL_TYPES = "LOGIN LOGIN_ERROR LOGOUT REGISTER CODE_TO_TOKEN CLIENT_LOGIN REFRESH_TOKEN"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)


def check(server: StoatMQ, *options: str) -> tuple[int, list[str]]:
    result = run(server.binary, "keycloak", "check", "--config", server.write_config(), *options)
    assert result.stderr == ""
    return result.returncode, result.stdout.splitlines()


def test_a_chain_that_works(keycloak: MockKeycloak, scripted: ScriptedBroker, make: Start) -> None:
    keycloak.add_realm("shop", enabledEventTypes=ALL_TYPES.split())
    keycloak.add()
    scripted.welcome["server"] = "Scripted/1"
    keys = route(scripted.port, destination="/queue/${realmLowerCase}", headers={"X-A": "b"})
    server = make(keycloak=polling(keycloak), routes={"r": keys, "z": {"enabled": False}})
    lines = [
        f"ok    Keycloak at {keycloak.url}: client 'stoatmq' gets a token",
        "ok    realm 'shop': user events are stored, and can be read",
        "ok    realm 'shop': admin events are stored, and can be read",
        f"ok    route 'r': logged in to 127.0.0.1:{scripted.port} Scripted/1",
    ]
    disabled = "note  route 'z' is disabled"
    assert check(server) == (0, [*lines, disabled, NOT_SENT])
    assert scripted.sends == []
    sent = "ok    route 'r': a test event for /queue/shop: it has its receipt"
    assert check(server, "--send") == (0, [*lines, sent, disabled])
    (send,) = scripted.sends
    assert (send.frame["event-type"], send.frame["X-A"]) == ("STOATMQ_CHECK", "b")
    assert json.loads(send.frame.body)["realmName"] == "shop"
    assert not server.data_dir.exists()


def test_what_realms_lack(keycloak: MockKeycloak, scripted: ScriptedBroker, make: Start) -> None:
    keycloak.add_realm("shop", eventsEnabled=False, adminEventsDetailsEnabled=False)
    keycloak.add_realm("bank")
    keycloak.faults = {ADMIN_EVENTS: reply(200, b"7"), f"{REALMS}/bank/events/config": reply(403)}
    keys = route(scripted.port, {"realm_matchers": {"a": "list:shpo"}})
    status, lines = check(make(keycloak=polling(keycloak, realms=[]), routes={"r": keys}))
    assert status == 1
    assert lines[1:-2] == [
        (
            "FIX   realm 'shop': user events: the realm doesn't store them; turn that on: kcadm.sh "
            "update events/config -r shop -s eventsEnabled=true"
        ),
        "FIX   realm 'shop': admin events: the page makes no sense: it is a number, and not a list",
        (
            "note  realm 'shop': admin events lack their representation; to have it: kcadm.sh "
            "update events/config -r shop -s adminEventsDetailsEnabled=true"
        ),
        (
            "note  realm 'shop' doesn't store REFRESH_TOKEN; to have a type, add it under Realm "
            "settings, Events, User events settings (enabledEventTypes)"
        ),
        (
            "FIX   realm 'bank': the answer is HTTP 403; give the client the role view-events: "
            "kcadm.sh add-roles -r master --uusername service-account-stoatmq --cclientid "
            "bank-realm --rolename view-events"
        ),
        "note  route 'r': its realm-matchers accept none of the realms that are polled",
    ]


def test_the_advice_for_a_client_outside_master(keycloak: MockKeycloak, make: Start) -> None:
    keycloak.auth_realm = "shop"
    keycloak.faults = {f"{REALMS}/{name}/events/config": reply(403) for name in ("shop", "bank")}
    server = make(keycloak=polling(keycloak, auth_realm="shop", realms=["shop", "bank"]))
    assert [line.partition("; ")[2] for line in check(server)[1][1:-1]] == [
        (
            "give the client the role view-events: kcadm.sh add-roles -r shop --uusername "
            "service-account-stoatmq --cclientid realm-management --rolename view-events"
        ),
        "only a client in master can read other realms",
    ]


def test_a_keycloak_that_gives_no_token(keycloak: MockKeycloak, make: Start) -> None:
    server = make(keycloak=polling(keycloak, client_secret="wrong", realms=["shop", "bank"]))
    status, (line, note) = check(server)
    assert (status, note) == (1, NO_ROUTES)
    assert line.startswith(f"FIX   Keycloak at {keycloak.url}: can't get a token")
    assert "Invalid client credentials; check keycloak.client_id and keycloak.client_secret" in line
    keycloak.stop()
    words = f"can't connect to 127.0.0.1:{keycloak.port}: connection refused"
    assert check(server) == (1, [f"FIX   Keycloak at {keycloak.url}: {words}", NO_ROUTES])


def test_nothing_to_check(make: Start) -> None:
    server = make()
    assert check(server) == (1, [f"FIX   {NO_URL}", NO_ROUTES])
    assert run(server.binary, "keycloak").returncode == 64
    wrong = ("--config", server.config_path, "--set", "keycloak.page_size=0")
    assert run(server.binary, "keycloak", "check", *wrong).returncode == 78


def test_routes_that_can_not_log_in(
    scripted: ScriptedBroker, make: Start, authority: Authority, stranger: Authority
) -> None:
    scripted.tls = server_context(authority)
    scripted.denial = lambda _: "Access refused\x1b[2J"
    server = make()
    closed_port = server.reserve_port()

    def trusting(trusted: Authority) -> dict[str, object]:
        return route(
            scripted.port, tls={"enabled": True, "trust_store": {"path": str(trusted.cert)}}
        )

    routes = {"a": route(closed_port), "b": trusting(authority), "c": trusting(stranger)}
    server.configure(routes=routes)
    status, (note, down, denied, distrusted) = check(server, "--send")
    assert (status, note) == (1, f"note  {NO_URL}")
    assert down == (
        f"FIX   route 'a': can't connect to 127.0.0.1:{closed_port}: connection refused; check "
        "destination.host and .port, and that the broker runs and speaks STOMP there"
    )
    assert denied == (
        f"FIX   route 'b': 127.0.0.1:{scripted.port} refuses the login: Bad CONNECT: Access "
        "refused\\x1b[2J; check destination.username, .password and .virtual-host"
    )
    assert distrusted.endswith("destination.tls: its trust-store, key-store and verify-hostname")


def test_destinations_that_fail(scripted: ScriptedBroker, make: Start) -> None:
    answers = {"a": Send.refuse, "b": Send.ignore, "c": lambda send: send.peer.hang_up()}
    scripted.on_send = lambda send: answers[send.frame["destination"]](send)
    routes = {name: route(scripted.port, destination=name) for name in answers}
    routes["b"]["destination"]["read_timeout_seconds"] = 1
    status, lines = check(make(routes=routes), "--send")
    assert status == 1
    assert lines[2::2] == [
        "FIX   route 'a': a test event for a: it is refused: not wanted",
        "FIX   route 'b': a test event for b: no receipt came within the read time-out",
        (
            "FIX   route 'c': a test event for c: lost the connection to "
            f"127.0.0.1:{scripted.port}: it hung up"
        ),
    ]
