"""What each flush mode promises, seen in the order of the broker's writes and syncs."""

from itertools import pairwise
from typing import Any

import pytest

from tests.harness.bodies import numbered
from tests.harness.channel import PERSISTENT
from tests.harness.frames import method_frame
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import Start, consume_all, store
from tests.store.test_syncing import body_for, confirms, is_synced_between, log_write_of, replies
from tests.store.tracing import Call, Trace

pytestmark = pytest.mark.stoatmq_only

NEVER = 2**31 - 1
COUNT = 60
LAZIEST = {
    "always": {"flush_mode": "always"},
    "every_n": {"flush_mode": "every_n", "flush_every_n": NEVER},
    "interval_ms": {"flush_mode": "interval_ms", "flush_interval_ms": NEVER},
}


def traced(make: Start, tampering: str | None = None, **durable: Any) -> tuple[StoatMQ, Trace]:
    server = make(durable=durable, stomp={"enable": True})
    return server, Trace(server, tampering)


def log_calls(calls: list[Call], *, syncs: bool) -> list[Call]:
    return [c for c in calls if c.target.endswith(".log") and (c.name == "fdatasync") == syncs]


def publish(server: StoatMQ, protocol: str, burst: int) -> None:
    """Waits for the promises of each burst before it sends the next."""
    channel, client = server.connect().channel(confirm=True), server.connect_stomp()
    channel.declare_queue("queue", durable=True)
    for first in range(1, COUNT + 1, burst):
        tags = range(first, first + burst)
        if protocol == "amqp":
            channel.fill("queue", map(body_for, tags), delivery_mode=PERSISTENT)
            channel.wait_for_confirms()
        else:
            client.write_all(
                client.encode("SEND", None, body_for(tag), destination="/queue/queue", receipt=tag)
                for tag in tags
            )
            assert [int(client.receipt()) for _ in tags] == list(tags)


def promises(calls: list[Call], protocol: str) -> list[tuple[Call, Call]]:
    """The write of each message to the log, and that of its confirm or receipt."""
    tags = range(1, COUNT + 1)
    if protocol == "amqp":
        reply_to = confirms(calls)
    else:
        sent = replies(calls)
        reply_to = {t: next(c for c in sent if b"receipt-id:%d\n" % t in c.data) for t in tags}
    return [(log_write_of(calls, body_for(tag)), reply_to[tag]) for tag in tags]


def most_at_risk(calls: list[Call], protocol: str) -> int:
    """The most messages that were promised and not synced at one time."""
    pairs = promises(calls, protocol)
    assert all(write.ended < reply.started for write, reply in pairs)
    syncs = log_calls(calls, syncs=True)
    return max(
        sum(not is_synced_between(syncs, write, now) for write, _ in pairs[: index + 1])
        for index, (_, now) in enumerate(pairs)
    )


@pytest.mark.parametrize("protocol", ["amqp", "stomp"])
def test_always_ignores_the_numbers_of_the_other_modes(make_stoatmq: Start, protocol: str) -> None:
    server, trace = traced(make_stoatmq, flush_every_n=NEVER, flush_interval_ms=NEVER)
    publish(server, protocol, 3)
    server.kill()
    assert most_at_risk(trace.calls(), protocol) == 0


@pytest.mark.parametrize(
    ("protocol", "every", "burst"),
    [("amqp", 10, 1), ("amqp", 10, 6), ("amqp", 10, 30), ("amqp", 1, 2), ("stomp", 10, 4)],
)
def test_every_n_risks_fewer_than_n(
    make_stoatmq: Start, protocol: str, every: int, burst: int
) -> None:
    server, trace = traced(
        make_stoatmq, "delay_enter=2ms", flush_mode="every_n", flush_every_n=every
    )
    publish(server, protocol, burst)
    server.kill()
    at_risk = most_at_risk(trace.calls(), protocol)
    assert at_risk < every
    assert at_risk > 0 or burst >= every, "every promise waited for a sync"


