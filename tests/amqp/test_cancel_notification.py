"""A queue is deleted under its consumers."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel


def test_every_consumer_is_told(broker: Broker, channel: Channel, queue: str) -> None:
    consumers = [channel, broker.connect().channel()]
    tags = [consumer.consume(queue) for consumer in consumers]
    channel.call("queue.delete", queue=queue)
    for consumer, tag in zip(consumers, tags, strict=True):
        assert consumer.receive("basic.cancel").fields == {"consumer_tag": tag, "no_wait": True}


def test_a_client_without_the_capability_is_not_told(broker: Broker, queue: str) -> None:
    consumer = broker.connect(client_properties={}).channel()
    consumer.consume(queue)
    consumer.call("queue.delete", queue=queue)
    assert consumer.pending() == []


def test_the_tag_is_free_again(channel: Channel, queue: str) -> None:
    channel.consume(queue, consumer_tag="mine")
    channel.call("queue.delete", queue=queue)
    channel.receive("basic.cancel")
    channel.consume(channel.declare_queue(queue), consumer_tag="mine")
    channel.publish("", queue, b"again")
    assert channel.delivery().body == b"again"


@pytest.mark.parametrize("durable", [False, True])
def test_its_old_messages_can_be_settled_to_no_effect(channel: Channel, durable: bool) -> None:
    queue = channel.declare_queue(durable=durable)
    channel.fill(queue, numbered(4), delivery_mode=PERSISTENT)
    channel.consume(queue)
    channel.deliveries(4)
    channel.call("queue.delete", queue=queue)
    channel.receive("basic.cancel")

    channel.declare_queue(queue, durable=durable)
    channel.publish("", queue, b"new", delivery_mode=PERSISTENT)
    channel.ack(1)
    channel.reject(2, requeue=True)
    channel.nack(3)
    channel.close()
    assert channel.connection.channel().drain_bodies(queue) == [b"new"]
