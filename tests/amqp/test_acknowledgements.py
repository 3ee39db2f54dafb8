"""ack, nack, reject and recover, and where a requeued message goes."""

import random

import pytest

from tests.harness.bodies import bodies_of, numbered
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.errors import channel_error, connection_error


@pytest.fixture(params=["transient", "durable"])
def held(request: pytest.FixtureRequest, channel: Channel) -> str:
    """A queue of messages 1 to 6, of which `channel` holds 1 to 5 under those delivery tags."""
    queue = channel.declare_queue(durable=request.param == "durable")
    channel.fill(queue, numbered(6, start=1), delivery_mode=PERSISTENT)
    for _ in range(5):
        channel.get(queue)
    return queue


def contents(channel: Channel, queue: str) -> str:
    """Drains the queue into a string like "1* 6", where a star means redelivered."""
    return " ".join(m.body.decode() + "*" * m.redelivered for m in channel.drain(queue))


def contents_after_recover(channel: Channel, queue: str) -> str:
    channel.call("basic.recover", requeue=True)
    return contents(channel, queue)


def test_ack_in_any_order(channel: Channel, held: str) -> None:
    for tag in (4, 1, 5):
        channel.ack(tag)
    assert contents_after_recover(channel, held) == "2* 3* 6"


def test_ack_multiple_passes_over_settled_tags(channel: Channel, held: str) -> None:
    channel.ack(2)
    channel.ack(4, multiple=True)
    assert contents_after_recover(channel, held) == "5* 6"


@pytest.mark.parametrize("method", ["basic.ack", "basic.nack"])
def test_tag_zero_with_multiple_means_all(channel: Channel, held: str, method: str) -> None:
    channel.send(method, delivery_tag=0, multiple=True)
    channel.send(method, delivery_tag=0, multiple=True)
    assert contents_after_recover(channel, held) == "6"


def test_reject_and_nack_without_requeue_discard(channel: Channel, held: str) -> None:
    channel.reject(5)
    channel.nack(2, multiple=True)
    channel.nack(4)
    assert contents_after_recover(channel, held) == "3* 6"


def test_requeued_messages_regain_their_positions(channel: Channel, held: str) -> None:
    channel.reject(4, requeue=True)
    channel.nack(2, multiple=True, requeue=True)
    channel.nack(5, requeue=True)
    assert contents(channel, held) == "1* 2* 4* 5* 6"


def test_nack_can_requeue_all(channel: Channel, held: str) -> None:
    channel.nack(0, multiple=True, requeue=True)
    assert contents(channel, held) == "1* 2* 3* 4* 5* 6"


def test_recover_async_has_no_reply(channel: Channel, held: str) -> None:
    channel.send("basic.recover-async", requeue=True)
    assert contents(channel, held) == "1* 2* 3* 4* 5* 6"
    assert channel.pending() == []


@pytest.mark.parametrize("ending", ["channel", "error", "connection", "socket"])
def test_the_end_of_a_channel_requeues(
    broker: Broker, channel: Channel, held: str, ending: str
) -> None:
    channel.ack(2)
    channel.round_trip()
    channel.end(ending)
    observer = broker.connect().channel()
    observer.wait_for_ready(held, 5)
    assert contents(observer, held) == "1* 3* 4* 5* 6"


def test_a_requeued_message_may_go_straight_back(channel: Channel, queue: str) -> None:
    channel.consume(queue)
    channel.publish("", queue, b"again")
    channel.reject(channel.delivery().delivery_tag, requeue=True)
    second = channel.delivery()
    assert (second.body, second.delivery_tag, second.redelivered) == (b"again", 2, True)
    channel.call("basic.recover", requeue=True)
    assert channel.delivery().delivery_tag == 3


def test_another_consumer_inherits_in_order(broker: Broker, channel: Channel, queue: str) -> None:
    first = broker.connect().channel()
    first.consume(queue)
    channel.fill(queue, numbered(50))
    first.deliveries(50)
    channel.consume(queue)
    first.connection.drop()
    assert bodies_of(channel.deliveries(50)) == numbered(50)


def test_one_ack_can_settle_messages_of_several_queues(channel: Channel) -> None:
    queues = [channel.declare_queue(durable=durable) for durable in (True, False, True)]
    for queue in queues * 2:
        channel.publish("", queue, b"%d" % (channel.published + 1), delivery_mode=PERSISTENT)
        channel.get(queue)
    channel.ack(4, multiple=True)
    assert [contents_after_recover(channel, queue) for queue in queues] == ["", "5*", "6*"]


def test_random_settling_agrees_with_a_model(channel: Channel, seed: int) -> None:
    rng = random.Random(seed)
    queue = channel.declare_queue(durable=True)
    ready: set[int] = set()
    unacked: dict[int, int] = {}
    for number in range(600):
        channel.publish("", queue, b"%d" % number, delivery_mode=rng.choice([1, PERSISTENT]))
        ready.add(number)
        for _ in range(min(len(ready), rng.randrange(4))):
            message = channel.get(queue)
            assert int(message.body) == min(ready)
            unacked[message.delivery_tag] = min(ready)
            ready.remove(min(ready))
        if unacked and rng.random() < 0.6:
            tag, multiple = rng.choice(list(unacked)), rng.random() < 0.2
            settled = [unacked.pop(t) for t in list(unacked) if t == tag or (multiple and t < tag)]
            if rng.random() < 0.5:
                channel.ack(tag, multiple=multiple)
            else:
                channel.nack(tag, multiple=multiple, requeue=True)
                ready.update(settled)
    channel.call("basic.recover", requeue=True)
    assert list(map(int, channel.drain_bodies(queue))) == sorted([*ready, *unacked.values()])


@pytest.mark.parametrize(
    ("method", "tag", "flags"),
    [
        ("basic.ack", 0, {}),
        ("basic.ack", 2, {}),
        ("basic.ack", 2, {"multiple": True}),
        ("basic.ack", 2**64 - 1, {}),
        ("basic.nack", 2, {}),
        ("basic.nack", 2, {"multiple": True}),
        ("basic.reject", 2, {}),
    ],
)
def test_an_unknown_tag(
    channel: Channel, queue: str, method: str, tag: int, flags: dict[str, bool]
) -> None:
    channel.publish("", queue)
    channel.get(queue)
    channel.send(method, delivery_tag=tag, **flags)
    with channel_error(406, method, f"unknown delivery tag {tag}"):
        channel.receive()
    channel.connection.channel().wait_for_ready(queue, 1)


@pytest.mark.parametrize("multiple", [False, True])
@pytest.mark.parametrize("no_ack", [False, True])
def test_a_settled_tag(channel: Channel, queue: str, no_ack: bool, multiple: bool) -> None:
    channel.fill(queue, numbered(3))
    channel.get(queue)
    channel.get(queue, no_ack=no_ack)
    channel.get(queue)
    if not no_ack:
        channel.ack(2)
    channel.ack(2, multiple=multiple)
    with channel_error(406, "basic.ack", "unknown delivery tag 2"):
        channel.receive()


@pytest.mark.parametrize("method", ["basic.recover", "basic.recover-async"])
def test_recover_without_requeue(channel: Channel, method: str) -> None:
    with connection_error(540, method, "requeue=false"):
        channel.call(method, requeue=False)
