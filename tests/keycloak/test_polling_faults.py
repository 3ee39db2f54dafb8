"""A Keycloak that fails: the fault is told once, and nothing is lost."""

from itertools import pairwise

import pytest

from tests.harness.bodies import MIB
from tests.keycloak.mock_keycloak import (
    ADMIN_EVENTS,
    EVENTS,
    HANG_UP,
    REALMS,
    SILENCE,
    TOKEN,
    MockKeycloak,
    reply,
)
from tests.keycloak.steps import (
    Start,
    drain_ids,
    logged,
    wait_for_errors,
    wait_for_feed,
    wait_for_keycloak,
)

pytestmark = pytest.mark.stoatmq_only

FEED = "polling the user events of realm 'shop'"
NO_TOKEN = "can't get a token for client 'stoatmq' in realm 'master': "
NONSENSE = "the page makes no sense: "
TOO_OLD = "; Keycloak must be 26.2 or later"
FAR_MS = 4_000_000_000_000
CUT_SHORT = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 9\r\n\r\n[]"
HUNG_UP = "it hung up before its answer was whole"

PAGE_FAULTS = {
    "403": (
        reply(403, {"error": "HTTP 403 Forbidden"}),
        (
            "the answer is HTTP 403: HTTP 403 Forbidden; give the client the role view-events: "
            "kcadm.sh add-roles -r master --uusername service-account-stoatmq --cclientid "
            "shop-realm --rolename view-events"
        ),
    ),
    "404": (
        reply(404, {"error": "Realm not found."}),
        (
            "the answer is HTTP 404: Realm not found.; there is no such realm, so check "
            "keycloak.realms"
        ),
    ),
    "502": (
        reply(502, b"<h1>Bad\nGateway</h1>\n"),
        "the answer is HTTP 502: <h1>Bad\nGateway</h1>",
    ),
    "redirect": (
        reply(302, b"", "Location: /login"),
        "the answer is HTTP 302, a redirect, which is not followed, to /login",
    ),
    "no body": (reply(200), NONSENSE + "it is empty, and not JSON"),
    "html": (
        reply(200, b"<html>"),
        NONSENSE + "it is not JSON: invalid token near '<', at byte 1",
    ),
    "object": (reply(200, {}), NONSENSE + "it is an object, and not a list"),
    "no row": (reply(200, [7]), NONSENSE + "event 1: it is a number"),
    "no id": (
        reply(200, [{"time": FAR_MS}]),
        NONSENSE + "event 1: it lacks its id or its time" + TOO_OLD,
    ),
    "bad time": (
        reply(200, [{"id": "x", "time": "noon"}]),
        NONSENSE + "event 1: time is a string; it must be milliseconds since 1970",
    ),
    "unordered": (
        reply(200, [{"id": "x", "time": FAR_MS}, {"id": "y", "time": FAR_MS - 1}]),
        NONSENSE + "event 2: it is out of order" + TOO_OLD,
    ),
}
TOKEN_FAULTS = {
    "401": (
        reply(401, {"error": "unauthorized_client", "error_description": "Invalid client"}),
        NO_TOKEN + "the answer is HTTP 401: Invalid client; check keycloak.client_id and "
        "keycloak.client_secret, and that the client has client authentication and service "
        "accounts turned on",
    ),
    "404": (
        reply(404),
        NO_TOKEN + "the answer is HTTP 404; check keycloak.url and keycloak.auth_realm",
    ),
    "503": (reply(503), NO_TOKEN + "the answer is HTTP 503"),
    "two lines": (
        reply(200, {"access_token": "a\r\nX-Evil: 1"}),
        NO_TOKEN + "the answer makes no sense: it has no access_token",
    ),
    "too long": (reply(200, bytes(MIB + 1)), "the answer is longer than 1048576 bytes"),
    "not HTTP": (b"SSH-2.0\r\n", "the answer is not HTTP: Expected HTTP/"),
    "cut short": (CUT_SHORT, HUNG_UP),
}


