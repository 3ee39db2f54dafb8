"""Groups: readers that share a stream, and whose position the broker keeps."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import Restart, drain, sequences_of

pytestmark = pytest.mark.stoatmq_only

STORE = "/store/orders"


def join(server: StoatMQ, group: str = "billing", **headers: object) -> StompClient:
    member = server.connect_stomp()
    member.subscribe(STORE, {"group": group, "ack": "client-individual"}, **headers)
    return member


def left_for(server: StoatMQ, group: str = "billing", start: str | None = None) -> list[int]:
    return sequences_of(drain(server, STORE, group=group, start_from=start))


def test_members_share_the_messages(stoatmq: StoatMQ, client: StompClient) -> None:
    members = [join(stoatmq, prefetch_count=5) for _ in range(2)]
    other_group = join(stoatmq, "shipping")
    client.subscribe(STORE)
    client.fill(STORE, numbered(10))
    shared = [sequence for member in members for sequence in sequences_of(member.messages(5))]
    assert sorted(shared) == list(range(1, 11))
    assert other_group.bodies(10) == client.bodies(10) == numbered(10)


@pytest.mark.parametrize(("start", "left"), [(None, []), ("first", [1, 2, 3]), ("last", [3])])
def test_a_new_group_starts_where_it_says(
    stoatmq: StoatMQ, client: StompClient, start: str | None, left: list[int]
) -> None:
    client.fill(STORE, numbered(3))
    assert left_for(stoatmq, start=start) == left


@pytest.mark.parametrize("start", ["new", "first", "last", "sequence:1"])
def test_a_saved_position_wins(stoatmq: StoatMQ, client: StompClient, start: str) -> None:
    member = join(stoatmq)
    client.fill(STORE, numbered(4))
    member.ack(member.message())
    member.disconnect()
    assert left_for(stoatmq, start=start) == [2, 3, 4]


def test_a_group_belongs_to_one_stream(stoatmq: StoatMQ, client: StompClient) -> None:
    client.fill(STORE, numbered(3))
    client.fill("/store/other", numbered(2))
    assert left_for(stoatmq, start="first") == [1, 2, 3]
    assert len(drain(stoatmq, "/store/other", group="billing", start_from="first")) == 2


def test_what_a_member_leaves_goes_to_another(stoatmq: StoatMQ, client: StompClient) -> None:
    leaving = join(stoatmq)
    client.fill(STORE, numbered(3))
    leaving.ack(leaving.messages(3)[1])
    staying = join(stoatmq)
    leaving.drop()
    again = staying.messages(2)
    assert [(m["sequence"], m["redelivered"]) for m in again] == [("1", "true"), ("3", "true")]


def test_nack(stoatmq: StoatMQ, client: StompClient) -> None:
    member = join(stoatmq, prefetch_count=1)
    client.fill(STORE, numbered(2))
    member.nack(member.message())
    again = member.message()
    assert again["sequence"] == "1"
    member.nack(again, requeue=False)
    member.disconnect()
    assert left_for(stoatmq) == [2]
    assert sequences_of(drain(stoatmq, STORE, start_from="first"))[:2] == [1, 2]


@pytest.mark.threads
def test_the_position_and_its_holes_survive_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    member = join(stoatmq)
    stoatmq.connect_stomp().fill(STORE, numbered(8))
    for message in member.messages(8):
        if message["sequence"] in {"1", "2", "4", "7"}:
            member.ack(message)
    restart(stoatmq)
    restart(stoatmq)
    assert left_for(stoatmq, start="first") == [3, 5, 6, 8]


@pytest.mark.threads
def test_a_group_that_read_nothing_survives_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    stoatmq.connect_stomp().send(STORE)
    join(stoatmq)
    restart(stoatmq)
    stoatmq.connect_stomp().send(STORE)
    assert left_for(stoatmq) == [2]


@pytest.mark.threads
def test_auto_ack_is_saved_by_disconnect(stoatmq: StoatMQ, restart: Restart) -> None:
    stoatmq.connect_stomp().fill(STORE, numbered(3))
    assert left_for(stoatmq, start="first") == [1, 2, 3]
    restart(stoatmq)
    assert left_for(stoatmq, start="first") == []


def test_deleting_the_stream_forgets_its_groups(stoatmq: StoatMQ, client: StompClient) -> None:
    client.fill(STORE, numbered(3))
    left_for(stoatmq, start="first")
    stoatmq.connect().channel().call("queue.delete", queue="store.orders")
    client.fill(STORE, numbered(2))
    stoatmq.restart(kill=True)
    assert left_for(stoatmq, start="first") == [1, 2]
