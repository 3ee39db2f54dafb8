"""Commands and queries: one responder, and exactly one answer."""

import time
from typing import Any

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import Frame
from tests.harness.waiting import wait_until
from tests.stomp.steps import StartStomp, let_time_pass

pytestmark = pytest.mark.stoatmq_only

QUERY = "/query/price"
COMMAND = "/command/ship"
REPLIES = "/temp-queue/replies"
both = pytest.mark.parametrize("destination", [QUERY, COMMAND])


def start_responder(server: StoatMQ) -> StompClient:
    responder = server.connect_stomp()
    responder.subscribe(QUERY)
    responder.subscribe(COMMAND)
    return responder


@pytest.fixture
def responder(stoatmq: StoatMQ) -> StompClient:
    return start_responder(stoatmq)


def ask(caller: StompClient, destination: str = QUERY, body: bytes = b"", **named: Any) -> None:
    caller.send(destination, body, None, **({"reply_to": REPLIES, "correlation_id": "7"} | named))


def check_failure(reply: Frame, reason: str, correlation_id: str = "7") -> None:
    assert (reply["executed"], reply["rpc-error"]) == ("false", reason)
    assert (reply["correlation-id"], reply.body) == (correlation_id, b"")


@pytest.mark.parametrize("replies", [REPLIES, "/reply/mine"])
def test_a_query_is_answered_with_the_body(
    stoatmq: StoatMQ, responder: StompClient, version: str, replies: str
) -> None:
    caller = stoatmq.connect_stomp(version)
    subscription = REPLIES if replies == REPLIES else caller.subscribe(replies)
    ask(caller, QUERY, b"tea", reply_to=replies, currency="EUR")
    request = responder.message()
    assert (request["destination"], request["currency"], request.body) == (QUERY, "EUR", b"tea")
    responder.send(request["reply-to"], b"4\0.50", content_type="text/plain", source="list")
    reply = caller.message()
    assert (reply["subscription"], reply["correlation-id"]) == (subscription, "7")
    assert (reply["content-type"], reply["source"], reply.body) == ("text/plain", "list", b"4\0.50")
    assert "rpc-error" not in reply


def test_a_command_is_answered_without_a_body(client: StompClient, responder: StompClient) -> None:
    ask(client, COMMAND)
    responder.send(responder.message()["reply-to"], b"dropped")
    reply = client.message()
    assert (reply["executed"], reply["correlation-id"], reply.body) == ("true", "7", b"")


@both
def test_a_responder_can_fail(
    client: StompClient, responder: StompClient, destination: str
) -> None:
    ask(client, destination)
    responder.send(responder.message()["reply-to"], rpc_error="out of stock", executed=True)
    check_failure(client.message(), "out of stock")


def test_the_correlation_id_is_the_callers(client: StompClient, responder: StompClient) -> None:
    for correlation_id in (None, "c" * 300):
        ask(client, correlation_id=correlation_id)
        responder.send(responder.message()["reply-to"], correlation_id="made up")
        assert client.message().headers.get("correlation-id") == correlation_id


def test_answers_may_come_in_any_order(client: StompClient, responder: StompClient) -> None:
    for body in numbered(20):
        ask(client, QUERY, body, correlation_id=int(body))
    for request in reversed(responder.messages(20)):
        responder.send(request["reply-to"], request.body)
    replies = [(int(reply["correlation-id"]), reply.body) for reply in client.messages(20)]
    assert replies == list(enumerate(numbered(20)))[::-1]


def test_callers_that_choose_the_same_names_stay_apart(
    stoatmq: StoatMQ, responder: StompClient
) -> None:
    callers = {body: stoatmq.connect_stomp() for body in numbered(3)}
    for body, caller in callers.items():
        ask(caller, QUERY, body)
    for request in responder.messages(3):
        responder.send(request["reply-to"], request.body)
    assert [caller.message().body for caller in callers.values()] == numbered(3)


def test_one_of_several_responders_gets_it(stoatmq: StoatMQ, client: StompClient) -> None:
    responders = [start_responder(stoatmq) for _ in range(2)]
    for body in numbered(10):
        ask(client, QUERY, body)
    shares = [responder.pending() for responder in responders]
    assert all(shares)
    assert sorted(shares[0] + shares[1]) == numbered(10)


def test_an_answer_waits_for_a_caller_that_subscribes_late(
    client: StompClient, responder: StompClient
) -> None:
    ask(client, reply_to="/reply/mine")
    responder.send(responder.message()["reply-to"], b"answer")
    client.subscribe("/reply/mine")
    assert client.message().body == b"answer"