@pytest.mark.threads
def test_a_realm_that_fails_holds_up_no_other(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.add_realm("other")
    server = start_polling(realms=["shop", "other"])
    errors = []
    for number, (fault, words) in enumerate(PAGE_FAULTS.values()):
        keycloak.faults[EVENTS] = fault
        wait_for_feed(server, failing=True, last_error=words)
        delayed, prompt = keycloak.add(), keycloak.add("other")
        wait_for_feed(server, "other", taken=number + 1, last_error=None)
        keycloak.wait_for_requests(EVENTS, 1)
        keycloak.faults.clear()
        status = wait_for_feed(server, taken=number + 1, failing=False, last_error=words)
        assert status["last_error_time"] is not None
        assert drain_ids(server) == [prompt, delayed]
        errors.append(f"{FEED}: {words}")
    wait_for_errors(server, *errors)
    wait_for_keycloak(server, last_error=None)


def test_no_token(keycloak: MockKeycloak, start_polling: Start) -> None:
    server = start_polling()
    keycloak.wait_for_requests(EVENTS, 1)
    errors = []
    for number, (fault, words) in enumerate(TOKEN_FAULTS.values()):
        keycloak.faults[TOKEN] = fault
        keycloak.tokens.clear()
        wait_for_keycloak(server, failing=True, last_error=words)
        wanted = keycloak.add()
        keycloak.wait_for_requests(TOKEN, 1)
        keycloak.faults.clear()
        wait_for_feed(server, taken=number + 1, last_error=None)
        wait_for_keycloak(server, failing=False)
        keycloak.wait_for_requests(ADMIN_EVENTS, 2)
        assert drain_ids(server) == [wanted]
        errors.append(f"Keycloak at {keycloak.url}: {words}")
    wait_for_errors(server, *errors)
    assert "s3cret" not in server.log


def test_an_admin_api_that_refuses_each_token(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.faults = dict.fromkeys([EVENTS, ADMIN_EVENTS], reply(401))
    keycloak.add()
    server = start_polling()
    keycloak.wait_for_requests(TOKEN, 3)
    words = "the Admin API refuses a new token: the answer is HTTP 401"
    wait_for_keycloak(server, failing=True, last_error=words)
    wait_for_errors(server, f"Keycloak at {keycloak.url}: {words}")
    keycloak.faults.clear()
    wait_for_feed(server, taken=1)


def test_keycloak_is_down_at_the_start_and_later(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    keycloak.stop()
    server = start_polling()
    words = f"can't connect to {keycloak.host}:{keycloak.port}: connection refused"
    wanted = []
    for _ in range(2):
        wanted.append(keycloak.add())
        wait_for_keycloak(server, failing=True, last_error=words)
        keycloak.start()
        wait_for_feed(server, taken=len(wanted))
        wait_for_keycloak(server, failing=False)
        keycloak.wait_for_requests(ADMIN_EVENTS, 2)
        keycloak.stop()
        wait_for_keycloak(server, failing=True)
    assert drain_ids(server) == wanted
    server.stop()
    assert len(logged(server, "error")) == 3
    assert logged(server).count(f"Keycloak at {keycloak.url} works again") == 2


def test_a_slow_answer_times_out(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.faults[TOKEN] = SILENCE
    wanted = keycloak.add()
    server = start_polling(timeout="500ms")
    wait_for_keycloak(server, failing=True, last_error="no whole answer came within 500 ms")
    keycloak.faults.clear()
    wait_for_feed(server, taken=1)
    assert drain_ids(server) == [wanted]


def test_a_stop_does_not_wait_for_an_answer(keycloak: MockKeycloak, start_polling: Start) -> None:
    server = start_polling(timeout="1h")
    keycloak.wait_for_requests(EVENTS, 1)
    keycloak.faults[EVENTS] = keycloak.faults[ADMIN_EVENTS] = SILENCE
    server.stop()
    assert logged(server, "error") == []


def test_the_waits_grow(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.faults[EVENTS] = reply(500)
    start_polling()
    keycloak.wait_for_requests(EVENTS, 4)
    waits_s = [b.at_s - a.at_s for a, b in pairwise(keycloak.asked(EVENTS))]
    assert all(
        wait_s >= least_s for wait_s, least_s in zip(waits_s, [0.07, 0.14, 0.28], strict=False)
    )


@pytest.mark.parametrize(("path", "status"), [(EVENTS, 429), (REALMS, 503)])
def test_retry_after(keycloak: MockKeycloak, start_polling: Start, path: str, status: int) -> None:
    keycloak.faults[path] = reply(status, b"", "Retry-After: 1")
    wanted = keycloak.add()
    server = start_polling(realms=[])
    words = f"the answer is HTTP {status}"
    wait_for_keycloak(server, last_error=words)
    keycloak.faults.clear()
    wait_for_feed(server, taken=1)
    assert drain_ids(server) == [wanted]
    refused = keycloak.asked(path)[0]
    assert keycloak.requests[keycloak.requests.index(refused) + 1].at_s - refused.at_s >= 0.99
    wait_for_errors(server, f"Keycloak at {keycloak.url}: {words}")


def test_a_list_of_realms_that_fails_is_soon_asked_for_again(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    keycloak.faults[REALMS] = reply(200, [{"id": "x"}])
    keycloak.add()
    server = start_polling(realms=[])
    # At the usual interval of the list, these would take longer than a test waits.
    keycloak.wait_for_requests(REALMS, 5 - len(keycloak.asked(REALMS)))
    words = "the list of realms makes no sense: realm 1 has no name"
    wait_for_keycloak(server, failing=True, last_error=words, feeds=[])
    wait_for_errors(server, f"Keycloak at {keycloak.url}: {words}")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (HANG_UP, HUNG_UP),
        (reply(401), "the Admin API refuses a new token: the answer is HTTP 401"),
    ],
    ids=["no answer", "401"],
)
def test_a_fault_that_only_one_feed_meets_becomes_its_own(
    keycloak: MockKeycloak, start_polling: Start, fault: bytes, words: str
) -> None:
    keycloak.faults[EVENTS] = fault
    delayed = keycloak.add()
    server = start_polling()
    wait_for_feed(server, failing=True, last_error=words)
    prompt = keycloak.add_admin()
    keycloak.wait_for_requests(EVENTS, 3)
    wait_for_feed(server, kind="ADMIN_EVENT", taken=1)
    wait_for_keycloak(server, failing=False)
    keycloak.faults.clear()
    wait_for_feed(server, taken=1, failing=False)
    assert drain_ids(server) == [prompt, delayed]
    wait_for_errors(server, f"Keycloak at {keycloak.url}: {words}", f"{FEED}: {words}")


def test_a_realm_whose_settings_get_no_answer_is_still_polled(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    keycloak.add_realm("other")
    keycloak.faults[f"{EVENTS}/config"] = HANG_UP
    keycloak.add()
    wait_for_feed(start_polling(realms=["shop", "other"]), taken=1, failing=False)


def test_an_empty_page_moves_no_cursor(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.faults[EVENTS] = reply(200, [])
    wanted = keycloak.add(time=1000)
    server = start_polling(overlap="0")
    keycloak.wait_for_requests(EVENTS, 3)
    wait_for_feed(server, cursor=None, failing=False)
    keycloak.faults.clear()
    wait_for_feed(server, taken=1)
    assert drain_ids(server) == [wanted]


def test_a_realm_that_stores_no_events(keycloak: MockKeycloak, start_polling: Start) -> None:
    keycloak.add_realm("shop", eventsEnabled=False)
    keycloak.add_realm("other", adminEventsEnabled=False)
    keycloak.add()
    server = start_polling(realms=["shop", "other"])
    keycloak.wait_for_requests(EVENTS, 3)
    advice = "the realm doesn't store them; turn that on: kcadm.sh update events/config -r "
    users, admins = (
        advice + "shop -s eventsEnabled=true",
        advice + "other -s adminEventsEnabled=true",
    )
    wait_for_feed(server, failing=True, last_error=users, taken=1)
    wait_for_feed(server, "other", "ADMIN_EVENT", failing=True, last_error=admins)
    wait_for_errors(
        server, f"{FEED}: {users}", f"polling the admin events of realm 'other': {admins}"
    )
