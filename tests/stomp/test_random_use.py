"""Subscribers come, go and answer at random, and each message is still settled exactly once."""

import random
from dataclasses import dataclass, field

import pytest

from tests.harness.bodies import KIB, check_body, number_of, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import Frame
from tests.stomp.steps import StartStomp, drain_bodies

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

STEPS = 400
LANES = 4
SIZES = [8, 100, 100, 2 * KIB, 40 * KIB]


@dataclass
class Subscriber:
    client: StompClient
    lane: int | None
    is_cumulative: bool
    prefetch: int
    held: dict[int, Frame] = field(default_factory=dict)


class Model:
    """Does to the broker what it notes down."""

    def __init__(self, server: StoatMQ, destination: str, rng: random.Random) -> None:
        self.server, self.destination, self.rng = server, destination, rng
        self.group = "g" if destination.startswith("/store/") else None
        self.sent = 0
        self.unsettled: set[int] = set()
        self.transient: set[int] = set()
        self.subscribers: list[Subscriber] = []

    def send(self) -> None:
        client = self.server.connect_stomp()
        for number in range(self.sent, self.sent + self.rng.choice([1, 10, 200])):
            persistent = self.rng.random() < 0.8
            headers = {"lane": number % LANES, "persistent": persistent}
            client.post("SEND", headers, body_for(number), destination=self.destination)
            self.unsettled.add(number)
            if not persistent and not self.group:
                self.transient.add(number)
            self.sent += 1
        client.disconnect()

    def join(self) -> None:
        lane = self.rng.choice([None, *range(LANES)])
        ack = self.rng.choice(["client", "client-individual"])
        prefetch = self.rng.choice([1, 20, 300])
        client = self.server.connect_stomp()
        client.subscribe(self.destination, self._terms(lane), ack=ack, prefetch_count=prefetch)
        self.subscribers.append(Subscriber(client, lane, ack == "client", prefetch))

    def answer(self) -> None:
        subscriber = self.rng.choice(self.subscribers)
        self._take_deliveries(subscriber)
        if not (held := list(subscriber.held)):
            return
        command = self.rng.choice(["ACK", "ACK", "NACK"])
        count = self.rng.randint(1, len(held))
        covered = held[:count] if subscriber.is_cumulative else self.rng.sample(held, count)
        messages = [subscriber.held.pop(number) for number in covered]
        client = subscriber.client
        for message in messages[-1:] if subscriber.is_cumulative else messages:
            client.post(command, client.naming(message))
        client.round_trip()
        if command == "ACK":
            self.unsettled -= set(covered)

    def leave(self) -> None:
        self.subscribers.pop(self.rng.randrange(len(self.subscribers))).client.disconnect()

    def restart(self) -> None:
        self.server.restart(kill=self.rng.random() < 0.5)
        self.server.drop_connections()
        self.subscribers.clear()
        self.unsettled -= self.transient

    def check_the_rest(self) -> None:
        while self.subscribers:
            self.leave()
        client = self.server.connect_stomp()
        client.subscribe(self.destination, self._terms(0))
        wanted = sorted(number for number in self.unsettled if number % LANES == 0)
        assert [number_of(body) for body in client.bodies(len(wanted))] == wanted
        client.disconnect()
        rest = drain_bodies(self.server, self.destination, headers=self._terms(None))
        assert [number_of(body) for body in rest] == sorted(self.unsettled - set(wanted))

    def _terms(self, lane: int | None) -> dict[str, object]:
        return {
            "selector": None if lane is None else f"lane = {lane}",
            "group": self.group,
            "start-from": self.group and "first",
        }

    def _take_deliveries(self, subscriber: Subscriber) -> None:
        subscriber.client.round_trip()
        while subscriber.client.inbox:
            message = subscriber.client.message()
            number = number_of(message.body)
            check_body(message.body, number, SIZES[number % len(SIZES)])
            assert number in self.unsettled, f"{number} came again after it was settled"
            assert not any(number in other.held for other in self.subscribers), number
            assert subscriber.lane in {None, number % LANES}
            subscriber.held[number] = message
        assert len(subscriber.held) <= subscriber.prefetch


def body_for(number: int) -> bytes:
    return sized_body(number, SIZES[number % len(SIZES)])


@pytest.mark.parametrize("destination", ["/queue/a", "/store/a"])
def test_random_use(start_stomp: StartStomp, seed: int, destination: str) -> None:
    rng = random.Random(f"{seed} {destination}")
    model = Model(start_stomp(queue_ack_timeout_seconds=3600), destination, rng)
    weights = {model.send: 15, model.join: 12, model.answer: 60, model.leave: 8, model.restart: 2}
    for step in rng.choices(list(weights), list(weights.values()), k=STEPS):
        if not model.subscribers:
            model.join()
        step()
    model.check_the_rest()
