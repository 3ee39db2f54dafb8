"""Steps that the tests of STOMP share."""

from collections.abc import Callable, Iterable
from typing import Any

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_frames import Frame

StartStomp = Callable[..., StoatMQ]
Restart = Callable[[StoatMQ], None]

# Sent last, so that a test knows when nothing more will come before it.
END = b"the end"


def drain(broker: Broker, destination: str, **subscription: Any) -> list[Frame]:
    """All that a new subscriber gets. In a stream, the marker of the end stays behind."""
    end = unique_name("end").encode()
    client = broker.connect_stomp()
    client.subscribe(destination, **subscription)
    client.send(destination, end)
    messages = []
    while (message := client.message()).body != end:
        messages.append(message)
    client.disconnect()
    return messages


def drain_bodies(broker: Broker, destination: str, **subscription: Any) -> list[bytes]:
    return bodies_of(drain(broker, destination, **subscription))


def bodies_of(messages: Iterable[Frame]) -> list[bytes]:
    return [message.body for message in messages]


def sequences_of(messages: Iterable[Frame]) -> list[int]:
    return [int(message["sequence"]) for message in messages]


def let_time_pass(broker: Broker, seconds: float) -> None:
    """Waits on the broker's own clock, for a test that something does not happen in that time."""
    responder, caller = broker.connect_stomp(), broker.connect_stomp()
    destination = f"/query/{unique_name('clock')}"
    responder.subscribe(destination)
    caller.send(destination, reply_to="/temp-queue/clock", timeout=round(seconds * 1000))
    assert caller.message()["rpc-error"] == "timeout"
    responder.disconnect()
    caller.disconnect()
