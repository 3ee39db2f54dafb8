"""Which events a route takes, and the frames in which it sends them."""

from pathlib import Path
from typing import Any

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.keycloak.mock_keycloak import MockKeycloak
from tests.keycloak.scripted_broker import ScriptedBroker
from tests.keycloak.steps import (
    Start,
    drain,
    event,
    fill,
    ids_in,
    logged,
    post_all,
    route,
    wait_for_route,
)

pytestmark = pytest.mark.stoatmq_only


@pytest.mark.threads
def test_from_keycloak_to_a_second_broker(
    keycloak: MockKeycloak, remote: StoatMQ, start_polling: Start
) -> None:
    subscriber = remote.connect_stomp()
    subscriber.subscribe("/queue/shop.login")
    keycloak.add(id="e1")
    destination = "/queue/${realmLowerCase}.${eventTypeLowerCase}"
    server = start_polling({"routes": {"r": route(remote.stomp_port, destination=destination)}})
    message = subscriber.message()
    wait_for_route(server, forwarded=1, backlog=0, last_error=None)
    assert [message.body] == [local.body for local in drain(server)]
    assert (message["event-id"], message["persistent"]) == ("e1", "true")


def test_the_headers_of_an_event(scripted: ScriptedBroker, start_route: Start) -> None:
    custom = {"X-Source": "a:b\\${realmLowerCase}", "eventkind": "mine"}
    server = start_route(headers=custom)
    post_all(server, event("e1"))
    frame = scripted.wait_for_sends(1)[0].frame
    wanted = {
        "destination": "/queue/out",
        "receipt": "1",
        "content-type": "application/json",
        "content-length": str(len(frame.body)),
        "persistent": "true",
        "event-type": "LOGIN",
        "eventtype": "LOGIN",
        "event-kind": "USER_EVENT",
        "event-id": "e1",
        "_AMQ_DUPL_ID": "e1",
    }
    assert sorted(frame.header_list) == sorted((wanted | custom).items())


def test_matchers(scripted: ScriptedBroker, start: Start) -> None:
    both = {"a": "glob:log*", "b": "glob:*error"}
    shops = {"a": "glob:shop*", "b": "list:not:shop"}
    cases: dict[str, tuple[dict[str, Any], str]] = {
        "none": ({}, "12345"),
        "list": ({"event_matchers": {"a": "list:logout, user_create"}}, "34"),
        "whole": ({"event_matchers": {"a": "regex:log(in|out)"}}, "13"),
        "glob": ({"realm_matchers": {"a": "glob:SHOP-?"}}, "23"),
        "sql": ({"event_matchers": {"a": "sql:log__\\_%"}}, "2"),
        "not": ({"event_matchers": {"a": "glob:not:LOG*"}}, "45"),
        "any-event": ({"event_matchers": both}, "1235"),
        "all-events": ({"event_matchers": both, "event_match_mode": "all"}, "2"),
        "any-realm": ({"realm_matchers": shops}, "12345"),
        "all-realms": ({"realm_matchers": shops, "realm_match_mode": "all"}, "23"),
        "each": ({"realm_matchers": {"a": "list:bank"}, "event_matchers": both}, "5"),
    }
    server = start(
        routes={
            name: route(scripted.port, keys, destination=name) for name, (keys, _) in cases.items()
        }
    )
    post_all(
        server,
        event("1"),
        event("2", "shop-a", type="LOGIN_ERROR"),
        event("3", "Shop-B", type="LOGOUT"),
        event("4", "bank", type="USER-CREATE"),
        event("5", "bank", type="REGISTER_ERROR"),
    )
    got = {}
    for name in cases:
        wait_for_route(server, name, backlog=0)
        frames = [send.frame for send in scripted.sends if send.frame["destination"] == name]
        got[name] = "".join(ids_in(frame.body for frame in frames))
    assert got == {name: ids for name, (_, ids) in cases.items()}


