"""Each operation, the rights that it needs, and what it changes in the scene of test_permissions.

A need reads as its refusal does. A name that ends in `*` is one that the broker completes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient

DIRECT_REPLIES = "amq.rabbitmq.reply-to"
WRITE_DEFAULT = "write exchange amq.default"
READ_TOPICS = "read exchange amq.topic"
TEMP_QUEUE = "configure queue amq.gen-*, read queue amq.gen-*"
SUBSCRIPTION = ", ".join(
    f"{right} queue stomp-subscription-*" for right in ("configure", "write", "read")
)
DURABLE = {"durable": "true", "auto-delete": "false"}


@dataclass(frozen=True)
class Operation:
    name: str
    act: Callable[[Any], object]
    needs: str
    changes: str = ""
    differs: str = ""  # from RabbitMQ


def call(method: str, **fields: Any) -> Callable[[Channel], object]:
    return lambda channel: channel.call(method, **fields)


def declare_queue(name: str, **arguments: str) -> Callable[[Channel], object]:
    table = {key.replace("_", "-"): value for key, value in arguments.items()}
    return call("queue.declare", queue=name, durable=True, arguments=table)


def publish(exchange: str, key: str, **properties: Any) -> Callable[[Channel], None]:
    def act(channel: Channel) -> None:
        channel.call("confirm.select")
        assert channel.offer(exchange, key, **properties)

    return act


def commit(channel: Channel) -> None:
    channel.call("tx.select")
    channel.publish("", "old")
    channel.publish("entry", "a")
    channel.call("tx.commit")


def consume_stream(channel: Channel) -> None:
    channel.qos(1)
    channel.consume("store.old")


def ask_directly(channel: Channel) -> None:
    channel.consume(DIRECT_REPLIES, no_ack=True)
    publish("entry", "a", reply_to=DIRECT_REPLIES)(channel)


def send(destination: str, **headers: Any) -> Callable[[StompClient], None]:
    return lambda client: client.send(destination, **headers)


def subscribe(destination: str, **headers: Any) -> Callable[[StompClient], object]:
    return lambda client: client.subscribe(destination, **headers)


def commit_frames(client: StompClient) -> None:
    client.call("BEGIN", transaction="t")
    client.send("/queue/old", transaction="t")
    client.send("/exchange/entry/a", transaction="t")
    client.call("COMMIT", transaction="t")


def end_durable_subscription(client: StompClient) -> None:
    client.call("UNSUBSCRIBE", DURABLE, id="any", x_queue_name="old")


AMQP = [
    Operation(
        "exchange.declare",
        call("exchange.declare", exchange="fresh", type="direct"),
        "configure exchange fresh",
        "exchange fresh: made",
    ),
    Operation(
        "exchange.declare again",
        call("exchange.declare", exchange="entry", type="topic"),
        "configure exchange entry",
    ),
    Operation(
        "exchange.declare passive", call("exchange.declare", exchange="entry", passive=True), ""
    ),
    Operation(
        "alternate exchange",
        call(
            "exchange.declare",
            exchange="fresh",
            type="direct",
            arguments={"alternate-exchange": "entry"},
        ),
        "configure exchange fresh, read exchange fresh, write exchange entry",
        "exchange fresh: made",
    ),
    Operation(
        "exchange.delete",
        call("exchange.delete", exchange="spare"),
        "configure exchange spare",
        "exchange spare: gone",
    ),
    Operation(
        "exchange.delete of none",
        call("exchange.delete", exchange="fresh"),
        "configure exchange fresh",
    ),
    Operation(
        "exchange.bind",
        call("exchange.bind", destination="relay", source="amq.topic", routing_key="free"),
        f"write exchange relay, {READ_TOPICS}, read topic amq.topic free",
        "route free: made",
    ),
    Operation(
        "exchange.unbind",
        call("exchange.unbind", destination="relay", source="amq.topic", routing_key="relayed"),
        f"write exchange relay, {READ_TOPICS}, read topic amq.topic relayed",
        "route relayed: gone",
    ),
    Operation("queue.declare", declare_queue("new"), "configure queue new", "queue new: 0"),
    Operation("queue.declare again", call("queue.declare", queue="old"), "configure queue old"),
    Operation("queue.declare passive", call("queue.declare", queue="old", passive=True), ""),
    Operation(
        "queue.declare unnamed", call("queue.declare", exclusive=True), "configure queue amq.gen-*"
    ),
    Operation(
        "dead-letter exchange",
        declare_queue("new", x_dead_letter_exchange="entry"),
        "configure queue new, read queue new, write exchange entry",
        "queue new: 0",
    ),
    Operation(
        "dead letters to the default exchange",
        declare_queue("new", x_dead_letter_exchange="", x_dead_letter_routing_key="old"),
        f"configure queue new, read queue new, {WRITE_DEFAULT}",
        "queue new: 0",
    ),
    Operation(
        "dead-letter key",
        declare_queue("new", x_dead_letter_exchange="entry", x_dead_letter_routing_key="a"),
        "configure queue new, read queue new, write exchange entry, write topic entry a",
        "queue new: 0",
        differs="RabbitMQ lets dead letters have any key",
    ),
    Operation(
        "stream",
        declare_queue("store.new", x_queue_type="stream"),
        "configure queue store.new",
        "queue store.new: 0",
    ),
    Operation(
        "queue.delete", call("queue.delete", queue="old"), "configure queue old", "queue old: gone"
    ),
    Operation("queue.delete of none", call("queue.delete", queue="new"), "configure queue new"),
    Operation("queue.purge", call("queue.purge", queue="old"), "read queue old", "queue old: 0"),
    Operation(
        "queue.bind",
        call("queue.bind", queue="sink", exchange="amq.topic", routing_key="free"),
        f"write queue sink, {READ_TOPICS}, read topic amq.topic free",
        "route free: made",
    ),
    Operation(
        "queue.unbind",
        call("queue.unbind", queue="sink", exchange="amq.topic", routing_key="bound"),
        f"write queue sink, {READ_TOPICS}, read topic amq.topic bound",
        "route bound: gone",
    ),
    Operation("basic.get", lambda channel: channel.get("old"), "read queue old", "queue old: 0"),
    Operation(
        "basic.consume", call("basic.consume", queue="old"), "read queue old", "queue old: 0"
    ),
    Operation("basic.consume of a stream", consume_stream, "read queue store.old"),
    Operation("publish to a queue", publish("", "old"), WRITE_DEFAULT, "queue old: 2"),
    Operation("publish", publish("entry", "a"), "write exchange entry", "queue old: 2"),
    Operation(
        "publish to a topic",
        publish("entry", "a"),
        "write exchange entry, write topic entry a",
        "queue old: 2",
    ),
    Operation(
        "CC and BCC",
        publish("entry", "a", headers={"CC": ["b", "c"], "BCC": ["d"]}),
        "write exchange entry, " + ", ".join(f"write topic entry {key}" for key in "abcd"),
        "queue old: 2",
    ),
    Operation("transaction", commit, f"{WRITE_DEFAULT}, write exchange entry", "queue old: 3"),
    Operation("direct reply-to", ask_directly, "write exchange entry", "queue old: 2"),
]

STOMP = [
    Operation("SEND /queue/", send("/queue/old"), WRITE_DEFAULT, "queue old: 2"),
    Operation(
        "SEND makes a queue",
        send("/queue/new"),
        f"{WRITE_DEFAULT}, configure queue new",
        "queue new: 1",
    ),
    Operation(
        "SEND makes a queue with dead letters",
        send("/queue/new", x_dead_letter_exchange="entry"),
        f"{WRITE_DEFAULT}, configure queue new, read queue new, write exchange entry",
        "queue new: 1",
    ),
    Operation(
        "SEND makes a store",
        send("/store/new"),
        f"{WRITE_DEFAULT}, configure queue store.new",
        "queue store.new: 1",
    ),
    Operation("SEND /amq/queue/", send("/amq/queue/old"), WRITE_DEFAULT, "queue old: 2"),
    Operation("SEND /reply-queue/", send("/reply-queue/old"), WRITE_DEFAULT, "queue old: 2"),
    Operation(
        "SEND /topic/",
        send("/topic/news/local"),
        "write exchange amq.topic, write topic amq.topic news.local",
        "queue old: 2",
    ),
    Operation(
        "SEND /exchange/",
        send("/exchange/entry/a"),
        "write exchange entry, write topic entry a",
        "queue old: 2",
    ),
    Operation(
        "SEND with a temporary reply-to",
        send("/exchange/entry/a", reply_to="/temp-queue/t"),
        f"write exchange entry, {TEMP_QUEUE}",
        "queue old: 2",
    ),
    Operation("COMMIT", commit_frames, f"{WRITE_DEFAULT}, write exchange entry", "queue old: 3"),
    Operation(
        "query", send("/query/q", reply_to="/temp-queue/t"), f"{WRITE_DEFAULT}, {TEMP_QUEUE}"
    ),
    Operation(
        "command answered to a topic",
        send("/command/c", reply_to="/topic/news/done"),
        f"{WRITE_DEFAULT}, write exchange amq.topic, write topic amq.topic news.done",
        "queue old: 2",
    ),
    Operation(
        "command answered to a new queue",
        send("/command/c", reply_to="/queue/new"),
        f"{WRITE_DEFAULT}, configure queue new",
        "queue new: 1",
    ),
    Operation("SUBSCRIBE /queue/", subscribe("/queue/old"), "read queue old", "queue old: 0"),
    Operation(
        "SUBSCRIBE /amq/queue/", subscribe("/amq/queue/old"), "read queue old", "queue old: 0"
    ),
    Operation(
        "SUBSCRIBE makes a queue",
        subscribe("/queue/new"),
        "configure queue new, read queue new",
        "queue new: 0",
    ),
    Operation("SUBSCRIBE /store/", subscribe("/store/old"), "read queue store.old"),
    Operation("SUBSCRIBE as a group", subscribe("/store/old", group="g"), "read queue store.old"),
    Operation(
        "SUBSCRIBE makes a store",
        subscribe("/store/new"),
        "configure queue store.new, read queue store.new",
        "queue store.new: 0",
    ),
    Operation(
        "SUBSCRIBE /query/",
        subscribe("/query/new"),
        "configure queue query.new, read queue query.new",
        "queue query.new: 0",
    ),
    Operation("SUBSCRIBE /temp-queue/", subscribe("/temp-queue/t"), TEMP_QUEUE),
    Operation("SUBSCRIBE /reply/", subscribe("/reply/r"), TEMP_QUEUE),
    Operation(
        "SUBSCRIBE /topic/",
        subscribe("/topic/free/#"),
        f"{SUBSCRIPTION}, {READ_TOPICS}, read topic amq.topic free.#",
        "route free: made",
    ),
    Operation(
        "SUBSCRIBE /exchange/",
        subscribe("/exchange/entry/a"),
        f"{SUBSCRIPTION}, read exchange entry, read topic entry a",
    ),
    Operation(
        "durable subscription",
        subscribe("/topic/kept", **DURABLE),
        f"{SUBSCRIPTION}, {READ_TOPICS}, read topic amq.topic kept",
        "route kept: made",
    ),
    Operation(
        "durable subscription with a named queue",
        subscribe("/topic/free", x_queue_name="new", **DURABLE),
        f"configure queue new, write queue new, read queue new, {READ_TOPICS}",
        "queue new: 0, route free: made",
    ),
    Operation(
        "UNSUBSCRIBE for good", end_durable_subscription, "configure queue old", "queue old: gone"
    ),
]
