"""A stream lets go of its oldest messages, by age and by bytes."""

import time

import pytest

from tests.harness.bodies import KIB, check_body, numbered, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.stomp.steps import Restart, StartStomp, drain, let_time_pass, sequences_of

pytestmark = pytest.mark.stoatmq_only

STORE = "/store/orders"


def oldest(server: StoatMQ, start: str = "first") -> int:
    client = server.connect_stomp()
    client.subscribe(STORE, start_from=start, ack="client", prefetch_count=1)
    sequence = int(client.message()["sequence"])
    client.drop()
    return sequence


def wait_for_count(server: StoatMQ, count: int) -> None:
    server.connect().channel().wait_for_ready("store.orders", count)


@pytest.mark.threads
def test_by_bytes(start_stomp: StartStomp, restart: Restart) -> None:
    server = start_stomp({"streams": {"max_size": "10KiB"}})
    server.connect_stomp().fill(STORE, [bytes(KIB)] * 25)
    wait_until(lambda: oldest(server) >= 16, "retention")
    assert oldest(server) == oldest(server, "sequence:3") == oldest(server, "time:0") == 16
    restart(server)
    wait_until(lambda: oldest(server) >= 16, "retention")
    assert sequences_of(drain(server, STORE, start_from="sequence:20")) == list(range(20, 26))


@pytest.mark.threads
def test_by_age(start_stomp: StartStomp, restart: Restart) -> None:
    server = start_stomp({"streams": {"max_age": "1s"}})
    started = time.monotonic()
    server.connect_stomp().fill(STORE, numbered(5))
    wait_for_count(server, 0)
    assert time.monotonic() - started > 0.95

    restart(server)
    client = server.connect_stomp()
    wait_for_count(server, 0)
    client.subscribe(STORE, start_from="first")
    client.send(STORE)
    assert client.message()["sequence"] == "6"


def test_zero_is_no_limit(start_stomp: StartStomp) -> None:
    server = start_stomp({"streams": {"max_age": 0, "max_size": 0}})
    server.connect_stomp().fill(STORE, numbered(5))
    let_time_pass(server, 1.2)
    assert oldest(server) == 1


def test_a_stream_can_have_its_own_limit(stoatmq: StoatMQ) -> None:
    stoatmq.connect_stomp().fill(STORE, [bytes(KIB)] * 5, x_max_length_bytes=2 * KIB)
    wait_until(lambda: oldest(stoatmq) == 4, "retention")


def test_readers_that_fell_behind_go_on_at_the_oldest(start_stomp: StartStomp) -> None:
    server = start_stomp({"streams": {"max_size": "10KiB"}})
    readers = [server.connect_stomp() for _ in range(2)]
    for reader, group in zip(readers, (None, "billing"), strict=True):
        reader.subscribe(STORE, group=group, ack="client", prefetch_count=1)
    server.connect_stomp().send(STORE, bytes(KIB))
    held = [reader.message() for reader in readers]
    server.connect_stomp().fill(STORE, [bytes(KIB)] * 24)
    wait_until(lambda: oldest(server) == 16, "retention")
    for reader, message in zip(readers, held, strict=True):
        reader.ack(message)
        assert reader.message()["sequence"] == "16"


@pytest.mark.threads
def test_the_disk_is_given_back(start_stomp: StartStomp) -> None:
    server = start_stomp({"streams": {"max_size": "1MiB"}})
    idle = server.connect_stomp()
    idle.subscribe(STORE, group="idle")
    idle.disconnect()
    server.connect_stomp().fill(STORE, (sized_body(n, 64 * KIB) for n in range(1, 1001)))
    wait_until(lambda: len(server.segments()) <= 6, "segments to be reclaimed")

    server.restart(kill=True)
    client = server.connect_stomp()
    client.subscribe(STORE, start_from="sequence:985")
    for sequence in range(985, 1001):
        check_body(client.message().body, sequence, 64 * KIB)
