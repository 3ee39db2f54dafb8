"""What the patterns of a user's entries mean, and who may claim a user_id."""

import pytest

from tests.harness.bodies import MIB
from tests.harness.client import Connection
from tests.harness.errors import ChannelClosed, channel_error, connection_error

from .accounts import PASSWORD, Start, connect, connect_stomp, rights, start_with, user

pytestmark = pytest.mark.stoatmq_only

VHOSTS = [{"name": name} for name in ("/", "shop", "shop-test", "a.b")]


def declarable(connection: Connection, *names: str) -> list[str]:
    allowed = []
    for name in names:
        try:
            allowed.append(connection.channel().declare_queue(name))
        except ChannelClosed as refusal:
            allowed += [] if refusal.code == 403 else [refusal.text]
    return allowed


def test_patterns_are_perl_style_and_unanchored(start_stoatmq: Start) -> None:
    cases = {
        "job": ["job", "job7", "my-jobs"],
        "^job$": ["job"],
        r"^job\d$": ["job7"],
        "^(?!job)": ["my-jobs", "JOB"],
        "": [],
    }
    users = [user(f"user {pattern}.", rights(configure=pattern)) for pattern in cases]
    server = start_with(start_stoatmq, *users)
    for pattern, allowed in cases.items():
        connection = connect(server, f"user {pattern}.")
        assert declarable(connection, "job", "job7", "my-jobs", "JOB") == allowed


def test_the_names_of_the_user_and_the_vhost_are_taken_literally(start_stoatmq: Start) -> None:
    topics = [{"vhost": ".*", "write": "^{username}$"}]
    own = rights(".*", configure="^{vhost}:{username}$")
    server = start_with(start_stoatmq, user(".*|x", own, topic_permissions=topics), vhosts=VHOSTS)
    connection = connect(server, ".*|x", vhost="a.b")
    assert declarable(connection, "a.b:.*|x", "a-b:.*|x", "a.b:y", "x") == ["a.b:.*|x"]
    channel = connection.channel(confirm=True)
    assert channel.offer("amq.topic", ".*|x")
    with channel_error(403, text="topic '.*|x\n'"):
        channel.offer("amq.topic", ".*|x\n")


def test_which_entry_counts_for_a_vhost(start_stoatmq: Start) -> None:
    entries = [
        rights("shop.*", configure="first"),
        rights("s.*"),
        rights("shop", configure="exact"),
    ]
    users = [user("alice", *entries), user("bob", rights("sho|hop"))]
    server = start_with(start_stoatmq, *users, vhosts=VHOSTS)
    assert declarable(connect(server, "alice", vhost="shop"), "first", "exact") == ["exact"]
    assert declarable(connect(server, "alice", vhost="shop-test"), "first", "exact") == ["first"]
    connect_stomp(server, "alice", host="shop")
    with connection_error(530, text="access to vhost 'shop' refused for user 'bob'"):
        connect(server, "bob", vhost="shop")
    with (client := server.dial_stomp()).refused("Bad CONNECT", "access to vhost '/' refused"):
        client.handshake(login="alice", passcode=PASSWORD, host="broker.example")


@pytest.mark.parametrize("policy", [None, "deny", "allow"])
def test_the_default_policy_decides_only_without_an_entry(
    start_stoatmq: Start, policy: str | None
) -> None:
    alice = user("alice", rights(configure="own"), tags=["administrator"])
    settings = {"acl": {"default_policy": policy}} if policy else {}
    server = start_with(start_stoatmq, alice, vhosts=VHOSTS, **settings)
    assert declarable(connect(server, "alice"), "own", "any") == ["own"]
    if policy == "allow":
        assert declarable(connect(server, "alice", vhost="shop"), "any") == ["any"]
    else:
        with connection_error(530, "connection.open"):
            connect(server, "alice", vhost="shop")
    with connection_error(403):
        connect(server, "nobody", vhost="shop")


