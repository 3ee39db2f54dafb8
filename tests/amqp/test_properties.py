"""Properties and field tables reach the consumer as they were sent."""

from typing import Any

import pytest

from tests.harness.channel import Channel
from tests.harness.fields import Field
from tests.harness.frames import decode_properties
from tests.harness.samples import EVERY_FIELD_TYPE, EVERY_PROPERTY


def test_all_properties_together(channel: Channel, queue: str) -> None:
    channel.publish("", queue, **EVERY_PROPERTY)
    assert decode_properties(channel.get(queue).raw_properties, typed=True) == EVERY_PROPERTY


def test_each_property_alone(channel: Channel, queue: str) -> None:
    for name, value in EVERY_PROPERTY.items():
        channel.publish("", queue, **{name: value})
        assert decode_properties(channel.get(queue).raw_properties, typed=True) == {name: value}


@pytest.mark.parametrize(
    "properties",
    [
        pytest.param({}, id="none"),
        pytest.param({"content_type": "", "headers": {}, "priority": 0}, id="empty"),
        pytest.param({"delivery_mode": 7}, id="unknown delivery mode"),
        pytest.param({"message_id": "m" * 255, "headers": {"k" * 255: "v" * 100_000}}, id="long"),
        pytest.param({"headers": {f"key{n}": n for n in range(2000)}}, id="many headers"),
        pytest.param({"headers": {"text": "\udcff\0\udcfe"}}, id="not UTF-8"),
    ],
)
def test_unusual_properties(channel: Channel, queue: str, properties: dict[str, Any]) -> None:
    channel.publish("", queue, **properties)
    assert channel.get(queue).properties == properties


def test_every_field_type_keeps_its_octet_through_a_headers_exchange(channel: Channel) -> None:
    exchange = channel.declare_exchange("headers")
    queue = channel.bound_queue(exchange, "", {"zz": "last"})
    headers = {**EVERY_FIELD_TYPE, "zz": Field("S", "last")}
    channel.publish(exchange, "", headers=headers)
    assert decode_properties(channel.get(queue).raw_properties, typed=True) == {"headers": headers}


def test_every_field_type_is_accepted_in_arguments(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct", durable=True, arguments=EVERY_FIELD_TYPE)
    queue = channel.declare_queue(durable=True, arguments=EVERY_FIELD_TYPE)
    channel.bind(queue, exchange, "key", EVERY_FIELD_TYPE)
    channel.consume(queue, arguments=EVERY_FIELD_TYPE)
    channel.publish(exchange, "key")
    channel.delivery()


def test_nested_tables_and_arrays(channel: Channel, queue: str) -> None:
    headers: dict[str, Any] = {"leaf": 1}
    for _ in range(15):
        headers = {"inner": [headers]}
    channel.publish("", queue, headers=headers)
    assert channel.get(queue).properties == {"headers": headers}
