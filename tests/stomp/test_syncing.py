"""A promise is written only after the fdatasync that covers it. A kill cannot show that."""

from collections.abc import Callable

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.store.test_syncing import SLOW, is_synced_between, log_write_of, replies
from tests.store.tracing import Call, Trace

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def server(make_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return make_stoatmq(stomp={"enable": True})


def reply_with(calls: list[Call], data: bytes) -> Call:
    return next(call for call in replies(calls) if data in call.data)


def test_receipts_and_stored_messages_follow_their_sync(server: StoatMQ) -> None:
    trace = Trace(server, SLOW)
    client, reader = server.connect_stomp(), server.connect_stomp()
    client.subscribe("/topic/a", durable=True, auto_delete=False, selector="TRUE")
    client.disconnect()
    reader.subscribe("/store/a")
    client = server.connect_stomp()
    for kind in ("queue", "topic", "store"):
        client.post("SEND", None, f"<{kind}>".encode(), destination=f"/{kind}/a", receipt=kind)
        client.receipt()
    client.call("BEGIN", transaction="t")
    client.send("/queue/a", b"<commit>", transaction="t")
    client.post("COMMIT", transaction="t", receipt="commit")
    client.receipt()
    client.post("SEND", None, b"<disconnect>", destination="/queue/a")
    client.post("DISCONNECT", receipt="disconnect")
    client.receipt()
    server.drop_connections()
    server.stop()

    calls = trace.calls()
    for kind in ("queue", "topic", "store", "commit", "disconnect"):
        write = log_write_of(calls, f"<{kind}>".encode())
        assert is_synced_between(calls, write, reply_with(calls, f"-id:{kind}".encode())), kind
    stored = b"<store>"
    assert is_synced_between(calls, log_write_of(calls, stored), reply_with(calls, stored))


def test_many_receipts_share_one_sync(server: StoatMQ) -> None:
    trace = Trace(server, SLOW)
    client = server.connect_stomp()
    client.write_all(client.encode("SEND", destination="/queue/a", receipt=n) for n in range(1000))
    assert [int(client.receipt()) for _ in range(1000)] == list(range(1000))
    client.disconnect()
    server.stop()
    assert sum(call.name == "fdatasync" for call in trace.calls()) < 100
