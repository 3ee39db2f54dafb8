"""The events of a real Keycloak reach real brokers, whichever of the three is restarted."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.harness.admin_api import get_json, route_status
from tests.harness.artemis import KEEPING_REPEATS
from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.keycloak import ADMIN, ADMIN_PASSWORD, Keycloak
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

from .realms import ACT_TYPES, SECRET, STORING_EVENTS, Realm, busy, events_of, polling, type_of
from .remotes import (
    FORWARDER,
    RECOVERY_S,
    REMOTES,
    Forward,
    Reader,
    arrivals,
    check,
    check_sending,
    complaints,
    route_to,
    wait_for_route,
)
from .wiretap import wiretap

# The first test installs the peers, and waits for them to start.
pytestmark = [pytest.mark.xdist_group("keycloak"), pytest.mark.timeout(900)]

KILLS = 8


@pytest.fixture
def realms(keycloak: Keycloak) -> list[Realm]:
    return [Realm(keycloak), Realm(keycloak)]


@pytest.fixture
def remotes(request: pytest.FixtureRequest) -> dict[str, Broker]:
    return {name: request.getfixturevalue(f"remote_{name}") for name in REMOTES}


def act_in(realms: list[Realm]) -> None:
    for realm in realms:
        realm.act()


def wait_for_progress(server: StoatMQ, route: str, field: str, step: int = 1) -> None:
    goal = route_status(server, route)[field] + step
    wait_for_route(server, route, lambda status: status[field] >= goal)


def wait_for_polling(server: StoatMQ, condition: Callable[[Any], object], what: str) -> Any:
    def status_if_met() -> Any:
        return status if condition(status := get_json(server, "/api/keycloak")) else None

    return wait_until(status_if_met, what, RECOVERY_S)


def test_properties_send_each_event_once_to_the_destination_of_its_template(
    make_stoatmq: Callable[..., StoatMQ], remote: Broker, realms: list[Realm], tmp_path: Path
) -> None:
    topic = unique_name()
    templates = {
        "queues": "/queue/keycloak/${realmLowerCase}/events",
        "topics": f"/topic/{topic}/${{eventTypeLowerCase}}",
    }
    properties = tmp_path / "kete.properties"
    properties.write_text(
        "".join(
            f"kete.routes.{name}.destination.kind=stomp\n"
            f"kete.routes.{name}.destination.host={remote.host}\n"
            f"kete.routes.{name}.destination.port={remote.stomp_port}\n"
            f"kete.routes.{name}.destination.destination={template}\n"
            f"kete.routes.{name}.destination.username={FORWARDER.name}\n"
            f"kete.routes.{name}.destination.password={FORWARDER.password}\n"
            f"kete.routes.{name}.destination.headers.X-Source=keycloak: {name}\n"
            for name, template in templates.items()
        )
        + f"kete.routes.topics.realm-matchers.realm=list:{realms[0].name}\n"
    )
    topics = {kind: Reader(remote, "/topic/", f"{topic}/{kind.lower()}") for kind in set(ACT_TYPES)}
    server = make_stoatmq(stomp={"enable": True}, keycloak=polling(*realms))
    server.arguments = ["--config", str(properties)]

    act_in(realms)
    server.start()
    wait_for_route(server, "queues", forwarded=len(events_of(realms)))
    act_in(realms)

    # Nobody has subscribed to the queues yet, so the route has to make them.
    wait_for_route(server, "queues", forwarded=len(events_of(realms)))
    for realm in realms:
        events = realm.events()
        reader = Reader(remote, "/queue/", f"keycloak/{realm.name.lower()}/events")
        frames = arrivals(server, "queues", reader, events)
        assert [frame["X-Source"] for frame in frames] == ["keycloak: queues"] * len(events)
    for kind, reader in topics.items():
        events = [event for event in realms[0].events() if type_of(event) == kind]
        assert len(arrivals(server, "topics", reader, events)) == len(events)
    for name in templates:
        assert not route_status(server, name)["failing"]


def test_a_remote_that_restarts_misses_nothing_and_holds_up_no_other(
    forward: Forward, start_stomp: Callable[..., StoatMQ], remote: Broker, realms: list[Realm]
) -> None:
    queue, bystander = unique_name(), start_stomp()
    server = forward(
        polling(*realms),
        restarted=route_to(remote, f"/queue/{queue}"),
        other=route_to(bystander, f"/queue/{queue}", username="guest", password="guest"),
    )
    with busy(realms):
        wait_for_progress(server, "restarted", "forwarded", 10)
        remote.stop()
    try:
        act_in(realms)
        wait_for_route(server, "other", forwarded=len(events_of(realms)))
        status = wait_for_route(server, "restarted", connected=False, failing=True)
        assert status["backlog"] >= len(ACT_TYPES) * len(realms)
        assert status["oldest_event_age_ms"] > 0
        assert status["last_error"]
    finally:
        remote.start()
    act_in(realms)

    events = events_of(realms)
    arrivals(server, "restarted", Reader(remote, "/queue/", queue), events)
    wait_for_route(server, "restarted", connected=True, failing=False, parked=0)
    frames = arrivals(server, "other", Reader(bystander, "/queue/", queue), events)
    assert len(frames) == len(events)


def test_being_killed_loses_nothing(
    forward: Forward, remotes: dict[str, Broker], realms: list[Realm], seed: int
) -> None:
    chance, queue = random.Random(seed), unique_name(KEEPING_REPEATS + "queue")
    routes = {name: route_to(remote, f"/queue/{queue}") for name, remote in remotes.items()}
    artemis, once = remotes["artemis"], unique_name()
    with wiretap(artemis.stomp_port) as tap:
        routes["once"] = route_to(artemis, f"/queue/{once}", port=tap.port)
        server = forward(polling(*realms), **routes)
        with busy(realms):
            for _ in range(KILLS):
                route = chance.choice(list(routes))
                wait_for_progress(server, route, "forwarded", chance.randint(1, 15))
                server.restart(kill=True)
        server.kill()
        act_in(realms)
        server.start()

        events = events_of(realms)
        for name, remote in remotes.items():
            arrivals(server, name, Reader(remote, "/queue/", queue), events)

        # Artemis knows an id before its message is in the queue. So it may drop a repeat, and take
        # what follows, while it still holds the original from a connection that has ended.
        reader = Reader(artemis, "/queue/", once)
        reader.wait_for(events)
        wait_for_route(server, "once", backlog=0, in_flight=0)
        frames = arrivals(server, "once", reader, events, may_be_late=check_sending(tap, events))
        assert len(frames) == len(events), "it should drop repeats by _AMQ_DUPL_ID"


def test_a_backlog_outlives_a_kill_even_if_keycloak_has_forgotten_it(
    forward: Forward, remote_stoatmq: Broker, keycloak: Keycloak
) -> None:
    realm, queue = Realm(keycloak), unique_name()
    realm.act()
    events = realm.events()
    remote_stoatmq.stop()
    try:
        server = forward(polling(realm), out=route_to(remote_stoatmq, f"/queue/{queue}"))
        wait_for_polling(
            server,
            lambda status: sum(feed["taken"] for feed in status["feeds"]) == len(events),
            "every event to be taken",
        )
        server.kill()
        realm.admin("DELETE", "/events")
        realm.admin("PUT", "/events/config", {"adminEventsEnabled": False})
        realm.admin("DELETE", "/admin-events")
    finally:
        remote_stoatmq.start()
    server.start()
    frames = arrivals(server, "out", Reader(remote_stoatmq, "/queue/", queue), events)
    assert len(frames) == len(events)


def test_a_restart_of_keycloak_is_reported_and_neither_loses_nor_repeats(
    forward: Forward, remotes: dict[str, Broker], realms: list[Realm], keycloak: Keycloak
) -> None:
    queue = unique_name()
    routes = {name: route_to(remote, f"/queue/{queue}") for name, remote in remotes.items()}
    server = forward(polling(*realms), **routes)
    with busy(realms):
        wait_for_progress(server, "stoatmq", "forwarded", 10)
    keycloak.stop()
    try:
        status = wait_for_polling(server, lambda status: status["failing"], "polling to fail")
        assert status["last_error"]
    finally:
        keycloak.start()
    act_in(realms)

    events = events_of(realms)
    for name, remote in remotes.items():
        assert len(arrivals(server, name, Reader(remote, "/queue/", queue), events)) == len(events)
    wait_for_polling(server, lambda status: not status["failing"], "polling to recover")


def test_with_no_realms_named_it_reads_those_that_the_client_can_see(
    forward: Forward, remote_stoatmq: Broker, realms: list[Realm]
) -> None:
    settings, queue = polling(*realms), unique_name()
    del settings["realms"]
    act_in(realms)
    server = forward(settings, out=route_to(remote_stoatmq, f"/queue/{queue}"))
    events = events_of(realms)
    frames = arrivals(server, "out", Reader(remote_stoatmq, "/queue/", queue), events)
    assert len(frames) == len(events)


def test_a_wrong_secret_is_reported_in_keycloaks_words(forward: Forward, past: Realm) -> None:
    server = forward(polling(past) | {"client_secret": "a guess"})
    status = wait_for_polling(server, lambda status: status["failing"], "polling to fail")
    assert "Invalid client or Invalid client credentials" in status["last_error"]
    assert len(complaints(server, "Invalid client or Invalid client credentials")) == 1


def test_a_realm_that_stores_no_events_is_reported_until_it_does(
    forward: Forward, remote_stoatmq: Broker, keycloak: Keycloak
) -> None:
    realm, queue = Realm(keycloak, {}), unique_name()
    server = forward(polling(realm), out=route_to(remote_stoatmq, f"/queue/{queue}"))
    status = wait_for_polling(
        server,
        lambda status: [feed["failing"] for feed in status["feeds"]] == [True, True],
        "both feeds to be failing",
    )
    errors = " ".join(feed["last_error"] for feed in status["feeds"])
    for switch in ("eventsEnabled", "adminEventsEnabled"):
        assert switch in errors
        (line,) = complaints(server, switch)
        assert realm.name in line

    realm.admin("PUT", "/events/config", STORING_EVENTS)
    wait_for_polling(
        server, lambda status: not any(feed["failing"] for feed in status["feeds"]), "recovery"
    )
    realm.act()
    reader = Reader(remote_stoatmq, "/queue/", queue)
    reader.wait_for(realm.admin("GET", "/events") + realm.admin("GET", "/admin-events"))
    assert {frame["event-type"] for frame in reader.finish()} >= set(ACT_TYPES)


def test_check_leads_from_a_fresh_realm_to_the_first_event(
    make_stoatmq: Callable[..., StoatMQ], remote_artemis: Broker, keycloak: Keycloak
) -> None:
    realm, queue = Realm(keycloak, {}), unique_name()
    client = {"client_id": "stoatmq", "client_secret": SECRET, "auth_realm": realm.name}
    server = make_stoatmq(
        stomp={"enable": True},
        keycloak={"url": keycloak.url, "realms": [realm.name], **client},
        routes={"out": route_to(remote_artemis, f"/queue/{queue}", password="a guess")},
    )

    def kcadm(line: str, *more: str) -> None:
        keycloak.kcadm(*line.split(), *more, "-r", realm.name)

    login = f"--server {keycloak.url} --realm master --user {ADMIN} --password {ADMIN_PASSWORD}"
    keycloak.kcadm("config", "credentials", *login.split())
    assert "Invalid client or Invalid client credentials" in check(server, status=1)
    kcadm(
        "create clients -s clientId=stoatmq -s serviceAccountsEnabled=true -s", f"secret={SECRET}"
    )
    assert "view-events" in check(server, status=1)
    account = "--uusername service-account-stoatmq"
    kcadm(f"add-roles {account} --cclientid realm-management --rolename view-events")
    report = check(server, status=1)
    assert [switch for switch in STORING_EVENTS if switch not in report] == []
    kcadm("update events/config" + "".join(f" -s {switch}=true" for switch in STORING_EVENTS))
    assert "User name [forwarder] or password is invalid" in check(server, status=1)
    server.configure(routes={"out": {"destination": {"password": FORWARDER.password}}})
    check(server, status=0)

    realm.admin("DELETE", "/admin-events")
    realm.act()
    server.start()
    events = realm.events()
    assert realm.admin("GET", "/events?type=CLIENT_LOGIN"), "these should be stored, and left out"
    frames = arrivals(server, "out", Reader(remote_artemis, "/queue/", queue), events)
    assert len(frames) == len(events)
