"""The queue arguments that are accepted, and how a redeclaration compares them."""

from typing import Any

import pytest

from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error
from tests.harness.fields import Field


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x-queue-type", "classic"),
        ("x-queue-mode", "lazy"),
        ("x-queue-mode", "default"),
        ("x-queue-version", 2),
        ("x-queue-leader-locator", "balanced"),
        ("x-queue-master-locator", "min-masters"),
        ("x-unheard-of", [1, {"a": None}]),
    ],
)
def test_an_accepted_argument(channel: Channel, name: str, value: Any) -> None:
    queue = channel.declare_queue(durable=True, arguments={name: value})
    channel.declare_queue(queue, durable=True, arguments={name: value})
    channel.publish("", queue, b"works")
    assert channel.get(queue).body == b"works"


def test_unknown_arguments_are_not_compared(channel: Channel) -> None:
    queue = channel.declare_queue(arguments={"x-mine": 1})
    channel.declare_queue(queue, arguments={"x-mine": 2, "other": "yes"})
    channel.declare_queue(queue)


def test_the_classic_type_equals_none(channel: Channel, queue: str) -> None:
    classic = {"x-queue-type": "classic"}
    channel.declare_queue(queue, arguments=classic)
    channel.declare_queue(channel.declare_queue(arguments=classic))


def test_the_width_of_an_integer_is_ignored(channel: Channel) -> None:
    queue = channel.declare_queue(arguments={"x-queue-version": 2})
    for kind in "bBsuIil":
        channel.declare_queue(queue, arguments={"x-queue-version": Field(kind, 2)})


@pytest.mark.parametrize(
    ("current", "received", "difference"),
    [
        ("lazy", "default", "received 'default' but current is 'lazy'"),
        (None, "lazy", "received the value 'lazy' of type 'longstr' but current is none"),
        ("lazy", None, "received none but current is the value 'lazy' of type 'longstr'"),
    ],
)
def test_a_known_argument_is_compared(
    channel: Channel, current: str | None, received: str | None, difference: str
) -> None:
    queue = channel.declare_queue(arguments={"x-queue-mode": current} if current else {})
    text = f"inequivalent arg 'x-queue-mode' for queue '{queue}' in vhost '/': {difference}"
    with channel_error(406, "queue.declare", text):
        channel.declare_queue(queue, arguments={"x-queue-mode": received} if received else {})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x-queue-type", "sideways"),
        ("x-queue-type", 1),
        ("x-queue-mode", "sideways"),
        ("x-queue-version", 3),
        ("x-queue-version", "2"),
        ("x-queue-leader-locator", "sideways"),
    ],
)
def test_an_invalid_value(channel: Channel, name: str, value: Any) -> None:
    queue = unique_name()
    text = f"invalid arg '{name}' for queue '{queue}' in vhost '/'"
    with channel_error(406, "queue.declare", text):
        channel.declare_queue(queue, arguments={name: value})
