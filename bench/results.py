"""Collects samples, and lays out their medians beside the targets."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum

# Whom a sample is about.
STOATMQ = "StoatMQ"
RABBITMQ = "RabbitMQ"
RABBITMQ_CLASSIC = "RabbitMQ classic"
ACTIVEMQ = "ActiveMQ"
RELAY = "relay"
DISK = "disk"

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB
HEADINGS = ("Scenario", STOATMQ, RABBITMQ, ACTIVEMQ, "Lead", "Limit", "Ratio", "Target", "Met")

Unit = Callable[[float], str]


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _scaled(value: float, steps: dict[str, float]) -> str:
    """In the largest of `steps`, which rise, that `value` fills."""
    filled = [suffix for suffix, step in steps.items() if abs(value) >= step]
    suffix = filled[-1] if filled else next(iter(steps))
    return _rounded(value / steps[suffix]) + suffix


def per_second(rate: float) -> str:
    return _scaled(rate, {"/s": 1, "k/s": 1e3, "M/s": 1e6})


def kibibytes_per_second(rate: float) -> str:
    return f"{per_second(rate)} ({_rounded(rate * KIB / 1e6)} MB/s)"


def bytes_per_second(rate: float) -> str:
    return _scaled(rate, {" B/s": 1, " kB/s": 1e3, " MB/s": 1e6, " GB/s": 1e9})


def seconds(span_s: float) -> str:
    return _scaled(span_s, {" µs": 1e-6, " ms": 1e-3, " s": 1})


def memory(size_bytes: float) -> str:
    return _scaled(size_bytes, {" B": 1, " KiB": KIB, " MiB": MIB, " GiB": GIB})


def count(number: float) -> str:
    return _rounded(number)


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}x"


def _share(ratio: float, of: str) -> str:
    return f"{_rounded(ratio * 100)}% of {of}" if ratio < 1 else f"{_rounded(ratio)}x {of}"


class Bound(Enum):
    AT_LEAST = "≥"
    AT_MOST = "≤"


# For a row that has no target to tell.
_BETTER: dict[Unit, Bound] = {
    per_second: Bound.AT_LEAST,
    kibibytes_per_second: Bound.AT_LEAST,
    bytes_per_second: Bound.AT_LEAST,
    seconds: Bound.AT_MOST,
    memory: Bound.AT_MOST,
}


@dataclass(frozen=True)
class Target:
    """`value` is a ratio to the figure of `baseline`, or without one a figure itself."""

    bound: Bound
    value: float
    baseline: str | None = None

    def is_met_by(self, value: float) -> bool:
        return value >= self.value if self.bound is Bound.AT_LEAST else value <= self.value

    def judged(self, medians: Mapping[str, float]) -> float | None:
        """What is compared with `value`, if all that it needs was measured."""
        divisor = medians.get(self.baseline) if self.baseline else 1
        return medians[STOATMQ] / divisor if STOATMQ in medians and divisor else None


@dataclass(frozen=True)
class Row:
    title: str
    unit: Unit
    target: Target | None = None
    # What RabbitMQ's figure needs to be read with.
    rabbitmq_note: str = ""

    def lead(self, medians: Mapping[str, float]) -> float | None:
        """How many times better than the best peer we are, whichever way is better."""
        ours = medians.get(STOATMQ, 0)
        peers = [medians[who] for who in (RABBITMQ, ACTIVEMQ) if medians.get(who, 0) > 0]
        bound = self.target.bound if self.target else _BETTER.get(self.unit)
        if bound is None or self.unit is times or ours <= 0 or not peers:
            return None
        return ours / max(peers) if bound is Bound.AT_LEAST else min(peers) / ours


class Results:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._samples: dict[Row, dict[str, list[float]]] = {row: {} for row in rows}

    def add(self, row: Row, subject: str, sample: float) -> None:
        self._samples[row].setdefault(subject, []).append(sample)

    def discard(self, row: Row, subject: str) -> None:
        self._samples[row].pop(subject, None)

    def samples_by_title(self) -> dict[str, dict[str, list[float]]]:
        return {row.title: samples for row, samples in self._samples.items()}

    def medians(self) -> dict[Row, dict[str, float]]:
        return {
            row: {who: statistics.median(samples) for who, samples in by_subject.items()}
            for row, by_subject in self._samples.items()
        }

    def table(self) -> str:
        """In Markdown, aligned so that it reads in a terminal too."""
        lines = [HEADINGS, *(_cells(row, medians) for row, medians in self.medians().items())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, tuple("-" * width for width in widths))
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(row: Row, medians: dict[str, float]) -> tuple[str, ...]:
    def figures(labels: dict[str, str]) -> str:
        measured = (who for who in labels if who in medians)
        return "; ".join(f"{row.unit(medians[who])} {labels[who]}".strip() for who in measured)

    lead = row.lead(medians)
    return (
        row.title,
        figures({STOATMQ: ""}),
        figures({RABBITMQ: row.rabbitmq_note, RABBITMQ_CLASSIC: "classic"}),
        figures({ACTIVEMQ: ""}),
        times(lead) if lead else "",
        figures({RELAY: RELAY, DISK: DISK}),
        *_judge(row, medians),
    )


def _judge(row: Row, medians: dict[str, float]) -> tuple[str, str, str]:
    """The ratio, the target, and whether it is met. What was not measured stays blank."""
    if row.target is None:
        limit = next((who for who in (RELAY, DISK) if medians.get(who)), None)
        ratio = (
            _share(medians[STOATMQ] / medians[limit], limit) if limit and STOATMQ in medians else ""
        )
        return ratio, "", ""
    target, baseline = row.target, row.target.baseline
    wanted = _share(target.value, baseline) if baseline else row.unit(target.value)
    wanted = f"{target.bound.value} {wanted}"
    if (value := target.judged(medians)) is None:
        return "", wanted, ""
    ratio = _share(value, baseline) if baseline else ""
    return ratio, wanted, "yes" if target.is_met_by(value) else "NO"
