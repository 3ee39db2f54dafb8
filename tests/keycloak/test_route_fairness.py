"""What one destination, route or reload must not do to the rest."""

from typing import Any

import pytest

from tests.configuration.steps import reload
from tests.harness.bodies import numbered
from tests.harness.waiting import wait_until
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import TAKEN, Start, event, fill, post, post_all, route, wait_for_route

pytestmark = pytest.mark.stoatmq_only

BY_REALM = {"destination": "/queue/${realmLowerCase}", "pool": {"max_total": 1}}
FROM_QUEUE = {"source": {"queue": "q"}}


def test_a_silent_destination_lets_others_pass(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = lambda send: (
        send.ignore() if send.frame["destination"] == "/queue/bad" else send.accept()
    )
    server = start_route(read_timeout_seconds=1, max_in_flight=2, **BY_REALM)
    post_all(server, *(event(f"bad{n}", "bad") for n in range(6)), event("good", "good"))
    wait_for_route(server, forwarded=1, backlog=6, parked=0, failing=True)


def test_a_busy_destination_takes_turns(scripted: ScriptedBroker, start_route: Start) -> None:
    scripted.stop()
    pool = {"max_total": 2, "min_idle": 2}
    server = start_route(FROM_QUEUE, max_in_flight=4, **BY_REALM | {"pool": pool})
    server.connect().channel().declare_queue("q", durable=True)
    for realm, count in ("a", 1), ("b", 1), ("a", 20), ("c", 1), ("d", 1), ("a", 300):
        fill(server, [realm.encode()] * count, "q", headers={"x-event-realm": realm})
    scripted.on_send = Send.ignore
    scripted.start()
    for number in range(60):
        scripted.wait_for_sends(number + 1)[number].accept()
        wait_for_route(server, forwarded=number + 1)
    assert {b"c", b"d"} <= set(scripted.bodies[:60])


def test_a_long_silence_proves_no_connection(scripted: ScriptedBroker, start_route: Start) -> None:
    """Otherwise a broker that is slow with its receipts gets the whole window again and again."""
    scripted.on_send, scripted.answers_probes = Send.ignore, False
    server = start_route(read_timeout_seconds=6)
    fill(server, numbered(20))
    second = scripted.wait_for_sends(21)[20].peer
    second.hang_up()
    wait_until(lambda: scripted.sends[-1].peer is not second, "a third connection")
    assert [send.frame.body for send in scripted.sends if send.peer is second] == [b"0"]


@pytest.mark.parametrize(
    "terms",
    [{"auto_delete": True}, {"arguments": {"x-delivery-limit": 1}}],
    ids=["auto-delete", "delivery limit"],
)
def test_a_reload_costs_the_source_no_message(
    scripted: ScriptedBroker, start_route: Start, terms: dict[str, Any]
) -> None:
    scripted.on_send = Send.ignore
    server = start_route(FROM_QUEUE, max_in_flight=2)
    server.connect().channel().declare_queue("q", durable=True, **terms)
    fill(server, numbered(5), "q")
    for count in (2, 4):
        scripted.wait_for_sends(count)
        reload(server, routes={"r": {"destination": {"password": f"after {count}"}}})
    scripted.wait_for_sends(6)
    scripted.on_send = Send.accept
    reload(server, routes={"r": {"destination": {"password": "last"}}})
    wait_for_route(server, forwarded=5)
    assert scripted.bodies[6:] == numbered(5)


def test_a_full_queue_refuses_only_what_it_would_get(
    scripted: ScriptedBroker, start: Start
) -> None:
    server = start()
    full = {"x-max-length": 0, "x-overflow": "reject-publish"}
    server.connect().channel().declare_queue("stoatmq.route.full", durable=True, arguments=full)
    picky = route(server.reserve_port(), {"realm_matchers": {"a": "list:other"}})
    reload(server, routes={"r": route(scripted.port), "full": picky})
    assert post(server, event("first", "other"))[0] == 503
    assert post(server, event("second", "shop")) == TAKEN
    wait_for_route(server, forwarded=1)
