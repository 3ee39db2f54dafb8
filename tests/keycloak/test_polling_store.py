"""Polling and this broker's own troubles: restarts, kills, alarms and full queues."""

import random
from typing import Any

import pytest

from tests.configuration.steps import NO_DISK, NO_MEMORY, reload
from tests.harness.waiting import wait_until
from tests.keycloak.mock_keycloak import EVENTS, MockKeycloak
from tests.keycloak.scripted_broker import ScriptedBroker
from tests.keycloak.steps import (
    REPEAT,
    TAKEN,
    Start,
    add_tap,
    drain_ids,
    event,
    ids_in,
    logged,
    post,
    route,
    wait_for_feed,
    wait_for_route,
)
from tests.store.test_verify import tool

pytestmark = pytest.mark.stoatmq_only

PAST_MS = 1_700_000_000_000
HELD_UP = "they wait in Keycloak, since this broker can't take them: "


@pytest.mark.threads
def test_stops_and_kills_while_polling_lose_and_repeat_nothing(
    keycloak: MockKeycloak, scripted: ScriptedBroker, start_polling: Start, seed: int
) -> None:
    dice = random.Random(seed)
    server = start_polling({"routes": {"r": route(scripted.port)}}, page_size=5, overlap="20ms")
    wanted: list[str] = []
    time_ms = PAST_MS
    for life in range(7):
        for _ in range(100):
            time_ms += dice.choice([0, 0, 1, 3])
            wanted.append(keycloak.add(time=time_ms))
        keycloak.wait_for_requests(EVENTS, dice.randint(1, 30))
        server.restart(kill=life != 3)
    wanted.append(keycloak.add(time=time_ms + 1))
    wait_until(lambda: wanted[-1] in ids_in(scripted.bodies), "the last event")
    wait_for_route(server, backlog=0)
    assert sorted(drain_ids(server)) == sorted(wanted)
    assert set(ids_in(scripted.bodies)) == set(wanted)


def test_a_restart_goes_on_from_the_cursor(keycloak: MockKeycloak, start_polling: Start) -> None:
    wanted = [keycloak.add(time=PAST_MS + step * 1000) for step in range(5)]
    server = start_polling(overlap="2s")
    wait_for_feed(server, taken=5)
    assert post(server, event("posted")) == TAKEN
    server.stop()
    assert "sound" in tool(server, "store", "verify")
    assert "nothing was changed" in tool(server, "store", "repair")
    keycloak.requests.clear()
    later = keycloak.add(time=PAST_MS + 3500)
    server.start()
    wait_for_feed(server, taken=1)
    assert keycloak.asked(EVENTS)[0].query["dateFrom"] == str(PAST_MS + 2000)
    assert drain_ids(server) == [*wanted, "posted", later]


def test_a_repair_keeps_the_cursor_and_the_ids(
    keycloak: MockKeycloak, start_polling: Start
) -> None:
    wanted = [keycloak.add(time=PAST_MS + step) for step in range(3)]
    server = start_polling()
    wait_for_feed(server, taken=3)
    assert post(server, event("posted")) == TAKEN
    server.stop()
    for checkpoint in server.checkpoints():
        checkpoint.write_bytes(bytes(checkpoint.stat().st_size))
    tool(server, "store", "verify", status=1)
    tool(server, "store", "repair")
    assert "sound" in tool(server, "store", "verify")
    keycloak.requests.clear()
    later = keycloak.add()
    server.start()
    wait_for_feed(server, taken=1)
    assert keycloak.asked(EVENTS)[0].query["dateFrom"] == str(PAST_MS + 2 - 60_000)
    assert post(server, event("posted")) == REPEAT
    assert drain_ids(server) == [*wanted, "posted", later]


@pytest.mark.parametrize(
    ("alarm", "marks", "relief"),
    [
        ("memory", NO_MEMORY, {"bytes_high_wm": "100GiB"}),
        ("disk", NO_DISK, {"disk_free_limit_bytes": 0}),
    ],
    ids=["memory", "disk"],
)
def test_an_alarm_keeps_events_out(
    keycloak: MockKeycloak,
    start_polling: Start,
    alarm: str,
    marks: dict[str, Any],
    relief: dict[str, Any],
) -> None:
    server = start_polling()
    reload(server, flow=marks)
    server.wait_for_alarm(alarm)
    wanted = [keycloak.add(time=PAST_MS + step) for step in range(3)]
    status = wait_for_feed(server, failing=True, taken=0, cursor=None)
    assert status["last_error"] == f"{HELD_UP}low on {alarm}"
    assert post(server, event("posted")) == (
        503,
        f"the event is not on disk; send it again: low on {alarm}",
    )
    reload(server, flow=relief)
    wait_for_feed(server, failing=False, taken=3)
    assert post(server, event("posted")) == TAKEN
    assert drain_ids(server) == [*wanted, "posted"]


def test_a_full_queue_keeps_events_from_all(keycloak: MockKeycloak, start_polling: Start) -> None:
    server = start_polling()
    add_tap(server, "small", **{"x-max-length": 2, "x-overflow": "reject-publish"})
    wanted = [keycloak.add(time=PAST_MS + step) for step in range(3)]
    assert wait_for_feed(server, failing=True, taken=2)["last_error"].startswith(HELD_UP)
    keycloak.wait_for_requests(EVENTS, 1)
    assert post(server, event("posted"))[0] == 503
    channel = server.connect().channel()
    assert ids_in(channel.take("small", no_ack=True).body for _ in wanted) == wanted
    wait_for_feed(server, failing=False, taken=3)
    assert drain_ids(server) == wanted
    assert len(logged(server, "error")) == 1


@pytest.mark.parametrize("first", ["poll", "webhook"])
def test_each_source_drops_what_the_other_took(
    keycloak: MockKeycloak, start_polling: Start, first: str
) -> None:
    server = start_polling()
    if first == "webhook":
        assert post(server, event("both")) == TAKEN
    keycloak.add(id="both", time=PAST_MS)
    keycloak.add(id="polled", time=PAST_MS + 1)
    wait_for_feed(server, taken=2 if first == "poll" else 1)
    assert post(server, event("both")) == REPEAT
    assert drain_ids(server) == ["both", "polled"]
