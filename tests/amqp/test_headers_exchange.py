"""Headers matching."""

from typing import Any

import pytest

from tests.harness.channel import Channel
from tests.harness.errors import channel_error
from tests.harness.fields import Field, Table

MESSAGES: dict[str, Any] = {
    "bare": None,
    "empty": {},
    "a": {"a": 1},
    "b": {"b": "two"},
    "ab": {"b": "two", "extra": True, "a": 1},
    "wrong": {"a": 2, "b": "one"},
    "x": {"x-c": 3},
    "ax": {"a": 1, "x-c": 3},
}
EVERY_MESSAGE = " ".join(MESSAGES)


@pytest.mark.parametrize(
    ("arguments", "matched"),
    [
        ({"a": 1, "b": "two"}, "ab"),
        ({"x-match": "all", "a": 1, "b": "two"}, "ab"),
        ({"x-match": "any", "a": 1, "b": "two"}, "a b ab ax"),
        ({}, EVERY_MESSAGE),
        ({"x-match": "all"}, EVERY_MESSAGE),
        ({"x-match": "any"}, ""),
        ({"x-match": "all", "a": 1, "x-c": 3}, "a ab ax"),
        ({"x-match": "any", "b": "two", "x-c": 3}, "b ab"),
        ({"x-match": "all-with-x", "a": 1, "x-c": 3}, "ax"),
        ({"x-match": "any-with-x", "b": "two", "x-c": 3}, "b ab x ax"),
        ({"x-match": "all", "a": None}, "a ab wrong ax"),
        ({"x-match": "any", "b": None}, "b ab wrong"),
    ],
    ids=str,
)
def test_a_binding(channel: Channel, arguments: Table, matched: str) -> None:
    exchange = channel.declare_exchange("headers")
    queue = channel.bound_queue(exchange, "ignored", arguments)
    for name, headers in MESSAGES.items():
        channel.publish(exchange, name, b"", **({} if headers is None else {"headers": headers}))
    assert [message.routing_key for message in channel.drain(queue)] == matched.split()


def test_the_width_of_an_integer_is_ignored(channel: Channel) -> None:
    exchange = channel.declare_exchange("headers")
    queue = channel.bound_queue(exchange, "", {"n": Field("s", 7)})
    for kind in "bBsuIil":
        channel.publish(exchange, kind, headers={"n": Field(kind, 7)})
    assert "".join(message.routing_key for message in channel.drain(queue)) == "bBsuIil"


@pytest.mark.parametrize(
    ("bound", "sent", "matches"),
    [
        (1, "1", False),
        (1, 1.0, False),
        (1, True, False),
        (Field("b", -1), Field("B", 255), False),
        (True, True, True),
        (1.5, 1.5, True),
        ("text", b"text", True),
    ],
    ids=str,
)
def test_values_of_other_types(channel: Channel, bound: Any, sent: Any, matches: bool) -> None:
    exchange = channel.declare_exchange("headers")
    queue = channel.bound_queue(exchange, "", {"value": bound})
    channel.publish(exchange, "", headers={"value": sent})
    assert len(channel.drain(queue)) == matches


@pytest.mark.parametrize(("value", "fault"), [("most", "value"), (1, "type")])
def test_a_bad_x_match(channel: Channel, queue: str, value: Any, fault: str) -> None:
    with channel_error(406, "queue.bind", f"Invalid x-match field {fault}"):
        channel.bind(queue, "amq.headers", "", {"x-match": value})


def test_x_match_means_nothing_to_other_exchanges(channel: Channel) -> None:
    channel.bound_queue(channel.declare_exchange("direct"), "", {"x-match": "most"})
