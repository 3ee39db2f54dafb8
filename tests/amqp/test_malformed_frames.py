"""A malformed frame ends its connection with the right code, and harms no one else."""

import contextlib
import random
import socket
import struct
from collections.abc import Iterator

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import Closed, ConnectionClosed, Disconnected, connection_error
from tests.harness.fields import encode
from tests.harness.frames import (
    BODY,
    CONTENT_HEADER,
    FRAME_START,
    HEADER,
    HEARTBEAT,
    METHOD,
    encode_method,
    encode_properties,
    frame,
    header_frame,
    method_frame,
)
from tests.harness.samples import EVERY_FIELD_TYPE

PUBLISH = method_frame(1, "basic.publish", exchange="amq.headers")
QOS = method_frame(1, "basic.qos")
DECLARE = encode_method("queue.declare", queue="name")
NO_METHOD = "expected method frame, got non method frame instead"
NO_HEADER = "expected content header for class 60, got non content header frame instead"
NO_BODY = "expected content body, got non content body frame instead"

# Name: the bytes, then the reply's code, blamed method and text.
MALFORMED = {
    "unknown frame type": (frame(9, 1, b"abc"), 501, "none", ""),
    "bad end octet": (QOS[:-1] + b"x", 501, "none", ""),
    "enormous frame": (FRAME_START.pack(METHOD, 1, 2**32 - 1), 501, "none", ""),
    "empty method": (frame(METHOD, 1), 501, "none", ""),
    "truncated method": (frame(METHOD, 1, DECLARE[:-3]), 501, "queue.declare", ""),
    "padded method": (frame(METHOD, 1, DECLARE + b"zz"), 501, "queue.declare", ""),
    "name that is not UTF-8": (
        method_frame(1, "queue.declare", queue=b"\xff\xfe"), 501, None, "Malformed UTF-8",
    ),
    "truncated header": (PUBLISH + frame(HEADER, 1, b"\0\x3c"), 501, None, ""),
    "heartbeat on a channel": (frame(HEARTBEAT, 1), 505, "none", ""),
    "header on channel zero": (header_frame(0, 0), 505, "none", ""),
    "header without publish": (header_frame(1, 0), 505, "none", NO_METHOD),
    "body without publish": (frame(BODY, 1, b"x"), 505, "none", NO_METHOD),
    "method for header": (PUBLISH + QOS, 505, "basic.publish", NO_HEADER),
    "body for header": (PUBLISH + frame(BODY, 1, b"x"), 505, "basic.publish", NO_HEADER),
    "header of another class": (
        PUBLISH + frame(HEADER, 1, CONTENT_HEADER.pack(50, 0, 0) + b"\0\0"),
        505, "basic.publish", "expected content header for class 60, got one for class 50 instead",
    ),
    "method for body": (PUBLISH + header_frame(1, 5) + QOS, 505, "basic.publish", NO_BODY),
    "header for body": (PUBLISH + header_frame(1, 5) * 2, 505, "basic.publish", NO_BODY),
    "more body than announced": (
        PUBLISH + header_frame(1, 5) + frame(BODY, 1, b"123456") + QOS, 505, "basic.publish", "",
    ),
}  # fmt: skip


def nested_entries(depth: int) -> bytes:
    entries = b""
    for _ in range(depth):
        entries = b"\x01aF" + encode("longstr", entries)
    return entries


BAD_TABLES = {
    "unknown field type": b"\x01aZ",
    "string past the end": b"\x01aS\0\0\1\0x",
    "name without value": b"\x01a",
    "array with half an item": b"\x01aA\0\0\0\2I\0",
    "deep nesting": nested_entries(10_000),
}
# RabbitMQ answers these with 541 or by hanging up.
UNDECODABLE = {
    **{
        f"{name} in arguments": method_frame(1, "queue.declare", arguments=entries)
        for name, entries in BAD_TABLES.items()
    },
    **{
        f"{name} in headers": PUBLISH + header_frame(1, 0, encode_properties(headers=entries))
        for name, entries in BAD_TABLES.items()
    },
    "truncated property": PUBLISH + header_frame(1, 0, b"\x80\0\x09ab"),
    "padded properties": PUBLISH + header_frame(1, 0, b"\0\0junk"),
}
NEVER_541 = pytest.mark.differs(reason="invalid input gets a reason, and never 541")


