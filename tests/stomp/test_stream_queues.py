"""Streams as RabbitMQ's STOMP clients reach them."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient


@pytest.mark.parametrize(("offset", "first"), [("first", 0), ("offset=3", 3), ("next", 5)])
def test_x_stream_offset(
    client: StompClient, channel: Channel, name: str, offset: str, first: int
) -> None:
    channel.declare_queue(name, durable=True, arguments={"x-queue-type": "stream"})
    destination = f"/amq/queue/{name}"
    client.fill(destination, numbered(5), persistent=True)
    client.subscribe(destination, ack="client", prefetch_count=10, x_stream_offset=offset)
    client.send(destination, b"5")
    messages = client.messages(6 - first)
    assert [(m["x-stream-offset"], m.body) for m in messages] == [
        (str(number), b"%d" % number) for number in range(first, 6)
    ]


def test_x_queue_type_makes_one(client: StompClient, channel: Channel, name: str) -> None:
    arguments = {"x-queue-type": "stream", "x-max-age": "1h"}
    client.subscribe(
        f"/queue/{name}", arguments, ack="client", prefetch_count=1, durable=True, auto_delete=False
    )
    channel.declare_queue(name, durable=True, arguments=arguments)