def test_all_twelve_variables(scripted: ScriptedBroker, start_route: Start) -> None:
    facts = ["realm", "eventType", "kind", "resourceType", "operationType", "result"]
    template = "/".join(f"${{{fact}LowerCase}}.${{{fact}UpperCase}}" for fact in facts)
    server = start_route(destination=template)
    post_all(server, event("1", "Shop", error="bad"), event("2", "Shop", type="USER-DELETE"))
    sends = scripted.wait_for_sends(2)
    assert {send.frame["event-id"]: send.frame["destination"] for send in sends} == {
        "1": "shop.SHOP/login.LOGIN/event.EVENT/none.none/none.none/error.ERROR",
        "2": "shop.SHOP/user_delete.USER_DELETE/admin_event.ADMIN_EVENT/user.USER/delete.DELETE/"
        "success.SUCCESS",
    }


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
def test_a_value_adds_no_header_wildcard_or_destination(
    scripted: ScriptedBroker, start_route: Start, version: str
) -> None:
    scripted.welcome = {"version": version}
    server = start_route(destination="/topic/${realmLowerCase}/${eventTypeUpperCase}")
    text = "a\r\nevil:1\n\n\0SEND\\"
    post_all(server, event(text, "a,/queue/b.*>#%2F ${x}", type=text), event("plain"))
    wait_for_route(server, forwarded=2, last_error=None)
    plain, hostile = sorted((send.frame for send in scripted.sends), key=lambda f: len(f.body))
    assert hostile["destination"] == "/topic/a__queue_b_____2f___x_/A__EVIL_1___SEND_"
    assert {name for name, _ in hostile.header_list} <= plain.headers.keys()
    assert ids_in([hostile.body]) == [text]


def test_each_broker_is_sent_its_own_dialect(scripted: ScriptedBroker, start: Start) -> None:
    plain = ["/queue/a/b/c", "/topic/a/b", "/amq/queue/a/b", "/exchange/x/a/b", "/other/a/b"]
    escaped = ["/queue/a%2Fb%2Fc", "/topic/a%2Fb", "/amq/queue/a%2Fb", "/exchange/x/a%2Fb"]
    untyped = [None] * len(plain)
    dialects = {
        "RabbitMQ/4.2.5": ([*escaped, plain[-1]], untyped),
        "ActiveMQ/5.17.2": (plain, untyped),
        "ActiveMQ-Artemis/2.40.0 ActiveMQ Artemis Messaging Engine": (
            plain,
            ["ANYCAST", *untyped[1:]],
        ),
    }
    routes = {
        f"r{number}": route(scripted.port, destination=destination, headers={"n": str(number)})
        for number, destination in enumerate(plain)
    }
    server = start(routes=routes)
    for name, wanted in dialects.items():
        scripted.welcome = {"version": "1.2", "server": name}
        server.restart()
        scripted.sends.clear()
        post_all(server, event(name))
        for each in routes:
            wait_for_route(server, each, forwarded=1)
        frames = sorted((send.frame for send in scripted.sends), key=lambda frame: frame["n"])
        types = [frame.headers.get("destination-type") for frame in frames]
        assert ([frame["destination"] for frame in frames], types) == wanted, name


def test_the_headers_of_connect(scripted: ScriptedBroker, start: Start, tmp_path: Path) -> None:
    (tmp_path / "password").write_text("from a file\n")
    beats = {"heart_beat_outgoing_seconds": 0, "heart_beat_incoming_seconds": 7}
    routes = {
        "bare": route(scripted.port, host="localhost"),
        "file": route(scripted.port, username="b", password_file=str(tmp_path / "password")),
        "full": route(scripted.port, username="a", password="p:\\w", virtual_host="v", **beats),
    }
    server = start(routes=routes)
    for name in routes:
        wait_for_route(server, name, connected=True)
    got = {peer.frames[0].headers.get("login"): peer.frames[0].headers for peer in scripted.peers}
    usual = {"accept-version": "1.0,1.1,1.2", "heart-beat": "30000,30000"}
    assert got == {
        None: usual | {"host": "localhost"},
        "b": usual | {"host": "127.0.0.1", "login": "b", "passcode": "from a file"},
        "a": usual | {"host": "v", "login": "a", "passcode": "p:\\w", "heart-beat": "0,7000"},
    }


def test_the_root_is_tried_as_virtual_host_and_remembered(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.denial = lambda frame: None if frame["host"] == "/" else "no such virtual host"
    server = start_route()
    fill(server, [b"1"])
    wait_for_route(server, forwarded=1)
    scripted.peers[-1].hang_up()
    fill(server, [b"2"])
    wait_for_route(server, forwarded=2)
    assert [peer.frames[0]["host"] for peer in scripted.peers] == ["127.0.0.1", "/", "/"]
    assert not [words for words in logged(server, "error") if "login" in words]
