"""A channel of the test client: any method by name, and shorthands for the common steps."""

import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import frames
from .errors import ChannelClosed, channel_error
from .fields import Table
from .frames import Method
from .waiting import wait_until

if TYPE_CHECKING:
    from .client import Connection

PERSISTENT = 2
WRITE_BATCH_BYTES = 256 * 1024


def unique_name(kind: str = "name") -> str:
    """Tests share one RabbitMQ, so their names must not meet."""
    return f"{kind}-{uuid.uuid4().hex[:12]}"


class Channel:
    def __init__(self, connection: "Connection", number: int) -> None:
        self.connection = connection
        self.number = number
        self.inbox = connection.inboxes[number]
        self.published = 0
        self.confirmed_through = 0
        self._confirmed_early: set[int] = set()

    # Any method

    def send(self, name: str, /, **fields: Any) -> None:
        self.connection.write(frames.method_frame(self.number, name, **fields))

    def receive(self, *names: str) -> Method:
        """Takes the first method with one of `names`, or with no names the first of all."""
        index = 0
        while True:
            while index == len(self.inbox):
                self.connection.read_method()
            method = self.inbox[index]
            if method.name == "channel.close":
                self.inbox.clear()
                self.send("channel.close-ok")
                raise ChannelClosed(method)
            if not names or method.name in names:
                del self.inbox[index]
                return method
            index += 1

    def call(self, name: str, /, **fields: Any) -> Method:
        self.send(name, **fields)
        return self.receive(f"{name}-ok")

    def round_trip(self) -> None:
        """Returns when the broker has dealt with all that was sent, or raises its objection."""
        self.call("exchange.declare", exchange="amq.direct", passive=True)

    def close(self) -> None:
        self.call("channel.close", reply_code=200)
        self.inbox.clear()

    def end(self, how: str) -> None:
        """Ends the channel by closing it, by an error, or with its connection or socket."""
        if how == "error":
            with channel_error(404):
                self.inspect(unique_name())
        else:
            owner = self.connection
            {"channel": self.close, "connection": owner.close, "socket": owner.drop}[how]()

    # Definitions

    def declare_queue(self, queue: str | None = None, **fields: Any) -> str:
        name = unique_name("queue") if queue is None else queue
        return str(self.call("queue.declare", queue=name, **fields).queue)

    def declare_exchange(self, kind: str, exchange: str | None = None, **fields: Any) -> str:
        name = unique_name("exchange") if exchange is None else exchange
        self.call("exchange.declare", exchange=name, type=kind, **fields)
        return name

    def bind(
        self, queue: str, exchange: str, key: str = "", arguments: Table | None = None
    ) -> None:
        self.call(
            "queue.bind", queue=queue, exchange=exchange, routing_key=key, arguments=arguments
        )

    def unbind(
        self, queue: str, exchange: str, key: str = "", arguments: Table | None = None
    ) -> None:
        self.call(
            "queue.unbind", queue=queue, exchange=exchange, routing_key=key, arguments=arguments
        )

    def bind_exchange(self, destination: str, source: str, key: str = "") -> None:
        self.call("exchange.bind", destination=destination, source=source, routing_key=key)

    def bound_queue(self, exchange: str, key: str = "", arguments: Table | None = None) -> str:
        queue = self.declare_queue()
        self.bind(queue, exchange, key, arguments)
        return queue

    def inspect(self, queue: str) -> Method:
        return self.call("queue.declare", queue=queue, passive=True)

    def has_queue(self, queue: str) -> bool:
        return self._exists("queue.declare", queue=queue)

    def has_exchange(self, exchange: str) -> bool:
        return self._exists("exchange.declare", exchange=exchange)

    def _exists(self, declare: str, **name: str) -> bool:
        try:
            self.call(declare, passive=True, **name)
        except ChannelClosed as error:
            # 405 is an exclusive queue that its owner has not yet let go of.
            if error.code not in {404, 405}:
                raise
            self.call("channel.open")
            self.published = self.confirmed_through = 0
            return error.code == 405
        return True

    def wait_for_deletion(self, name: str) -> None:
        """Waits until neither a queue nor an exchange has this name."""
        wait_until(lambda: not (self.has_queue(name) or self.has_exchange(name)), f"{name} to go")

    def wait_for_ready(self, queue: str, count: int) -> None:
        """RabbitMQ may count a queue before it has taken in what this channel just sent."""
        wait_until(lambda: self.inspect(queue).message_count == count, f"{count} ready in {queue}")

    # Publishing

    def publish_frames(
        self, exchange: str, key: str, body: bytes, *, mandatory: bool = False, **properties: Any
    ) -> bytes:
        """Counts a message as published, and leaves it to the caller to write it."""
        self.published += 1
        return (
            frames.method_frame(
                self.number,
                "basic.publish",
                exchange=exchange,
                routing_key=key,
                mandatory=mandatory,
            )
            + frames.header_frame(self.number, len(body), frames.encode_properties(**properties))
            + frames.body_frames(self.number, body, self.connection.frame_max)
        )

    def publish(self, exchange: str, key: str, body: bytes = b"", **options: Any) -> None:
        self.connection.write(self.publish_frames(exchange, key, body, **options))

    def fill(self, queue: str, bodies: Iterable[bytes], **options: Any) -> None:
        """Publishes straight to `queue`."""
        batch = bytearray()
        for body in bodies:
            batch += self.publish_frames("", queue, body, **options)
            if len(batch) >= WRITE_BATCH_BYTES:
                self.connection.write(bytes(batch))
                batch.clear()
        self.connection.write(bytes(batch))

    def offer(self, exchange: str, key: str, body: bytes = b"", **options: Any) -> bool:
        """Publishes with no other confirm owed, and returns whether the answer is an ack."""
        self.publish(exchange, key, body, **options)
        answer = self.receive("basic.ack", "basic.nack")
        assert answer.delivery_tag == self.published, answer
        self.confirmed_through = self.published
        return answer.name == "basic.ack"

    def wait_for_confirms(self, through: int | None = None) -> None:
        """Requires an ack for each message, once. Confirms must be on from the first publish."""
        while self.confirmed_through < (self.published if through is None else through):
            confirm = self.receive("basic.ack", "basic.nack")
            tag = confirm.delivery_tag
            assert confirm.name == "basic.ack", confirm
            assert self.confirmed_through < tag <= self.published, confirm
            assert tag not in self._confirmed_early, confirm
            first = self.confirmed_through + 1 if confirm.multiple else tag
            self._confirmed_early.update(range(first, tag + 1))
            while self.confirmed_through + 1 in self._confirmed_early:
                self.confirmed_through += 1
                self._confirmed_early.remove(self.confirmed_through)

    # Consuming

    def qos(self, prefetch_count: int, *, global_: bool = False) -> None:
        self.call("basic.qos", prefetch_count=prefetch_count, global_=global_)

    def consume(self, queue: str, **fields: Any) -> str:
        return str(self.call("basic.consume", queue=queue, **fields).consumer_tag)

    def cancel(self, consumer_tag: str) -> None:
        assert self.call("basic.cancel", consumer_tag=consumer_tag).consumer_tag == consumer_tag

    def delivery(self) -> Method:
        return self.receive("basic.deliver")

    def deliveries(self, count: int) -> list[Method]:
        return [self.delivery() for _ in range(count)]

    def pending(self, queue: str | None = None) -> list[str]:
        """Names the methods that were sent to this channel and not taken, `queue`'s included."""
        if queue is not None:
            self.inspect(queue)
        self.round_trip()
        return [method.name for method in self.inbox]

    def try_get(self, queue: str, *, no_ack: bool = False) -> Method | None:
        self.send("basic.get", queue=queue, no_ack=no_ack)
        reply = self.receive("basic.get-ok", "basic.get-empty")
        return reply if reply.name == "basic.get-ok" else None

    def get(self, queue: str, *, no_ack: bool = False) -> Method:
        message = self.try_get(queue, no_ack=no_ack)
        assert message is not None, f"{queue} is empty"
        return message

    def take(self, queue: str, *, no_ack: bool = False) -> Method:
        """Like `get`, but waits for a message."""
        return wait_until(lambda: self.try_get(queue, no_ack=no_ack), f"a message in {queue}")

    def drain(self, queue: str) -> list[Method]:
        return list(iter(lambda: self.try_get(queue, no_ack=True), None))

    def drain_bodies(self, queue: str) -> list[bytes]:
        return [message.body for message in self.drain(queue)]

    def ack(self, delivery_tag: int, *, multiple: bool = False) -> None:
        self.send("basic.ack", delivery_tag=delivery_tag, multiple=multiple)

    def nack(self, delivery_tag: int, *, multiple: bool = False, requeue: bool = False) -> None:
        self.send("basic.nack", delivery_tag=delivery_tag, multiple=multiple, requeue=requeue)

    def reject(self, delivery_tag: int, *, requeue: bool = False) -> None:
        self.send("basic.reject", delivery_tag=delivery_tag, requeue=requeue)
