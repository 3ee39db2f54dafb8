"""A message whose frames come together is read at once, and one for a waiting consumer without
acknowledgements never enters its queue. Neither may show."""

import random

import pytest

from tests.harness import frames
from tests.harness.broker import Broker
from tests.harness.channel import Channel

pytestmark = pytest.mark.stoatmq_only

HEARTBEAT = frames.frame(frames.HEARTBEAT, 0, b"")
# Each side of every size at which bytes are copied in another way.
SIZES = [*range(35), 4087, 4088, 4089, 16383, 16384]


@pytest.mark.parametrize("between_frames", [b"", HEARTBEAT], ids=["together", "apart"])
@pytest.mark.parametrize("no_ack", [True, False])
def test_every_size_of_key_tag_and_body(
    broker: Broker, between_frames: bytes, no_ack: bool
) -> None:
    dice = random.Random(1)
    channel = broker.connect(frame_max=4096).channel()
    exchange = channel.declare_exchange("fanout")
    tags = ["t" * size for size in (1, 3, 7, 15, 33)]
    for tag in tags:
        channel.consume(channel.bound_queue(exchange), consumer_tag=tag, no_ack=no_ack)
    messages = [(dice.randbytes(20).hex()[: size % 41], dice.randbytes(size)) for size in SIZES]
    for key, body in messages:
        parts = (
            frames.method_frame(1, "basic.publish", exchange=exchange, routing_key=key),
            frames.header_frame(1, len(body), frames.encode_properties(message_id=key)),
            frames.body_frames(1, body, channel.connection.frame_max),
        )
        channel.connection.write(between_frames.join(parts))

    deliveries = channel.deliveries(len(tags) * len(messages))
    assert [each.delivery_tag for each in deliveries] == list(range(1, len(deliveries) + 1))
    for tag in tags:
        own = [each for each in deliveries if each.consumer_tag == tag]
        assert [(each.routing_key, each.body) for each in own] == messages
        assert all(each.properties == {"message_id": each.routing_key} for each in own)
        assert all(each.exchange == exchange and not each.redelivered for each in own)


def test_nothing_overtakes_what_waits_for_a_slow_consumer(broker: Broker, channel: Channel) -> None:
    dice = random.Random(2)
    queue = channel.declare_queue(durable=True)
    reader = broker.connect().channel()
    reader.consume(queue, no_ack=True)
    kinds = [{}, {}, {"delivery_mode": 2}, {"expiration": "600000"}, {"headers": {"CC": []}}]
    received = []
    for number in range(0, 4000, 1000):
        channel.connection.write(
            b"".join(
                channel.publish_frames(
                    "",
                    queue,
                    str(each).encode().ljust(dice.choice([10, 15_000])),
                    **dice.choice(kinds[:2] if number < 2000 else kinds),
                )
                for each in range(number, number + 1000)
            )
        )
        received += reader.deliveries(500)
    received += reader.deliveries(2000)
    assert [int(each.body) for each in received] == list(range(4000))


def test_consumers_with_and_without_acknowledgements_take_turns(channel: Channel) -> None:
    queue = channel.declare_queue()
    tags = [channel.consume(queue, no_ack=no_ack) for no_ack in (True, False, True)]
    channel.fill(queue, [b"x"] * 30)
    served = [each.consumer_tag for each in channel.deliveries(30)]
    assert [served.count(tag) for tag in tags] == [10, 10, 10]