@pytest.fixture(autouse=True)
def bystander(broker: Broker) -> Iterator[None]:
    """Holds a message throughout the test, and must be able to carry on afterwards."""
    channel = broker.connect().channel()
    queue = channel.declare_queue(exclusive=True)
    channel.consume(queue)
    channel.publish("", queue, b"held")
    held = channel.delivery()
    yield
    channel.reject(held.delivery_tag, requeue=True)
    assert channel.delivery().body == b"held"
    broker.connect().channel().round_trip()


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_frame(channel: Channel, name: str) -> None:
    data, code, method, text = MALFORMED[name]
    channel.connection.write(data)
    with connection_error(code, method, text):
        channel.receive()


@NEVER_541
@pytest.mark.parametrize("name", UNDECODABLE)
def test_an_undecodable_table_or_property(channel: Channel, name: str) -> None:
    channel.connection.write(UNDECODABLE[name])
    with connection_error({501, 502}):
        channel.receive()


@NEVER_541
@pytest.mark.parametrize("ids", [(99, 10), (60, 99)])
def test_an_unknown_method(channel: Channel, ids: tuple[int, int]) -> None:
    channel.connection.write(frame(METHOD, 1, struct.pack(">HH", *ids)))
    with connection_error({501, 503, 540}):
        channel.receive()


def test_the_socket_is_closed_after_close_ok(channel: Channel) -> None:
    channel.connection.write(header_frame(1, 0))
    with connection_error(505):
        channel.receive()
    assert channel.connection.read_to_end() == b""


def conversation(queue: str) -> list[bytes]:
    """Valid frames for channel 1, which touch most of the decoders."""
    properties = encode_properties(headers=EVERY_FIELD_TYPE, delivery_mode=2, message_id="id")
    return [
        method_frame(1, "confirm.select"),
        method_frame(1, "exchange.declare", exchange=queue, type="headers", auto_delete=True),
        method_frame(1, "queue.declare", queue=queue, durable=True, arguments=EVERY_FIELD_TYPE),
        method_frame(1, "queue.bind", queue=queue, exchange=queue, arguments={"S": "text"}),
        method_frame(1, "basic.qos", prefetch_count=1),
        method_frame(1, "basic.publish", exchange=queue, mandatory=True),
        header_frame(1, 4, properties),
        frame(BODY, 1, b"body"),
        method_frame(1, "basic.get", queue=queue),
        method_frame(1, "basic.consume", queue=queue, consumer_tag="tag"),
        method_frame(1, "basic.nack", multiple=True, requeue=True),
        method_frame(1, "queue.delete", queue=queue),
    ]


def mutate(parts: list[bytes], rng: random.Random) -> bytes:
    index = rng.randrange(len(parts))
    part = bytearray(parts[index])
    match rng.randrange(4):
        case 0:
            rng.shuffle(parts)
        case 1:
            kind, channel, size = FRAME_START.unpack_from(part)
            payload = parts[index][FRAME_START.size :]
            parts[index] = frame(kind, channel, payload[: rng.randrange(size)])
        case _:
            part[rng.randrange(len(part))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
            parts[index] = bytes(part)
    return b"".join(parts)


@NEVER_541
def test_random_damage(broker: Broker, seed: int) -> None:
    rng = random.Random(seed)
    for number in range(400):
        connection = broker.connect()
        connection.channel()
        ending: Closed | None = None
        with contextlib.suppress(Disconnected):
            connection.write(mutate(conversation(f"queue{number}"), rng))
            with contextlib.suppress(OSError):
                connection.socket.shutdown(socket.SHUT_WR)
            try:
                connection.wait_for_close()
            except ConnectionClosed as closed:
                ending = closed
        assert ending is None or ending.code != 541, f"conversation {number}"
        connection.drop()
