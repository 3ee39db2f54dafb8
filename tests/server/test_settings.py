"""The listeners, the virtual hosts and the largest message come from the configuration."""

from collections.abc import Callable

import pytest

from tests.harness.client import Connection
from tests.harness.errors import channel_error, connection_error
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only


def test_two_listeners_serve_one_broker(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    port = server.reserve_port()
    server.settings["listeners"].append({"name": "second", "host": server.host, "port": port})
    server.start()
    second = Connection(server.host, port)
    second.handshake()
    assert second.channel().has_queue(server.connect().channel().declare_queue())
    second.close()


def test_a_vhost_is_added_at_the_next_start(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq()
    with connection_error(530):
        server.connect(vhost="added")
    server.settings["vhosts"] = [{"name": "/"}, {"name": "added"}]
    server.drop_connections()
    server.restart()
    assert server.connect(vhost="added").channel().has_exchange("amq.topic")


def test_the_largest_message(start_stoatmq: Callable[..., StoatMQ]) -> None:
    channel = start_stoatmq(amqp={"max_message_size": "1KiB"}).connect().channel()
    queue = channel.declare_queue()
    channel.publish("", queue, bytes(1024))
    assert channel.get(queue).body == bytes(1024)
    channel.publish("", queue, bytes(1025))
    with channel_error(406, "basic.publish", "1025 is larger than configured max size 1024"):
        channel.receive()
