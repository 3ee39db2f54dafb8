"""Messages that the remote broker refuses: retries, and parking."""

from itertools import pairwise
from typing import Any

import pytest

from tests.harness.bodies import MIB, check_body, numbered, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import (
    QUEUE,
    Start,
    drain,
    event,
    fill,
    logged,
    post_all,
    route,
    wait_for_errors,
    wait_for_route,
)

pytestmark = pytest.mark.stoatmq_only

PARKED = "stoatmq.parked.r"


def parked_in(server: StoatMQ) -> list[tuple[bytes, str]]:
    letters = drain(server, PARKED)
    return [(letter.body, letter.properties["headers"]["x-route-error"]) for letter in letters]


def test_a_refusal_is_retried_without_end_and_in_strict_order(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.refuse_bodies(b"1")
    server = start_route({"retry": {"wait_duration": "1ms"}}, max_in_flight=1)
    fill(server, numbered(3))
    scripted.wait_for_sends(30)
    words = f"127.0.0.1:{scripted.port} refuses a message for /queue/out: not wanted"
    wait_for_route(server, failing=True, last_error=words, connected=True, backlog=2, parked=0)
    scripted.on_send = Send.accept
    wait_for_route(server, forwarded=3, failing=False)
    assert scripted.bodies == [b"0", *[b"1"] * (len(scripted.sends) - 2), b"2"]
    assert len(scripted.peers) == 1
    wait_for_errors(server, f"route 'r': {words}")


@pytest.mark.parametrize(
    ("retry", "least_waits_s"),
    [
        ({"max_attempts": 3}, [0.07, 0.14]),
        ({"max_attempts": 2, "wait_duration": "300ms"}, [0.29]),
        ({"enabled": False}, []),
    ],
    ids=["back-off", "fixed wait", "no retries"],
)
def test_a_message_is_parked_after_its_attempts(
    scripted: ScriptedBroker, start_route: Start, retry: dict[str, Any], least_waits_s: list[float]
) -> None:
    scripted.refuse_bodies(b"1")
    server = start_route({"retry": retry})
    fill(server, numbered(3), headers={"mine": "kept"})
    wait_for_route(server, forwarded=2, parked=1, backlog=0)
    tries = [send.at_s for send in scripted.sends if send.frame.body == b"1"]
    for (before, after), least_s in zip(pairwise(tries), least_waits_s, strict=True):
        assert after - before >= least_s
    server.restart()
    (letter,) = drain(server, PARKED)
    headers = letter.properties["headers"]
    (death,) = headers["x-death"]
    assert (letter.body, headers["mine"], headers["x-route-error"]) == (b"1", "kept", "not wanted")
    assert (death["queue"], death["reason"], death["count"]) == (QUEUE, "delivery_limit", 1)
    wait_for_route(server, backlog=0, forwarded=0, parked=0)


def test_an_error_that_names_no_message_blames_only_the_culprit(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = Send.ignore
    server = start_route({"retry": {"max_attempts": 1}})
    fill(server, numbered(4))
    sends = scripted.wait_for_sends(4)
    scripted.refuse_bodies(b"2", how=Send.refuse_vaguely)
    sends[2].refuse_vaguely()
    wait_for_route(server, forwarded=3, parked=1, backlog=0, failing=False)
    assert scripted.bodies == numbered(4) * 2
    assert parked_in(server) == [(b"2", "not_found: no exchange 'x'")]
    assert len(logged(server, "error")) == 1


def test_silence_is_a_refusal_if_a_probe_is_answered(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.refuse_bodies(b"1", how=Send.ignore)
    server = start_route({"retry": {"max_attempts": 1}}, read_timeout_seconds=1)
    fill(server, numbered(3))
    wait_for_route(server, forwarded=2, parked=1, backlog=0)
    assert [frame.command for frame in scripted.peers[0].frames[-2:]] == ["BEGIN", "ABORT"]
    assert parked_in(server) == [(b"1", "no receipt came within 1 s")]


def test_a_refused_destination_lets_others_pass(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = lambda send: (
        send.refuse() if send.frame["destination"] == "/queue/bad" else send.accept()
    )
    keys = {"destination": "/queue/${realmLowerCase}", "pool": {"max_total": 1}}
    server = start_route({"retry": {"wait_duration": "20ms"}}, max_in_flight=1, **keys)
    post_all(server, *(event(f"{realm}{n}", realm) for n in range(5) for realm in ("bad", "good")))
    wait_for_route(server, forwarded=5, backlog=5, failing=True)
    assert {send.frame["event-id"] for send in scripted.sends} == {"bad0"} | {
        f"good{n}" for n in range(5)
    }
    scripted.on_send = Send.accept
    wait_for_route(server, forwarded=10, failing=False)
    assert [send.frame["event-id"] for send in scripted.sends[-5:]] == [f"bad{n}" for n in range(5)]
    assert len(logged(server, "error")) == 1


def test_large_bodies_that_a_real_broker_refuses_are_parked_whole(
    remote: StoatMQ, start: Start
) -> None:
    keys = route(remote.stomp_port, {"retry": {"max_attempts": 2}}, destination="/exchange/no/key")
    server = start(routes={"r": keys})
    sizes = [10, 5 * MIB, 10]
    fill(server, (sized_body(number, size) for number, size in enumerate(sizes)))
    status = wait_for_route(server, parked=3, backlog=0, forwarded=0)
    assert "no exchange 'no'" in status["last_error"]
    assert len(logged(server, "error")) == 1
    server.restart()
    letters = sorted(parked_in(server))
    for number, ((body, words), size) in enumerate(zip(letters, sizes, strict=True)):
        check_body(body, number, size)
        assert "no exchange 'no'" in words


def test_a_message_stays_while_it_can_not_be_parked(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.refuse_bodies(b"0")
    server = start_route({"retry": {"max_attempts": 1, "wait_duration": "10ms"}})
    channel = server.connect().channel()
    limits = {"x-max-length": 1, "x-overflow": "reject-publish"}
    channel.declare_queue(PARKED, durable=True, arguments=limits)
    fill(server, [b"in the way"], PARKED)
    fill(server, [b"0"])
    scripted.wait_for_sends(3)
    wait_for_route(server, parked=0, backlog=1)
    channel.get(PARKED, no_ack=True)
    wait_for_route(server, parked=1, backlog=0)
    assert parked_in(server) == [(b"0", "not wanted")]
    words = f"route 'r': can't park what is refused in queue '{PARKED}': that queue is full"
    assert wait_until(lambda: logged(server, "warn").count(words), "a warning") == 1
