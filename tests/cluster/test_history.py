"""The fault test's checker finds what it is there to find."""

import pytest

from tests.cluster.history import Deliveries, History, Mark, check_sightings

pytestmark = pytest.mark.stoatmq_only


def marks(text: str) -> list[Mark]:
    return [Mark(*map(int, word.split("."))) for word in text.split()]


@pytest.mark.parametrize(
    ("held", "verdicts"),
    [
        ("1.0 1.1 2.0 2.1", []),
        ("1.0 1.1 1.2 1.3 2.0 2.1 2.2", []),
        ("1.0 1.1 2.0 1.2 2.1", []),
        ("1.0 2.0 2.1", ["lost"]),
        ("1.1 1.2 2.0 2.1", ["lost"]),
        ("1.0 1.1", ["lost"]),
        ("1.1 1.0 2.0 2.1", ["out of order"]),
        ("1.0 2.0 1.1 2.1", ["out of order"]),
        ("1.0 1.1 1.3 1.2 2.0 2.1", ["out of order"]),
        ("1.0 1.1 1.1 2.0 2.1", ["doubled"]),
        ("1.0 1.1 1.3 2.0 2.1", ["a hole"]),
        ("1.0 1.1 2.0 2.1 2.4", ["never sent"]),
        ("1.0 1.1 2.0 2.1 3.0", ["never sent"]),
    ],
)
def test_two_connections_that_each_sent_four_and_had_two_confirmed(
    held: str, verdicts: list[str]
) -> None:
    history = History()
    for destination in ("queue", "queue", "other"):
        series = history.begin("shop", destination)
        series.sent, series.confirmed = 4, 2
    problems = history.check("queue", marks(held))
    assert len(problems) == len(verdicts), problems
    assert all(map(str.startswith, problems, verdicts)), problems


def test_a_delivery_may_repeat_until_its_settlement_is_confirmed() -> None:
    deliveries = Deliveries()
    for mark in marks("1.0 1.1 1.0"):
        deliveries.add(mark)
    assert (list(deliveries.firsts), deliveries.problems) == (marks("1.0 1.1"), [])
    deliveries.settled.add(Mark(1, 1))
    deliveries.add(Mark(1, 1))
    assert len(deliveries.problems) == 1


@pytest.mark.parametrize(("stream", "count"), [("1.0 1.1 2.0", 0), ("1.0 2.0 1.1", 1), ("1.0", 1)])
def test_what_a_stream_has_shown_stays_in_its_place(stream: str, count: int) -> None:
    assert len(check_sightings(enumerate(marks("1.0 1.1"), start=1), marks(stream))) == count