@pytest.mark.parametrize("mode", ["every_n", "interval_ms"])
def test_a_promise_follows_the_write_and_an_idle_log_is_synced(
    make_stoatmq: Start, mode: str
) -> None:
    server, trace = traced(
        make_stoatmq, flush_mode=mode, flush_every_n=NEVER, flush_interval_ms=300
    )
    publish(server, "amqp", 1)

    def is_synced() -> bool:
        calls = trace.calls_so_far()
        last = log_write_of(calls, body_for(COUNT))
        return any(c.started > last.ended and c.result == 0 for c in log_calls(calls, syncs=True))

    wait_until(is_synced, "the idle log to be synced")
    server.kill()
    assert most_at_risk(trace.calls(), "amqp") > 1


def test_interval_ms_syncs_a_log_that_is_never_idle(make_stoatmq: Start) -> None:
    # In a segment that large, nothing but the interval calls for a sync.
    server = make_stoatmq(
        database={"wal_segment_size": "64MiB"},
        durable={"flush_mode": "interval_ms", "flush_interval_ms": 5},
    )
    trace = Trace(server)
    channel = server.connect().channel(confirm=True)
    queue = channel.declare_queue(durable=True)
    before = len(log_calls(trace.calls_so_far(), syncs=True))
    while len(log_calls(trace.calls_so_far(), syncs=True)) < before + 5:
        assert channel.published < 1000
        for _ in range(50):
            channel.publish("", queue, delivery_mode=PERSISTENT)
            channel.wait_for_confirms()


@pytest.mark.threads
@pytest.mark.parametrize("mode", LAZIEST)
def test_what_was_promised_outlives_a_kill(start_stomp: Start, mode: str) -> None:
    server = start_stomp({"durable": LAZIEST[mode]})
    for first in (0, 300):
        store(server, "amqp", range(first, first + 300), 10_000)
        server.connect_stomp().fill("/queue/stomp", numbered(300, first))
        server.restart(kill=True)
    consume_all(server, "amqp", range(600), 10_000)
    assert server.connect().channel().drain_bodies("stomp") == numbered(600)


@pytest.mark.parametrize("mode", LAZIEST)
def test_definitions_and_purges_are_synced(make_stoatmq: Start, mode: str) -> None:
    server, trace = traced(make_stoatmq, "delay_enter=5ms", **LAZIEST[mode])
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
    server.kill()

    calls = trace.calls()
    sent = replies(calls)
    select_ok = method_frame(channel.number, "confirm.select-ok")
    sent = sent[next(index for index, call in enumerate(sent) if select_ok in call.data) :]
    assert len(sent) == 9
    for previous, reply in pairwise(sent):
        writes = [c for c in log_calls(calls, syncs=False) if c.started > previous.ended]
        is_synced = any(is_synced_between(calls, write, reply) for write in writes)
        assert is_synced or reply is confirms(calls)[1], reply


def test_acks_are_written_by_their_number_and_without_a_sync(make_stoatmq: Start) -> None:
    server, trace = traced(make_stoatmq, ack_flush_every_n=5)
    store(server, "queue", range(301), 8)
    channel = server.connect().channel()
    channel.consume("queue")
    channel.deliveries(301)
    channel.qos(1000)
    for tag in range(1, 301):
        channel.ack(tag)
        channel.round_trip()
    server.kill()

    calls = trace.calls()
    start = next(c for c in replies(calls) if method_frame(1, "basic.qos-ok") in c.data)
    calls = [call for call in calls if call.started > start.ended]
    writes = log_calls(calls, syncs=False)
    acks_between = [
        sum(one.started < reply.started < other.started for reply in replies(calls))
        for one, other in pairwise(writes)
    ]
    assert sum(count <= 5 for count in acks_between) >= 5
    assert len(log_calls(calls, syncs=True)) < len(writes) / 2


def test_a_few_acks_reach_the_file_in_time(make_stoatmq: Start) -> None:
    server, trace = traced(make_stoatmq, ack_flush_every_n=NEVER, ack_fsync_on_full=False)
    store(server, "queue", range(10), 8)
    channel = server.connect().channel()
    channel.consume("queue")
    channel.deliveries(10)

    def count_writes() -> int:
        return sum(bool(call.result) for call in log_calls(trace.calls_so_far(), syncs=False))

    # A synced change leaves nothing unwritten but the marker of an idle log.
    channel.declare_queue(durable=True)
    before = count_writes()
    channel.ack(4, multiple=True)
    wait_until(lambda: count_writes() >= before + 2, "the acks and a marker to be written")
    server.restart(kill=True)
    consume_all(server, "queue", range(4, 10), 8)
