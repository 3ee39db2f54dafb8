"""Ways in which events would go nowhere, and nobody be told."""

import pytest

from tests.harness.waiting import wait_until
from tests.keycloak.mock_keycloak import REALMS, TOKEN, MockKeycloak, reply
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import (
    EXCHANGE,
    Start,
    event,
    ids_in,
    logged,
    polling,
    post,
    post_all,
    route,
    wait_for_errors,
    wait_for_feed,
    wait_for_keycloak,
    wait_for_route,
)
from tests.keycloak.test_check import check

pytestmark = pytest.mark.stoatmq_only


@pytest.mark.parametrize(("kind", "durable"), [("direct", True), ("topic", False)])
def test_an_unfit_exchange_holds_events_back(
    keycloak: MockKeycloak, scripted: ScriptedBroker, start: Start, kind: str, durable: bool
) -> None:
    server = start(keycloak=polling(keycloak), routes={"r": route(scripted.port)})
    channel = server.connect().channel()
    channel.call("exchange.delete", exchange=EXCHANGE)
    channel.declare_exchange(kind, EXCHANGE, durable=durable)
    wanted = keycloak.add()
    words = f"exchange '{EXCHANGE}' is not a durable topic exchange; delete it"
    assert wait_for_feed(server, failing=True, taken=0)["last_error"].endswith(words)
    assert post(server, event("posted")) == (
        503,
        f"the event is not on disk; send it again: {words}",
    )
    channel.call("exchange.delete", exchange=EXCHANGE)
    wait_for_route(server, forwarded=1)
    assert ids_in(scripted.bodies) == [wanted]


@pytest.mark.parametrize("fault", [reply(403), reply(404), reply(200, [])], ids=[403, 404, "empty"])
def test_a_list_without_realms_is_reported(
    keycloak: MockKeycloak, start_polling: Start, fault: bytes
) -> None:
    keycloak.add_realm("master")
    keycloak.faults[REALMS] = fault
    server = start_polling(realms=[])
    words = wait_for_keycloak(server, failing=True, feeds=[])["last_error"]
    assert words.startswith("no realm is listed")
    assert words.endswith("or set keycloak.realms")
    status, lines = check(server)
    assert (status, lines[1]) == (1, f"FIX   listing the realms: {words}")
    keycloak.add()
    del keycloak.faults[REALMS]
    wait_for_feed(server, taken=1)


def test_events_that_nothing_is_bound_for_are_reported_once(start: Start) -> None:
    server = start()
    post_all(server, event("first"), event("second"))
    server.stop()
    words = f"dropping Keycloak's events: no route or queue is bound to {EXCHANGE} for them"
    assert logged(server, "warn") == [words]


def test_a_page_that_repeats_the_secret_is_withheld(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    keycloak.faults[TOKEN] = reply(400, b"bad: client_id=stoatmq&client_secret=s3cret")
    server = start_polling()
    words = wait_for_keycloak(server, failing=True)["last_error"]
    assert "HTTP 400: a page that repeats the request" in words
    wait_until(lambda: logged(server, "error"), "the log")
    assert "s3cret" not in server.log


def test_an_error_without_a_cause_hides_no_later_one(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    def refuse(send: Send) -> None:
        words = "Processing error" if send is scripted.sends[0] else "no exchange"
        send.peer.post("ERROR", {"message": words})

    scripted.on_send = refuse
    server = start_route()
    post_all(server, event("first"))
    remote = f"route 'r': 127.0.0.1:{scripted.port}"
    wait_for_errors(
        server,
        f"{remote} reports an error: Processing error",
        f"{remote} refuses a message for /queue/out: no exchange",
    )


def test_an_error_without_a_cause_replaces_no_earlier_one(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    clear_count = 2

    def refuse(send: Send) -> None:
        number = len(scripted.sends) - 1
        if number <= clear_count:
            words = "no exchange" if number < clear_count else "Processing error"
            send.peer.post("ERROR", {"message": words})

    scripted.on_send = refuse
    server = start_route()
    post_all(server, event("first"))
    wait_until(lambda: len(scripted.sends) > clear_count + 1, "a try after the last error")
    assert wait_for_route(server, failing=True)["last_error"].endswith(": no exchange")


def test_an_error_about_no_message_and_without_a_cause_replaces_no_refusal(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    def refuse(send: Send) -> None:
        send.refuse("no exchange")
        send.peer.post("ERROR", {"message": "Processing error"})

    scripted.on_send = refuse
    server = start_route({"retry": {"wait_duration": "1h"}})
    post_all(server, event("first"))
    (send,) = scripted.wait_for_sends(1)
    wait_until(lambda: send.peer.has_ended, "the second error to end the connection")
    words = f"127.0.0.1:{scripted.port} refuses a message for /queue/out: no exchange"
    assert wait_for_route(server, failing=True)["last_error"] == words
    server.stop()
    assert logged(server, "error") == [f"route 'r': {words}"]
