"""Taking a right away ends what relied on it, loses no message, and leaves the rest alone."""

from typing import Any

import pytest

from tests.harness.channel import Channel
from tests.harness.errors import channel_error, connection_error
from tests.harness.stoatmq import StoatMQ

from .accounts import (
    Start,
    connect,
    connect_stomp,
    plain,
    reload_with,
    rights,
    salted_hash,
    start_with,
    user,
)

pytestmark = pytest.mark.stoatmq_only

BOB = user("bob")
BODIES = [b"1", b"2", b"3"]
NO_SECRETS = user("alice", rights(read="^(?!.*secret)"))
PUBLIC_TOPICS = user("alice", topic_permissions=[{"vhost": "/", "read": "^public", "write": "."}])


@pytest.fixture
def server(start_stoatmq: Start) -> StoatMQ:
    return start_with(start_stoatmq, user("alice"), BOB)


@pytest.fixture
def bob(server: StoatMQ) -> Channel:
    channel = connect(server, "bob").channel(confirm=True)
    for queue in ("secret", "public"):
        channel.declare_queue(queue)
    return channel


def test_consumers_are_cancelled_one_by_one(server: StoatMQ, bob: Channel) -> None:
    alice = connect(server, "alice").channel()
    alice.declare_queue("secret-stream", durable=True, arguments={"x-queue-type": "stream"})
    alice.qos(10)
    doomed = {alice.consume(queue) for queue in ("secret", "secret", "secret-stream")}
    alice.consume("public")
    alice.consume("amq.rabbitmq.reply-to", no_ack=True)
    bob.fill("secret", BODIES)
    first = alice.deliveries(3)[0]

    reload_with(server, NO_SECRETS, BOB)
    assert {alice.receive("basic.cancel").consumer_tag for _ in doomed} == doomed
    bob.fill("secret", [b"4"])
    bob.fill("secret-stream", [b"4"])
    bob.fill("public", [b"still"])
    bob.wait_for_confirms()
    assert alice.delivery().body == b"still"
    assert alice.pending() == []
    alice.ack(first.delivery_tag)
    with channel_error(403):
        alice.consume("secret")
    assert sorted([first.body, *bob.drain_bodies("secret")]) == [*BODIES, b"4"]


def test_a_client_that_takes_no_cancel_loses_its_channel(server: StoatMQ, bob: Channel) -> None:
    connection = connect(server, "alice", client_properties={})
    channels = [connection.channel() for _ in range(3)]
    for channel, queue in zip(channels, ("secret", "secret", "public"), strict=True):
        channel.consume(queue)
    bob.fill("secret", BODIES)
    bob.wait_for_confirms()

    reload_with(server, NO_SECRETS, BOB)
    for channel in channels[:2]:
        with channel_error(403, "none", "read access to queue 'secret'"):
            channel.round_trip()
    assert bob.drain_bodies("secret") == BODIES
    bob.fill("public", [b"still"])
    assert channels[2].delivery().body == b"still"


def test_what_one_gives_back_goes_to_no_other_who_lost_the_right(
    server: StoatMQ, bob: Channel
) -> None:
    holder = connect_stomp(server, "alice")
    holder.subscribe("/queue/secret", ack="client")
    bob.fill("secret", BODIES)
    assert holder.bodies(3) == BODIES
    greedy = connect(server, "alice").channel()
    greedy.consume("secret", no_ack=True)
    bystander = connect_stomp(server, "alice")
    bystander.subscribe("/queue/public")
    bystander.subscribe("/temp-queue/t")

    with holder.refused("access_refused", "read access to queue 'secret'"):
        reload_with(server, NO_SECRETS, BOB)
    assert greedy.pending() == ["basic.cancel"]
    assert bob.drain_bodies("secret") == BODIES
    bob.fill("public", [b"still"])
    assert bystander.message().body == b"still"


@pytest.mark.parametrize(
    ("destination", "headers", "alice"),
    [
        ("/topic/secret", {}, PUBLIC_TOPICS),
        ("/topic/secret", {"durable": True, "auto_delete": False}, PUBLIC_TOPICS),
        ("/exchange/amq.direct/k", {}, user("alice", rights(read="^(?!amq.direct)"))),
        ("/store/secret", {}, NO_SECRETS),
        ("/store/secret", {"group": "g"}, NO_SECRETS),
        ("/query/secret", {}, NO_SECRETS),
    ],
)
def test_subscriptions(
    server: StoatMQ, destination: str, headers: dict[str, Any], alice: dict[str, Any]
) -> None:
    doomed, spared = connect_stomp(server, "alice"), connect_stomp(server, "alice")
    doomed.subscribe(destination, **headers)
    spared.subscribe("/topic/public/#")
    with doomed.refused("access_refused", "read access to"):
        reload_with(server, alice, BOB)
    connect_stomp(server, "bob").send("/topic/public/news", b"still")
    assert spared.message().body == b"still"


