"""What a graceful restart keeps. tests/store goes into this more deeply."""

from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT
from tests.harness.errors import connection_error


def test_only_what_is_durable_is_kept(broker: Broker) -> None:
    channel = broker.connect().channel(confirm=True)
    exchange = channel.declare_exchange("fanout", durable=True)
    durable_queue = channel.declare_queue(durable=True)
    transient_queue = channel.declare_queue()
    exclusive_queue = channel.declare_queue(durable=True, exclusive=True)
    channel.bind(durable_queue, exchange)
    channel.publish(exchange, "", b"persistent", delivery_mode=PERSISTENT)
    channel.publish(exchange, "", b"transient")
    channel.wait_for_confirms()

    broker.restart()
    with connection_error(320, "none", "broker forced connection closure with reason 'shutdown'"):
        channel.connection.wait_for_close()

    channel = broker.connect().channel()
    channel.publish(exchange, "", b"new")
    assert channel.drain_bodies(durable_queue) == [b"persistent", b"new"]
    assert not channel.has_queue(transient_queue)
    assert not channel.has_queue(exclusive_queue)
