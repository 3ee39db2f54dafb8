"""A promise to a client is written only after the fdatasync that covers it."""

import contextlib
import re
from collections.abc import Callable
from itertools import pairwise

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import PERSISTENT
from tests.harness.errors import ConnectionClosed, Disconnected
from tests.harness.frames import method_frame
from tests.harness.stoatmq import StoatMQ
from tests.store.tracing import Call, Trace

pytestmark = pytest.mark.stoatmq_only

# A slow sync leaves time for a reply that does not wait to show itself.
SLOW = "delay_enter=20ms"
ACK_ON_CHANNEL_1 = re.compile(rb"\x01\0\x01\0\0\0\x0d\0\x3c\0\x50(.{8})(.)\xce", re.DOTALL)


def body_for(tag: int) -> bytes:
    return b"<message %d>" % tag


def replies(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.target.startswith("socket:")]


def confirms(calls: list[Call]) -> dict[int, Call]:
    """The write that first confirmed each tag."""
    found: dict[int, Call] = {}
    for call in replies(calls):
        for raw_tag, multiple in ACK_ON_CHANNEL_1.findall(call.data):
            tag = int.from_bytes(raw_tag, "big")
            for covered in range(1 if multiple == b"\1" else tag, tag + 1):
                found.setdefault(covered, call)
    return found


def log_write_of(calls: list[Call], data: bytes) -> Call:
    return next(call for call in calls if "/wal/" in call.target and data in call.data)


def is_synced_between(calls: list[Call], write: Call, reply: Call) -> bool:
    return any(
        (call.name, call.target, call.result) == ("fdatasync", write.target, 0)
        and write.ended < call.started
        and call.ended < reply.started
        for call in calls
    )


def test_a_confirm_follows_its_sync(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    trace = Trace(server, SLOW)
    channel = server.connect().channel(confirm=True)
    queue = channel.declare_queue(durable=True)
    channel.consume(queue)
    for tag in range(1, 201):
        channel.publish("", queue, body_for(tag), delivery_mode=PERSISTENT)
        # Its delivery need not wait for the disk, so publishes keep arriving during syncs.
        channel.delivery()
        channel.wait_for_confirms(through=tag - 20)
    channel.wait_for_confirms()
    channel.connection.close()
    server.stop()

    calls = trace.calls()
    confirm_of = confirms(calls)
    assert sorted(confirm_of) == list(range(1, 201))
    for tag, confirm in confirm_of.items():
        assert is_synced_between(calls, log_write_of(calls, body_for(tag)), confirm), tag


def test_many_confirms_share_one_sync(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    trace = Trace(server, SLOW)
    channel = server.connect().channel(confirm=True)
    channel.fill(channel.declare_queue(durable=True), numbered(1000), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.connection.close()
    server.stop()
    assert sum(call.name == "fdatasync" for call in trace.calls()) < 100


def test_a_reply_to_a_durable_change_follows_a_sync(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    trace = Trace(server, SLOW)
    channel = server.connect().channel(confirm=True)
    channel.declare_exchange("fanout", "exchange", durable=True)
    channel.declare_queue("queue", durable=True)
    channel.bind("queue", "exchange")
    channel.publish("exchange", "", delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.call("queue.purge", queue="queue")
    channel.unbind("queue", "exchange")
    channel.call("queue.delete", queue="queue")
    channel.call("exchange.delete", exchange="exchange")
    server.drop_connections()
    server.stop()

    calls = trace.calls()
    sent = replies(calls)
    select_ok = method_frame(channel.number, "confirm.select-ok")
    sent = sent[next(index for index, call in enumerate(sent) if select_ok in call.data) :][:9]
    assert len(sent) == 9
    for previous, reply in pairwise(sent):
        writes = [c for c in calls if "/wal/" in c.target and c.data and c.started > previous.ended]
        assert any(is_synced_between(calls, write, reply) for write in writes), reply


def test_a_failed_sync_is_the_end(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    # Only this one call fails, so a broker that tried again would be told that all is well.
    trace = Trace(server, "error=EIO:when=30")
    channel = server.connect().channel(confirm=True)
    queue = channel.declare_queue(durable=True)
    with contextlib.suppress(ConnectionClosed, Disconnected):
        for tag in range(1, 100):
            channel.publish("", queue, body_for(tag), delivery_mode=PERSISTENT)
            channel.wait_for_confirms()
    assert 0 < channel.confirmed_through < 30
    server.drop_connections()
    assert server.wait_for_exit() > 0
    assert "input/output error" in server.log.lower()

    calls = trace.calls()
    (failure,) = (call for call in calls if call.name == "fdatasync" and call.result == -1)
    for tag, confirm in confirms(calls).items():
        assert is_synced_between(calls, log_write_of(calls, body_for(tag)), confirm), tag
    later = [call for call in calls if call.started > failure.ended]
    assert not [call for call in later if call.target == failure.target]

    server.start()
    confirmed = [body_for(tag) for tag in range(1, channel.confirmed_through + 1)]
    assert server.connect().channel().drain_bodies(queue)[: len(confirmed)] == confirmed
