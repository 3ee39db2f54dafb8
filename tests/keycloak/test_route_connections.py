"""Receipts, heart-beats, the pool, TLS and outages."""

from typing import Any

import pytest

from tests.configuration.steps import NO_MEMORY, PASSWORD, reload, user
from tests.harness.bodies import numbered
from tests.harness.certificates import Authority
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import (
    OTHER_LOOPBACK,
    Start,
    drain,
    drain_ids,
    event,
    fill,
    ids_in,
    logged,
    post_all,
    route,
    wait_for_errors,
    wait_for_route,
)

pytestmark = pytest.mark.stoatmq_only

BY_REALM = "/queue/${realmLowerCase}"
ONE_ATTEMPT = {"retry": {"max_attempts": 1}}


def test_receipts_in_any_order_free_the_window(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = Send.ignore
    server = start_route(max_in_flight=3)
    fill(server, numbered(8))
    sends = scripted.wait_for_sends(3)
    wait_for_route(server, in_flight=3, backlog=8, forwarded=0)
    for unknown in ("99", "rubbish", "0"):
        sends[0].peer.post("RECEIPT", {"receipt-id": unknown})
    for send in (sends[2], sends[2], sends[1]):
        send.accept()
    scripted.wait_for_sends(5)
    wait_for_route(server, in_flight=3, backlog=6, forwarded=2)
    assert scripted.bodies == numbered(5)

    scripted.on_send = Send.accept
    sends[0].peer.hang_up()
    wait_for_route(server, in_flight=0, backlog=0, forwarded=8, failing=False)
    assert scripted.bodies[5:] == [b"0", *numbered(5, 3)]
    wait_for_errors(
        server, f"route 'r': lost the connection to 127.0.0.1:{scripted.port}: it hung up"
    )


def test_a_receipt_that_never_comes_is_an_outage(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send, scripted.answers_probes = Send.ignore, False
    server = start_route(ONE_ATTEMPT, read_timeout_seconds=1)
    fill(server, numbered(3))
    scripted.wait_for_sends(3)
    scripted.on_send = Send.accept
    words = f"127.0.0.1:{scripted.port} takes no messages: no receipt came within 1 s"
    wait_for_route(server, forwarded=3, parked=0, failing=False, last_error=words)
    assert scripted.bodies == numbered(3) * 2
    assert scripted.sends[3].at_s - scripted.sends[0].at_s >= 0.5
    wait_for_errors(server, f"route 'r': {words}")


def test_without_receipts_a_message_leaves_once_it_is_written(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = Send.ignore
    server = start_route(receipt_enabled=False, max_in_flight=2)
    fill(server, numbered(50))
    sends = scripted.wait_for_sends(50)
    wait_for_route(server, forwarded=50, backlog=0, in_flight=0)
    assert scripted.bodies == numbered(50)
    assert not [send for send in sends if "receipt" in send.frame]
    assert len([words for words in logged(server, "warn") if "receipt" in words]) == 1

    sends[0].refuse_vaguely()
    words = f"127.0.0.1:{scripted.port} reports an error: not_found: no exchange 'x'"
    wait_for_route(server, last_error=words)


def test_heart_beats_are_sent_and_checked(scripted: ScriptedBroker, start: Start) -> None:
    scripted.welcome["heart-beat"] = "100,100"

    def beating(name: str, outgoing: int, incoming: int) -> dict[str, Any]:
        beats = {"heart_beat_outgoing_seconds": outgoing, "heart_beat_incoming_seconds": incoming}
        return route(scripted.port, username=name, **beats)

    kinds = {"sends": (1, 0), "fed": (0, 1), "starved": (0, 1)}
    server = start(routes={name: beating(name, *beats) for name, beats in kinds.items()})
    wait_until(lambda: len(scripted.open_peers) == 3, "three connections")
    peers = {peer.frames[0]["login"]: peer for peer in scripted.peers}

    def feed_until_the_end() -> bool:
        peers["fed"].write(b"\n")
        return peers["starved"].has_ended and peers["sends"].beat_count >= 5

    wait_until(feed_until_the_end, "heart-beats to come, and to be missed")
    words = f"lost the connection to 127.0.0.1:{scripted.port}: its heart-beats have stopped"
    wait_for_errors(server, f"route 'starved': {words}")
    assert [peers[name].has_ended for name in ("sends", "fed")] == [False, False]
    assert peers["fed"].beat_count == 0


def test_the_pool_grows_with_destinations_and_shrinks(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = Send.ignore
    server = start_route(destination=BY_REALM, pool={"min_idle": 2, "max_idle": 3, "max_total": 4})
    wait_for_route(server, connections=2)
    events = [event(f"{realm}{number}", realm) for number in range(3) for realm in "abcdef"]
    post_all(server, *events)
    sends = scripted.wait_for_sends(len(events))
    wait_for_route(server, connections=4)
    for realm in "abcdef":
        own = [send for send in sends if send.frame["destination"] == f"/queue/{realm}"]
        assert [send.frame["event-id"] for send in own] == [f"{realm}{n}" for n in range(3)]
        assert len({id(send.peer) for send in own}) == 1
    for send in sends:
        send.accept()
    wait_for_route(server, connections=3, backlog=0, last_error=None)
    wait_until(lambda: len(scripted.open_peers) == 3, "a connection to end")
    assert [peer.frames[-1].command for peer in scripted.peers if peer.has_ended] == ["DISCONNECT"]
    assert len(scripted.peers) == 4


def test_an_empty_pool_connects_for_the_first_message(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    server = start_route(pool={"min_idle": 0})
    wait_for_route(server, connected=False, failing=False)
    assert scripted.peers == []
    fill(server, numbered(3))
    wait_for_route(server, connections=1, forwarded=3)


def test_a_remote_broker_that_limits_connections(start_stomp: Start, start: Start) -> None:
    remote = start_stomp({"network": {"max_connections": 1}})
    server = start(routes={"r": route(remote.stomp_port, destination=BY_REALM, virtual_host="/")})
    wait_for_route(server, connections=1)
    post_all(server, *(event(f"{realm}{n}", realm) for n in range(3) for realm in "abc"))
    wait_for_route(server, connections=1, forwarded=9, backlog=0, failing=False)
    server.stop()
    remote.settings["network"]["max_connections"] = 0
    remote.restart()
    for realm in "abc":
        assert drain_ids(remote, realm) == [f"{realm}{n}" for n in range(3)]


def test_connections_of_routes_do_not_count_against_the_limit(
    scripted: ScriptedBroker, start: Start
) -> None:
    routes = {"r": route(scripted.port, pool={"min_idle": 3})}
    server = start(routes=routes, network={"max_connections": 1})
    wait_until(lambda: len(scripted.open_peers) == 3, "three connections")
    fill(server, [b"1"])
    assert scripted.wait_for_sends(1)[0].frame.body == b"1"


@pytest.mark.threads
def test_tls(start_stomp: Start, start: Start, authority: Authority, stranger: Authority) -> None:
    users = {"users": [user("ann")]}
    mutual = start_stomp({"security": authority.security_settings(verify_clients=True) | users})
    misnamed = start_stomp({"security": authority.security_settings()}, bind=OTHER_LOOPBACK)
    identity = authority.issue("ann")
    bundle = mutual.directory / "ann.pem"
    bundle.write_text(identity.cert.read_text() + identity.key.read_text())

    def secure(remote: StoatMQ, trusted: Authority = authority, **tls: Any) -> dict[str, Any]:
        tls |= {"enabled": True, "trust_store": {"path": str(trusted.cert)}}
        return route(remote.stomp_tls_port, host=remote.settings["stomp"]["bind"], tls=tls)

    working = {
        "mutual": secure(mutual, key_store={"path": str(bundle)}),
        "unverified": secure(misnamed, verify_hostname=False),
    }
    failing = {
        "anonymous": (secure(mutual), "certificate required"),
        "wrong-ca": (secure(misnamed, stranger, verify_hostname=False), "issuer certificate"),
        "wrong-name": (secure(misnamed), "mismatch"),
        "plain": (route(mutual.stomp_tls_port), "tls.enabled"),
    }
    server = start(routes=working | {name: keys for name, (keys, _) in failing.items()})
    post_all(server, event("e1"))
    for name in working:
        wait_for_route(server, name, forwarded=1, last_error=None)
    for name, (_, cause) in failing.items():
        first = wait_for_route(server, name, failing=True, connected=False, backlog=1)
        assert cause in first["last_error"]
    for name in failing:
        wait_for_retry(server, name)
    subjects = sorted(words.partition(":")[0] for words in logged(server, "error"))
    assert subjects == sorted(f"route '{name}'" for name in failing)
    assert drain_ids(misnamed, "out") == ["e1"]


def wait_for_retry(server: StoatMQ, name: str = "r") -> None:
    since = wait_for_route(server, name, failing=True)["last_error_time"]
    wait_until(lambda: wait_for_route(server, name)["last_error_time"] > since, "another try")


def test_a_wrong_password_is_told_once(start_stomp: Start, start: Start) -> None:
    remote = start_stomp({"security": {"users": [user("ann", password_hash="")]}})
    keys = route(remote.stomp_port, ONE_ATTEMPT, username="ann", password=PASSWORD)
    server = start(routes={"r": keys})
    fill(server, [b"1"])
    wait_for_retry(server)
    words = wait_for_route(server, connected=False, backlog=1)["last_error"]
    assert words.startswith(f"127.0.0.1:{remote.stomp_port} refuses the login: ")
    assert "Access refused for user 'ann'" in words
    reload(remote, security={"users": [user("ann")]})
    wait_for_route(server, forwarded=1, parked=0, failing=False)
    wait_for_errors(server, f"route 'r': {words}")
    assert PASSWORD not in server.log


@pytest.mark.parametrize(
    ("greeting", "cause"),
    [
        (b"", "no answer to CONNECT came within the read time-out"),
        (b"MESSAGE\n\n\0", "it sent 'MESSAGE' instead of STOMP's CONNECTED"),
        (b"HTTP/1.1 400 Bad\r\nno colon\r\n\r\n\0", "STOMP"),
    ],
    ids=["silence", "another frame", "HTTP"],
)
def test_a_server_that_is_no_broker(
    scripted: ScriptedBroker, start_route: Start, greeting: bytes, cause: str
) -> None:
    scripted.greeting = greeting
    server = start_route(read_timeout_seconds=1)
    words = wait_for_route(server, failing=True)["last_error"]
    assert words.startswith(f"can't connect to 127.0.0.1:{scripted.port}: ")
    assert cause in words
    scripted.greeting = None
    wait_for_route(server, connected=True, failing=False)
    wait_for_errors(server, f"route 'r': {words}")


def test_an_outage_uses_no_attempts_and_holds_up_no_other_route(
    scripted: ScriptedBroker, remote: StoatMQ, start: Start
) -> None:
    routes = {"r": route(remote.stomp_port, ONE_ATTEMPT), "other": route(scripted.port)}
    server = start(routes=routes)
    post_all(server, event("0"))
    wait_for_route(server, forwarded=1)
    remote.kill()
    post_all(server, event("1"), event("2"))
    wait_for_route(server, "other", forwarded=3, last_error=None)
    words = f"can't connect to 127.0.0.1:{remote.stomp_port}: connection refused"
    wait_for_route(server, connected=False, backlog=2, in_flight=0, last_error=words)
    wait_for_retry(server)
    remote.start()
    wait_for_route(server, forwarded=3, parked=0, failing=False)
    assert drain_ids(remote, "out") == ids_in(scripted.bodies) == ["0", "1", "2"]
    wait_for_errors(server, f"route 'r': {words}")


def test_a_broker_that_hangs_up_on_each_message_uses_no_attempts(
    scripted: ScriptedBroker, start_route: Start
) -> None:
    scripted.on_send = lambda send: send.peer.hang_up()
    server = start_route(ONE_ATTEMPT)
    fill(server, [b"0"])
    scripted.wait_for_sends(3)
    scripted.on_send = Send.accept
    wait_for_route(server, forwarded=1, parked=0, failing=False)
    assert len(logged(server, "error")) == 1


def test_an_alarm_of_the_remote_broker_uses_no_attempts(start_stomp: Start, start: Start) -> None:
    remote = start_stomp({"flow": NO_MEMORY})
    remote.wait_for_alarm("memory")
    server = start(routes={"r": route(remote.stomp_port, ONE_ATTEMPT, read_timeout_seconds=1)})
    fill(server, numbered(2))
    assert "takes no messages" in wait_for_route(server, failing=True)["last_error"]
    reload(remote, flow={"bytes_high_wm": "100GiB"})
    wait_for_route(server, forwarded=2, parked=0)
    assert {message.body for message in drain(remote, "out")} == set(numbered(2))
