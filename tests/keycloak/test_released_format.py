"""Every release goes on from the cursors and the event ids that a released one stored.

`format-1-events.tar.xz` is never made again: it is what `fill` left. The first three events are in
its checkpoint, and the others only in its log.
"""

import tarfile
from pathlib import Path

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.keycloak.mock_keycloak import EVENTS, MockKeycloak
from tests.keycloak.steps import (
    REPEAT,
    Start,
    drain_ids,
    event,
    polling,
    post,
    post_all,
    wait_for_feed,
)

pytestmark = pytest.mark.stoatmq_only

ARCHIVE = Path(__file__).with_name("format-1-events.tar.xz")
PAST_MS = 1_700_000_000_000
OVERLAP = "2s"
ROUNDS = [{"first": 0, "second": 5000}, {"third": 6000}]


def add(keycloak: MockKeycloak, offsets_ms: dict[str, int]) -> None:
    for name, offset_ms in offsets_ms.items():
        keycloak.add(id=name, time=PAST_MS + offset_ms)


def fill(keycloak: MockKeycloak, start_polling: Start) -> StoatMQ:
    server: StoatMQ = start_polling(overlap=OVERLAP)
    for number, offsets_ms in enumerate(ROUNDS):
        add(keycloak, offsets_ms)
        wait_for_feed(server, taken=len(offsets_ms))
        keycloak.wait_for_requests(EVENTS, 2)
        post_all(server, event(f"posted-{number}"))
        if number == 0:
            server.restart()
    server.kill()
    return server


def test_format_1_with_events(keycloak: MockKeycloak, make: Start) -> None:
    add(keycloak, ROUNDS[0] | ROUNDS[1] | {"late": 5500})
    server = make(keycloak=polling(keycloak, overlap=OVERLAP))
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(server.data_dir)
    server.start()

    wait_for_feed(server, taken=1)
    assert keycloak.asked(EVENTS)[0].query["dateFrom"] == str(PAST_MS + 4000)
    assert [post(server, event(name)) for name in ("posted-0", "posted-1")] == [REPEAT, REPEAT]
    assert drain_ids(server) == ["first", "second", "posted-0", "third", "posted-1", "late"]
