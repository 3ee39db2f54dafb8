"""Operation by permission by protocol: the rights in operations.py suffice, and each is needed.

The rows share a broker, which has a user for each set of rights. AMQP's also run on RabbitMQ.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from tests.conftest import SMALL_SEGMENTS
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.errors import ChannelClosed
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError
from tests.harness.waiting import wait_until
from tests.harness.websocket_client import WebSocketStompClient

from .accounts import PASSWORD, Entry, connect, user
from .operations import AMQP, DURABLE, STOMP, Operation

QUEUES = ("old", "new", "store.new", "query.new")
EXCHANGES = ("spare", "fresh")
ROUTES = ("bound", "relayed", "free", "kept")


def needs_of(operation: Operation) -> list[str]:
    return operation.needs.split(", ") if operation.needs else []


def name_pattern(name: str) -> str:
    return re.escape(name).replace(r"\*", "[^']+")


def username(operation: Operation, missing: str | None) -> str:
    return hashlib.sha256(f"{operation.needs} but {missing}".encode()).hexdigest()[:12]


def user_for(operation: Operation, missing: str | None) -> Entry:
    """Has the rights that `operation` needs, less `missing`, and no others."""
    needs = [need.split() for need in needs_of(operation)]

    def patterns(right_names: Sequence[str], exchange: str | None = None) -> Entry:
        names: dict[str, list[str]] = {right: [] for right in right_names}
        for words in needs:
            right, kind, *_, name = words
            if (words[2] if kind == "topic" else None) == exchange and " ".join(words) != missing:
                names[right].append(f"^{name_pattern(name)}$")
        return {"vhost": "/"} | {right: "|".join(names[right]) for right in right_names}

    topic_permissions = [
        patterns(["write", "read"], exchange) | {"exchange": exchange}
        for exchange in {words[2] for words in needs if words[1] == "topic"}
    ]
    permissions = patterns(["configure", "write", "read"])
    return user(username(operation, missing), permissions, topic_permissions=topic_permissions)


def refusal_pattern(need: str, name: str) -> str:
    right, kind, *names = need.split()
    what = f"{kind} '{name_pattern(names[-1])}'"
    if kind == "topic":
        what += f" in exchange '{re.escape(names[0])}'"
    return f"{right} access to {what} in vhost '/' refused for user '{name}'"


class RabbitMQWithUsers(RabbitMQ):
    def __init__(self, users: Sequence[Entry]) -> None:
        super().__init__()
        definitions = {
            "vhosts": [{"name": "/"}],
            "users": [
                {"name": each["username"], "password": PASSWORD, "tags": []} for each in users
            ],
        }
        for kind in ("permissions", "topic_permissions"):
            definitions[kind] = [
                {"user": each["username"], **entry}
                for each in users
                for entry in each.get(kind, [])
            ]
        path = self.directory / "users.json"
        path.write_text(json.dumps(definitions))
        self.settings["definitions.local.path"] = path


@pytest.fixture(scope="module")
def server(binary: Path, on_rabbitmq: bool) -> Iterator[Broker]:
    accounts = {
        username(operation, missing): user_for(operation, missing)
        for operation in AMQP + STOMP
        for missing in [None, *needs_of(operation)]
    }
    users = [user("keeper"), *accounts.values()]
    settings = SMALL_SEGMENTS | {"stomp": {"enable": True}, "security": {"users": users}}
    with RabbitMQWithUsers(users) if on_rabbitmq else StoatMQ(binary, settings) as started:
        yield started


@pytest.fixture
def keeper(server: Broker) -> Iterator[Channel]:
    """Has every right, and sets the scene."""
    channel = connect(server, "keeper").channel(confirm=True)
    for queue in (*QUEUES, "sink"):
        channel.call("queue.delete", queue=queue)
    for exchange in (*EXCHANGES, "relay"):
        channel.call("exchange.delete", exchange=exchange)
    channel.declare_queue("store.old", durable=True, arguments={"x-queue-type": "stream"})
    channel.bind(channel.declare_queue("old"), channel.declare_exchange("topic", "entry"), "#")
    channel.bind("old", "amq.topic", "news.#")
    channel.declare_exchange("direct", "spare")
    channel.bind(channel.declare_queue("sink"), "amq.topic", "bound")
    channel.bind("sink", channel.declare_exchange("fanout", "relay"))
    channel.bind_exchange("relay", "amq.topic", "relayed")
    assert channel.offer("", "old")
    yield channel
    server.drop_connections()


def is_routed(channel: Channel, key: str) -> bool:
    assert channel.offer("amq.topic", key, mandatory=True)
    was_returned = bool(channel.inbox)
    channel.inbox.clear()
    return not was_returned


def look(keeper: Channel) -> dict[str, str]:
    """What there is, in the words of `Operation.changes`."""
    asker = keeper.connection.channel()
    scene = {
        f"queue {q}": str(asker.inspect(q).message_count) for q in QUEUES if asker.has_queue(q)
    }
    scene |= {f"exchange {name}": "made" for name in EXCHANGES if asker.has_exchange(name)}
    asker.close()
    # The probes are kept apart from the queues that are counted, but for a new one.
    scene |= {f"route {key}": "made" for key in ROUTES if is_routed(keeper, key)}
    if "route free" in scene and "queue new" in scene:
        keeper.call("queue.purge", queue="new")
    return scene


def changes_since(before: dict[str, str], keeper: Channel) -> str:
    now = dict.fromkeys(before, "gone") | look(keeper)
    return ", ".join(
        f"{what}: {now[what]}" for what in sorted(now) if now[what] != before.get(what)
    )


@contextlib.contextmanager
def client_of(server: Broker, protocol: str, name: str) -> Iterator[Channel | StompClient]:
    if protocol == "amqp":
        yield connect(server, name).channel()
        return
    is_web = protocol == "websocket"
    client = WebSocketStompClient(server.websocket_url) if is_web else server.dial_stomp()
    with contextlib.closing(client.socket):
        client.handshake(login=name, passcode=PASSWORD)
        yield client


def rows() -> Iterator[object]:
    for protocol, operations in {"amqp": AMQP, "stomp": STOMP, "websocket": STOMP}.items():
        for operation in operations:
            marks = [] if protocol == "amqp" else [pytest.mark.stoatmq_only]
            if operation.differs:
                marks.append(pytest.mark.differs(operation.differs))
            yield pytest.param(protocol, operation, id=f"{protocol}: {operation.name}", marks=marks)


@pytest.mark.parametrize(("protocol", "operation"), list(rows()))
def test_an_operation(server: Broker, keeper: Channel, protocol: str, operation: Operation) -> None:
    before = look(keeper)
    for missing in needs_of(operation):
        name = username(operation, missing)
        with (
            client_of(server, protocol, name) as client,
            pytest.raises((ChannelClosed, StompError)) as refusal,
        ):
            operation.act(client)
        assert isinstance(refusal.value, ChannelClosed | StompError)
        title = "ACCESS_REFUSED - " if protocol == "amqp" else "access_refused: "
        assert re.fullmatch(title + refusal_pattern(missing, name), refusal.value.text)
        assert changes_since(before, keeper) == "", f"without {missing}"

    with client_of(server, protocol, username(operation, None)) as client:
        operation.act(client)
        wait_until(lambda: changes_since(before, keeper) == operation.changes, operation.changes)
        if isinstance(client, StompClient):
            if operation.changes == "route kept: made":
                client.call("UNSUBSCRIBE", DURABLE, id="subscription-1")
            client.call("DISCONNECT")
