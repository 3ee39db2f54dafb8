"""Temporary queues, as RabbitMQ has them, and /reply/."""

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import END


def test_a_reply_comes_without_a_subscribe(
    broker: Broker, client: StompClient, queue: str, version: str
) -> None:
    caller = broker.connect_stomp(version)
    client.subscribe(queue)
    caller.send(queue, b"question", reply_to="/temp-queue/answers", correlation_id="7")
    request = client.message()
    assert request["reply-to"].startswith("/reply-queue/")
    for body in (b"one", b"two"):
        client.send(request["reply-to"], body, correlation_id=request["correlation-id"])
        reply = caller.message()
        assert (reply["subscription"], reply["correlation-id"]) == ("/temp-queue/answers", "7")
        assert reply.body == body


def test_each_connection_has_its_own(broker: Broker, client: StompClient, queue: str) -> None:
    client.subscribe(queue)
    callers = {body: broker.connect_stomp() for body in (b"a", b"b")}
    for body, caller in callers.items():
        caller.send(queue, body, reply_to="/temp-queue/same")
        caller.send(queue, body, reply_to="/temp-queue/same")
    requests = client.messages(4)
    assert len({request["reply-to"] for request in requests}) == 2
    for request in requests:
        client.send(request["reply-to"], request.body)
    for body, caller in callers.items():
        assert caller.bodies(2) == [body, body]


def test_amqp_sees_a_queue_that_goes_with_the_connection(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.send(queue, reply_to="/temp-queue/answers")
    reply_queue = channel.get(name).properties["reply_to"]
    channel.publish("", reply_queue, b"answer")
    assert client.message().body == b"answer"
    client.drop()
    channel.wait_for_deletion(reply_queue)


def test_a_reply_to_a_caller_that_left_is_receipted(
    broker: Broker, client: StompClient, channel: Channel, queue: str
) -> None:
    caller = broker.connect_stomp()
    caller.send(queue, reply_to="/temp-queue/answers")
    caller.disconnect()
    client.subscribe(queue)
    reply_to = client.message()["reply-to"]
    channel.wait_for_deletion(reply_to.removeprefix("/reply-queue/"))
    client.send(reply_to, b"too late")


def test_answering_an_amqp_caller(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    replies = channel.declare_queue(f"{name}/*", exclusive=True)
    channel.publish("", name, reply_to=replies)
    client.send(client.message()["reply-to"], b"answer")
    assert channel.get(replies).body == b"answer"


def test_any_other_reply_to_is_passed_on(client: StompClient, queue: str, topic: str) -> None:
    client.subscribe(queue)
    client.send(queue, reply_to=topic)
    assert client.message()["reply-to"] == topic


@pytest.mark.differs(reason="RabbitMQ has no /reply/, and no SUBSCRIBE to /temp-queue/")
@pytest.mark.parametrize("destination", ["/reply/answers", "/temp-queue/answers"])
def test_a_subscription_to_replies_is_private(
    broker: Broker, client: StompClient, queue: str, destination: str
) -> None:
    caller, bystander = broker.connect_stomp(), broker.connect_stomp()
    client.subscribe(queue)
    for each in (caller, bystander):
        each.subscribe(destination, id="replies")
    for each, body in [(caller, b"answer"), (bystander, END)]:
        each.send(queue, reply_to=destination)
        client.send(client.message()["reply-to"], body)
    reply = caller.message()
    assert (reply["subscription"], reply["destination"]) == ("replies", destination)
    assert (reply.body, bystander.message().body) == (b"answer", END)
