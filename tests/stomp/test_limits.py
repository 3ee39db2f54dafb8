"""Each limit allows itself, and gives its exact ERROR one step further."""

from collections.abc import Callable

import pytest

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import encode_frame
from tests.stomp.steps import StartStomp, drain

pytestmark = pytest.mark.stoatmq_only

TOO_LARGE = "frame too large"
BASE: list[tuple[str, object]] = [("destination", "/queue/a"), ("receipt", "sent")]


def with_headers(count: int) -> bytes:
    return encode_frame("SEND", BASE + [("priority", 1)] * (count - len(BASE)))


def with_head_size(size: int) -> bytes:
    """The escapes show that it is the size on the wire that counts."""
    headers = [*BASE, ("a", ":" * 2000)]
    missing = size - (len(encode_frame("SEND", [*headers, ("b", ""), ("c", "")])) - 1)
    return encode_frame("SEND", [*headers, ("b", "b" * 2000), ("c", "c" * (missing - 2000))])


def with_tags(count: int) -> bytes:
    known = [("content-type", "text/plain"), ("persistent", True), ("correlation-id", 1)]
    return encode_frame("SEND", [*BASE, *known, *((f"tag{n}", n) for n in range(count))])


def with_tag_size(size: int) -> bytes:
    return encode_frame("SEND", [*BASE, ("tag", "é" * 100 + "v" * (size - 200))])


def with_tag_name_size(size: int) -> bytes:
    return encode_frame("SEND", [*BASE, ("n" * size, "value")])


@pytest.mark.parametrize(
    ("make_frame", "limit"),
    [
        (with_headers, 64),
        (with_head_size, 8192),
        (with_tags, 32),
        (with_tag_size, 4096),
        (with_tag_name_size, 255),
    ],
)
def test_a_fixed_limit(
    stoatmq: StoatMQ, client: StompClient, make_frame: Callable[[int], bytes], limit: int
) -> None:
    client.write(make_frame(limit))
    assert client.receipt() == "sent"
    with client.refused(TOO_LARGE, cause=str(limit)) as error:
        client.write(make_frame(limit + 1))
    assert error["receipt-id"] == "sent"
    assert len(drain(stoatmq, "/queue/a")) == 1


@pytest.mark.parametrize("command", ["SEND", "SUBSCRIBE"])
@pytest.mark.parametrize("prefix", ["/queue/", "/topic/", "/store/", ""])
def test_the_destination(client: StompClient, command: str, prefix: str) -> None:
    client.call(command, destination=prefix.ljust(512, "n"), id="1")
    with client.refused("invalid destination", cause="512"):
        client.call(command, destination=prefix.ljust(513, "n"), id="2")


@pytest.mark.parametrize(
    ("command", "destination", "cause"),
    [("SUBSCRIBE", "/queue/a", "subscriptions"), ("SEND", "/reply/{}", "temporary queues")],
)
def test_what_one_connection_may_hold(
    client: StompClient, command: str, destination: str, cause: str
) -> None:
    client.write_all(
        client.encode(command, destination=destination.format(n), id=n) for n in range(65_535)
    )
    client.round_trip()
    with client.refused("limit reached", cause):
        client.call(command, destination=destination.format("extra"), id="extra")


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("limit", [1, 1000, MIB])
def test_the_body(start_stomp: StartStomp, has_length: bool, limit: int) -> None:
    server = start_stomp(max_body_size=limit)
    client = server.connect_stomp()
    headers = {} if has_length else {"content-length": None}
    client.send("/queue/a", b"b" * limit, headers)
    with client.refused(TOO_LARGE, cause=str(limit)):
        client.send("/queue/a", b"b" * (limit + 1), headers)
    assert server.connect().channel().drain_bodies("a") == [b"b" * limit]


def test_the_default_body_limit(client: StompClient) -> None:
    size = 100 * MIB
    client.subscribe("/topic/a")
    client.send("/topic/a", sized_body(1, size), persistent=False)
    check_body(client.message().body, 1, size)
    with client.refused(TOO_LARGE):
        client.write(b"SEND\ndestination:/topic/a\ncontent-length:%d\n\n" % (size + 1))


@pytest.mark.parametrize(
    "start",
    [
        b"SEND\ndestination:/queue/a\ncontent-length:1001\n\n",
        b"SEND\ndestination:/queue/a\ncontent-length:99999999999999999999999\n\n",
        b"SEND\ndestination:/queue/a\n\n" + b"b" * 1001,
        b"SEND\n" + b"a:b\n" * 65,
        b"SEND\ntag:" + b"v" * 8192,
        b"S" * 8193,
    ],
    ids=["length", "huge length", "body", "headers", "header", "command"],
)
@pytest.mark.parametrize("is_connected", [True, False])
def test_the_refusal_does_not_wait_for_the_end_of_the_frame(
    start_stomp: StartStomp, start: bytes, is_connected: bool
) -> None:
    server = start_stomp(max_body_size=1000)
    client = server.connect_stomp() if is_connected else server.dial_stomp()
    with client.refused(TOO_LARGE):
        client.write(start)


def test_a_client_that_goes_on_sending_can_still_read_the_error(start_stomp: StartStomp) -> None:
    client = start_stomp(max_body_size=KIB).connect_stomp()
    with client.refused(TOO_LARGE):
        client.send("/queue/a", bytes(30 * MIB))


@pytest.mark.measures_memory
def test_neither_the_excess_nor_an_announcement_costs_memory(stoatmq: StoatMQ) -> None:
    before = stoatmq.peak_rss_bytes()
    for _ in range(20):
        head = b"SEND\ndestination:/queue/a\ncontent-length:%d\n\n" % (100 * MIB)
        stoatmq.connect_stomp().write(head)
    client = stoatmq.connect_stomp()
    with client.refused(TOO_LARGE):
        client.send("/queue/a", bytes(100 * MIB + 1))
    assert stoatmq.peak_rss_bytes() - before < 30 * MIB


@pytest.mark.measures_memory
def test_a_large_frame_before_connect_costs_no_memory(stoatmq: StoatMQ) -> None:
    before = stoatmq.peak_rss_bytes()
    client = stoatmq.dial_stomp()
    with client.refused():
        client.send("/queue/a", bytes(60 * MIB))
    assert stoatmq.peak_rss_bytes() - before < 30 * MIB


@pytest.mark.measures_memory
def test_unread_receipts_cost_bounded_memory(stoatmq: StoatMQ, client: StompClient) -> None:
    frames = client.encode("SEND", destination="/topic/a", receipt="r" * 8000) * 100
    # The time-out is how this client learns that the broker has stopped reading from it.
    client.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        client.write_all([frames] * 500)
    stoatmq.connect_stomp().round_trip()
    assert stoatmq.peak_rss_bytes() < 200 * MIB
