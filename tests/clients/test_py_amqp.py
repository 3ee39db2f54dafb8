"""py-amqp, the client under Celery."""

from collections.abc import Iterator
from typing import Any

import amqp
import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.waiting import PATIENCE_S


@pytest.fixture
def client(broker: Broker) -> Iterator[Any]:
    with amqp.Connection(f"{broker.host}:{broker.port}", confirm_publish=True) as connection:
        yield connection.channel()


def receive_until(client: Any, received: list[Any], count: int) -> None:
    while len(received) < count:
        client.connection.drain_events(timeout=PATIENCE_S)


def test_publish_with_confirms_and_consume(client: Any, queue: str) -> None:
    for body in numbered(100):
        client.basic_publish(amqp.Message(body, delivery_mode=PERSISTENT), routing_key=queue)
    received: list[Any] = []
    client.basic_consume(queue, callback=received.append, no_ack=True)
    receive_until(client, received, 100)
    assert [message.body for message in received] == numbered(100)


@pytest.mark.differs(reason="Celery needs a new limit to reach running consumers")
def test_a_new_prefetch_reaches_a_running_consumer(
    client: Any, channel: Channel, queue: str
) -> None:
    channel.fill(queue, numbered(10))
    received: list[Any] = []
    client.basic_qos(0, 2, False)
    client.basic_consume(queue, callback=received.append)
    receive_until(client, received, 2)
    client.basic_qos(0, 5, False)
    receive_until(client, received, 5)
    assert channel.inspect(queue).message_count == 5
