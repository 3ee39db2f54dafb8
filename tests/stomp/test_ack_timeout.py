"""A delivery that is not acknowledged in time comes again."""

import time
from typing import Any

import pytest

from tests.harness.bodies import numbered
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import StartStomp, bodies_of, drain_bodies, let_time_pass

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def stoatmq(start_stomp: StartStomp) -> StoatMQ:
    return start_stomp(queue_ack_timeout_seconds=1)


def test_what_comes_again(stoatmq: StoatMQ, client: StompClient) -> None:
    durable = {"durable": True, "auto-delete": False}
    timed: dict[str, Any] = {
        "/queue/a": {},
        "/topic/a": durable,
        "/store/a": {"group": "g"},
        "/query/a": {},
    }
    started = time.monotonic()
    for destination in ["/topic/b", "/store/b", *timed]:
        client.subscribe(destination, timed.get(destination), ack="client-individual")
        stoatmq.connect_stomp().send(destination, b"body", reply_to="/temp-queue/a")
        assert client.message()["destination"] == destination

    again = client.messages(len(timed))
    assert time.monotonic() - started > 0.95
    assert {(m["destination"], m["redelivered"]) for m in again} == {(d, "true") for d in timed}
    assert client.pending() == []


def test_it_can_go_to_another_consumer(stoatmq: StoatMQ, client: StompClient, queue: str) -> None:
    client.subscribe(queue, ack="client", prefetch_count=1)
    client.send(queue, b"body")
    late = client.message()
    other = stoatmq.connect_stomp()
    other.subscribe(queue, ack="client")
    assert other.message()["redelivered"] == "true"

    client.ack(late)
    client.disconnect()
    other.disconnect()
    assert drain_bodies(stoatmq, queue) == [b"body"]


@pytest.mark.parametrize("ack", ["client", "client-individual"])
def test_a_late_ack_settles_what_came_again(
    stoatmq: StoatMQ, client: StompClient, queue: str, ack: str
) -> None:
    client.subscribe(queue, ack=ack)
    client.send(queue, b"body")
    late, again = client.messages(2)
    assert late["ack"] != again["ack"]
    client.ack(late)
    client.disconnect()
    assert drain_bodies(stoatmq, queue) == []


def test_a_late_ack_settles_what_still_waits(
    stoatmq: StoatMQ, client: StompClient, queue: str, name: str
) -> None:
    client.subscribe(queue, ack="client-individual")
    client.send(queue, b"late")
    late = client.message()
    # With its socket full, this subscriber can't be given the message again.
    client.subscribe("/queue/ballast")
    stoatmq.connect_stomp().fill("/queue/ballast", [bytes(100_000)] * 200, persistent=False)
    channel = stoatmq.connect().channel()
    channel.wait_for_ready(name, 1)
    client.ack(late)
    client.disconnect()
    assert drain_bodies(stoatmq, queue) == []


@pytest.mark.parametrize("ack", ["client", "client-individual"])
def test_steady_work_through_a_deep_prefetch_is_not_punished(
    start_stomp: StartStomp, queue: str, ack: str
) -> None:
    server = start_stomp(queue_ack_timeout_seconds=2)
    client = server.connect_stomp()
    client.fill(queue, numbered(6))
    client.subscribe(queue, ack=ack)
    for message in client.messages(6):
        let_time_pass(server, 0.45)
        client.ack(message)
    assert client.pending() == []


def test_acks_do_not_restart_the_clock_of_an_earlier_delivery(
    stoatmq: StoatMQ, client: StompClient, queue: str
) -> None:
    client.subscribe(queue, ack="client-individual")
    client.send(queue, b"forgotten")
    client.message()
    for _ in range(100):
        client.send(queue, b"worked")
        if (message := client.message()).body != b"worked":
            break
        client.ack(message)
        let_time_pass(stoatmq, 0.1)
    assert (bodies_of([message]), message["redelivered"]) == ([b"forgotten"], "true")
