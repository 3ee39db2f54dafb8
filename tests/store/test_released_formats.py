"""Every release opens what each released format stored.

`format-1.tar.xz` is never made again: it is what `fill` left, followed by kill -9, on 1 MiB
segments and with a checkpoint after each change to definitions. A new type of record gets an
archive of its own.

`format-1-rules.tar.xz` is never made again either. It is what `fill_rules` left, on 1 MiB segments,
in a store that had two policies: "capped" (`^capped$`, queues, priority -1, max-length 3, overflow
reject-publish) and an operator's of the same name (`^capped$`, all, priority 7, max-length 2).
The delays in it end in December 2036. Keycloak's cursors have an archive in tests/keycloak.
"""

import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.bodies import KIB, MIB
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.fields import Field
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
RULES_ARCHIVE = Path(__file__).with_name("format-1-rules.tar.xz")
SETTINGS = {"stomp": {"enable": True}, "streams": {"max_age": "0"}}
DURABLE = {"durable": "true", "auto-delete": "false"}
LARGE = b"0123456789" * 120 * KIB
TEN_YEARS_MS = Field("l", 315_360_000_000)
TO_DEAD = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
RULED_QUEUES = {
    "capped": {},
    "counted": {"x-delivery-limit": 5},
    "dead": {},
    "delayed": {},
    "dying": {
        **TO_DEAD,
        "x-dead-letter-routing-key": "missing",
        "x-dead-letter-strategy": "at-least-once",
    },
    "ranked": {"x-max-priority": 255},
    "rejecting": TO_DEAD,
    "resting": {"x-retry-delay": TEN_YEARS_MS},
    "retried": {"x-retry-delay": 1},
    "unique": {"x-message-deduplication": True},
}
# The first is in a compacted segment and a checkpoint, and the second only in the log.
ROUNDS = [b"compacted", b"logged"]


def fill(server: StoatMQ) -> None:
    channel = server.connect().channel(confirm=True)
    channel.declare_exchange("topic", "orders", durable=True)
    for queue in ("kept", "copy", "deleted"):
        channel.bind(channel.declare_queue(queue, durable=True), "orders", "order.*")
    for body in (b"acked", b"small", LARGE, b"last"):
        channel.publish("orders", "order.new", body, delivery_mode=PERSISTENT, headers={"n": 1})
    channel.wait_for_confirms()
    channel.ack(channel.get("kept").delivery_tag)
    channel.call("queue.delete", queue="deleted")

    client = server.connect_stomp()
    client.call("UNSUBSCRIBE", id=client.subscribe("/topic/news", DURABLE, id="archive"))
    client.send("/topic/news", b"thaw")
    client.fill("/store/ledger", [b"1", b"2", b"3", b"4"])
    client.subscribe("/store/ledger", group="g", start_from="first", ack="client-individual")
    first, _, third, _ = client.messages(4)
    client.ack(first)
    client.ack(third)
    channel.declare_exchange("direct", "checkpointed", durable=True)


@pytest.mark.parametrize("source", ["checkpoint", "log alone"])
def test_format_1(make_stoatmq: Callable[..., StoatMQ], source: str) -> None:
    server = make_stoatmq(**SETTINGS)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(server.data_dir)
    if source == "log alone":
        shutil.rmtree(server.data_dir / "meta")
    server.start()

    channel = server.connect().channel()
    channel.publish("orders", "order.later", b"routed")
    kept = channel.drain("kept")
    assert [message.body for message in kept] == [b"small", LARGE, b"last", b"routed"]
    assert (kept[0].exchange, kept[0].routing_key) == ("orders", "order.new")
    assert kept[0].properties == {"delivery_mode": PERSISTENT, "headers": {"n": 1}}
    assert channel.drain_bodies("copy") == [b"acked", b"small", LARGE, b"last", b"routed"]
    assert not channel.has_queue("deleted")

    client = server.connect_stomp()
    client.subscribe("/topic/news", DURABLE, id="archive")
    assert client.bodies(1) == [b"thaw"]
    client.subscribe("/store/ledger", group="g")
    assert client.bodies(2) == [b"2", b"4"]
    client.subscribe("/store/ledger", start_from="time:1")
    assert client.bodies(4) == [b"1", b"2", b"3", b"4"]


