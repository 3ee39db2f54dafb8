"""pika, the blocking client for Python."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

import pika
import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel, unique_name

HEADERS = {
    "text": "größe",
    "bytes": b"\xff",
    "large": 2**40,
    "decimal": Decimal("3.14"),
    "time": datetime(2024, 1, 2, tzinfo=UTC),
    "nested": {"list": [1, True, None]},
}


@pytest.fixture
def client(broker: Broker) -> Iterator[Any]:
    with pika.BlockingConnection(pika.URLParameters(broker.url)) as connection:
        yield connection.channel()


def test_publish_with_confirms_and_consume(client: Any, channel: Channel) -> None:
    queue = unique_name()
    client.queue_declare(queue, durable=True)
    client.confirm_delivery()
    properties = pika.BasicProperties(delivery_mode=PERSISTENT, headers=HEADERS)
    for body in numbered(100):
        client.basic_publish("", queue, body, properties)

    client.basic_qos(prefetch_count=10)
    received = []
    for method, delivered_properties, body in islice(client.consume(queue), 100):
        assert delivered_properties.headers == HEADERS
        received.append(body)
        client.basic_ack(method.delivery_tag)
    client.close()
    assert received == numbered(100)
    assert channel.drain(queue) == []


def test_an_unroutable_message_raises(client: Any) -> None:
    client.confirm_delivery()
    with pytest.raises(pika.exceptions.UnroutableError):
        client.basic_publish("", unique_name(), b"body", mandatory=True)


def test_a_channel_error_raises(client: Any) -> None:
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="404"):
        client.queue_declare(unique_name(), passive=True)


def test_a_wrong_password_raises(broker: Broker) -> None:
    parameters = pika.URLParameters(broker.url.replace(":guest@", ":wrong@"))
    with pytest.raises(pika.exceptions.ProbableAuthenticationError, match="403"):
        pika.BlockingConnection(parameters)
