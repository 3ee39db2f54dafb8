"""What clients sent and were told, and whether what the cluster holds agrees with that."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple


class Mark(NamedTuple):
    """Names a message. None is ever sent twice."""

    series: int
    number: int


@dataclass
class Series:
    """What one connection sent to one destination, numbered from 0 and confirmed in order."""

    id: int
    publisher: str
    destination: str
    sent: int = 0
    confirmed: int = 0
    ended_in: str = "the end"

    def __str__(self) -> str:
        return f"{self.publisher} to {self.destination}, until {self.ended_in} (series {self.id})"

    def next_mark(self) -> Mark:
        self.sent += 1
        return Mark(self.id, self.sent - 1)


@dataclass
class History:
    series: dict[int, Series] = field(default_factory=dict)
    _ids: Iterator[int] = field(default_factory=lambda: count(1))

    def begin(self, publisher: str, destination: str) -> Series:
        series = Series(next(self._ids), publisher, destination)
        self.series[series.id] = series
        return series

    def check(self, destination: str, held: Iterable[Mark]) -> list[str]:
        """Says what is wrong if `destination` holds just these, in this order."""
        numbers: dict[int, list[int]] = {
            each.id: [] for each in self.series.values() if each.destination == destination
        }
        latest: dict[str, Series] = {}
        problems = []
        for mark in held:
            if mark.series not in numbers or mark.number >= self.series[mark.series].sent:
                problems.append(f"never sent: {mark} in {destination}")
                continue
            numbers[mark.series].append(mark.number)
            series = self.series[mark.series]
            # An unconfirmed message may still be on its way when its publisher has reconnected.
            if mark.number < series.confirmed:
                before = latest.get(series.publisher, series)
                if before.id > series.id:
                    problems.append(f"out of order: {series} comes after {before}")
                latest[series.publisher] = series
        for series_id, found in numbers.items():
            problems += _check_series(self.series[series_id], found)
        return problems


def _check_series(series: Series, found: list[int]) -> Iterator[str]:
    """What survives must be a beginning of what was sent, with all that was confirmed."""
    distinct = list(dict.fromkeys(found))
    if lost := sorted(set(range(series.confirmed)) - set(found)):
        yield f"lost: {len(lost)} confirmed, from {lost[0]} to {lost[-1]}, of {series}"
    elif found and max(found) >= len(distinct):
        yield f"a hole among the unconfirmed of {series}"
    if len(distinct) < len(found):
        yield f"doubled: {len(found) - len(distinct)} of {series}"
    if distinct != sorted(distinct):
        yield f"out of order: within {series}"


@dataclass
class Deliveries:
    """What a queue's only consumer got. A message may repeat until its settlement is confirmed."""

    firsts: dict[Mark, None] = field(default_factory=dict)
    settled: set[Mark] = field(default_factory=set)
    repeats: int = 0
    problems: list[str] = field(default_factory=list)

    def add(self, mark: Mark) -> None:
        if mark in self.settled:
            self.problems.append(f"came back after the receipt of its ACK: {mark}")
        self.repeats += mark in self.firsts
        self.firsts[mark] = None


def check_sightings(seen: Iterable[tuple[int, Mark]], stream: Sequence[Mark]) -> list[str]:
    """A stream shows only what is committed, so each message stays at the sequence it had."""
    return [
        f"taken back: the stream showed {mark} at sequence {sequence}"
        for sequence, mark in seen
        if sequence > len(stream) or stream[sequence - 1] != mark
    ]
