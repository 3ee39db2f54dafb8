"""Declaring, naming, purging and deleting queues."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.errors import channel_error

NAMES_A_QUEUE = ["queue.purge", "basic.consume", "basic.get"]


def test_declare_counts_ready_messages_and_consumers(channel: Channel, queue: str) -> None:
    channel.fill(queue, numbered(5))
    channel.qos(2)
    channel.consume(queue)
    channel.deliveries(2)
    for passive in (False, True):
        reply = channel.call("queue.declare", queue=queue, passive=passive)
        assert (reply.queue, reply.message_count, reply.consumer_count) == (queue, 3, 1)


def test_the_broker_can_choose_the_name(channel: Channel) -> None:
    first, second = channel.declare_queue(""), channel.declare_queue("")
    assert first != second
    assert first.startswith("amq.gen-")
    channel.publish("", first, b"found")
    assert channel.get(first).body == b"found"


@pytest.mark.parametrize("stem", ["n" * 237, "größe 队列 🦦", "a/b*c#d.e%20", "../../up"])
def test_unusual_names(channel: Channel, stem: str) -> None:
    name = stem + unique_name("first")
    assert channel.declare_queue(name, durable=True) == name
    channel.publish("", name, b"found")
    assert channel.get(name).routing_key == name


def test_line_breaks_are_removed_from_the_name(channel: Channel) -> None:
    name = unique_name()
    assert channel.declare_queue(f"\r{name[:3]}\n{name[3:]}\r\n") == name
    assert channel.inspect(f"{name}\n").queue == name
    channel.call("queue.delete", queue=f"{name}\n")
    assert not channel.has_queue(name)


def test_the_reserved_prefix(channel: Channel) -> None:
    text = "queue name 'amq.mine' contains reserved prefix 'amq.*'"
    with channel_error(403, "queue.declare", text):
        channel.declare_queue("amq.mine")


def test_a_generated_name_can_be_redeclared_only_passively(channel: Channel) -> None:
    queue = channel.declare_queue("")
    assert channel.inspect(queue).queue == queue
    with channel_error(403, "queue.declare", "contains reserved prefix 'amq.*'"):
        channel.declare_queue(queue)


@pytest.mark.parametrize("flag", ["durable", "auto_delete"])
@pytest.mark.parametrize("current", [False, True])
def test_redeclare_with_another_flag(channel: Channel, flag: str, current: bool) -> None:
    queue = channel.declare_queue(None, **{flag: current})
    text = (
        f"inequivalent arg '{flag}' for queue '{queue}' in vhost '/': "
        f"received '{str(not current).lower()}' but current is '{str(current).lower()}'"
    )
    with channel_error(406, "queue.declare", text):
        channel.declare_queue(queue, **{flag: not current})


def test_passive_declare_compares_nothing(channel: Channel, queue: str) -> None:
    channel.declare_queue(queue, passive=True, durable=True, exclusive=True, auto_delete=True)


def test_passive_declare_of_a_missing_queue(channel: Channel) -> None:
    name = unique_name()
    with channel_error(404, "queue.declare", f"no queue '{name}' in vhost '/'"):
        channel.inspect(name)


@pytest.mark.parametrize("method", NAMES_A_QUEUE)
def test_using_a_missing_queue(channel: Channel, method: str) -> None:
    name = unique_name()
    with channel_error(404, method, f"no queue '{name}' in vhost '/'"):
        channel.call(method, queue=name)


def test_an_empty_name_means_the_last_declared_queue(channel: Channel) -> None:
    channel.declare_queue()
    queue = channel.declare_queue()
    channel.connection.channel().declare_queue()
    channel.fill(queue, numbered(3))
    assert channel.get("", no_ack=True).body == b"0"
    assert channel.call("queue.purge").message_count == 2
    tag = channel.consume("")
    channel.publish("", queue)
    assert channel.delivery().consumer_tag == tag
    channel.call("queue.delete")
    assert not channel.has_queue(queue)


def test_a_passive_declare_counts_as_the_last(channel: Channel, queue: str) -> None:
    channel.declare_queue()
    channel.inspect(queue)
    channel.call("queue.delete")
    assert not channel.has_queue(queue)


def test_with_an_empty_name_an_empty_binding_key_is_the_name_too(
    channel: Channel, queue: str
) -> None:
    exchange = channel.declare_exchange("direct")
    channel.bind("", exchange, "")
    channel.bind("", exchange, "key")
    for key in ("", queue, "key"):
        channel.publish(exchange, key)
    assert [message.routing_key for message in channel.drain(queue)] == [queue, "key"]


@pytest.mark.parametrize("method", [*NAMES_A_QUEUE, "queue.delete", "queue.bind", "queue.unbind"])
def test_an_empty_name_with_no_earlier_declare(channel: Channel, method: str) -> None:
    fields = {"exchange": "amq.direct"} if method.endswith("bind") else {}
    with channel_error(404, method, "no previously declared queue"):
        channel.call(method, **fields)


@pytest.mark.parametrize("durable", [False, True])
def test_purge_spares_unacked_messages(channel: Channel, durable: bool) -> None:
    queue = channel.declare_queue(durable=durable)
    channel.fill(queue, numbered(4), delivery_mode=PERSISTENT)
    held = channel.get(queue)
    assert channel.call("queue.purge", queue=queue).message_count == 3
    channel.publish("", queue, b"later", delivery_mode=PERSISTENT)
    channel.reject(held.delivery_tag, requeue=True)
    assert channel.drain_bodies(queue) == [b"0", b"later"]


@pytest.mark.parametrize("durable", [False, True])
def test_delete_counts_ready_messages_and_leaves_nothing(channel: Channel, durable: bool) -> None:
    exchange = channel.declare_exchange("fanout")
    queue = channel.declare_queue(durable=durable)
    channel.bind(queue, exchange)
    channel.fill(queue, numbered(3), delivery_mode=PERSISTENT)
    held = channel.get(queue)
    assert channel.call("queue.delete", queue=queue).message_count == 2

    channel.declare_queue(queue, durable=durable)
    channel.publish(exchange, "")
    channel.reject(held.delivery_tag, requeue=True)
    assert channel.drain(queue) == []


def test_deleting_a_missing_queue_succeeds(channel: Channel) -> None:
    assert channel.call("queue.delete", queue=unique_name()).message_count == 0


def test_delete_if_empty(channel: Channel, queue: str) -> None:
    channel.publish("", queue)
    with channel_error(406, "queue.delete", f"queue '{queue}' in vhost '/' not empty"):
        channel.call("queue.delete", queue=queue, if_empty=True)
    channel.call("channel.open")
    channel.get(queue)
    channel.call("queue.delete", queue=queue, if_empty=True)


def test_delete_if_unused(channel: Channel, queue: str) -> None:
    tag = channel.consume(queue)
    with channel_error(406, "queue.delete", f"queue '{queue}' in vhost '/' in use"):
        channel.connection.channel().call("queue.delete", queue=queue, if_unused=True)
    channel.cancel(tag)
    channel.call("queue.delete", queue=queue, if_unused=True)
