"""Features that StoatMQ lacks are refused, so that no client relies on one unawares."""

from typing import Any

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error, connection_error

pytestmark = pytest.mark.differs(reason="StoatMQ does not have this feature yet")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x-message-ttl", 1000),
        ("x-expires", 1000),
        ("x-dead-letter-routing-key", "key"),
        ("x-max-length", 10),
        ("x-max-length-bytes", 1000),
        ("x-overflow", "reject-publish"),
        ("x-max-priority", 5),
        ("x-single-active-consumer", True),
        ("x-queue-type", "quorum"),
    ],
)
def test_a_queue_argument(channel: Channel, name: str, value: Any) -> None:
    queue = unique_name()
    with channel_error(406, "queue.declare", name):
        channel.declare_queue(queue, durable=True, arguments={name: value})
    assert not channel.connection.channel().has_queue(queue)


def test_an_alternate_exchange(channel: Channel) -> None:
    exchange = unique_name()
    with channel_error(406, "exchange.declare", "alternate-exchange"):
        channel.declare_exchange("direct", exchange, arguments={"alternate-exchange": "amq.fanout"})
    assert not channel.connection.channel().has_exchange(exchange)


def test_a_consumer_priority(channel: Channel, queue: str) -> None:
    with channel_error(406, "basic.consume", "x-priority"):
        channel.consume(queue, arguments={"x-priority": 5})
    assert channel.connection.channel().inspect(queue).consumer_count == 0


@pytest.mark.parametrize("method", ["tx.select", "tx.commit", "tx.rollback"])
def test_transactions(channel: Channel, method: str) -> None:
    with connection_error(540, method):
        channel.call(method)


def test_the_capabilities_do_not_promise_them(broker: Broker) -> None:
    capabilities = broker.dial().greet().server_properties["capabilities"]
    assert not {"consumer_priorities", "direct_reply_to"} & capabilities.keys()
