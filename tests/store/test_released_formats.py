"""Every release opens what each released format stored.

`format-1.tar.xz` is never made again: it is what `fill` left, followed by kill -9, on 1 MiB
segments and with a checkpoint after each change to definitions. It has every record type of that
format. A new type gets an archive of its own.
"""

import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.bodies import KIB
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
SETTINGS = {"stomp": {"enable": True}, "streams": {"max_age": "0"}}
DURABLE = {"durable": "true", "auto-delete": "false"}
LARGE = b"0123456789" * 120 * KIB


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
