"""Heart-beats in both directions."""

import time

import pytest

from tests.harness.broker import Broker
from tests.harness.stoatmq import StoatMQ
from tests.stomp.steps import StartStomp, let_time_pass


def test_the_broker_sends_them_when_asked(
    broker: Broker, start_stomp: StartStomp, on_rabbitmq: bool
) -> None:
    server = broker if on_rabbitmq else start_stomp(heartbeat_ms=100)
    client = server.connect_stomp(heart_beat="0,100")
    for _ in range(3):
        client.read_heartbeat()
    client.round_trip()


@pytest.mark.stoatmq_only
def test_ten_seconds_are_advertised_by_default(stoatmq: StoatMQ) -> None:
    assert stoatmq.dial_stomp().handshake(heart_beat="1,60000")["heart-beat"] == "10000,10000"


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(("ours_ms", "theirs_ms"), [(400, 10), (10, 400)])
def test_silence_for_twice_the_longer_interval_is_the_end(
    start_stomp: StartStomp, ours_ms: int, theirs_ms: int
) -> None:
    server = start_stomp(heartbeat_ms=ours_ms)
    started = time.monotonic()
    client = server.dial_stomp()
    assert client.handshake(heart_beat=f"{theirs_ms},0")["heart-beat"] == f"{ours_ms},{ours_ms}"
    client.read_to_end()
    assert time.monotonic() - started > 0.75


@pytest.mark.stoatmq_only
def test_only_the_silent_client_that_promised_them_is_closed(start_stomp: StartStomp) -> None:
    server = start_stomp(heartbeat_ms=50)
    unwatched = [server.connect_stomp(heart_beat=offer) for offer in (None, "0,0", "0,50")]
    beating, talking, silent = (server.connect_stomp(heart_beat="500,50") for _ in range(3))
    while not silent.has_ended():
        beating.read_heartbeat()
        beating.write(b"\n")
        talking.round_trip()
    for client in (beating, talking, *unwatched):
        client.round_trip()


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(("ours_ms", "offer"), [(0, "10,10"), (10, None), (10, "0,0")])
def test_either_side_can_turn_them_off(
    start_stomp: StartStomp, ours_ms: int, offer: str | None
) -> None:
    server = start_stomp(heartbeat_ms=ours_ms)
    client = server.connect_stomp(heart_beat=offer)
    let_time_pass(server, 0.2)
    client.post("DISCONNECT", receipt="bye")
    assert client.read_to_end().startswith(b"RECEIPT\n")


@pytest.mark.stoatmq_only
def test_the_clock_stops_while_the_broker_does_not_read(start_stomp: StartStomp) -> None:
    """A stalled subscriber holds the publisher up for longer than it may be silent."""
    server = start_stomp(heartbeat_ms=300)
    server.connect_stomp().subscribe("/topic/news")
    publisher = server.connect_stomp(heart_beat="300,0")
    publisher.fill("/topic/news", (bytes(10_000) for _ in range(3000)))
    publisher.round_trip()


@pytest.mark.differs(reason="RabbitMQ fails without saying why")
@pytest.mark.parametrize("offer", ["", "10", "a,b", "-1,0", "1,2,3"])
def test_a_malformed_offer_is_an_error(broker: Broker, offer: str) -> None:
    client = broker.dial_stomp()
    with client.refused(cause="heart-beat"):
        client.handshake(heart_beat=offer)
