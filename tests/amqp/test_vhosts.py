"""Virtual hosts share nothing."""

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.errors import channel_error


@pytest.fixture
def elsewhere(broker: Broker) -> Channel:
    return broker.connect(vhost="other").channel()


def test_a_queue_is_unknown_in_another_vhost(queue: str, elsewhere: Channel) -> None:
    with channel_error(404, "queue.declare", f"no queue '{queue}' in vhost 'other'"):
        elsewhere.inspect(queue)


def test_one_name_can_mean_two_things(channel: Channel, elsewhere: Channel) -> None:
    name = unique_name()
    channel.declare_exchange("direct", name)
    elsewhere.declare_exchange("topic", name)
    channel.declare_queue(name)
    elsewhere.declare_queue(name, durable=True)
    channel.call("queue.delete", queue=name)
    assert elsewhere.has_queue(name)


def test_messages_stay_in_their_vhost(channel: Channel, elsewhere: Channel) -> None:
    name = unique_name()
    for side in (channel, elsewhere):
        side.bind(side.declare_queue(name), "amq.direct", name)
    channel.publish("amq.direct", name, b"here")
    elsewhere.publish("amq.direct", name, b"there")
    assert channel.drain_bodies(name) == [b"here"]
    assert elsewhere.drain_bodies(name) == [b"there"]
