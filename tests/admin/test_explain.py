"""Explaining a route: the words, and that they agree with what a publish does."""

import random
from typing import Any

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import Channel
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.stoatmq_only

BINDINGS_MAX = 500
TYPES = ("direct", "topic", "topic", "headers", "fanout", "x-consistent-hash")


def explain(api: Api, exchange: str, key: str = "", **more: Any) -> Any:
    return api.post(at("exchanges", "/", exchange, "explain"), {"routing_key": key, **more})


def test_each_binding_says_why(api: Api, channel: Channel, queue: str) -> None:
    def reason(kind: str, bound: Any, key: str = "", **headers: Any) -> tuple[bool, str]:
        exchange = channel.declare_exchange(kind)
        channel.bind(queue, exchange, *(("", bound) if kind == "headers" else (bound,)))
        answer = explain(api, exchange, key, headers=headers)
        (binding,) = answer["bindings"]
        assert (binding["source"], binding["destination"]) == (exchange, queue)
        assert answer["queues"] == [queue] * binding["matches"]
        return binding["matches"], binding["reason"]

    misses = {
        "must be exactly 'a', and is 'b'": reason("direct", "a", "b"),
        "upper and lower case differ": reason("direct", "Order", "order"),
        "a blank at an end": reason("direct", "a ", "a"),
        "wildcards only in a topic exchange": reason("direct", "a.*", "a.b"),
        "nor does a key in CC or BCC": reason("direct", "a", "b", CC=["c"]),
        "word 2 is 'eu', not 'us'": reason("topic", "order.us.*", "order.eu.new"),
        "no word 3, for the '*'": reason("topic", "order.us.*", "order.us"),
        "'new.x' is left over": reason("topic", "order.*", "order.us.new.x"),
        "doesn't end in 'paid'": reason("topic", "order.#.paid", "order.us.new"),
        "only as whole words": reason("topic", "order*", "orders"),
        "header 'b' is missing": reason("headers", {"a": 1, "b": 2}, a=1),
        "header 'a' is 'y', not 'x'": reason("headers", {"x-match": "any", "a": "x"}, a="y"),
        "is '1' (longstr), not '1' (": reason("headers", {"a": 1}, a="1"),
        "only with any-with-x": reason("headers", {"x-match": "any", "x-a": 1}, **{"x-a": 1}),
    }
    matches = {
        "through BCC: the key is 'a'": reason("direct", "a", "b", BCC=["a"]),
        "'a.b.c' fits '#.c'": reason("topic", "#.c", "a.b.c"),
        "whatever the key": reason("fanout", "a", "b"),
        "every message matches": reason("headers", {}),
        "the hash of the key 'k'": reason("x-consistent-hash", "1", "k"),
    }
    for words, (verdict, said) in (misses | matches).items():
        assert words in said
        assert verdict == (words in matches)


def test_notes_tell_what_no_binding_does(api: Api, channel: Channel, queue: str) -> None:
    def notes(*arguments: Any, **more: Any) -> str:
        return " ".join(explain(api, *arguments, **more)["notes"])

    direct = explain(api, "amq.default", queue, headers={"CC": ["typo", queue]})
    assert direct["queues"] == [queue]
    assert [(b["source"], b["matches"]) for b in direct["bindings"]] == [("", True)]
    assert "no queue is named 'typo'" in direct["notes"][0]
    assert "has no bindings, and no alternate" in notes("amq.direct")
    assert "reaches no queue" in notes("amq.direct")
    lost = channel.declare_exchange("direct", internal=True, arguments={"alternate-exchange": "x"})
    assert "alternate exchange 'x', which doesn't exist" in notes(lost)
    assert "is internal" in notes(lost)
    slow = channel.declare_exchange("x-delayed-message", arguments={"x-delayed-type": "direct"})
    assert "keeps the message for 500 ms" in notes(slow, headers={"x-delay": 500})

    full = channel.declare_queue(arguments={"x-max-length": 0, "x-overflow": "reject-publish"})
    assert "full and rejects" in notes("amq.default", full)
    assert explain(api, "amq.default", full)["queues"] == []
    assert channel.inspect(queue).message_count == 0

    path = at("exchanges", "/", "amq.direct", "explain")
    for body in ({"routing_key": "k" * 256}, {"headers": {"CC": "k"}}, {"headers": 1}):
        assert api.status("POST", path, body) == 400
    assert api.status("POST", at("exchanges", "/", "missing", "explain"), {}) == 404


def test_of_very_many_bindings_those_that_match_come_first(api: Api, queue: str) -> None:
    ends = {"source": "amq.topic", "destination_type": "queue"}
    bindings = [ends | {"destination": queue, "routing_key": f"k.{n}"} for n in range(3000)]
    bindings.append(ends | {"destination": "last", "routing_key": "*.last"})
    api.post(at("definitions", "/"), {"queues": [{"name": "last"}], "bindings": bindings})
    answer = explain(api, "amq.topic", "k.last")
    assert (answer["queues"], answer["binding_count"]) == (["last"], 3001)
    assert [b["matches"] for b in answer["bindings"]] == [True] + [False] * (BINDINGS_MAX - 1)
    assert "Of the 3001 bindings" in answer["notes"][0]


