"""A route's queue: local sources, clients that meddle, reloads, restarts, and the status."""

import random
from collections.abc import Callable
from datetime import datetime
from typing import Any

import pytest

from tests.configuration.steps import PASSWORD, reload, user
from tests.harness.admin_api import get_json
from tests.harness.bodies import MIB, check_body, numbered, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.keycloak.mock_keycloak import MockKeycloak, now_ms
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import (
    EXCHANGE,
    QUEUE,
    Start,
    basic,
    call,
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

FROM_ORDERS = {"source": {"queue": "orders"}}


def declare_orders(server: StoatMQ, **arguments: Any) -> None:
    server.connect().channel().declare_queue("orders", durable=True, arguments=arguments)
    server.drop_connections()


def test_the_status(scripted: ScriptedBroker, start: Start) -> None:
    scripted.on_send = Send.ignore
    server = start(routes={"r": route(scripted.port, max_in_flight=2)})
    idle = {
        "name": "r",
        "enabled": True,
        "vhost": "/",
        "queue": QUEUE,
        "remote": f"127.0.0.1:{scripted.port}",
        "destination": "/queue/out",
        "connected": True,
        "connections": 1,
        "backlog": 0,
        "in_flight": 0,
        "oldest_event": None,
        "oldest_event_age_ms": None,
        "forwarded": 0,
        "parked": 0,
        "failing": False,
        "last_error": None,
        "last_error_time": None,
    }
    assert wait_for_route(server, connected=True) == idle
    before_ms = now_ms()
    post_all(server, event("1", time=1000))
    after_ms = now_ms()
    post_all(server, event("2"), event("3"))
    status = wait_for_route(server, backlog=3, in_flight=2)
    oldest_ms = round(datetime.fromisoformat(status["oldest_event"]).timestamp() * 1000)
    assert before_ms <= oldest_ms <= after_ms
    assert 0 <= status["oldest_event_age_ms"] <= now_ms() - oldest_ms
    sends = scripted.wait_for_sends(2)
    scripted.on_send = Send.accept
    for send in sends:
        send.accept()
    assert wait_for_route(server, backlog=0) == idle | {"forwarded": 3}


def test_who_may_read_the_status(start: Start) -> None:
    wanted = {"administrator": 200, "monitoring": 200, "management": 401, "none": 401}
    server = start(security={"users": [user(tag, tags=[tag]) for tag in wanted]})
    for path in ("/api/routes", "/api/keycloak"):
        assert {tag: call(server, path, None, basic(tag, PASSWORD))[0] for tag in wanted} == wanted
        assert call(server, path, None, {})[0] == 401


def test_a_source_that_is_declared_late_and_deleted(scripted: ScriptedBroker, start: Start) -> None:
    source = {"source": {"queue": "orders", "vhost": "other"}}
    vhosts = [{"name": "/"}, {"name": "other"}]
    server = start(routes={"r": route(scripted.port, source)}, vhosts=vhosts)
    channel = server.connect(vhost="other").channel()
    words = "it waits for its queue: no queue 'orders' in vhost 'other'"
    post_all(server, event("not for this route"))
    for number, body in enumerate(numbered(2)):
        wait_for_route(server, failing=True, last_error=words, vhost="other", queue="orders")
        channel.declare_queue("orders")
        channel.publish("", "orders", body)
        wait_for_route(server, failing=False, forwarded=number + 1)
        channel.call("queue.delete", queue="orders")
    assert scripted.bodies == numbered(2)
    assert not channel.has_queue(QUEUE)


def test_the_headers_of_a_local_message(scripted: ScriptedBroker, start_route: Start) -> None:
    server = start_route(FROM_ORDERS, destination="/queue/${realmUpperCase}")
    declare_orders(server)
    framing = ["destination", "receipt", "transaction", "message-id", "content-length"]
    headers = dict.fromkeys(framing, "9") | {"x-delay": 0, "a:b": "c\nd", "n": 7, "x-event-x": "y"}
    properties = {"correlation_id": "c", "message_id": "m", "priority": 3, "user_id": "guest"}
    fill(server, [b"a\0b"], "orders", headers=headers, delivery_mode=1, **properties)
    frame = scripted.wait_for_sends(1)[0].frame
    assert frame.body == b"a\0b"
    assert sorted(frame.header_list) == [
        ("a:b", "c\nd"),
        ("amqp-message-id", "m"),
        ("content-length", "3"),
        ("correlation-id", "c"),
        ("destination", "/queue/none"),
        ("n", "7"),
        ("persistent", "true"),
        ("priority", "3"),
        ("receipt", "1"),
        ("x-event-x", "y"),
    ]


def test_a_stream_is_read_from_its_start_once(scripted: ScriptedBroker, start: Start) -> None:
    server = start()
    declare_orders(server, **{"x-queue-type": "stream"})
    fill(server, numbered(3), "orders")
    reload(server, routes={"r": route(scripted.port, FROM_ORDERS)})
    wait_for_route(server, forwarded=3, backlog=0)
    server.stop()
    scripted.stop()
    server.start()
    fill(server, numbered(3, 3), "orders")
    wait_for_route(server, backlog=3)
    scripted.start()
    wait_for_route(server, forwarded=3, backlog=0)
    assert scripted.bodies == numbered(6)


@pytest.mark.threads
def test_large_bodies_from_the_disk(remote: StoatMQ, start: Start) -> None:
    server = start()
    declare_orders(server)
    sizes = [0, 9 * MIB, 100, 3 * MIB, 100]
    fill(server, (sized_body(number, size) for number, size in enumerate(sizes)), "orders")
    server.configure(routes={"r": route(remote.stomp_port, FROM_ORDERS)})
    server.restart()
    wait_for_route(server, forwarded=len(sizes), backlog=0, last_error=None)
    for number, (message, size) in enumerate(zip(drain(remote, "out"), sizes, strict=True)):
        check_body(message.body, number, size)


def test_what_a_client_removes_is_put_back(scripted: ScriptedBroker, start_route: Start) -> None:
    server = start_route({"event_matchers": {"a": "list:LOGIN"}})
    channel = server.connect().channel()
    removals: dict[str, dict[str, str]] = {
        "queue.unbind": {"queue": QUEUE, "exchange": EXCHANGE, "routing_key": "#"},
        "exchange.delete": {"exchange": EXCHANGE},
        "queue.delete": {"queue": QUEUE},
    }
    for number, (method, fields) in enumerate(removals.items()):
        channel.call(method, **fields)
        post_all(server, event(f"unwanted {number}", type="LOGOUT"), event(method))
        wait_for_route(server, forwarded=number + 1, backlog=0)
    assert ids_in(scripted.bodies) == list(removals)


@pytest.mark.parametrize("method", ["queue.purge", "queue.delete"])
def test_what_is_in_flight_outlives_its_queue(
    scripted: ScriptedBroker, start_route: Start, method: str
) -> None:
    scripted.on_send = Send.ignore
    server = start_route({"retry": {"max_attempts": 1}}, max_in_flight=2)
    fill(server, numbered(5))
    sends = scripted.wait_for_sends(2)
    server.connect().channel().call(method, queue=QUEUE)
    scripted.refuse_bodies(b"1")
    sends[0].peer.hang_up()
    wait_for_route(server, forwarded=1, parked=1, backlog=0)
    post_all(server, event("next"))
    wait_for_route(server, forwarded=2)
    assert scripted.bodies[:-1] == numbered(2) * 2


@pytest.mark.threads
def test_a_reload_adds_and_changes_routes_and_leaves_the_rest(
    keycloak: MockKeycloak, scripted: ScriptedBroker, start_polling: Start
) -> None:
    scripted.on_send = lambda send: send.frame["destination"] == "old" or send.accept()
    logins = {"event_matchers": {"a": "list:LOGIN"}}
    routes = {
        "same": route(scripted.port, logins, destination="same", username="same"),
        "changed": route(scripted.port, logins, destination="old"),
    }
    server = start_polling({"routes": routes})
    first = keycloak.add()
    wait_for_route(server, "changed", in_flight=1)
    changes = {"destination": {"destination": "new"}, "event_matchers": {"a": "list:LOGOUT"}}
    reload(server, routes={"changed": changes, "added": route(scripted.port, destination="added")})
    logout, login = keycloak.add(type="LOGOUT", time=now_ms() + 1), keycloak.add(time=now_ms() + 2)
    wanted = {"same": [first, login], "new": [first, logout], "added": [logout, login]}
    for name in ("same", "changed", "added"):
        wait_for_route(server, name, forwarded=2, backlog=0, last_error=None)
    for destination, ids in wanted.items():
        frames = [send.frame for send in scripted.sends if send.frame["destination"] == destination]
        assert [frame["event-id"] for frame in frames] == ids
    assert len([peer for peer in scripted.peers if "login" in peer.frames[0]]) == 1


@pytest.mark.parametrize("how", ["remove", "disable"])
@pytest.mark.parametrize("apply", [reload, StoatMQ.restart], ids=["reload", "restart"])
def test_the_queue_of_a_route_that_ends_stays_unless_it_is_empty(
    scripted: ScriptedBroker, start: Start, how: str, apply: Callable[[StoatMQ], object]
) -> None:
    scripted.on_send = lambda send: send.frame["destination"] != "empty" or send.accept()
    routes = {"r": route(scripted.port), "empty": route(scripted.port, destination="empty")}
    server = start(routes=routes)
    post_all(server, event("kept"))
    wait_for_route(server, "empty", forwarded=1)
    wait_for_route(server, in_flight=1)
    server.settings["routes"] = {name: {"enabled": False} for name in routes}
    if how == "remove":
        del server.settings["routes"]
    apply(server)
    post_all(server, event("missed"))
    wait_until(lambda: not scripted.open_peers, "the connections to end")
    listed = {each["name"]: each["enabled"] for each in get_json(server, "/api/routes")}
    assert listed == ({} if how == "remove" else dict.fromkeys(routes, False))
    channel = server.connect().channel()
    assert channel.inspect(QUEUE).message_count == 1
    assert not channel.has_queue("stoatmq.route.empty")
    assert f"queue '{QUEUE}' keeps 1 events, but its route is removed or disabled" in logged(server)

    scripted.sends.clear()
    scripted.on_send = Send.accept
    server.settings["routes"] = {"r": routes["r"]}
    reload(server)
    post_all(server, event("next"))
    wait_for_route(server, forwarded=2, backlog=0)
    assert ids_in(scripted.bodies) == ["kept", "next"]


def test_a_stop_waits_for_receipts(scripted: ScriptedBroker, start_route: Start) -> None:
    scripted.on_send = Send.ignore
    server = start_route(max_in_flight=2)
    fill(server, numbered(5))
    sends = scripted.wait_for_sends(2)
    server.process.terminate()
    server.wait_for_log("stopping")
    for send in sends:
        send.accept()
    assert server.wait_for_exit() == 0
    wait_until(lambda: sends[0].peer.has_ended, "the connection to end")
    assert sends[0].peer.frames[-1].command == "DISCONNECT"
    scripted.on_send = Send.accept
    server.start()
    wait_for_route(server, backlog=0)
    assert scripted.bodies == numbered(5)


@pytest.mark.threads
def test_kills_of_both_brokers_lose_nothing_of_a_backlog(
    remote: StoatMQ, start: Start, seed: int
) -> None:
    dice = random.Random(seed)
    server = start(routes={"r": route(remote.stomp_port, max_in_flight=8)})
    for life in range(4):
        fill(server, numbered(300, 300 * life))
        left = dice.randrange(100, 300)
        wait_until(lambda left=left: wait_for_route(server)["backlog"] <= left, "some progress")  # type: ignore[misc]
        (remote if life == 2 else server).restart(kill=True)
    wait_for_route(server, backlog=0)
    assert list(dict.fromkeys(message.body for message in drain(remote, "out"))) == numbered(1200)
