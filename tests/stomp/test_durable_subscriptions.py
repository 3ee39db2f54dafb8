"""Topic subscriptions that collect events while their client is away."""

from typing import Any

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import END, Restart

Headers = dict[str, Any]

DURABLE: Headers = {"durable": True, "auto-delete": False}
activemq = pytest.mark.differs(reason="it is ActiveMQ's")


@pytest.fixture(
    params=[
        pytest.param(DURABLE, id="durable"),
        pytest.param({"activemq.subscriptionName": "news"}, id="activemq", marks=activemq),
        pytest.param({"durable-subscription-name": "news"}, id="artemis", marks=activemq),
    ]
)
def durable(request: pytest.FixtureRequest) -> Headers:
    return dict(request.param)


def visit(
    broker: Broker, topic: str, headers: Headers, client_id: str = "reader", **named: Any
) -> list[bytes]:
    """Subscribes, and returns what had been kept."""
    client = broker.connect_stomp(client_id=client_id)
    client.subscribe(topic, headers, **({"id": "1"} | named))
    client.send(topic, END, end=True)
    bodies = client.bodies_before(END)
    client.disconnect()
    return bodies


def test_events_are_kept_meanwhile(
    broker: Broker, client: StompClient, topic: str, durable: Headers
) -> None:
    client.send(topic, b"too early")
    assert visit(broker, topic, durable) == []
    client.fill(topic, numbered(300))
    assert visit(broker, topic, durable) == numbered(300)
    assert visit(broker, topic, durable) == []


def test_the_unacknowledged_come_again(broker: Broker, topic: str, durable: Headers) -> None:
    client = broker.connect_stomp(client_id="reader")
    client.subscribe(topic, durable, id="1", ack="client")
    client.fill(topic, numbered(3))
    client.ack(client.messages(3)[0])
    client.disconnect()
    client = broker.connect_stomp(client_id="reader")
    client.subscribe(topic, durable, id="1")
    assert client.bodies(2) == [b"1", b"2"]


@pytest.mark.parametrize("repeats_headers", [False, True])
def test_only_an_unsubscribe_with_the_headers_deletes_it(
    broker: Broker, topic: str, durable: Headers, repeats_headers: bool
) -> None:
    client = broker.connect_stomp(client_id="reader")
    client.subscribe(topic, durable, id="1")
    client.call("UNSUBSCRIBE", durable if repeats_headers else {}, id="1")
    client.send(topic, b"meanwhile")
    client.disconnect()
    assert visit(broker, topic, durable) == ([] if repeats_headers else [b"meanwhile"])


@activemq
@pytest.mark.parametrize("header", ["activemq.subscriptionName", "durable-subscription-name"])
def test_one_can_be_deleted_without_subscribing(broker: Broker, topic: str, header: str) -> None:
    visit(broker, topic, {header: "news"})
    client = broker.connect_stomp(client_id="reader")
    client.send(topic, b"meanwhile")
    client.call("UNSUBSCRIBE", {header: "news"}, id="1")
    client.disconnect()
    assert visit(broker, topic, {header: "news"}) == []


def test_the_first_kind_is_known_by_destination_and_id(
    broker: Broker, client: StompClient, topic: str
) -> None:
    visit(broker, topic, DURABLE)
    client.send(topic, b"kept")
    assert visit(broker, f"{topic}-other", DURABLE) == []
    assert visit(broker, topic, DURABLE, client_id="anyone") == [b"kept"]
    client.send(topic, b"kept")
    assert visit(broker, topic, DURABLE, id="2") == []


def test_x_queue_name_names_its_queue(
    broker: Broker, client: StompClient, channel: Channel, topic: str, name: str
) -> None:
    headers = DURABLE | {"x-queue-name": name}
    visit(broker, topic, headers)
    client.send(topic, b"kept")
    channel.wait_for_ready(name, 1)
    channel.declare_queue(name, durable=True)
    assert visit(broker, topic, headers, id="2") == [b"kept"]


@activemq
def test_the_second_kind_is_known_by_its_two_names(
    broker: Broker, client: StompClient, topic: str
) -> None:
    header = "activemq.subscriptionName"
    visit(broker, topic, {header: "b.c"}, client_id="a")
    client.send(topic, b"kept")
    assert visit(broker, topic, {header: "b.c"}, client_id="a", id="2") == [b"kept"]
    for client_id, subscription in [("a", "other"), ("other", "b.c"), ("a.b", "c")]:
        client.send(topic, b"kept")
        assert visit(broker, topic, {header: subscription}, client_id=client_id) == []


@activemq
def test_the_second_kind_follows_its_latest_destination(
    broker: Broker, client: StompClient, topic: str
) -> None:
    headers = {"activemq.subscriptionName": "news"}
    for suffix in ("old", "new"):
        visit(broker, f"{topic}.{suffix}", headers)
    for suffix in ("old", "new"):
        client.send(f"{topic}.{suffix}", suffix.encode())
    assert visit(broker, f"{topic}.new", headers) == [b"new"]


@activemq
def test_the_second_kind_needs_a_client_id(client: StompClient, topic: str) -> None:
    with client.refused(cause="client-id"):
        client.subscribe(topic, {"activemq.subscriptionName": "news"})


def test_durable_alone_keeps_nothing(
    client: StompClient, channel: Channel, topic: str, name: str
) -> None:
    client.subscribe(topic, durable=True, x_queue_name=name)
    client.disconnect()
    channel.wait_for_deletion(name)


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_it_survives_a_restart(stoatmq: StoatMQ, durable: Headers, restart: Restart) -> None:
    topic = "/topic/" + "long." * 80 + "name"
    visit(stoatmq, topic, durable)
    stoatmq.connect_stomp().send(topic, b"before")
    restart(stoatmq)
    stoatmq.connect_stomp().send(topic, b"after")
    assert visit(stoatmq, topic, durable) == [b"before", b"after"]


@pytest.mark.stoatmq_only
def test_what_its_selector_does_not_match_is_discarded(
    stoatmq: StoatMQ, client: StompClient, topic: str, durable: Headers
) -> None:
    selector = "colour = 'red' OR end = 'true'"
    visit(stoatmq, topic, durable, selector=selector)
    for colour in ("red", "green"):
        client.send(topic, colour.encode(), colour=colour)
    assert visit(stoatmq, topic, durable, selector=selector) == [b"red"]
    assert visit(stoatmq, topic, durable) == []
