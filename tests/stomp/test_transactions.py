"""BEGIN, COMMIT and ABORT."""

import contextlib

import pytest

from tests.harness.bodies import MIB, numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError
from tests.stomp.steps import END, StartStomp, drain_bodies, let_time_pass


def test_sends_wait_for_commit(broker: Broker, queue: str, version: str) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(queue)
    client.post("BEGIN", transaction="t")
    for body in numbered(3):
        client.post("SEND", body=body, destination=queue, transaction="t")
    client.send(queue, b"outside")
    assert client.message().body == b"outside"
    client.call("COMMIT", transaction="t")
    assert client.bodies(3) == numbered(3)


@pytest.mark.differs(reason="RabbitMQ holds the receipts back until COMMIT")
def test_frames_inside_are_receipted_at_once(client: StompClient, queue: str) -> None:
    client.subscribe(queue, ack="client-individual")
    client.fill(queue, numbered(2))
    client.call("BEGIN", transaction="t")
    client.send(queue, transaction="t")
    client.ack(client.message(), transaction="t")
    client.nack(client.message(), transaction="t")


@pytest.mark.parametrize("how", ["abort", "disconnect", "socket"])
def test_sends_without_commit_are_forgotten(
    broker: Broker, client: StompClient, queue: str, how: str
) -> None:
    client.post("BEGIN", transaction="t")
    client.post("SEND", destination=queue, transaction="t")
    client.round_trip()
    if how == "abort":
        client.call("ABORT", transaction="t")
    else:
        {"disconnect": client.disconnect, "socket": client.drop}[how]()
    assert drain_bodies(broker, queue) == []


def test_transactions_are_independent(client: StompClient, queue: str) -> None:
    client.subscribe(queue)
    for transaction in "abc":
        client.post("BEGIN", transaction=transaction)
    for transaction in "abcabc":
        client.post("SEND", body=transaction.encode(), destination=queue, transaction=transaction)
    client.call("COMMIT", transaction="c")
    client.call("ABORT", transaction="b")
    client.call("COMMIT", transaction="a")
    client.send(queue, END)
    assert client.bodies_before(END) == [b"c", b"c", b"a", b"a"]


@pytest.mark.parametrize(("end", "left"), [("COMMIT", [b"1"]), ("ABORT", [b"0", b"1"])])
def test_an_ack_counts_only_with_commit(
    client: StompClient, channel: Channel, queue: str, name: str, end: str, left: list[bytes]
) -> None:
    client.subscribe(queue, ack="client")
    client.fill(queue, numbered(2))
    client.post("BEGIN", transaction="t")
    client.post("ACK", client.naming(client.messages(2)[0]), transaction="t")
    client.call(end, transaction="t")
    assert client.pending() == []
    client.disconnect()
    channel.wait_for_ready(name, len(left))
    assert channel.drain_bodies(name) == left


@pytest.mark.parametrize(("command", "next_body"), [("ACK", b"1"), ("NACK", b"0")])
def test_prefetch_credit_waits_for_commit(
    client: StompClient, queue: str, command: str, next_body: bytes
) -> None:
    client.fill(queue, numbered(2))
    client.subscribe(queue, ack="client", prefetch_count=1)
    message = client.message()
    for end in ("ABORT", "COMMIT"):
        client.post("BEGIN", transaction="t")
        client.post(command, client.naming(message), transaction="t")
        assert client.pending() == []
        client.call(end, transaction="t")
    assert client.message().body == next_body


@pytest.mark.parametrize("command", ["COMMIT", "ABORT", "SEND"])
@pytest.mark.parametrize("has_ended", [False, True])
def test_an_unknown_transaction_is_an_error(
    client: StompClient, queue: str, command: str, has_ended: bool
) -> None:
    if has_ended:
        client.post("BEGIN", transaction="t")
        client.call("COMMIT", transaction="t")
    with client.refused(cause="transaction"):
        client.post(command, destination=queue, transaction="t")


@pytest.mark.differs(reason="RabbitMQ forgets the first")
def test_beginning_an_open_transaction_is_an_error(client: StompClient) -> None:
    client.call("BEGIN", transaction="t")
    with client.refused(cause="transaction"):
        client.call("BEGIN", transaction="t")


