"""Direct reply-to, and user_id: how a responder knows where to answer, and whom."""

import pytest

from tests.harness.bodies import bodies_of, numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.client import Connection
from tests.harness.errors import channel_error

REPLY_TO = "amq.rabbitmq.reply-to"


@pytest.fixture
def caller(broker: Broker) -> Channel:
    channel = broker.connect().channel()
    channel.consume(REPLY_TO, no_ack=True, consumer_tag="replies")
    return channel


def ask(caller: Channel, responder: Channel, queue: str) -> str:
    """Returns the address that the responder sees."""
    caller.publish("", queue, reply_to=REPLY_TO)
    return str(responder.take(queue, no_ack=True).properties["reply_to"])


def test_the_capabilities(broker: Broker) -> None:
    capabilities = broker.dial().greet().server_properties["capabilities"]
    assert capabilities["direct_reply_to"] is capabilities["consumer_priorities"] is True


def test_a_reply_reaches_its_caller(caller: Channel, connection: Connection, queue: str) -> None:
    responder = connection.channel(confirm=True)
    address = ask(caller, responder, queue)
    assert address.startswith(f"{REPLY_TO}.")
    assert ask(caller, responder, queue) == address
    for body in numbered(3):
        assert responder.offer("", address, body, mandatory=True, correlation_id="7")
    replies = caller.deliveries(3)
    assert bodies_of(replies) == numbered(3)
    assert (replies[0].consumer_tag, replies[0].routing_key) == ("replies", address)
    assert replies[0].properties == {"correlation_id": "7"}
    assert responder.pending() == []


def test_each_channel_has_its_own_address(caller: Channel, channel: Channel, queue: str) -> None:
    other = caller.connection.channel()
    other.consume(REPLY_TO, no_ack=True)
    for each in (caller, other):
        channel.publish("", ask(each, channel, queue), b"%d" % each.number)
    for each in (caller, other):
        assert each.delivery().body == b"%d" % each.number


@pytest.mark.parametrize("how", ["cancel", "channel", "socket"])
def test_a_passive_declare_shows_whether_the_caller_waits(
    caller: Channel, channel: Channel, queue: str, how: str
) -> None:
    address = ask(caller, channel, queue)
    answer = channel.inspect(address)
    assert (answer.message_count, answer.consumer_count) == (0, 1)
    if how == "cancel":
        caller.cancel("replies")
    else:
        caller.end(how)
    channel.wait_for_deletion(address)
    assert channel.connection.channel(confirm=True).offer("", address, b"too late")


def test_a_new_consumer_gets_no_old_replies(caller: Channel, channel: Channel, queue: str) -> None:
    old = ask(caller, channel, queue)
    caller.cancel("replies")
    caller.consume(REPLY_TO, no_ack=True)
    channel.publish("", old, b"old")
    channel.publish("", ask(caller, channel, queue), b"new")
    assert caller.delivery().body == b"new"


def test_the_consumer_must_be_on_the_same_channel(caller: Channel, queue: str) -> None:
    other = caller.connection.channel()
    other.publish("", queue, reply_to=REPLY_TO)
    with channel_error(406, "basic.publish", "fast reply consumer does not exist"):
        other.round_trip()


def test_one_consumer_that_does_not_acknowledge(caller: Channel, channel: Channel) -> None:
    with channel_error(406, "basic.consume", "reply consumer cannot acknowledge"):
        channel.consume(REPLY_TO)
    with channel_error(406, "basic.consume", "reply consumer already set"):
        caller.consume(REPLY_TO, no_ack=True)


def test_the_pseudo_queue_can_be_declared(channel: Channel) -> None:
    for passive in (True, False):
        answer = channel.call("queue.declare", queue=REPLY_TO, passive=passive)
        assert (answer.queue, answer.message_count, answer.consumer_count) == (REPLY_TO, 0, 1)


def test_nobody_else_can_read_the_replies(caller: Channel, channel: Channel, queue: str) -> None:
    address = ask(caller, channel, queue)
    with channel_error(406, "basic.consume"):
        channel.connection.channel().consume(address, no_ack=True)
    channel.publish("", address, b"reply")
    assert caller.delivery().body == b"reply"


def test_a_reply_in_a_transaction(caller: Channel, channel: Channel, queue: str) -> None:
    address = ask(caller, channel, queue)
    channel.call("tx.select")
    for ending in ("tx.rollback", "tx.commit"):
        channel.publish("", address, ending.encode())
        channel.call(ending)
    assert caller.delivery().body == b"tx.commit"


def test_user_id_must_be_the_login(connection: Connection, channel: Channel, queue: str) -> None:
    for user in ("admin", "Guest", ""):
        publisher = connection.channel()
        publisher.publish("", queue, user_id=user)
        text = f"user_id property set to '{user}' but authenticated user was 'guest'"
        with channel_error(406, "basic.publish", text):
            publisher.round_trip()
    channel.publish("", queue, user_id="guest")
    assert [message.properties for message in channel.drain(queue)] == [{"user_id": "guest"}]
