"""SUBSCRIBE, UNSUBSCRIBE and prefetch."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until
from tests.stomp.steps import drain_bodies


def test_a_message_names_its_subscription(broker: Broker, name: str, version: str) -> None:
    client = broker.connect_stomp(version)
    for subscription in ("a", "b"):
        destination = f"/queue/{name}-{subscription}"
        client.subscribe(destination, id=subscription)
        client.send(destination)
        message = client.message()
        assert (message["subscription"], message["destination"]) == (subscription, destination)


def test_1_0_needs_no_id(broker: Broker, queue: str) -> None:
    client = broker.connect_stomp("1.0")
    client.call("SUBSCRIBE", destination=queue)
    client.send(queue, b"first")
    assert client.message().body == b"first"
    client.call("UNSUBSCRIBE", destination=queue)
    client.send(queue, b"second")
    assert drain_bodies(broker, queue) == [b"second"]


@pytest.mark.differs(reason="RabbitMQ does not promise it")
def test_the_receipt_precedes_the_messages(client: StompClient, queue: str) -> None:
    client.fill(queue, numbered(3))
    client.write(
        client.encode("SEND", destination="/queue/slow", receipt="sent")
        + client.encode("SUBSCRIBE", destination=queue, id="1", receipt="subscribed")
    )
    assert [client.read_frame().command for _ in range(5)] == ["RECEIPT"] * 2 + ["MESSAGE"] * 3


def test_an_id_in_use_is_an_error(client: StompClient, queue: str, topic: str) -> None:
    client.subscribe(queue, id="1")
    with client.refused():
        client.subscribe(topic, id="1")


def test_an_id_is_free_after_unsubscribe(client: StompClient, queue: str, topic: str) -> None:
    client.subscribe(topic, id="1")
    client.call("UNSUBSCRIBE", id="1")
    client.subscribe(queue, id="1")
    client.send(topic, b"event")
    client.send(queue, b"job")
    assert client.message().body == b"job"


def test_unsubscribing_an_unknown_id_is_an_error(client: StompClient) -> None:
    with client.refused():
        client.call("UNSUBSCRIBE", id="unknown")


@pytest.mark.differs(reason="RabbitMQ ignores what it cannot read")
@pytest.mark.parametrize(
    ("header", "value"), [("ack", "sometimes"), ("prefetch-count", "many"), ("prefetch-count", -1)]
)
def test_an_invalid_header_is_an_error(
    client: StompClient, queue: str, header: str, value: object
) -> None:
    with client.refused(cause=header):
        client.subscribe(queue, {header: value})


@pytest.mark.parametrize(
    "header",
    [
        "prefetch-count",
        pytest.param("activemq.prefetchSize", marks=pytest.mark.differs(reason="it is ActiveMQ's")),
    ],
)
def test_prefetch_bounds_the_unacknowledged(
    client: StompClient, channel: Channel, queue: str, name: str, header: str
) -> None:
    client.fill(queue, numbered(10))
    client.subscribe(queue, {header: 3}, ack="client-individual")
    first, _, _ = client.messages(3)
    assert (client.pending(), channel.inspect(name).message_count) == ([], 7)
    client.ack(first)
    assert client.message().body == b"3"
    assert (client.pending(), channel.inspect(name).message_count) == ([], 6)


def test_each_subscription_has_its_own_prefetch(client: StompClient, queue: str) -> None:
    client.subscribe(queue, id="a", ack="client", prefetch_count=1)
    client.subscribe(queue, id="b", ack="client", prefetch_count=3)
    client.fill(queue, numbered(10))
    assert sorted(message["subscription"] for message in client.messages(4)) == list("abbb")
    assert client.pending() == []


@pytest.mark.parametrize(("ack", "prefetch"), [("auto", 1), ("client", 0), ("client", None)])
def test_where_prefetch_sets_no_bound(
    client: StompClient, queue: str, ack: str, prefetch: int | None
) -> None:
    client.fill(queue, numbered(500))
    client.subscribe(queue, ack=ack, prefetch_count=prefetch)
    assert client.bodies(500) == numbered(500)


def test_a_subscriber_is_a_consumer_while_it_lasts(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    assert channel.inspect(name).consumer_count == 1
    client.drop()
    wait_until(lambda: channel.inspect(name).consumer_count == 0, "the consumer to go")


def test_deleting_the_queue_is_an_error_for_its_subscriber(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue, ack="client")
    client.send(queue)
    with client.refused():
        channel.call("queue.delete", queue=name)


@pytest.mark.differs(reason="RabbitMQ remembers the queue, and loses the message")
def test_a_deleted_queue_is_made_again(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.send(queue, b"first")
    channel.call("queue.delete", queue=name)
    client.send(queue, b"second")
    assert channel.drain_bodies(name) == [b"second"]