def test_topic_permissions_bind_only_their_own_topic_exchange(start_stoatmq: Start) -> None:
    names = ("amq.direct", "delayed")
    topics = [{"vhost": "/", "exchange": name, "write": "^own$"} for name in names]
    server = start_with(start_stoatmq, user("alice", topic_permissions=topics))
    channel = connect(server, "alice").channel(confirm=True)
    assert channel.offer("amq.topic", "any")
    assert channel.offer("amq.direct", "any")
    channel.declare_exchange("x-delayed-message", "delayed", arguments={"x-delayed-type": "topic"})
    with channel_error(403, text="topic 'any'"):
        channel.offer("delayed", "any")


def test_a_refusal_does_not_tell_what_exists(start_stoatmq: Start) -> None:
    server = start_with(start_stoatmq, user("alice", {"vhost": "/"}))
    connection = connect(server, "alice")
    with channel_error(403):
        connection.channel().get("missing")
    with channel_error(403):
        connection.channel().bind("missing", "missing")
    with channel_error(403):
        connection.channel(confirm=True).offer("missing", "")
    for destination in ("/amq/queue/missing", "/exchange/missing"):
        for command in ("SEND", "SUBSCRIBE"):
            with (client := connect_stomp(server, "alice")).refused("access_refused"):
                client.call(command, destination=destination, id=1)


def test_only_an_impersonator_claims_another_user(start_stoatmq: Start) -> None:
    users = [user("alice", tags=["administrator"]), user("relay", tags=["impersonator"])]
    server = start_with(start_stoatmq, *users)
    reader = connect(server, "alice").channel()
    reader.declare_queue("q")
    for name, claim in [("alice", "alice"), ("relay", "anyone")]:
        assert connect(server, name).channel(confirm=True).offer("", "q", user_id=claim)
        connect_stomp(server, name).send("/queue/q", user_id=claim)
        assert [each.properties["user_id"] for each in reader.drain("q")] == [claim, claim]

    cause = "user_id property set to 'relay' but authenticated user was 'alice'"
    with channel_error(406, text=cause):
        connect(server, "alice").channel(confirm=True).offer("", "q", user_id="relay")
    for claim in ("relay", "relay" * 60):
        with (client := connect_stomp(server, "alice")).refused("precondition_failed", "user_id"):
            client.send("/queue/q", user_id=claim)
    assert reader.drain("q") == []


@pytest.mark.parametrize("header", ["CC", "BCC"])
def test_a_responder_cannot_borrow_the_callers_rights(start_stoatmq: Start, header: str) -> None:
    server = start_with(start_stoatmq, user("alice"), user("bob", rights(write="amq.default")))
    responder = connect(server, "bob").channel()
    responder.consume(responder.declare_queue("query.q"), no_ack=True)
    caller = connect_stomp(server, "alice")
    answers = caller.subscribe("/topic/answers")
    caller.subscribe("/topic/orders")
    caller.send("/query/q", reply_to="/topic/answers")
    address = responder.delivery().properties["reply_to"]
    responder.publish("", address, headers={header: ["orders"]})
    assert caller.message()["subscription"] == answers
    assert caller.pending() == []


def test_a_catastrophic_pattern_denies(start_stoatmq: Start) -> None:
    """Without a limit, each of these names would take longer than the test may."""
    server = start_with(start_stoatmq, user("alice", rights(configure="^(a+)+$|^(?!(b+)+$)b")))
    names = ["a" * 200 + "!", "b" * 200 + "!", "aaa"]
    assert declarable(connect(server, "alice"), *names) == ["aaa"]


@pytest.mark.measures_memory
def test_remembered_keys_are_bounded(start_stoatmq: Start) -> None:
    topics = [{"vhost": "/", "write": "^own"}]
    server = start_with(start_stoatmq, user("alice", topic_permissions=topics))
    channel = connect(server, "alice").channel(confirm=True)
    before = server.rss_bytes()
    for number in range(500):
        keys = [f"own{number}-{copy}".ljust(255) for copy in range(400)]
        assert channel.offer("amq.topic", "own", headers={"CC": keys})
    assert server.rss_bytes() - before < 16 * MIB
