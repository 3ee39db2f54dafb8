"""The values that the arguments of RabbitMQ's extensions may have."""

from typing import Any

import pytest

from tests.harness.channel import Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.fields import Field, Table

QUORUM = {"x-queue-type": "quorum"}
STREAM = {"x-queue-type": "stream"}
TOO_LONG_MS = Field("l", 2**62)


def check_refusal(connection: Connection, name: str, arguments: Table) -> None:
    queue = unique_name()
    with channel_error(406, "queue.declare", f"invalid arg '{name}' for queue '{queue}'"):
        connection.channel().declare_queue(queue, durable=True, arguments=arguments)
    assert not connection.channel().has_queue(queue)


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        ({}, "x-message-ttl", [-1, "10", 1.5, None, TOO_LONG_MS]),
        ({}, "x-expires", [0, -1, "10", TOO_LONG_MS]),
        ({}, "x-max-length", [-1, "10", True]),
        ({}, "x-max-length-bytes", [-1, "10"]),
        ({}, "x-overflow", ["sideways", "", 1]),
        ({}, "x-max-priority", [-1, 256, "5"]),
        ({}, "x-single-active-consumer", ["true", 1]),
        (QUORUM, "x-max-priority", [5]),
        (QUORUM, "x-queue-mode", ["lazy"]),
        (QUORUM, "x-dead-letter-strategy", ["twice", 1]),
        (QUORUM, "x-quorum-initial-group-size", [0, "3"]),
        (STREAM, "x-message-ttl", [1000]),
        (STREAM, "x-max-priority", [5]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_value(connection: Connection, kind: Any, name: str, values: Any) -> None:
    for value in values:
        check_refusal(connection, name, kind | {name: value})


@pytest.mark.differs(reason="RabbitMQ does not check them")
def test_an_invalid_timeout_or_delivery_limit(connection: Connection) -> None:
    check_refusal(connection, "x-delivery-limit", QUORUM | {"x-delivery-limit": "3"})
    for value in (0, -1, "10"):
        check_refusal(connection, "x-consumer-timeout", {"x-consumer-timeout": value})


def test_they_are_compared(connection: Connection) -> None:
    for name, current, other in (
        ("x-message-ttl", 1000, 1001),
        ("x-expires", 600_000, 600_001),
        ("x-max-length", 1, 2),
        ("x-max-length-bytes", 1, 2),
        ("x-overflow", "drop-head", "reject-publish"),
        ("x-max-priority", 1, 2),
        ("x-single-active-consumer", True, False),
    ):
        queue = connection.channel().declare_queue(arguments={name: current})
        connection.channel().declare_queue(queue, arguments={name: current})
        for arguments in ({name: other}, {}):
            with channel_error(406, "queue.declare", f"inequivalent arg '{name}'"):
                connection.channel().declare_queue(queue, arguments=arguments)


def test_integers_of_any_width(channel: Channel) -> None:
    names = ("x-message-ttl", "x-max-length", "x-max-length-bytes", "x-max-priority")
    queue = unique_name()
    for kind in "bBsuIil":
        channel.declare_queue(queue, arguments=dict.fromkeys(names, Field(kind, 100)))


def test_legacy_arguments(channel: Channel) -> None:
    for arguments in (
        {"x-ha-policy": "all", "x-queue-mode": "lazy", "x-queue-master-locator": "client-local"},
        {"x-queue-version": 1},
        QUORUM | {"x-max-in-memory-length": 0, "x-max-in-memory-bytes": 1000},
        QUORUM | {"x-quorum-initial-group-size": 3, "x-queue-leader-locator": "balanced"},
        STREAM | {"x-initial-cluster-size": 3, "x-stream-max-segment-size-bytes": 1_000_000},
    ):
        queue = channel.declare_queue(durable=True, arguments=arguments)
        assert channel.connection.channel(confirm=True).offer("", queue)
