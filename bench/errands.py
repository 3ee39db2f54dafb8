"""The features that the soak uses beside the load tool. Each `run` is one round, and checks it."""

import itertools
import uuid
from contextlib import closing
from typing import Protocol

from tests.harness.admin_api import Api
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.client import Connection
from tests.harness.metrics import request_metrics
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient

from .load import LoadFailed

MESSAGES_PER_ROUND = 10
WAIT_MS = 50
RETENTION = "20s"
PATHS = ("overview", "queues", "exchanges", "bindings", "connections", "channels", "consumers")


class Errand(Protocol):
    def __init__(self, broker: StoatMQ) -> None: ...

    def run(self) -> None: ...


def _new_bodies() -> list[bytes]:
    return [uuid.uuid4().bytes * 16 for _ in range(MESSAGES_PER_ROUND)]


def _expect(channel: Channel, bodies: list[bytes], what: str) -> None:
    channel.wait_for_confirms()
    deliveries = channel.deliveries(len(bodies))
    if sorted(delivery.body for delivery in deliveries) != sorted(bodies):
        raise LoadFailed(f"other messages came than the {what} ones")
    channel.ack(deliveries[-1].delivery_tag, multiple=True)


class DeadLetters:
    def __init__(self, broker: StoatMQ) -> None:
        self._channel = broker.connect().channel(confirm=True)
        grave = self._channel.declare_queue(durable=True)
        arguments = {
            "x-message-ttl": WAIT_MS,
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": grave,
        }
        self._queue = self._channel.declare_queue(durable=True, arguments=arguments)
        self._channel.consume(grave)

    def run(self) -> None:
        bodies = _new_bodies()
        self._channel.fill(self._queue, bodies[::2])
        self._channel.fill(self._queue, bodies[1::2], delivery_mode=PERSISTENT)
        _expect(self._channel, bodies, "expired")


class Delays:
    def __init__(self, broker: StoatMQ) -> None:
        self._channel = broker.connect().channel(confirm=True)
        self._queue = self._channel.declare_queue(durable=True)
        self._channel.consume(self._queue)

    def run(self) -> None:
        bodies, headers = _new_bodies(), {"x-delay": WAIT_MS}
        self._channel.fill(self._queue, bodies, delivery_mode=PERSISTENT, headers=headers)
        _expect(self._channel, bodies, "delayed")


class Stream:
    def __init__(self, broker: StoatMQ) -> None:
        self._channel = broker.connect().channel(confirm=True)
        arguments = {"x-queue-type": "stream", "x-max-age": RETENTION}
        self._queue = self._channel.declare_queue(durable=True, arguments=arguments)
        self._channel.qos(MESSAGES_PER_ROUND)
        self._channel.consume(self._queue)

    def run(self) -> None:
        bodies = _new_bodies()
        self._channel.fill(self._queue, bodies, delivery_mode=PERSISTENT)
        _expect(self._channel, bodies, "stream's")


class AmqpChurn:
    """New names each time. Every other client vanishes, with deliveries unanswered."""

    def __init__(self, broker: StoatMQ) -> None:
        self._broker = broker
        self._endings = itertools.cycle((Connection.close, Connection.drop))

    def run(self) -> None:
        # Not `broker.connect`, which would keep every connection until the end.
        connection = Connection(self._broker.host, self._broker.port)
        with closing(connection.socket):
            connection.handshake()
            channel = connection.channel(confirm=True)
            exchange = channel.declare_exchange("topic", durable=True, auto_delete=True)
            durable = channel.declare_queue(durable=True)
            private = channel.declare_queue(exclusive=True)
            for queue in durable, private:
                channel.bind(queue, exchange, f"{queue}.*")
                channel.publish(exchange, f"{queue}.key", b"churn", delivery_mode=PERSISTENT)
            channel.wait_for_confirms()
            channel.consume(private)
            channel.delivery()
            if channel.call("queue.delete", queue=durable).message_count != 1:
                raise LoadFailed("a new queue did not get its message")
            next(self._endings)(connection)


class StompChurn:
    def __init__(self, broker: StoatMQ) -> None:
        self._broker = broker
        self._endings = itertools.cycle((StompClient.disconnect, StompClient.drop))

    def run(self) -> None:
        client = StompClient(self._broker.host, self._broker.stomp_port)
        with closing(client.socket):
            client.handshake("1.2")
            topic = f"/topic/{unique_name()}"
            client.subscribe(topic, ack="client")
            client.send(topic, b"churn")
            client.message()
            next(self._endings)(client)


class Polling:
    def __init__(self, broker: StoatMQ) -> None:
        self._broker = broker
        self._paths = itertools.cycle(PATHS)

    def run(self) -> None:
        path = next(self._paths)
        Api(self._broker).get(f"/api/{path}")
        if path == PATHS[0] and (status := request_metrics(self._broker)[0]) != 200:
            raise LoadFailed(f"a scrape got {status}")


ALL: tuple[type[Errand], ...] = (DeadLetters, Delays, Stream, AmqpChurn, StompChurn, Polling)
