"""Ways in which a client could get round a topic permission, or make routing slow."""

import pytest

from tests.harness.errors import channel_error

from .accounts import Start, connect, start_with, user, wait_for_event

pytestmark = pytest.mark.stoatmq_only

EVERY_TOPIC = "write access to every topic in exchange 'amq.topic' in vhost '/' refused"


def with_topics(name: str, write: str) -> dict[str, object]:
    return user(name, topic_permissions=[{"vhost": "/", "write": write, "read": ".*"}])


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        (
            "exchange.declare",
            {"exchange": "x", "type": "fanout", "arguments": {"alternate-exchange": "amq.topic"}},
        ),
        ("exchange.bind", {"destination": "amq.topic", "source": "amq.fanout"}),
        ("queue.declare", {"queue": "q", "arguments": {"x-dead-letter-exchange": "amq.topic"}}),
    ],
)
def test_passing_any_key_on_needs_every_topic(
    start_stoatmq: Start, method: str, fields: dict[str, object]
) -> None:
    server = start_with(start_stoatmq, with_topics("some", "^orders"), with_topics("all", ".*"))
    with channel_error(403, method, EVERY_TOPIC):
        connect(server, "some").channel().call(method, **fields)
    wait_for_event(server, "access_refused", user="some")
    connect(server, "all").channel().call(method, **fields)


def test_the_keys_of_copies_are_bounded(start_stoatmq: Start) -> None:
    connection = start_stoatmq().connect()
    channel = connection.channel(confirm=True)
    assert channel.offer("amq.topic", "", headers={"CC": ["." * 255] * 2, "BCC": ["a"] * 512})
    with channel_error(406, text="have 1025 words between dots, and the limit is 1024"):
        channel.offer("amq.topic", "", headers={"CC": ["." * 255] * 2, "BCC": ["a"] * 513})
    with channel_error(406, text="a key in BCC has 256 bytes, and the limit is 255"):
        connection.channel(confirm=True).offer("amq.topic", "", headers={"BCC": ["a" * 256]})


def test_a_run_of_hashes_is_a_binding_of_its_own(start_stoatmq: Start) -> None:
    channel = start_stoatmq().connect().channel(confirm=True)
    queue = channel.bound_queue("amq.topic", "a.#.#.b")
    channel.bind(queue, "amq.topic", "a.#.b")
    channel.unbind(queue, "amq.topic", "a.#.b")
    for key in ("a.b", "a.x.y.b", "a.x"):
        assert channel.offer("amq.topic", key, key.encode())
    assert channel.drain_bodies(queue) == [b"a.b", b"a.x.y.b"]


def test_a_garbled_connect_keeps_its_passcode_out_of_the_log(start_stoatmq: Start) -> None:
    server = start_with(start_stoatmq)
    server.dial_stomp().socket.sendall(b"CONNECT login:ann passcode:hunter2\n\n\0")
    assert "hunter2" not in server.wait_for_log("there is no command 'CONNECT login:...'")
