"""Steps that the tests of queues with arguments share."""

from collections.abc import Callable, Iterable
from typing import Any

from tests.harness.bodies import check_body
from tests.harness.channel import Channel
from tests.harness.frames import Method
from tests.harness.stoatmq import StoatMQ

Restart = Callable[[StoatMQ], None]

QUORUM: dict[str, Any] = {"queue_type": "quorum"}
# No test lasts this long.
LONG_MS = 600_000


def declare(channel: Channel, name: str | None = None, **arguments: Any) -> str:
    """Declares a durable queue. `max_length` stands for `x-max-length`, and so on."""
    table = {f"x-{key.replace('_', '-')}": value for key, value in arguments.items()}
    return channel.declare_queue(name, durable=True, arguments=table)


def to(target: str) -> dict[str, Any]:
    """The arguments for `declare` that send dead letters to the queue `target`."""
    return {"dead_letter_exchange": "", "dead_letter_routing_key": target}


def deaths_of(message: Method) -> list[tuple[str, str, int]]:
    history = message.properties["headers"]["x-death"]
    return [(death["queue"], death["reason"], death["count"]) for death in history]


def let_time_pass(channel: Channel, milliseconds: int) -> None:
    """Waits on the broker's own clock, for a message to expire."""
    bell = channel.declare_queue(exclusive=True)
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": bell}
    timer = channel.declare_queue(exclusive=True, arguments=arguments)
    channel.publish("", timer, expiration=str(milliseconds))
    channel.take(bell, no_ack=True)


def reopen(server: StoatMQ, restart: Restart = StoatMQ.restart) -> Channel:
    """Restarts the broker, which leaves every backlog on disk alone."""
    server.drop_connections()
    restart(server)
    return server.connect().channel(confirm=True)


def expect_bodies(channel: Channel, queue: str, numbers: Iterable[int], size: int) -> None:
    """Consumes the messages with these numbers, and requires that there are no others."""
    tag = channel.consume(queue, no_ack=True)
    for number in numbers:
        check_body(channel.delivery().body, number, size)
    assert channel.inspect(queue).message_count == 0
    channel.cancel(tag)
    assert "basic.deliver" not in channel.pending()
