"""Topic matching."""

import random

import pytest

from tests.harness.channel import Channel

KEYS = ["", ".", "a", "b", "a.", ".a", "a.b", "a..b", "a.b.c", "a.b.b.c", "ab", "*", "#"]


def words_of(key: str) -> list[str]:
    return key.split(".") if key else []


def matches(pattern: list[str], words: list[str]) -> bool:
    """The definition, for the broker's trie to agree with."""
    if not pattern:
        return not words
    if pattern[0] == "#":
        return any(matches(pattern[1:], words[skip:]) for skip in range(len(words) + 1))
    return bool(words) and pattern[0] in {"*", words[0]} and matches(pattern[1:], words[1:])


def routed_keys(channel: Channel, queue: str) -> list[str]:
    return [message.routing_key for message in channel.drain(queue)]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("", [""]),
        ("#", KEYS),
        ("#.#", KEYS),
        ("*", ["a", "b", "ab", "*", "#"]),
        ("*.*", [".", "a.", ".a", "a.b"]),
        ("*.#", KEYS[1:]),
        (".", ["."]),
        ("a", ["a"]),
        ("a.", ["a."]),
        ("a.*", ["a.", "a.b"]),
        ("a.#", ["a", "a.", "a.b", "a..b", "a.b.c", "a.b.b.c"]),
        ("#.b", ["b", "a.b", "a..b"]),
        ("a.*.b", ["a..b"]),
        ("a.#.c", ["a.b.c", "a.b.b.c"]),
        ("#.b.#", ["b", "a.b", "a..b", "a.b.c", "a.b.b.c"]),
        ("a*", []),
        ("a#", []),
    ],
)
def test_a_pattern(channel: Channel, pattern: str, matched: list[str]) -> None:
    exchange = channel.declare_exchange("topic")
    queue = channel.bound_queue(exchange, pattern)
    for key in KEYS:
        channel.publish(exchange, key)
    assert routed_keys(channel, queue) == matched


def test_random_bindings_come_and_go(channel: Channel, seed: int) -> None:
    rng = random.Random(seed)
    exchange = channel.declare_exchange("topic")
    patterns: dict[str, set[str]] = {channel.declare_queue(): set() for _ in range(6)}
    for _ in range(8):
        for queue, bound in patterns.items():
            for pattern in rng.sample(sorted(bound), len(bound) // 2):
                channel.unbind(queue, exchange, pattern)
                bound.remove(pattern)
            for _ in range(2):
                pattern = ".".join(rng.choices("aabbc**#", k=rng.randint(1, 4)))
                channel.bind(queue, exchange, pattern)
                bound.add(pattern)
        keys = [".".join(rng.choices("abc", k=rng.randint(0, 5))) for _ in range(20)]
        for key in keys:
            channel.publish(exchange, key)
        for queue, bound in patterns.items():
            wanted = [k for k in keys if any(matches(words_of(p), words_of(k)) for p in bound)]
            assert routed_keys(channel, queue) == wanted, bound


def test_the_longest_key(channel: Channel) -> None:
    exchange = channel.declare_exchange("topic")
    key = "." * 255
    queues = [channel.bound_queue(exchange, pattern) for pattern in (key, "#", "*.#.*")]
    channel.publish(exchange, key)
    for queue in queues:
        assert routed_keys(channel, queue) == [key]


@pytest.mark.stoatmq_only
def test_many_hashes_do_not_make_matching_exponential(channel: Channel) -> None:
    exchange = channel.declare_exchange("topic")
    queue = channel.bound_queue(exchange, "#.a." * 40 + "z")
    channel.publish(exchange, "a." * 120 + "y")
    channel.publish(exchange, "a." * 120 + "z")
    assert routed_keys(channel, queue) == ["a." * 120 + "z"]