def test_a_second_answer_is_dropped(client: StompClient, responder: StompClient) -> None:
    ask(client)
    reply_to = responder.message()["reply-to"]
    for body in (b"first", b"second"):
        responder.send(reply_to, body)
    assert client.pending() == [b"first"]


@pytest.mark.parametrize(
    ("destination", "queue_name", "body"),
    [(QUERY, "query.price", b"answer"), (COMMAND, "command.ship", b"")],
)
def test_an_amqp_responder(
    client: StompClient, channel: Channel, destination: str, queue_name: str, body: bytes
) -> None:
    channel.consume(channel.declare_queue(queue_name, auto_delete=True), no_ack=True)
    ask(client, destination, b"question")
    request = channel.delivery()
    assert (request.body, request.properties["correlation_id"]) == (b"question", "7")
    channel.publish("", request.properties["reply_to"], b"answer")
    reply = client.message()
    assert (reply["correlation-id"], reply.body) == ("7", body)

    ask(client, destination)
    channel.publish("", channel.delivery().properties["reply_to"], headers={"rpc-error": "no"})
    check_failure(client.message(), "no")


@both
def test_no_responder(client: StompClient, channel: Channel, destination: str) -> None:
    ask(client, destination)
    check_failure(client.message(), "no responder")
    assert not channel.has_queue(destination[1:].replace("/", "."))


def test_a_queue_without_a_consumer_is_no_responder(client: StompClient, channel: Channel) -> None:
    channel.declare_queue("query.price", auto_delete=True)
    ask(client)
    check_failure(client.message(), "no responder")


def test_the_queue_goes_with_its_last_responder(
    client: StompClient, responder: StompClient, channel: Channel
) -> None:
    channel.declare_queue("query.price", auto_delete=True)
    responder.disconnect()
    channel.wait_for_deletion("query.price")
    ask(client)
    check_failure(client.message(), "no responder")


def test_a_request_outlives_a_responder_that_did_not_acknowledge_it(
    stoatmq: StoatMQ, client: StompClient
) -> None:
    failing = stoatmq.connect_stomp()
    failing.subscribe(QUERY, ack="client")
    ask(client)
    failing.message()
    second = start_responder(stoatmq)
    failing.drop()
    second.send(second.message()["reply-to"], b"answer")
    assert client.message().body == b"answer"


@both
def test_a_time_out_and_a_late_answer(
    client: StompClient, responder: StompClient, destination: str
) -> None:
    started = time.monotonic()
    ask(client, destination, timeout=200)
    check_failure(client.message(), "timeout")
    assert time.monotonic() - started > 0.19
    responder.send(responder.message()["reply-to"], b"late")
    assert client.pending() == []


def test_an_answer_ends_the_time_out(
    stoatmq: StoatMQ, client: StompClient, responder: StompClient
) -> None:
    ask(client, timeout=500)
    responder.send(responder.message()["reply-to"])
    let_time_pass(stoatmq, 0.6)
    assert len(client.pending()) == 1


def test_the_setting_is_the_default_and_the_cap(start_stomp: StartStomp) -> None:
    server = start_stomp(rpc_timeout_seconds=1)
    start_responder(server)
    caller = server.connect_stomp()
    started = time.monotonic()
    for timeout in (None, 3_600_000):
        ask(caller, timeout=timeout)
    for _ in range(2):
        check_failure(caller.message(), "timeout")
        assert time.monotonic() - started > 0.95


def test_too_many_pending_counts_every_connection(start_stomp: StartStomp) -> None:
    server = start_stomp(rpc_max_pending=2)
    responder = start_responder(server)
    first, second, third = (server.connect_stomp() for _ in range(3))
    ask(first, QUERY)
    ask(second, COMMAND)
    ask(third)
    check_failure(third.message(), "too many pending")

    responder.send(responder.messages(2)[0]["reply-to"])
    ask(third, timeout=50)
    check_failure(third.message(), "timeout")
    ask(third)
    assert third.pending() == []

    def has_room() -> bool:
        ask(third, timeout=1)
        return third.message()["rpc-error"] == "timeout"

    assert not has_room()
    second.drop()
    wait_until(has_room, "the request of a caller that left to be forgotten")


@both
@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"reply_to": None}, "reply-to"),
        ({"reply_to": "/nowhere/a"}, "destination"),
        ({"timeout": "soon"}, "timeout"),
        ({"timeout": -1}, "timeout"),
    ],
    ids=str,
)
def test_an_invalid_request_is_an_error(
    client: StompClient,
    responder: StompClient,
    destination: str,
    headers: dict[str, Any],
    cause: str,
) -> None:
    with client.refused(cause=cause):
        ask(client, destination, **headers)
    assert responder.pending() == []