class Topology:
    """Exchanges of every type, bound at random to queues and to each other, with cycles."""

    def __init__(self, chance: random.Random, prefix: str) -> None:
        self.chance = chance
        self.queues = [f"{prefix}q{number}" for number in range(5)]
        self.routers = {f"{prefix}x{number}": chance.choice(TYPES) for number in range(6)}
        self.exchanges = [self._exchange(name) for name in self.routers]
        self.bindings = [self._binding() for _ in range(22)]

    def words(self, *others: str) -> str:
        return ".".join(self.chance.choices(["a", "b", *others], k=self.chance.randrange(5)))

    def headers(self) -> dict[str, Any]:
        names = self.chance.sample(["h", "i", "x-j"], self.chance.randrange(4))
        return {name: self.chance.choice([1, "1", "v", True, None]) for name in names}

    def _exchange(self, name: str) -> dict[str, Any]:
        kind, chance = self.routers[name], self.chance
        arguments = {}
        if kind == "x-consistent-hash":
            arguments = chance.choice([{}, {"hash-header": "h"}, {"hash-property": "message_id"}])
        if chance.random() < 0.4:
            arguments["alternate-exchange"] = chance.choice([*self.routers, "missing"])
        if chance.random() < 0.2:
            kind, arguments["x-delayed-type"] = "x-delayed-message", kind
        return {"name": name, "type": kind, "durable": False, "arguments": arguments}

    def _binding(self) -> dict[str, Any]:
        source, router = self.chance.choice(list(self.routers.items()))
        destination = self.chance.choice([*self.queues, *self.queues, *self.routers])
        mode = self.chance.choice(["all", "any", "all-with-x", "any-with-x"])
        key = self.words("*", "#", "#") if router == "topic" else self.words()
        return {
            "source": source,
            "destination": destination,
            "destination_type": "queue" if destination in self.queues else "exchange",
            "routing_key": str(self.chance.randint(1, 3)) if "hash" in router else key,
            "arguments": self.headers() | {"x-match": mode} if router == "headers" else {},
        }

    def message(self) -> tuple[str, str, dict[str, Any]]:
        chance = self.chance
        exchange = chance.choice([*self.routers, ""])
        keys = [self.words("") if exchange else chance.choice([*self.queues, "a"]) for _ in "123"]
        directions = {"CC": keys[1:2], "BCC": keys[2:], "x-delay": 1}
        chosen = {name: value for name, value in directions.items() if chance.random() < 0.2}
        return exchange, keys[0], self.headers() | chosen

    def queues_by_verdicts(self, entrance: str, bindings: list[dict[str, Any]]) -> set[str]:
        alternates = {x["name"]: x["arguments"].get("alternate-exchange") for x in self.exchanges}
        reached, ahead = set(), [entrance]
        while ahead:
            if (name := ahead.pop()) not in reached:
                reached.add(name)
                taken = [b["destination"] for b in bindings if b["source"] == name and b["matches"]]
                ahead += taken or [alternates.get(name) or name]
        return reached & set(self.queues)


def test_explanations_agree_with_real_publishes(api: Api, channel: Channel, seed: int) -> None:
    chance = random.Random(seed)
    routed_count = 0
    for round_number in range(10):
        topology = Topology(chance, f"r{round_number}")
        queues = [{"name": name, "durable": False} for name in topology.queues]
        file = {"queues": queues, "exchanges": topology.exchanges, "bindings": topology.bindings}
        assert api.post(at("definitions", "/"), file) is None
        promised: dict[str, set[bytes]] = {name: set() for name in topology.queues}
        for number in range(40):
            exchange, key, headers = topology.message()
            answer = explain(api, exchange or "amq.default", key, headers=headers, message_id=key)
            assert len(answer["bindings"]) == answer["binding_count"]
            assert topology.queues_by_verdicts(exchange, answer["bindings"]) == {*answer["queues"]}
            body = f"{number} {exchange} {key} {headers}".encode()
            channel.publish(exchange, key, body, headers=headers, message_id=key)
            routed_count += answer["routed"]
            for name in answer["queues"]:
                promised[name].add(body)
        for name, bodies in promised.items():
            assert receive_until(channel, name, bodies) == bodies
    assert 100 < routed_count < 390


def receive_until(channel: Channel, queue: str, bodies: set[bytes]) -> set[bytes]:
    """Some are delayed."""
    received: set[bytes] = set()

    def has_all() -> bool:
        received.update(channel.drain_bodies(queue))
        return received >= bodies

    wait_until(has_all, f"what was promised to {queue}")
    return received
