"""Runs the scenarios. Only one subject is alive at a time, so none pays for another's work."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.harness.broker import Broker
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.stoatmq import StoatMQ

from . import footprint
from .load import LoadFailed, LoadTool
from .results import DISK, RABBITMQ, RABBITMQ_CLASSIC, STOATMQ, Results, Row
from .scenarios import FOOTPRINT, RABBITMQ_BACKLOG_DIVISOR, ROWS, TRAFFIC, Load, Traffic

# Each is cut to the duration of a run, where that is shorter.
WARMUP_S = 0.5
TRIAL_S = 0.4
SETTLE_S = 2.0


@dataclass(frozen=True)
class Plan:
    scenarios: Sequence[str]
    binary: Path
    directory: Path
    runs: int
    duration_s: float
    connections: int
    backlog: int


class Runner:
    def __init__(self, plan: Plan) -> None:
        self.results = Results(row for name in plan.scenarios for row in ROWS[name])
        self.failures: list[str] = []
        self._plan = plan
        self._tool = LoadTool(plan.binary)
        self._traffic = [TRAFFIC[name] for name in plan.scenarios if name in TRAFFIC]
        self._footprint = [name for name in plan.scenarios if name in FOOTPRINT]
        self._best_windows: dict[tuple[str, Load], int] = {}

    def measure_stoatmq(self) -> None:
        """Our runs alternate with the limit's, so that a drifting machine moves both alike."""
        for traffic in self._traffic:
            with self._attempt(STOATMQ, [traffic.row]):
                for _ in range(self._plan.runs):
                    self._sample_limit(traffic)
                    with self._new_broker(STOATMQ) as broker:
                        broker.start()
                        self._sample(traffic.row, STOATMQ, traffic.load, "--url", broker.url)
        for name in self._footprint:
            self._measure_footprint(name, STOATMQ, 1 if name == "backlog" else self._plan.runs)

    def measure_rabbitmq(self) -> None:
        if self._traffic:
            with self._new_broker(RABBITMQ) as broker:
                broker.start()
                for traffic in self._traffic:
                    self._measure_rabbitmq_traffic(traffic, broker)
        for name in self._footprint:
            self._measure_footprint(name, RABBITMQ, runs=1)

    def _measure_rabbitmq_traffic(self, traffic: Traffic, broker: Broker) -> None:
        variants = {RABBITMQ: ""}
        if traffic.is_durable:
            variants = {RABBITMQ: "--queue-type quorum", RABBITMQ_CLASSIC: "--queue-type classic"}
        for subject, options in variants.items():
            with self._attempt(subject, [traffic.row]):
                for _ in range(self._plan.runs):
                    where = ("--url", broker.url, *options.split())
                    self._sample(traffic.row, subject, traffic.load, *where)

    def _sample_limit(self, traffic: Traffic) -> None:
        limit = traffic.row.target.baseline
        if traffic.limit and limit:
            where = ("--disk", self._plan.directory) if limit == DISK else ("--relay",)
            self._sample(traffic.row, limit, traffic.limit, *where)

    def _sample(self, row: Row, subject: str, load: Load, *where: object) -> None:
        def run(duration_s: float, window: int | None) -> float:
            duration_s = min(duration_s, self._plan.duration_s)
            timing = ("--duration", duration_s, "--warmup", min(WARMUP_S, duration_s / 2))
            in_flight = ("--in-flight", window) if window else ()
            return load.figure(self._tool.run(*where, *load.options.split(), *timing, *in_flight))

        # Or what the last run left to write back would be charged to this one.
        os.sync()
        if load.windows and (subject, load) not in self._best_windows:
            self._best_windows[subject, load] = max(load.windows, key=lambda w: run(TRIAL_S, w))
        window = self._best_windows.get((subject, load))
        note = f" with --in-flight {window}" if window else ""
        self._record(row, subject, run(self._plan.duration_s, window), note)

    def _measure_footprint(self, name: str, subject: str, runs: int) -> None:
        with self._attempt(subject, FOOTPRINT[name]):
            for _ in range(runs):
                with self._new_broker(subject) as broker:
                    figures = self._footprint_figures(name, subject, broker)
                for row, figure in zip(FOOTPRINT[name], figures, strict=True):
                    self._record(row, subject, figure)

    def _footprint_figures(self, name: str, subject: str, broker: Broker) -> tuple[float, ...]:
        plan = self._plan
        settle_s = min(SETTLE_S, plan.duration_s)
        if name == "idle":
            return footprint.idle(broker, settle_s)
        if name == "connections":
            return footprint.connections(broker, self._tool, plan.connections, settle_s)
        is_ours = subject == STOATMQ
        count = plan.backlog if is_ours else max(plan.backlog // RABBITMQ_BACKLOG_DIVISOR, 1)
        return footprint.backlog(broker, self._tool, count, settle_s, verify=is_ours)

    def _record(self, row: Row, subject: str, figure: float, note: str = "") -> None:
        self.results.add(row, subject, figure)
        print(f"{row.title}: {subject} {row.unit(figure)}{note}", file=sys.stderr)

    @contextmanager
    def _new_broker(self, subject: str) -> Iterator[Broker]:
        """With default settings and an empty directory on the disk that the limit measures."""
        with tempfile.TemporaryDirectory(dir=self._plan.directory) as name:
            directory = Path(name)
            broker = (
                StoatMQ(self._plan.binary, directory=directory)
                if subject == STOATMQ
                else RabbitMQ(directory=directory)
            )
            with closing(broker):
                yield broker

    @contextmanager
    def _attempt(self, subject: str, rows: Sequence[Row]) -> Iterator[None]:
        """One failed run voids the subject's figures for the scenario, and the rest go on."""
        try:
            yield
        except LoadFailed as failure:
            for row in rows:
                self.results.discard(row, subject)
            self.failures.append(f"{rows[0].title}: {subject} failed: {failure}")
            print(self.failures[-1], file=sys.stderr)
