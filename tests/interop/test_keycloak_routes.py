"""Routes cope with what each real broker refuses, expects and leaves unanswered."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.harness.admin_api import route_status
from tests.harness.artemis import Artemis
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.channel import unique_name
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

from .realms import Realm, polling
from .remotes import (
    FORWARDER,
    LIMITED,
    RECOVERY_S,
    Forward,
    Reader,
    arrivals,
    check,
    complaints,
    route_to,
    wait_for_route,
)
from .wiretap import wiretap

pytestmark = [pytest.mark.xdist_group("keycloak"), pytest.mark.timeout(900)]

WRONG_PASSWORD = {
    "RabbitMQ": "Access refused for user 'forwarder'",
    "ActiveMQ": "User name [forwarder] or password is invalid",
    "Artemis": "User name [forwarder] or password is invalid",
    "StoatMQ": "Bad CONNECT",
}
FORBIDDEN = {
    "RabbitMQ": "refused for user 'limited'",
    "ActiveMQ": "User limited is not authorized",
    "Artemis": "does not have permission",
    "StoatMQ": "refused for user 'limited'",
}
TRIES = 3
BEATS = 5
BRIEF_RETRIES = {"retry": {"max_attempts": 2, "wait_duration": "100ms"}}


@pytest.fixture(scope="module")
def source(past: Realm) -> dict[str, Any]:
    return polling(past)


def require_one_report(server: StoatMQ, words: str, backlog: int) -> None:
    status = wait_for_route(server, "out", failing=True, backlog=backlog, forwarded=0, parked=0)
    assert words in status["last_error"]
    assert len(complaints(server, words)) == 1


def parked_events(server: StoatMQ) -> dict[str, Any]:
    bodies = server.connect().channel().drain_bodies("stoatmq.parked.out")
    events = {event["id"]: event for event in map(json.loads, bodies)}
    assert len(events) == len(bodies)
    return events


def test_a_wrong_password_is_reported_once_and_uses_up_no_attempts(
    forward: Forward, remote: Broker, past: Realm, source: dict[str, Any]
) -> None:
    queue, events = unique_name(), past.events()
    with wiretap(remote.stomp_port) as tap:
        route = route_to(remote, f"/queue/{queue}", port=tap.port, password="a guess")
        server = forward(source, out=route | BRIEF_RETRIES)
        wait_until(lambda: tap.answered.count(b"ERROR\n") > TRIES, "more tries", RECOVERY_S)
        require_one_report(server, WRONG_PASSWORD[remote.product], len(events))
        assert "a guess" not in server.log
        server.stop()

    server.configure(routes={"out": route_to(remote, f"/queue/{queue}")})
    server.start()
    assert len(arrivals(server, "out", Reader(remote, "/queue/", queue), events)) == len(events)


def test_a_forbidden_destination_is_reported_once_and_its_events_are_kept(
    forward: Forward, remote: Broker, past: Realm, source: dict[str, Any]
) -> None:
    queue, events = unique_name(), past.events()
    with wiretap(remote.stomp_port) as tap:
        server = forward(source, out=route_to(remote, f"/queue/{queue}", LIMITED, port=tap.port))
        first = events[0]["id"]
        sent = f"event-id:{first}".encode()
        wait_until(lambda: tap.sent.count(sent) >= TRIES, "more tries", RECOVERY_S)
        require_one_report(server, FORBIDDEN[remote.product], len(events))
        server.stop()

    server.configure(routes={"out": route_to(remote, f"/queue/{queue}", FORWARDER)})
    server.start()
    assert len(arrivals(server, "out", Reader(remote, "/queue/", queue), events)) == len(events)


def test_only_the_events_that_the_remote_refuses_are_parked(
    forward: Forward, remote: Broker, past: Realm, source: dict[str, Any]
) -> None:
    queue, events = unique_name(), past.events()
    refused = {event["id"]: event for event in events if event["error"]}
    allowed = [event for event in events if not event["error"]]
    # One connection, so that refused and allowed events are in flight together.
    template = f"/queue/${{resultLowerCase}}.{queue}"
    route = route_to(remote, template, LIMITED, pool={"max_total": 1, "max_idle": 1})
    server = forward(source, out=route | BRIEF_RETRIES)

    status = wait_for_route(server, "out", forwarded=len(allowed), parked=len(refused))
    assert FORBIDDEN[remote.product] in status["last_error"]
    arrivals(server, "out", Reader(remote, "/queue/", f"success.{queue}"), allowed)
    assert parked_events(server) == refused


def test_check_can_try_a_destination(
    make_stoatmq: Callable[..., StoatMQ], remote: Broker, source: dict[str, Any]
) -> None:
    queue = unique_name()
    routes = {"out": route_to(remote, f"/queue/{queue}", LIMITED)}
    server = make_stoatmq(keycloak=source, routes=routes)
    check(server, status=0)
    assert FORBIDDEN[remote.product] in check(server, "--send", status=1)
    server.configure(routes={"out": route_to(remote, f"/queue/{queue}")})
    check(server, "--send", status=0)
    frames = Reader(remote, "/queue/", queue).finish()
    assert [frame["event-type"] for frame in frames] == ["STOATMQ_CHECK"]


def test_heart_beats_keep_an_idle_connection_open(
    forward: Forward, remote: Broker, source: dict[str, Any], past: Realm
) -> None:
    queue, events = unique_name(), past.events()
    timing: dict[str, Any] = {"heart_beat_outgoing_seconds": 1, "heart_beat_incoming_seconds": 1}
    with wiretap(remote.stomp_port) as tap:
        route = route_to(remote, f"/queue/{queue}", port=tap.port, virtual_host="/", **timing)
        server = forward(source, out=route)
        wait_for_route(server, "out", forwarded=len(events))

        def count_beats() -> int:
            return min(len(way) - len(way.rstrip(b"\n")) for way in (tap.sent, tap.answered))

        wait_until(lambda: count_beats() > BEATS, "heart-beats both ways")
        status = route_status(server, "out")
        assert (status["connected"], status["failing"]) == (True, False)
        assert not status["last_error"]
        assert tap.answered.count(b"CONNECTED\n") == 1
        server.stop()


def test_rabbitmq_takes_the_events_once_a_missing_exchange_is_made(
    forward: Forward, remote_rabbitmq: RabbitMQ, past: Realm, source: dict[str, Any]
) -> None:
    name, events = unique_name(), past.events()
    with wiretap(remote_rabbitmq.stomp_port) as tap:
        route = route_to(remote_rabbitmq, f"/exchange/{name}/a/${{kindLowerCase}}", port=tap.port)
        server = forward(source, out=route)
        wait_until(lambda: tap.answered.count(b"no exchange") >= TRIES, "more tries", RECOVERY_S)
        require_one_report(server, f"no exchange '{name}'", len(events))
        # Until it has a binding, the exchange would confirm events and drop them.
        server.stop()

    channel = remote_rabbitmq.connect().channel()
    channel.declare_exchange("direct", name)
    channel.bind(channel.declare_queue(name, durable=True), name, "a/admin_event")
    server.configure(routes={"out": {"destination": {"port": remote_rabbitmq.stomp_port}}})
    server.start()
    wanted = [event for event in events if "operationType" in event]
    frames = arrivals(server, "out", Reader(remote_rabbitmq, "/amq/queue/", name), wanted)
    assert len(frames) == len(wanted)


def test_a_full_queue_of_rabbitmq_gets_the_rest_once_it_has_room(
    forward: Forward, remote_rabbitmq: RabbitMQ, past: Realm, source: dict[str, Any]
) -> None:
    channel, events = remote_rabbitmq.connect().channel(), past.events()
    limit = len(events) - 2
    arguments = {"x-max-length": limit, "x-overflow": "reject-publish"}
    queue = channel.declare_queue(durable=True, arguments=arguments)
    # RabbitMQ hangs up without a word, and with it go any receipts that it still owes.
    server = forward(source, out=route_to(remote_rabbitmq, f"/amq/queue/{queue}"))

    wait_for_route(server, "out", lambda status: status["backlog"] >= 2, failing=True)
    assert channel.inspect(queue).message_count == limit
    reader = Reader(remote_rabbitmq, "/amq/queue/", queue)
    reader.wait_for(events)
    wait_for_route(server, "out", failing=False, forwarded=len(events), backlog=0)
    assert {frame["event-id"] for frame in reader.finish()} == {event["id"] for event in events}


def test_artemis_without_acceptor_prefixes_still_makes_a_queue(
    forward: Forward, remote_artemis: Artemis, past: Realm, source: dict[str, Any]
) -> None:
    queue, events = unique_name(), past.events()
    route = route_to(remote_artemis, f"/queue/{queue}", port=remote_artemis.unprefixed_port)
    server = forward(source, out=route)
    wait_for_route(server, "out", forwarded=len(events))
    # The prefix has become part of its name.
    reader = Reader(remote_artemis, "/queue/", queue, remote_artemis.unprefixed_port)
    assert len(arrivals(server, "out", reader, events)) == len(events)


def test_mutual_tls_to_rabbitmq(
    forward: Forward,
    remote_rabbitmq: RabbitMQ,
    past: Realm,
    source: dict[str, Any],
    authority: Authority,
    tmp_path: Path,
) -> None:
    queue, events = unique_name(), past.events()
    identity, key_store = authority.issue("forwarder"), tmp_path / "client.pem"
    key_store.write_text(identity.cert.read_text() + identity.key.read_text())

    def route(trusted: Authority, **more: Any) -> dict[str, Any]:
        tls = {"enabled": True, "trust_store": {"path": str(trusted.cert)}, **more}
        port = remote_rabbitmq.stomp_tls_port
        return route_to(remote_rabbitmq, f"/queue/{queue}", port=port, tls=tls)

    server = forward(
        source,
        mutual=route(authority, key_store={"path": str(key_store)}),
        distrustful=route(Authority(tmp_path, "Another CA"), key_store={"path": str(key_store)}),
        nameless=route(authority),
    )
    for name, words in {"distrustful": "certificate", "nameless": "certificate required"}.items():
        status = wait_for_route(server, name, failing=True, backlog=len(events), forwarded=0)
        assert words in status["last_error"]
    frames = arrivals(server, "mutual", Reader(remote_rabbitmq, "/queue/", queue), events)
    assert len(frames) == len(events)
