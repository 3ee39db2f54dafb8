"""Queues that deliver by the priority of their messages."""

import random
from collections.abc import Iterable

import pytest

from tests.amqp.queues import Restart, declare, let_time_pass, reopen, to
from tests.harness.bodies import bodies_of
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ


def publish(channel: Channel, queue: str, names: str, **options: object) -> None:
    """Each name is a body, and starts with its priority."""
    for name in names.split():
        channel.fill(queue, [name.encode()], priority=int(name[0]), **options)


def names_of(bodies: Iterable[bytes]) -> str:
    return b" ".join(bodies).decode()


def test_ignored_without_a_maximum(channel: Channel, queue: str) -> None:
    publish(channel, queue, "1 9 5")
    assert names_of(channel.drain_bodies(queue)) == "1 9 5"


@pytest.mark.parametrize("maximum", [1, 5, 255])
def test_the_highest_comes_first_and_equals_in_order(
    channel: Channel, maximum: int, seed: int
) -> None:
    rng = random.Random(seed)
    queue = declare(channel, max_priority=maximum)
    sent = [(b"%d" % n, rng.choice([None, 0, 1, 2, 5, 6, 128, 255])) for n in range(100)]
    for body, priority in sent:
        options = {} if priority is None else {"priority": priority}
        channel.publish("", queue, body, delivery_mode=rng.choice([1, 2]), **options)
    channel.wait_for_ready(queue, len(sent))
    channel.consume(queue, no_ack=True)
    received = [(m.body, m.properties.get("priority")) for m in channel.deliveries(len(sent))]
    assert received == sorted(sent, key=lambda message: -min(message[1] or 0, maximum))


def test_a_maximum_of_zero(channel: Channel) -> None:
    publish(channel, queue := declare(channel, max_priority=0), "1 9 5")
    assert names_of(channel.drain_bodies(queue)) == "1 9 5"


def test_a_newcomer_overtakes_what_waits_for_credit(channel: Channel) -> None:
    queue = declare(channel, max_priority=9)
    channel.qos(1)
    channel.consume(queue)
    publish(channel, queue, "1a 1b 9")
    channel.wait_for_ready(queue, 2)
    for wanted in (b"1a", b"9", b"1b"):
        message = channel.delivery()
        assert message.body == wanted
        channel.ack(message.delivery_tag)


def test_a_requeued_message_regains_its_place_among_equals(channel: Channel) -> None:
    publish(channel, queue := declare(channel, max_priority=9), "5a 5b 1")
    message = channel.get(queue)
    publish(channel, queue, "9 5c")
    channel.reject(message.delivery_tag, requeue=True)
    channel.wait_for_ready(queue, 5)
    assert names_of(channel.drain_bodies(queue)) == "9 5a 5b 5c 1"


def test_purge_and_delete_count_every_priority(channel: Channel) -> None:
    queue = declare(channel, max_priority=9)
    for method in ("queue.purge", "queue.delete"):
        publish(channel, queue, "1 5 9")
        channel.wait_for_ready(queue, 3)
        assert channel.call(method, queue=queue).message_count == 3


def test_drop_head_drops_the_highest(channel: Channel) -> None:
    publish(channel, queue := declare(channel, max_priority=9, max_length=2), "1 9 5 2")
    assert names_of(channel.drain_bodies(queue)) == "2 1"


def test_an_expired_message_waits_behind_a_higher_priority(channel: Channel) -> None:
    dead = declare(channel)
    publish(channel, queue := declare(channel, max_priority=9, **to(dead)), "9")
    publish(channel, queue, "1", expiration="1")
    let_time_pass(channel, 20)
    assert channel.inspect(queue).message_count == 2
    assert channel.drain_bodies(queue) == [b"9"]
    assert channel.take(dead).properties["priority"] == 1


@pytest.mark.differs(reason="RabbitMQ sets no timer for a message that overtakes the head")
def test_a_higher_priority_that_expires_becomes_the_head(channel: Channel) -> None:
    dead = declare(channel)
    publish(channel, queue := declare(channel, max_priority=9, **to(dead)), "9", expiration="1")
    assert channel.take(dead).body == b"9"
    publish(channel, queue, "1")
    publish(channel, queue, "5", expiration="10")
    assert channel.take(dead).body == b"5"


def test_dead_letters_keep_their_priority(channel: Channel) -> None:
    dead = declare(channel, max_priority=9)
    publish(channel, declare(channel, max_length=0, **to(dead)), "1 9 5")
    channel.wait_for_ready(dead, 3)
    assert names_of(channel.drain_bodies(dead)) == "9 5 1"


@pytest.mark.stoatmq_only
def test_the_order_outlives_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel()
    declare(channel, "queue", max_priority=5)
    publish(channel, "queue", "1a 9a 3a 5a 1b 9b", delivery_mode=PERSISTENT)
    channel.ack(channel.get("queue").delivery_tag)
    channel.get("queue")
    declare(channel)
    channel = reopen(stoatmq, restart)
    publish(channel, "queue", "3b 4 5b")
    assert names_of(bodies_of(channel.drain("queue"))) == "5a 9b 5b 4 3a 3b 1a 1b"
