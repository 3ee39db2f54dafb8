"""Delays, retries and deduplication, as pika sees them. tests/unit has the exact times."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pika
import pytest

from tests.harness.channel import PERSISTENT, Channel
from tests.harness.errors import channel_error
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

pytestmark = pytest.mark.stoatmq_only

Restart = Callable[[StoatMQ], None]

HOUR_MS = 3_600_000
TO_DEAD = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}


class Client:
    def __init__(self, server: StoatMQ) -> None:
        self.channel = pika.BlockingConnection(pika.URLParameters(server.url)).channel()
        self.channel.confirm_delivery()

    def declare(self, queue: str, arguments: dict[str, Any] | None = None) -> None:
        self.channel.queue_declare(queue, durable=True, arguments=arguments)

    def publish(self, body: bytes, exchange: str = "", key: str = "queue", **named: Any) -> None:
        properties = pika.BasicProperties(delivery_mode=PERSISTENT, **named)
        self.channel.basic_publish(exchange, key, body, properties)

    def next(self, queue: str = "queue") -> tuple[Any, Any, bytes]:
        """The first call starts a consumer, and the others must name the same queue."""
        method, properties, body = next(self.channel.consume(queue, inactivity_timeout=PATIENCE_S))
        assert method is not None, f"nothing came from {queue}"
        return method, properties, body

    def drop(self) -> None:
        with suppress(pika.exceptions.AMQPError):
            self.channel.connection.close()


@pytest.fixture
def connect(stoatmq: StoatMQ, request: pytest.FixtureRequest) -> Callable[[], Client]:
    def connect() -> Client:
        client = Client(stoatmq)
        request.addfinalizer(client.drop)
        return client

    return connect


def test_a_delay_outlasts_a_restart(
    stoatmq: StoatMQ, connect: Callable[[], Client], restart: Restart
) -> None:
    client = connect()
    client.declare("queue")
    client.publish(b"much later", headers={"x-delay": HOUR_MS})
    sent_at = time.time()
    client.publish(b"later", headers={"x-delay": 300})
    restart(stoatmq)

    client = connect()
    _, properties, body = client.next()
    assert time.time() >= sent_at + 0.3
    assert (body, properties.headers) == (b"later", {"x-delay": 300})
    assert client.channel.queue_purge("queue").method.message_count == 1


def test_a_delayed_exchange_outlasts_a_restart(
    stoatmq: StoatMQ, connect: Callable[[], Client], restart: Restart
) -> None:
    client = connect()
    client.channel.exchange_declare(
        "later", "x-delayed-message", durable=True, arguments={"x-delayed-type": "topic"}
    )
    client.declare("queue")
    client.channel.queue_bind("queue", "later", "order.*")
    client.publish(b"at once", "later", "order.new")
    client.publish(b"much later", "later", "order.new", headers={"x-delay": HOUR_MS})
    client.publish(b"unrouted", "later", "other", headers={"x-delay": 300})
    sent_at = time.time()
    client.publish(b"later", "later", "order.new", headers={"x-delay": 300})
    restart(stoatmq)

    client = connect()
    assert client.next()[2] == b"at once"
    method, properties, body = client.next()
    assert time.time() >= sent_at + 0.3
    assert (method.exchange, method.routing_key, body) == ("later", "order.new", b"later")
    assert properties.headers == {"x-delay": -300}
    assert client.channel.queue_purge("queue").method.message_count == 0


def test_retries_go_on_counting_after_a_restart(
    stoatmq: StoatMQ, connect: Callable[[], Client], restart: Restart
) -> None:
    client = connect()
    client.declare("dead")
    client.declare("queue", {"x-retry-delay": 20, "x-delivery-limit": 3, **TO_DEAD})
    client.publish(b"poison")
    earliest = 0.0
    for count in range(4):
        method, properties, _ = client.next()
        assert time.time() >= earliest
        assert (properties.headers or {}).get("x-delivery-count", 0) == count
        assert method.redelivered == (count > 0)
        earliest = time.time() + 0.02 * 2**count
        if count == 1:
            client.channel.cancel()
        client.channel.basic_nack(method.delivery_tag)
        if count == 1:
            client.declare("synced")  # and with it, the count
            restart(stoatmq)
            client = connect()
    _, properties, body = connect().next("dead")
    assert (body, properties.headers["x-death"][0]["reason"]) == (b"poison", "delivery_limit")


def test_duplicates_are_confirmed_and_dropped_after_a_restart(
    stoatmq: StoatMQ, connect: Callable[[], Client], restart: Restart
) -> None:
    client = connect()
    client.declare("queue", {"x-message-deduplication": True, "x-cache-size": 2})
    for key in "abac":
        client.publish(key.encode(), message_id=key)
    restart(stoatmq)
    client = connect()
    for key in "bca":
        client.publish(key.encode(), message_id=key)
    assert stoatmq.connect().channel().drain_bodies("queue") == [b"a", b"b", b"c", b"a"]


def test_what_is_no_positive_delay_is_none(channel: Channel, queue: str) -> None:
    for delay in (0, -5, "soon", "", True, None):
        channel.publish("", queue, headers={"x-delay": delay})
    for delay in (HOUR_MS, str(HOUR_MS), float(HOUR_MS), 1e300):
        channel.publish("", queue, headers={"x-delay": delay})
    assert channel.inspect(queue).message_count == 6
    assert channel.call("queue.delete", queue=queue).message_count == 10


def test_a_queue_with_a_delayed_message_is_not_empty(channel: Channel, queue: str) -> None:
    channel.publish("", queue, headers={"x-delay": HOUR_MS})
    with channel_error(406):
        channel.call("queue.delete", queue=queue, if_empty=True)


@pytest.mark.parametrize("routing", [{}, {"x-delayed-type": "x-delayed-message"}])
def test_a_delayed_exchange_needs_a_type_that_routes(
    channel: Channel, routing: dict[str, str]
) -> None:
    with channel_error(406):
        channel.declare_exchange("x-delayed-message", arguments=routing)
