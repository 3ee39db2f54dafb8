"""Routes to real brokers, and what is found in those."""

import json
import subprocess
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tests.harness.accounts import Account
from tests.harness.admin_api import route_status
from tests.harness.broker import Broker
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import Frame
from tests.harness.waiting import wait_until

from .realms import Event, type_of
from .wiretap import Tap, stomp_heads

REMOTES = ("rabbitmq", "activemq", "artemis", "stoatmq")
FORWARDER = Account("forwarder", "forwarder-password")
LIMITED = Account("limited", "limited-password", segment="success")
ACCOUNTS = (FORWARDER, LIMITED)
# Longer than the longest back-off.
RECOVERY_S = 60
_END = b"the end"

Status = dict[str, Any]
Forward = Callable[..., StoatMQ]


def route_to(
    remote: Broker, destination: str, account: Account = FORWARDER, **more: Any
) -> dict[str, Any]:
    address = {"kind": "stomp", "host": remote.host, "port": remote.stomp_port}
    login = {"username": account.name, "password": account.password}
    return {"destination": address | login | {"destination": destination} | more}


def wait_for_route(
    server: StoatMQ, name: str, condition: Callable[[Status], object] = bool, **fields: object
) -> Status:
    """Until its status has `fields` and meets `condition`."""
    status: Status = {}

    def is_met() -> bool:
        status.update(route_status(server, name))
        return fields.items() <= status.items() and bool(condition(status))

    try:
        wait_until(is_met, f"route {name} to have {fields or 'a condition met'}", RECOVERY_S)
    except TimeoutError as error:
        error.add_note(f"Its status: {status}")
        raise
    return status


def complaints(server: StoatMQ, words: str) -> list[str]:
    """The lines of the log that have `words` in some field."""
    lines = server.log.split("\n")[:-1]
    return [line for line in lines if words in " ".join(map(str, json.loads(line).values()))]


def check(server: StoatMQ, *options: str, status: int) -> str:
    """Runs `keycloak check` with the settings of `server`, and returns its report."""
    command = [server.binary, "keycloak", "check", "--config", server.write_config()]
    outcome = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    assert outcome.returncode == status, outcome
    return outcome.stdout


class Reader:
    """A subscriber at a remote broker. `name` is as a template renders it, with plain slashes."""

    def __init__(self, remote: Broker, prefix: str, name: str, port: int | None = None) -> None:
        is_escaped = remote.product == "RabbitMQ"
        self._destination = prefix + (name.replace("/", "%2F") if is_escaped else name)
        self._client = remote.dial_stomp() if port is None else StompClient(remote.host, port)
        self._client.handshake()
        self._client.socket.settimeout(RECOVERY_S)
        self._client.subscribe(self._destination)
        self._frames: list[Frame] = []

    def wait_for(self, events: Sequence[Event]) -> None:
        missing = {event["id"] for event in events} - {frame["event-id"] for frame in self._frames}
        while missing:
            try:
                self._frames.append(frame := self._client.message())
            except TimeoutError:
                raise AssertionError(f"{self._destination} never got {missing}") from None
            missing.discard(frame["event-id"])

    def finish(self) -> list[Frame]:
        """Everything that the destination has been given."""
        self._client.send(self._destination, _END, persistent=True)
        while (frame := self._client.message()).body != _END:
            self._frames.append(frame)
        self._client.drop()
        return self._frames


def arrivals(
    server: StoatMQ,
    route: str,
    reader: Reader,
    events: Sequence[Event],
    may_be_late: Collection[str] = (),
) -> list[Frame]:
    """Requires `events` and no others, in order and in their right form. Some may be repeated."""
    reader.wait_for(events)
    wait_for_route(server, route, backlog=0, in_flight=0)
    frames = reader.finish()
    expected = {event["id"]: event for event in events}
    for frame in frames:
        assert frame["event-id"] in expected, frame.body
        _check_form(frame, expected[frame["event-id"]])

    arrived = set(may_be_late)
    for frame in frames:
        overtaken = _predecessors(expected[frame["event-id"]], events) - arrived
        assert not overtaken, f"through route {route}, {frame['event-id']} overtook {overtaken}"
        arrived.add(frame["event-id"])
    return frames


def check_sending(tap: Tap, events: Sequence[Event]) -> set[str]:
    """Requires that all before an event had a receipt, or went ahead of it on its connection.

    Returns the ids that were sent more than once.
    """
    by_id = {event["id"]: event for event in events}
    counts: Counter[str] = Counter()
    receipted: set[str] = set()
    for number, talk in enumerate(tap.conversations):
        sends = stomp_heads(talk.sent, "SEND")
        ahead = set(receipted)
        for name in (send["event-id"] for send in sends):
            skipped = _predecessors(by_id[name], events) - ahead
            assert not skipped, f"on connection {number}, {name} was sent ahead of {skipped}"
            ahead.add(name)
            counts[name] += 1
        receipts = {frame["receipt-id"] for frame in stomp_heads(talk.answered, "RECEIPT")}
        receipted |= {send["event-id"] for send in sends if send["receipt"] in receipts}
    assert receipted == by_id.keys()
    return {name for name, count in counts.items() if count > 1}


def _predecessors(event: Event, events: Sequence[Event]) -> set[str]:
    """The ids of those that are older, and of its realm and kind."""
    return {
        other["id"]
        for other in events
        if other["time"] < event["time"]
        and (other["realmName"], "type" in other) == (event["realmName"], "type" in event)
    }


def _check_form(frame: Frame, event: Event) -> None:
    body = json.loads(frame.body)
    assert body == event
    assert frame.body.decode() == json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    is_admin = "operationType" in event
    headers = {
        "content-type": "application/json",
        "content-length": str(len(frame.body)),
        "persistent": "true",
        "event-type": type_of(event),
        "eventtype": type_of(event),
        "event-kind": "ADMIN_EVENT" if is_admin else "USER_EVENT",
        "eventkind": "ADMIN_EVENT" if is_admin else "EVENT",
        "_AMQ_DUPL_ID": event["id"],
    }
    assert {name: frame.headers.get(name) for name in headers} == headers
