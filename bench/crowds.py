"""Studies of connections: many at once, and many in a row."""

from . import machine
from .lab import Figures, Lab, Study
from .results import Row, per_second, seconds
from .scenarios import rate

SIZES = (1000, 10_000)
# The same at each size, so that only the connections vary.
QUEUES = 100


def _crowd(lab: Lab, url: str, size: int) -> tuple[float, float]:
    """Half publish, each one message at a time, and half consume."""
    queues = lab.plan.scaled(QUEUES)
    consumers_each = max(lab.plan.scaled(size) // 2 // queues, 1)
    half = queues * consumers_each
    clients = ("--publishers", half, "--queues", queues, "--consumers", consumers_each)
    report = lab.run_timed("--url", url, *clients, "--size", 128, "--in-flight", 1)
    return report["connect_seconds"] / (2 * half), rate(report)


def crowds(lab: Lab) -> Figures:
    with machine.room_for(lab.plan.scaled(max(SIZES))), lab.new_broker() as broker:
        broker.start()
        return [figure for size in SIZES for figure in _crowd(lab, broker.url, size)]


def churn(lab: Lab) -> Figures:
    with lab.new_broker() as broker:
        broker.start()
        return [rate(lab.run_timed("--url", broker.url, "--churn"))]


_ROWS = tuple(
    Row(f"{size:,} connections: {what}", unit)
    for size in SIZES
    for what, unit in (("time to open one", seconds), ("messages", per_second))
)
STUDIES = (
    Study("crowds", _ROWS, crowds),
    Study("churn", (Row("connection churn", per_second),), churn),
)
