"""Durable exchanges, queues and bindings outlive the process, and the others do not."""

from collections.abc import Callable

import pytest

from tests.harness.errors import channel_error
from tests.harness.samples import EVERY_FIELD_TYPE
from tests.harness.stoatmq import StoatMQ

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

Restart = Callable[[StoatMQ], None]


def test_flags_and_arguments_are_kept(stoatmq: StoatMQ, restart: Restart) -> None:
    arguments = {"x-queue-mode": "lazy", **EVERY_FIELD_TYPE}
    channel = stoatmq.connect().channel()
    channel.declare_exchange("topic", "flagged", durable=True, auto_delete=True, internal=True)
    channel.declare_queue("flagged", durable=True, auto_delete=True, arguments=arguments)
    generated = channel.declare_queue("", durable=True)
    restart(stoatmq)

    channel = stoatmq.connect().channel()
    assert channel.has_exchange("flagged")
    assert channel.has_queue("flagged")
    assert channel.has_queue(generated)
    channel.declare_exchange("topic", "flagged", durable=True, auto_delete=True, internal=True)
    channel.declare_queue("flagged", durable=True, auto_delete=True, arguments=arguments)
    with channel_error(406, text="x-queue-mode"):
        channel.declare_queue("flagged", durable=True, auto_delete=True)


def test_bindings_of_every_kind_still_route(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel()
    channel.declare_queue("queue", durable=True)
    for kind in ("direct", "fanout", "topic", "headers"):
        channel.declare_exchange(kind, kind, durable=True)
    channel.bind("queue", "direct", "key")
    channel.bind("queue", "topic", "*.b")
    channel.bind("queue", "headers", "", {"x-match": "any", "a": 1, "b": 2})
    channel.bind("queue", "amq.direct", "key")
    channel.bind_exchange("direct", "fanout")
    restart(stoatmq)

    channel = stoatmq.connect().channel()
    routes = {"direct": "key", "fanout": "key", "topic": "a.b", "headers": "", "amq.direct": "key"}
    for exchange, key in routes.items():
        channel.publish(exchange, key, exchange.encode(), headers={"b": 2})
        channel.publish(exchange, "unbound", b"stray")
    assert channel.drain_bodies("queue") == [exchange.encode() for exchange in routes]


def test_what_is_not_durable_is_gone(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel()
    channel.declare_exchange("fanout", "transient")
    channel.bind(channel.declare_queue("transient"), "amq.fanout")
    channel.bind(channel.declare_queue("exclusive", durable=True, exclusive=True), "amq.fanout")
    channel.bind(channel.declare_queue("durable", durable=True), "transient")
    restart(stoatmq)

    channel = stoatmq.connect().channel()
    assert not channel.has_exchange("transient")
    assert not channel.has_queue("transient")
    assert not channel.has_queue("exclusive")
    channel.publish(channel.declare_exchange("fanout", "transient"), "")
    assert channel.drain("durable") == []


def test_what_was_deleted_stays_deleted(stoatmq: StoatMQ, restart: Restart) -> None:
    channel = stoatmq.connect().channel()
    for name in ("kept", "deleted", "remade"):
        channel.declare_exchange("direct", name, durable=True)
        channel.bind(channel.declare_queue(name, durable=True), name, "key")
    channel.declare_exchange("direct", "automatic", durable=True, auto_delete=True)
    channel.bind("deleted", "automatic")
    restart(stoatmq)

    channel = stoatmq.connect().channel()
    channel.unbind("kept", "kept", "key")
    channel.call("queue.delete", queue="deleted")
    channel.call("exchange.delete", exchange="deleted")
    channel.call("queue.delete", queue="remade")
    channel.declare_queue("remade", durable=True)
    restart(stoatmq)

    channel = stoatmq.connect().channel()
    assert not channel.has_queue("deleted")
    assert not channel.has_exchange("deleted")
    assert not channel.has_exchange("automatic")
    for name in ("kept", "remade"):
        channel.publish(name, "key")
        assert channel.drain(name) == []


def test_each_vhost_keeps_its_own(stoatmq: StoatMQ, restart: Restart) -> None:
    stoatmq.connect(vhost="other").channel().declare_queue("queue", durable=True)
    restart(stoatmq)
    assert stoatmq.connect(vhost="other").channel().has_queue("queue")
    assert not stoatmq.connect().channel().has_queue("queue")


def test_changes_on_both_sides_of_checkpoints(
    start_stoatmq: Callable[..., StoatMQ], restart: Restart
) -> None:
    server = start_stoatmq(database={"auto_snapshot_after_ops": 7})
    channel = server.connect().channel()
    for number in range(60):
        channel.bind(channel.declare_queue(f"queue{number}", durable=True), "amq.fanout")
        if number % 3 == 2:
            channel.call("queue.delete", queue=f"queue{number - 2}")
    assert server.checkpoints()
    restart(server)

    channel = server.connect().channel()
    channel.publish("amq.fanout", "", b"body")
    for number in range(60):
        if number % 3 == 0:
            assert not channel.has_queue(f"queue{number}")
        else:
            assert channel.drain_bodies(f"queue{number}") == [b"body"]
