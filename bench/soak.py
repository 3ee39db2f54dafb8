"""A long mixed run at a fixed rate, over which memory, descriptors and disk must stay flat."""

import statistics
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.harness.metrics import serve_metrics
from tests.harness.stoatmq import StoatMQ

from . import errands
from .lab import Figures, Lab, Study
from .results import STOATMQ, Bound, Row, Target, Unit, count, memory, times
from .scale import allocated_bytes

# Runs of the load tool, which verifies them. The second fills a segment in half a minute.
ACKED = "--prefetch 200 --ack-every 50"
AMQP_LOADS = (
    "--size 128 --rate 200",
    f"--size 81920 --rate 100 --persistent --confirms 100 {ACKED}",
    "--size 128 --rate 50 --fanout --queues 10",
)
STOMP_LOADS = (
    f"--size 1024 --rate 50 --persistent --confirms 100 {ACKED} --name soak",
    "--size 128 --rate 50 --fanout --queues 5",
)
LOAD_RUN_S = 15
ROUND_S = 0.2
SAMPLES = 1200
PARTS = 4


class Sample(NamedTuple):
    memory_bytes: float
    descriptors: float
    disk_bytes: float


def _take_sample(broker: StoatMQ) -> Sample:
    descriptors = len(list(Path(f"/proc/{broker.pid}/fd").iterdir()))
    return Sample(broker.rss_bytes(), descriptors, allocated_bytes(broker.data_dir.rglob("*")))


def means_by_part(samples: Sequence[Sample]) -> list[Sample]:
    """A part spans many segments, so that their saw-tooth evens out."""
    size = len(samples) // PARTS
    parts = (samples[number * size : (number + 1) * size] for number in range(PARTS))
    return [Sample(*map(statistics.fmean, zip(*part, strict=True))) for part in parts]


def _repeat(work: Callable[[], object], every_s: float, until: threading.Event) -> None:
    while True:
        due_s = time.monotonic() + every_s
        work()
        if until.wait(max(due_s - time.monotonic(), 0)):
            return


def _jobs(lab: Lab, broker: StoatMQ) -> list[tuple[Callable[[], object], float]]:
    """Each with the time from one start of it to the next."""
    run_s = min(LOAD_RUN_S, lab.plan.soak_s / PARTS)
    run = partial(lab.tool.run, "--warmup", 0, "--duration", run_s, "--url")
    loads = {broker.url: AMQP_LOADS, f"stomp://{broker.host}:{broker.stomp_port}": STOMP_LOADS}
    return [
        *((partial(run, url, *load.split()), 0) for url in loads for load in loads[url]),
        *((errand(broker).run, ROUND_S) for errand in errands.ALL),
    ]


def _sample_under_load(lab: Lab, broker: StoatMQ) -> list[Sample]:
    jobs, is_over = _jobs(lab, broker), threading.Event()
    sample_count = max(min(SAMPLES, round(lab.plan.soak_s * PARTS)), PARTS)
    samples = []
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            running = [pool.submit(_repeat, work, every_s, is_over) for work, every_s in jobs]
            for _ in range(sample_count):
                if wait(running, lab.plan.soak_s / sample_count, FIRST_EXCEPTION).done:
                    break
                samples.append(_take_sample(broker))
        finally:
            is_over.set()
    for job in running:
        job.result()
    return samples


def _measure(lab: Lab) -> Figures:
    with lab.new_broker(with_stomp=True) as broker:
        assert isinstance(broker, StoatMQ)
        serve_metrics(broker)
        broker.start()
        parts = means_by_part(_sample_under_load(lab, broker))
    figures: list[float] = []
    # The first part is the warm-up.
    for (name, unit), means in zip(_RESOURCES.items(), zip(*parts, strict=True), strict=True):
        print(f"soak: {name} by quarter: {', '.join(map(unit, means))}", file=sys.stderr)
        figures += means[-1], means[-1] / means[1]
    return figures


_RESOURCES: dict[str, Unit] = {"memory": memory, "descriptors": count, "disk": memory}
_ROWS = tuple(
    row
    for name, unit in _RESOURCES.items()
    for row in (
        Row(f"soak: {name}", unit),
        Row(f"soak: {name}, late to early", times, Target(Bound.AT_MOST, 1.1)),
    )
)
STUDIES = (Study("soak", _ROWS, _measure, subjects=(STOATMQ,), is_default=False),)
