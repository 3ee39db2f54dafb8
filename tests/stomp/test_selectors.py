"""Selectors on each kind of destination. tests/unit goes through the language itself."""

from typing import Any

import pytest

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.channel import Channel
from tests.harness.fields import Field
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import END, Restart, StartStomp, drain_bodies, sequences_of

pytestmark = pytest.mark.stoatmq_only

FRUIT: dict[str, dict[str, Any]] = {
    "apple": {"colour": "red", "weight": 150, "priority": 7, "correlation_id": "a"},
    "lime": {"colour": "green", "weight": 44.5, "note": "it's 100%", "type": "citrus"},
    "plum": {"colour": "Red", "weight": "unknown"},
    "pip": {},
}
SELECTIONS = {
    "colour = 'red'": "apple",
    "colour <> 'red'": "lime plum",
    "NOT colour = 'red'": "lime plum",
    "colour is null": "pip",
    "colour IN ('red', 'green')": "apple lime",
    "colour NOT IN ('red', 'green')": "plum",
    "colour LIKE '_ed'": "apple plum",
    "note LIKE '%''s 100!%' ESCAPE '!'": "lime",
    "weight > 50": "apple",
    "weight = 150.0": "apple",
    "weight BETWEEN 44.5 AND 150": "apple lime",
    "weight * 2 + 1 = 90": "lime",
    "weight > 50 OR colour = 'Red' AND note IS NULL": "apple plum",
    "(weight > 50 OR colour = 'green') AND note IS NOT NULL": "lime",
    "JMSPriority > 4 AND JMSCorrelationID = 'a'": "apple",
    "type = 'citrus'": "lime",
    "Colour = 'red'": "",
    "TRUE": "apple lime plum pip",
}


def test_what_each_selector_picks(client: StompClient, topic: str) -> None:
    for selector in SELECTIONS:
        client.subscribe(topic, id=selector, selector=selector)
    for fruit, headers in FRUIT.items():
        client.send(topic, fruit.encode(), **headers)
    client.round_trip()
    picked: dict[str, list[str]] = {selector: [] for selector in SELECTIONS}
    for message in client.inbox:
        picked[message["subscription"]].append(message.body.decode())
    assert {selector: " ".join(fruits) for selector, fruits in picked.items()} == SELECTIONS


def test_typed_headers_from_amqp(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue, selector="urgent AND size > 9")
    for urgent, size in [(False, 10), (True, Field("B", 9)), (True, Field("d", 9.5))]:
        channel.publish("", name, headers={"urgent": urgent, "size": size})
    assert client.message()["size"] == "9.5"


@pytest.mark.parametrize(
    "selector", ["colour =", "colour = 'red", "(a = 1", "a == 1", "a = 1 b", "a IN ()", "1 + 2"]
)
def test_an_invalid_selector_is_an_error(client: StompClient, queue: str, selector: str) -> None:
    with client.refused(cause="selector"):
        client.subscribe(queue, selector=selector)


@pytest.mark.parametrize(
    ("at_limit", "past_it"),
    [
        ("a =" + "1".rjust(4093), "a =" + "1".rjust(4094)),
        ("(" * 32 + "a = 1" + ")" * 32, "(" * 33 + "a = 1" + ")" * 33),
        ("NOT " * 32 + "a = 1", "NOT " * 33 + "a = 1"),
    ],
    ids=["length", "parentheses", "negations"],
)
def test_a_selector_is_limited(
    client: StompClient, queue: str, at_limit: str, past_it: str
) -> None:
    client.subscribe(queue, selector=at_limit)
    client.send(queue, b"body", a=1)
    assert client.message().body == b"body"
    with client.refused(cause="selector"):
        client.subscribe(queue, selector=past_it)


def test_in_a_queue_the_rest_stays_for_others(
    stoatmq: StoatMQ, client: StompClient, queue: str
) -> None:
    client.subscribe(queue, selector="n = 1 OR n = 3")
    for number in range(5):
        client.send(queue, b"%d" % number, n=number)
    assert client.bodies(2) == [b"1", b"3"]
    client.disconnect()
    assert drain_bodies(stoatmq, queue) == [b"0", b"2", b"4"]


def test_a_requeued_message_reaches_a_selector_that_had_passed_it(
    stoatmq: StoatMQ, client: StompClient, queue: str
) -> None:
    holder = stoatmq.connect_stomp()
    holder.subscribe(queue, ack="client", prefetch_count=1)
    client.send(queue, b"held", colour="red")
    holder.message()
    client.send(queue, b"other", colour="green")
    client.send(queue, END, colour="red")
    client.subscribe(queue, selector="colour = 'red'")
    assert client.message().body == END
    holder.disconnect()
    assert client.message().body == b"held"


def test_in_a_stream(client: StompClient) -> None:
    for number in range(1, 7):
        client.send("/store/a", n=number)
    client.subscribe("/store/a", start_from="first", selector="n IN ('2', '5', '8')")
    for number in range(7, 10):
        client.send("/store/a", n=number)
    assert sequences_of(client.messages(3)) == [2, 5, 8]


def fill_backlog(server: StoatMQ, count: int, size: int) -> None:
    client = server.connect_stomp()
    client.write_all(
        client.encode("SEND", None, sized_body(n, size), destination="/queue/a", lane=n % 1000)
        for n in range(count)
    )
    client.disconnect()


def take(server: StoatMQ, selector: str | None, numbers: list[int], size: int) -> None:
    client = server.connect_stomp()
    client.subscribe("/queue/a", selector=selector, ack="client", prefetch_count=200)
    for index, number in enumerate(numbers, start=1):
        message = client.message()
        check_body(message.body, number, size)
        if index % 100 == 0 or index == len(numbers):
            client.post("ACK", client.naming(message))
    assert client.pending() == []
    client.disconnect()


@pytest.mark.threads
def test_over_a_backlog_on_disk(stoatmq: StoatMQ, restart: Restart) -> None:
    count = 30_000
    fill_backlog(stoatmq, count, KIB)
    take(stoatmq, "lane = 999", list(range(999, count, 1000)), KIB)
    restart(stoatmq)
    take(stoatmq, "lane >= 998", list(range(998, count, 1000)), KIB)
    restart(stoatmq)
    take(stoatmq, None, [number for number in range(count) if number % 1000 < 998], KIB)


@pytest.mark.measures_memory
def test_passing_over_a_backlog_costs_bounded_memory(start_stomp: StartStomp) -> None:
    server = start_stomp({"database": {"wal_segment_size": "32MiB"}})
    fill_backlog(server, 4000, 100 * KIB)
    take(server, "lane = 999", [999, 1999, 2999, 3999], 100 * KIB)
    assert server.peak_rss_bytes() < 200 * MIB
