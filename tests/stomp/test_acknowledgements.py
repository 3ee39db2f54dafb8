"""The three ack modes, NACK, and what becomes of the unacknowledged."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import bodies_of, drain, drain_bodies


@pytest.mark.parametrize("ack", [None, "auto"])
def test_auto_needs_none(broker: Broker, client: StompClient, queue: str, ack: str | None) -> None:
    client.subscribe(queue, ack=ack)
    client.fill(queue, numbered(3))
    assert client.bodies(3) == numbered(3)
    client.disconnect()
    assert drain_bodies(broker, queue) == []


@pytest.mark.parametrize(
    ("ack", "left"), [("client", [b"3"]), ("client-individual", [b"0", b"1", b"3"])]
)
def test_what_an_ack_settles(
    broker: Broker, channel: Channel, name: str, version: str, ack: str, left: list[bytes]
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(f"/queue/{name}", ack=ack)
    client.fill(f"/queue/{name}", numbered(4))
    client.ack(client.messages(4)[2])
    client.disconnect()
    channel.wait_for_ready(name, len(left))
    assert channel.drain_bodies(name) == left


@pytest.mark.differs(reason="RabbitMQ's cumulative ACK covers the whole connection")
def test_a_cumulative_ack_stays_in_its_subscription(broker: Broker, client: StompClient) -> None:
    for destination in ("/queue/a", "/queue/b"):
        client.subscribe(destination, ack="client")
    for destination in ("/queue/a", "/queue/b") * 2:
        client.send(destination, b"body")
    client.ack(client.messages(4)[3])
    client.disconnect()
    assert [len(drain(broker, destination)) for destination in ("/queue/a", "/queue/b")] == [2, 0]


@pytest.mark.parametrize("version", ["1.1", "1.2"])
@pytest.mark.parametrize(
    ("ack", "again"), [("client", [b"0", b"1"]), ("client-individual", [b"1"])]
)
def test_nack_requeues(
    broker: Broker, queue: str, version: str, ack: str, again: list[bytes]
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(queue, ack=ack)
    client.fill(queue, numbered(3))
    first = client.messages(3)
    assert all(message.headers.get("redelivered", "false") == "false" for message in first)
    client.nack(first[1])
    second = client.messages(len(again))
    assert bodies_of(second) == again
    assert all(message["redelivered"] == "true" for message in second)
    assert len({message["message-id"] for message in first + second}) == len(first + second)


def test_nack_without_requeue_discards(broker: Broker, client: StompClient, queue: str) -> None:
    client.subscribe(queue, ack="client-individual", prefetch_count=1)
    client.fill(queue, numbered(2))
    client.nack(client.message(), requeue=False)
    message = client.message()
    assert message.body == b"1"
    client.ack(message)
    client.disconnect()
    assert drain_bodies(broker, queue) == []


@pytest.mark.parametrize(
    "how",
    [
        "disconnect",
        "socket",
        pytest.param("error", marks=pytest.mark.differs(reason="RabbitMQ stays open")),
        pytest.param("unsubscribe", marks=pytest.mark.differs(reason="RabbitMQ strands them")),
    ],
)
def test_leaving_requeues_in_order(
    broker: Broker, client: StompClient, channel: Channel, queue: str, name: str, how: str
) -> None:
    client.fill(queue, numbered(5))
    subscription = client.subscribe(queue, ack="client", prefetch_count=3)
    client.messages(3)
    if how == "unsubscribe":
        client.call("UNSUBSCRIBE", id=subscription)
    elif how == "error":
        client.post("HELLO")
    else:
        {"disconnect": client.disconnect, "socket": client.drop}[how]()
    channel.wait_for_ready(name, 5)
    messages = drain(broker, queue)
    assert bodies_of(messages) == numbered(5)
    assert [m.headers.get("redelivered") == "true" for m in messages] == [True] * 3 + [False] * 2


@pytest.mark.parametrize("command", ["ACK", "NACK"])
@pytest.mark.parametrize("ack_id", ["nonsense", "", "987654321"])
def test_an_id_that_was_never_issued_is_an_error(
    client: StompClient, queue: str, command: str, ack_id: str
) -> None:
    client.subscribe(queue, ack="client")
    with client.refused():
        client.call(command, id=ack_id)


@pytest.mark.differs(reason="RabbitMQ can end the connection")
@pytest.mark.parametrize("ack", ["client", "client-individual"])
def test_a_repeated_ack_is_ignored(
    broker: Broker, client: StompClient, queue: str, ack: str
) -> None:
    client.subscribe(queue, ack=ack)
    client.fill(queue, numbered(2))
    first, _ = client.messages(2)
    client.ack(first)
    client.ack(first)
    client.nack(first)
    client.disconnect()
    assert drain_bodies(broker, queue) == [b"1"]


@pytest.mark.differs(reason="RabbitMQ's UNSUBSCRIBE requeues nothing")
def test_an_ack_after_unsubscribe_keeps_the_connection(client: StompClient, queue: str) -> None:
    subscription = client.subscribe(queue, ack="client")
    client.send(queue)
    message = client.message()
    client.call("UNSUBSCRIBE", id=subscription)
    client.ack(message)


def test_another_connection_cannot_acknowledge(
    broker: Broker, client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue, ack="client")
    client.send(queue)
    other = broker.connect_stomp()
    with other.refused():
        other.ack(client.message())
    client.disconnect()
    channel.wait_for_ready(name, 1)