@pytest.mark.differs(reason="RabbitMQ's transactions are not atomic")
@pytest.mark.parametrize("kind", ["queue", "exchange"])
def test_a_commit_that_fails_does_nothing(
    broker: Broker, client: StompClient, channel: Channel, kind: str
) -> None:
    channel.declare_exchange("fanout", "doomed")
    channel.declare_queue("doomed")
    client.send("/queue/in", b"taken")
    client.subscribe("/queue/in", ack="client")
    client.call("BEGIN", transaction="t")
    client.ack(client.message(), transaction="t")
    client.send("/queue/out", b"made", transaction="t")
    client.send("/amq/queue/doomed" if kind == "queue" else "/exchange/doomed", transaction="t")
    channel.call(f"{kind}.delete", **{kind: "doomed"})
    with client.refused(cause="doomed") as error:
        client.post("COMMIT", transaction="t", receipt="commit")
    assert error["receipt-id"] == "commit"
    assert drain_bodies(broker, "/queue/out") == []
    assert drain_bodies(broker, "/queue/in") == [b"taken"]


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("cause", ["unsubscribe", "time-out"])
def test_a_commit_stays_whole_when_its_delivery_was_taken_back(
    start_stomp: StartStomp, cause: str
) -> None:
    """It may settle the messages and send, or fail and do neither."""
    server = start_stomp(queue_ack_timeout_seconds=1)
    client, other = server.connect_stomp(), server.connect_stomp()
    client.fill("/queue/in", numbered(2))
    subscription = client.subscribe("/queue/in", ack="client")
    client.call("BEGIN", transaction="t")
    client.ack(client.messages(2)[1], transaction="t")
    client.fill("/queue/out", numbered(2), transaction="t")
    other.subscribe("/queue/in", ack="client")
    if cause == "unsubscribe":
        client.call("UNSUBSCRIBE", id=subscription)
    else:
        let_time_pass(server, 1.2)
    with contextlib.suppress(StompError):
        client.call("COMMIT", transaction="t")
        client.disconnect()
    other.disconnect()
    left, made = drain_bodies(server, "/queue/in"), drain_bodies(server, "/queue/out")
    assert (left, made) in [([], numbered(2)), (numbered(2), [])]


@pytest.mark.stoatmq_only
def test_one_transaction_covers_every_pattern(stoatmq: StoatMQ, client: StompClient) -> None:
    destinations = ["/queue/a", "/topic/a", "/store/a", "/query/a", "/command/a"]
    receiver = stoatmq.connect_stomp()
    client.call("BEGIN", transaction="t")
    for destination in destinations:
        receiver.subscribe(destination)
        client.send(destination, transaction="t", reply_to="/temp-queue/a")
    assert receiver.pending() == []
    client.call("COMMIT", transaction="t")
    assert sorted(m["destination"] for m in receiver.messages(5)) == sorted(destinations)


@pytest.mark.stoatmq_only
def test_open_transactions_are_limited(client: StompClient) -> None:
    for number in range(64):
        client.call("BEGIN", transaction=number)
    client.call("ABORT", transaction=0)
    client.call("BEGIN", transaction=64)
    with client.refused(cause="transactions"):
        client.call("BEGIN", transaction=65)


@pytest.mark.stoatmq_only
def test_their_frames_are_limited_together(client: StompClient) -> None:
    for transaction in "ab":
        client.call("BEGIN", transaction=transaction)
        client.fill("/topic/a", [b""] * 32_768, transaction=transaction)
    client.call("COMMIT", transaction="a")
    client.fill("/topic/a", [b""] * 32_768, transaction="b")
    with client.refused(cause="transaction"):
        client.send("/topic/a", transaction="b")


@pytest.mark.stoatmq_only
def test_their_bytes_are_limited_together(start_stomp: StartStomp) -> None:
    client = start_stomp(max_body_size=MIB).connect_stomp()
    for transaction, size_mib in [("a", 128), ("b", 127)]:
        client.call("BEGIN", transaction=transaction)
        client.fill("/topic/a", [bytes(MIB)] * size_mib, transaction=transaction)
    with client.refused(cause="transaction"):
        client.fill("/topic/a", [bytes(MIB)] * 2, transaction="a")
