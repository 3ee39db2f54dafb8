"""Heartbeats at the interval that the client chose."""

import time

import pytest

from tests.harness import frames
from tests.harness.broker import Broker
from tests.harness.errors import Disconnected

HEARTBEAT = frames.frame(frames.HEARTBEAT, 0)


def test_only_the_silent_client_that_asked_for_heartbeats_is_dropped(broker: Broker) -> None:
    unwatched = broker.connect(heartbeat=0)
    lively = broker.connect(heartbeat=1)
    silent = broker.connect(heartbeat=1)
    # No sooner than the shortest time-out of either broker, which is two intervals.
    earliest_drop = time.monotonic() + 1.5

    while not silent.has_ended():
        assert lively.read_frame() == (frames.HEARTBEAT, 0, b"")
        lively.write(HEARTBEAT)

    assert time.monotonic() > earliest_drop
    with pytest.raises(Disconnected):
        silent.wait_for_close()
    lively.channel().round_trip()
    unwatched.write(frames.method_frame(1, "channel.open"))
    assert unwatched.read_frame()[0] == frames.METHOD


def test_a_heartbeat_may_come_between_the_frames_of_a_message(broker: Broker, queue: str) -> None:
    channel = broker.connect().channel()
    parts = [
        frames.method_frame(channel.number, "basic.publish", routing_key=queue),
        frames.header_frame(channel.number, 2),
        frames.frame(frames.BODY, channel.number, b"a"),
        frames.frame(frames.BODY, channel.number, b"b"),
    ]
    channel.connection.write(HEARTBEAT.join(parts))
    assert channel.get(queue).body == b"ab"
