"""Expiry, limits and priorities, as a STOMP client meets them."""

import time
from typing import Any

import pytest

from tests.amqp.queues import LONG_MS, declare, let_time_pass, to
from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import Restart, bodies_of, drain_bodies

selectors = pytest.mark.differs(reason="RabbitMQ has no selectors")


@pytest.fixture
def dead(channel: Channel) -> str:
    return declare(channel)


@pytest.fixture
def existing(name: str) -> str:
    """The destination of the queue `name`, which the test declares through AMQP."""
    return f"/amq/queue/{name}"


@pytest.mark.parametrize("command", ["SEND", "SUBSCRIBE"])
def test_headers_become_typed_arguments(
    client: StompClient, channel: Channel, queue: str, name: str, command: str
) -> None:
    arguments = {
        "x-message-ttl": LONG_MS,
        "x-expires": LONG_MS,
        "x-max-length": 5,
        "x-max-length-bytes": 500,
        "x-max-priority": 3,
        "x-dead-letter-exchange": "amq.direct",
        "x-dead-letter-routing-key": "123",
    }
    client.call(command, arguments, destination=queue, id="1")
    channel.declare_queue(name, durable=True, arguments=arguments)


def test_a_quorum_queue(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    client.subscribe(queue, x_queue_type="quorum", ack="client-individual", prefetch_count=1)
    declare(channel, name, queue_type="quorum")
    channel.publish("", name)
    client.nack(client.message())
    assert client.message()["x-delivery-count"] == "1"


@pytest.mark.differs(reason="RabbitMQ does not take these from headers")
def test_more_arguments(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    arguments = {
        "x-single-active-consumer": True,
        "x-delivery-limit": -1,
        "x-overflow": "reject-publish",
    }
    client.subscribe(queue, arguments)
    channel.declare_queue(name, durable=True, arguments=arguments)


@pytest.mark.differs(reason="RabbitMQ's ERROR does not always name the header")
def test_an_invalid_argument_creates_nothing(
    broker: Broker, channel: Channel, queue: str, name: str
) -> None:
    for command in ("SEND", "SUBSCRIBE"):
        for header, value in (
            ("x-message-ttl", "soon"),
            ("x-expires", "0"),
            ("x-max-length", "-1"),
            ("x-max-priority", "256"),
            ("x-overflow", "sideways"),
            ("x-single-active-consumer", "maybe"),
        ):
            client = broker.connect_stomp()
            with client.refused(cause=header):
                client.call(command, {header: value}, destination=queue, id="1")
            assert not channel.has_queue(name)


def test_x_message_ttl(client: StompClient, queue: str, name: str, dead: str) -> None:
    client.subscribe(f"/amq/queue/{dead}")
    client.send(
        queue, b"body", x_message_ttl=10, x_dead_letter_exchange="", x_dead_letter_routing_key=dead
    )
    letter = client.message()
    assert letter.body == b"body"
    assert (letter["x-first-death-queue"], letter["x-first-death-reason"]) == (name, "expired")


def test_expiration(
    client: StompClient, channel: Channel, existing: str, name: str, dead: str
) -> None:
    declare(channel, name, **to(dead))
    client.send(existing, b"short", expiration=10)
    client.send(existing, b"long", expiration=LONG_MS)
    assert channel.take(dead).body == b"short"
    client.subscribe(existing)
    message = client.message()
    assert (message.body, message["expiration"]) == (b"long", str(LONG_MS))


@pytest.mark.differs(reason="expires is ActiveMQ's")
def test_expires(client: StompClient, channel: Channel, queue: str, name: str, dead: str) -> None:
    declare(channel, name, **to(dead))
    client.send(queue, b"past", expires=1)
    client.send(queue, b"soon", expires=round(time.time() * 1000) + 30, expiration=LONG_MS)
    client.send(queue, b"never", expires=0)
    assert [channel.take(dead).body for _ in range(2)] == [b"past", b"soon"]
    assert channel.drain_bodies(name) == [b"never"]


def test_an_invalid_expiration(broker: Broker, queue: str) -> None:
    for text in ("soon", "-1"):
        client = broker.connect_stomp()
        with client.refused(cause="expiration"):
            client.send(queue, expiration=text)


def test_priority(client: StompClient, queue: str) -> None:
    for priority in (1, 9, 3, 5):
        client.send(queue, priority=priority, x_max_priority=5)
    client.subscribe(queue, x_max_priority=5)
    assert [message["priority"] for message in client.messages(4)] == ["9", "5", "3", "1"]


def test_x_priority(client: StompClient, queue: str) -> None:
    client.subscribe(queue, id="low", ack="client", x_priority=-1)
    client.subscribe(queue, id="high", ack="client", x_priority=5, prefetch_count=2)
    client.fill(queue, numbered(3))
    receivers = {message.body: message["subscription"] for message in client.messages(3)}
    assert receivers == {b"0": "high", b"1": "high", b"2": "low"}


def test_a_single_active_subscriber(
    client: StompClient, channel: Channel, existing: str, name: str
) -> None:
    declare(channel, name, single_active_consumer=True)
    for subscription in "ab":
        client.subscribe(existing, id=subscription)
    for subscription in "ab":
        client.fill(existing, numbered(2))
        assert [message["subscription"] for message in client.messages(2)] == [subscription] * 2
        client.call("UNSUBSCRIBE", id=subscription)


def test_user_id(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    client.send(queue, user_id="guest")
    with client.refused(cause="authenticated user was 'guest'"):
        client.send(queue, user_id="admin")
    assert [message.properties["user_id"] for message in channel.drain(name)] == ["guest"]


def test_drop_head(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    for body in numbered(4):
        client.send(queue, body, x_max_length=2)
    assert channel.drain_bodies(name) == numbered(2, 2)


@pytest.mark.differs(reason="RabbitMQ hangs up without an ERROR")
@pytest.mark.parametrize("overflow", ["reject-publish", "reject-publish-dlx"])
@pytest.mark.parametrize("receipt", ["wanted", None])
def test_a_full_queue_is_an_error(
    client: StompClient, channel: Channel, name: str, dead: str, overflow: str, receipt: str | None
) -> None:
    declare(channel, name, max_length=1, overflow=overflow, **to(dead))
    client.send(f"/amq/queue/{name}", b"kept")
    with client.refused(cause="length limit") as error:
        client.post("SEND", None, b"refused", destination=f"/amq/queue/{name}", receipt=receipt)
    assert error.headers.get("receipt-id") == receipt
    assert channel.drain_bodies(name) == [b"kept"]
    if overflow == "reject-publish-dlx":
        assert channel.take(dead).body == b"refused"


@pytest.mark.differs(reason="RabbitMQ sends no ERROR")
def test_a_commit_that_does_not_fit_does_nothing(
    client: StompClient, channel: Channel, existing: str, name: str
) -> None:
    declare(channel, name, max_length=2, overflow="reject-publish")
    client.call("BEGIN", transaction="t")
    client.fill(existing, numbered(3), transaction="t")
    with client.refused() as error:
        client.post("COMMIT", transaction="t", receipt="commit")
    assert error["receipt-id"] == "commit"
    assert channel.drain(name) == []


def test_bcc_is_hidden(client: StompClient, channel: Channel, queue: str, name: str) -> None:
    client.subscribe(queue)
    channel.publish("", unique_name(), headers={"BCC": [name]})
    assert "BCC" not in client.message()


def test_answering_a_direct_reply_to(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    channel.consume("amq.rabbitmq.reply-to", no_ack=True)
    channel.publish("", name, reply_to="amq.rabbitmq.reply-to")
    client.send(client.message()["reply-to"], b"answer")
    assert channel.delivery().body == b"answer"


@pytest.mark.stoatmq_only
def test_arguments_outlive_a_restart(stoatmq: StoatMQ, queue: str, restart: Restart) -> None:
    client = stoatmq.connect_stomp()
    client.send(queue, b"1", priority=1, x_max_priority=5, x_max_length=4)
    client.send(queue, b"expired", expiration=1)
    client.send(queue, b"3", priority=3)
    let_time_pass(stoatmq.connect().channel(), 5)
    stoatmq.drop_connections()
    restart(stoatmq)
    stoatmq.connect_stomp().send(queue, b"2", priority=2)
    assert drain_bodies(stoatmq, queue) == [b"3", b"2", b"1"]


@selectors
def test_what_no_selector_wants_expires(
    client: StompClient, channel: Channel, queue: str, name: str, dead: str
) -> None:
    declare(channel, name, message_ttl=30, **to(dead))
    client.subscribe(queue, selector="colour = 'red'")
    for colour in ("blue", "red", "green"):
        client.send(queue, colour.encode(), colour=colour)
    assert client.message().body == b"red"
    assert [channel.take(dead).body for _ in range(2)] == [b"blue", b"green"]
    assert channel.inspect(name).message_count == 0


@selectors
def test_a_selector_gets_nothing_expired(
    client: StompClient, channel: Channel, queue: str, name: str, dead: str
) -> None:
    declare(channel, name, **to(dead))
    client.send(queue, b"head", colour="blue")
    client.send(queue, b"expired", colour="red", expiration=1)
    client.send(queue, b"live", colour="red")
    let_time_pass(channel, 5)
    client.subscribe(queue, selector="colour = 'red'")
    client.send(queue, b"at once", colour="red", expiration=0)
    assert client.bodies(2) == [b"live", b"at once"]
    assert channel.take(dead).body == b"expired"


@selectors
@pytest.mark.parametrize("limit", [{"max_length": 3}, {"max_length_bytes": 3}], ids=str)
def test_what_no_selector_wants_is_dropped_oldest_first(
    client: StompClient, channel: Channel, queue: str, name: str, dead: str, limit: Any
) -> None:
    declare(channel, name, **limit, **to(dead))
    client.subscribe(queue, selector="colour = 'red'")
    client.fill(queue, numbered(5), colour="blue")
    client.send(queue, b"r", colour="red")
    assert client.message().body == b"r"
    assert [channel.take(dead).body for _ in range(2)] == numbered(2)
    assert channel.drain_bodies(name) == numbered(3, 2)


@selectors
def test_drop_head_takes_the_oldest_whoever_it_waits_for(
    client: StompClient, channel: Channel, queue: str, name: str, dead: str
) -> None:
    declare(channel, name, max_length=4, **to(dead))
    client.subscribe(queue, selector="colour = 'red'", ack="client", prefetch_count=1)
    client.subscribe(queue, selector="colour = 'green'")
    client.send(queue, b"unacked", colour="red")
    for number, body in enumerate(numbered(8)):
        client.send(queue, body, colour=("red", "blue")[number % 2])
    assert [channel.take(dead).body for _ in range(4)] == numbered(4)


@selectors
def test_what_no_selector_wants_fills_the_queue(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    declare(channel, name, max_length=2, overflow="reject-publish")
    client.subscribe(queue, selector="colour = 'red'")
    client.fill(queue, numbered(2), colour="blue")
    with client.refused(cause="length limit"):
        client.send(queue, colour="blue")
    assert channel.drain_bodies(name) == numbered(2)


@selectors
def test_selectors_keep_the_order_of_priorities(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    declare(channel, name, max_priority=9)
    for priority in (2, 7, 4, 9, 1, 8):
        client.send(queue, b"%d" % priority, priority=priority, odd=priority % 2)
    client.subscribe(queue, selector="odd = 1")
    assert bodies_of(client.messages(3)) == [b"9", b"7", b"1"]
    client.send(queue, b"6", priority=6, odd=0)
    client.subscribe(queue)
    assert client.bodies(4) == [b"8", b"6", b"4", b"2"]


@selectors
def test_a_preferred_subscriber_gets_only_what_it_selects(client: StompClient, queue: str) -> None:
    client.subscribe(queue, id="rest")
    client.subscribe(queue, id="red", x_priority=5, selector="colour = 'red'")
    for colour in ("red", "blue", "red", "red"):
        client.send(queue, colour=colour)
    assert [m["subscription"] for m in client.messages(4)] == ["red", "rest", "red", "red"]
