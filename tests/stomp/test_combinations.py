"""Features that work alone, used together."""

import re
import socket
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, MIB
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient

pytestmark = pytest.mark.stoatmq_only

DURABLE = {"durable": "true", "auto-delete": "false"}
ONE_AT_A_TIME = {"ack": "client-individual", "prefetch_count": 1}


def bytes_written(server: StoatMQ) -> int:
    return int(re.findall(r"wchar: (\d+)", Path(f"/proc/{server.pid}/io").read_text())[0])


@pytest.mark.parametrize("command", ["SUBSCRIBE", "UNSUBSCRIBE"])
def test_a_temporary_queue_is_no_durable_subscription(client: StompClient, command: str) -> None:
    client.subscribe("/queue/q")
    client.send("/queue/q", b"x", reply_to="/temp-queue/t")
    name = client.message()["reply-to"].removeprefix("/reply-queue/")
    with client.refused(cause="x-queue-name"):
        client.call(command, DURABLE, destination="/topic/t", id="d", x_queue_name=name)


def test_selectors_on_a_named_subscription_leave_the_rest_for_others(stoatmq: StoatMQ) -> None:
    subscribers = {kind: stoatmq.connect_stomp() for kind in "ab"}
    for kind, subscriber in subscribers.items():
        subscriber.subscribe("/topic/t", DURABLE, x_queue_name="shared", selector=f"k='{kind}'")
    bodies = [b"%d" % number for number in range(20)]
    stoatmq.connect_stomp().fill("/topic/t", bodies, k="a")
    assert subscribers["a"].bodies(20) == bodies


def test_a_refused_durable_subscription_leaves_no_queue(
    client: StompClient, channel: Channel
) -> None:
    with client.refused(cause="start-from"):
        client.subscribe("/topic/t", DURABLE, x_queue_name="orphan", start_from="first")
    assert not channel.has_queue("orphan")


def test_what_two_selectors_match_does_not_wait_for_the_stuck_one(stoatmq: StoatMQ) -> None:
    stuck, worker, picky = (stoatmq.connect_stomp() for _ in range(3))
    stuck.subscribe("/queue/q", selector="k='a'", **ONE_AT_A_TIME)
    worker.subscribe("/queue/q", **ONE_AT_A_TIME)
    picky.subscribe("/queue/q", selector="k='z'")
    bodies = [b"%d" % number for number in range(100)]
    picky.fill("/queue/q", bodies, k="a")
    bodies.remove(stuck.message().body)
    for body in bodies:
        message = worker.message()
        assert message.body == body
        worker.ack(message)


def test_a_requeued_message_comes_before_those_that_were_set_aside(client: StompClient) -> None:
    client.subscribe("/queue/q", selector="k='a'", **ONE_AT_A_TIME)
    client.subscribe("/queue/q", selector="k='z'")
    client.fill("/queue/q", [b"1", b"2", b"3"], k="a")
    client.nack(client.message())
    for body in [b"1", b"2", b"3"]:
        message = client.message()
        assert message.body == body
        client.ack(message)


def test_a_group_with_a_selector_logs_little_for_an_ack_and_keeps_its_holes(
    stoatmq: StoatMQ, client: StompClient, restart: Callable[[StoatMQ], None]
) -> None:
    count = 40_000
    client.write_all(
        client.encode("SEND", None, b"x", destination="/store/s", k=n % 2) for n in range(count)
    )
    client.subscribe(
        "/store/s", group="g", start_from="first", selector="k=0", ack="client-individual"
    )
    messages = client.messages(count // 2)
    client.write_all(client.encode("ACK", client.naming(message)) for message in messages[:-51])
    client.ack(messages[-51])
    before = bytes_written(stoatmq)
    for message in messages[-50:]:
        client.ack(message)
    assert bytes_written(stoatmq) - before < 50 * 10 * KIB

    restart(stoatmq)
    reader = stoatmq.connect_stomp()
    reader.subscribe("/store/s", group="g")
    sequences = [int(message["sequence"]) for message in reader.messages(count // 2)]
    assert sequences == list(range(2, count + 1, 2))


def test_late_acks_settle_a_prefetch_of_any_depth(start_stomp: Callable[..., StoatMQ]) -> None:
    count = 15_000
    server = start_stomp(queue_ack_timeout_seconds=2)
    client = server.connect_stomp()
    client.fill("/queue/q", (b"%d" % number for number in range(count)))
    client.subscribe("/queue/q", ack="client-individual")
    overdue, come_again = [], set()
    while len(come_again) < count:
        if (message := client.message())["redelivered"] == "true":
            come_again.add(message.body)
        else:
            overdue.append(message)
    client.write_all(client.encode("ACK", client.naming(message)) for message in overdue)
    client.disconnect()
    assert server.connect().channel().inspect("q").message_count == 0


def test_the_receipt_of_an_answer_covers_the_queue_that_it_goes_to(stoatmq: StoatMQ) -> None:
    responder, caller = stoatmq.connect_stomp(), stoatmq.connect_stomp()
    responder.subscribe("/query/q")
    caller.send("/query/q", b"?", reply_to="/queue/answers")
    responder.send(responder.message()["reply-to"], bytes(20 * MIB))
    stoatmq.restart(kill=True)
    assert stoatmq.connect().channel().inspect("answers").message_count == 1


def test_a_client_that_has_finished_sending_still_gets_its_receipts(client: StompClient) -> None:
    client.write(client.encode("SEND", None, bytes(MIB), destination="/queue/q", receipt="1"))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read_to_end() == b"RECEIPT\nreceipt-id:1\n\n\0"


def test_headers_are_no_way_round_a_streams_size(client: StompClient, channel: Channel) -> None:
    client.send("/store/s", b"", x_max_length_bytes=10_000)
    client.fill("/store/s", [b""] * 100, tag="x" * 4000)
    channel.wait_for_ready("store.s", 2)