def test_exclusive_queues_are_unbound_and_keep_what_they_have(
    server: StoatMQ, bob: Channel
) -> None:
    alice = connect(server, "alice").channel()
    queue = alice.declare_queue(exclusive=True)
    for key in ("secret", "public", "#.secret"):
        alice.bind(queue, "amq.topic", key)
    assert bob.offer("amq.topic", "secret", b"before")
    reload_with(server, PUBLIC_TOPICS, BOB)
    for key in ("secret", "public"):
        assert bob.offer("amq.topic", key, key.encode())
    assert alice.drain_bodies(queue) == [b"before", b"public"]


@pytest.mark.parametrize(
    ("left", "cause"),
    [
        ([], "user 'alice' is deleted"),
        ([user("alice", rights("other"))], "access to vhost '/' refused for user 'alice'"),
        ([user("alice", password_hash="")], "user 'alice' can no longer log in with a password"),
    ],
)
def test_connections_end(server: StoatMQ, bob: Channel, left: list[Any], cause: str) -> None:
    alice = connect(server, "alice").channel()
    bob.fill("secret", BODIES)
    alice.take("secret")
    client = connect_stomp(server, "alice")
    client.subscribe("/queue/secret", ack="client")
    client.messages(2)
    unopened = server.dial()
    unopened.log_in(response=plain("alice"))

    with client.refused("access_refused", cause):
        reload_with(server, BOB, *left)
    with connection_error(320, text=cause):
        alice.round_trip()
    unopened.control.send("connection.tune-ok")
    with connection_error({320, 530}, text=cause):
        unopened.control.call("connection.open", virtual_host="/")
    assert bob.drain_bodies("secret") == BODIES


def test_a_changed_password_disconnects_nobody(server: StoatMQ) -> None:
    channel, client = connect(server, "alice").channel(), connect_stomp(server, "alice")
    reload_with(server, user("alice", password_hash=salted_hash("new")))
    channel.round_trip()
    client.round_trip()
    connect(server, "alice", "new")
    with connection_error(403):
        connect(server, "alice")


def test_guest_and_the_nameless_go_with_their_settings(start_stomp: Start) -> None:
    server = start_stomp()
    guest = server.connect()
    reload_with(server, user("guest"), BOB, security={"anonymous_user": "bob"})
    with connection_error(320, text="user 'guest' is deleted"):
        guest.channel()
    nameless, named = server.connect_stomp(login=None), connect_stomp(server, "bob")
    with nameless.refused("access_refused", "can no longer log in without a name"):
        reload_with(server, BOB, security={"anonymous_user": ""})
    named.round_trip()


def test_open_transactions_and_publishers_lose_the_right_too(server: StoatMQ, bob: Channel) -> None:
    publisher = connect(server, "alice").channel(confirm=True)
    assert publisher.offer("", "public")
    channel = connect(server, "alice").channel()
    channel.call("tx.select")
    channel.publish("", "secret")
    channel.round_trip()
    client = connect_stomp(server, "alice")
    client.call("BEGIN", transaction="t")
    client.send("/queue/secret", transaction="t")

    reload_with(server, user("alice", rights(write="^other$")), BOB)
    with channel_error(403, "basic.publish"):
        publisher.offer("", "secret")
    with channel_error(403, "tx.commit"):
        channel.call("tx.commit")
    with client.refused("access_refused"):
        client.call("COMMIT", transaction="t")
    assert bob.drain("secret") == []


def test_a_pending_answer_is_not_published_without_the_right(server: StoatMQ, bob: Channel) -> None:
    bob.bind("secret", "amq.topic", "answers")
    responder, caller = connect_stomp(server, "bob"), connect_stomp(server, "alice")
    responder.subscribe("/query/q")
    caller.send("/query/q", reply_to="/topic/answers")
    reload_with(server, user("alice", rights(write="amq.default")), BOB)
    with caller.refused("access_refused", "write access to exchange 'amq.topic'"):
        responder.send(responder.message()["reply-to"])
    assert bob.drain("secret") == []