def fill_round(channel: Channel, body: bytes) -> None:
    def publish(queue: str, exchange: str = "", **properties: object) -> None:
        channel.publish(exchange, queue, body, delivery_mode=PERSISTENT, **properties)

    for queue in ("counted", "dying", "rejecting", "resting", "retried"):
        publish(queue)
        held = list(iter(lambda queue=queue: channel.try_get(queue), None))
        channel.nack(
            held[-1].delivery_tag, multiple=True, requeue=queue not in {"dying", "rejecting"}
        )
    for priority in (0, 1, 255):
        publish("ranked", priority=priority)
    publish("unique", message_id=body.decode(), expiration=str(TEN_YEARS_MS.value))
    publish("delayed", headers={"x-delay": TEN_YEARS_MS})
    publish("delayed", "later", headers={"x-delay": TEN_YEARS_MS})
    channel.wait_for_confirms()
    channel.wait_for_ready("retried", ROUNDS.index(body) + 1)


def fill_rules(server: StoatMQ) -> None:
    channel = server.connect().channel(confirm=True)
    for queue, arguments in {**RULED_QUEUES, "busy": {}}.items():
        channel.declare_queue(queue, durable=True, arguments=arguments)
    routing = {"x-delayed-type": "direct"}
    channel.declare_exchange("x-delayed-message", "later", durable=True, arguments=routing)
    channel.bind("delayed", "later", "delayed")
    fill_round(channel, ROUNDS[0])
    channel.fill("busy", [bytes(16 * KIB)] * 200, delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.call("queue.purge", queue="busy")
    server.wait_for_log("compacted segments")
    server.restart()

    channel = server.connect().channel(confirm=True)
    fill_round(channel, ROUNDS[1])
    # With memory short, transient messages go into volatile lanes.
    channel.fill("busy", [bytes(KIB)] * (12 * MIB // KIB))
    channel.publish("", "ranked", bytes(2 * KIB), priority=1)
    channel.publish("", "delayed", bytes(2 * KIB), headers={"x-delay": TEN_YEARS_MS})
    channel.publish("", "busy", b"last", delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    server.kill()


@pytest.mark.parametrize("source", ["newest checkpoint", "older checkpoint"])
def test_format_1_with_rules(make_stoatmq: Callable[..., StoatMQ], source: str) -> None:
    server = make_stoatmq(**SETTINGS)
    with tarfile.open(RULES_ARCHIVE) as archive:
        archive.extractall(server.data_dir)
    if source == "older checkpoint":
        server.checkpoints()[-1].unlink()
    server.start()
    channel = server.connect().channel()

    for queue in ("counted", "retried"):
        found = [(m.body, m.properties["headers"]) for m in channel.drain(queue)]
        assert found == [(ROUNDS[0], {"x-delivery-count": 2}), (ROUNDS[1], {"x-delivery-count": 1})]
    ranked = [(m.properties["priority"], m.body) for m in channel.drain("ranked")]
    assert ranked == [(priority, body) for priority in (255, 1, 0) for body in ROUNDS]
    dead = [(m.body, m.properties["headers"]["x-death"][0]["queue"]) for m in channel.drain("dead")]
    assert dead == [(body, "rejecting") for body in ROUNDS]
    assert channel.drain_bodies("busy") == [b"last"]

    for body in [*ROUNDS, b"new"]:
        channel.publish("", "unique", body, message_id=body.decode())
        channel.publish("", "capped", body)
    assert channel.drain_bodies("unique") == [*ROUNDS, b"new"]
    assert channel.drain_bodies("capped") == ROUNDS

    for queue in ("delayed", "resting"):
        assert channel.try_get(queue) is None
        assert channel.call("queue.purge", queue=queue).message_count == len(ROUNDS)
    assert channel.has_exchange("later")
    assert channel.try_get("dying") is None
    channel.wait_for_ready(channel.declare_queue("missing"), len(ROUNDS))
    assert channel.drain_bodies("missing") == ROUNDS
