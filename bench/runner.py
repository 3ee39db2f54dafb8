"""Runs the scenarios. Only one subject is alive at a time, so none pays for another's work."""

import os
import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

from tests.harness.broker import Broker
from tests.harness.stoatmq import StoatMQ

from . import footprint, forwarding, replication, scale, watching
from .lab import Lab
from .load import LoadFailed, LoadTool
from .plan import WARMUP_S, Plan
from .results import ACTIVEMQ, DISK, RABBITMQ, RABBITMQ_CLASSIC, RELAY, STOATMQ, Results, Row
from .scenarios import (
    DEPTH_DIVISOR,
    FOOTPRINT,
    FORWARD,
    RABBITMQ_BACKLOG_DIVISOR,
    REPLICATED,
    SCALE,
    TRAFFIC,
    Load,
    Traffic,
)
from .studies import ALL_ROWS, STUDIES

# Cut to the duration of a run, where that is shorter.
TRIAL_S = 0.4
# In units of the time to settle. It is three of the broker's intervals between compactions.
RECLAIM_SETTLES = 7.5

Options = tuple[object, ...]


@dataclass(frozen=True)
class Series:
    """The runs of one scenario on a peer."""

    traffic: Traffic
    subject: str
    options: Options = ()


class Runner:
    def __init__(self, plan: Plan) -> None:
        self.results = Results(row for name in plan.scenarios for row in ALL_ROWS[name])
        self.failures: list[str] = []
        self._plan = plan
        self._tool = LoadTool(plan.binary)
        self._traffic = [TRAFFIC[name] for name in plan.scenarios if name in TRAFFIC]
        self._footprint = [name for name in plan.scenarios if name in FOOTPRINT]
        self._best_windows: dict[tuple[str, Load], int] = {}
        self._voided: set[tuple[str, Row]] = set()

    def measure_stoatmq(self) -> None:
        """Our runs alternate with the limit's, so that a drifting machine moves both alike."""
        sharing_a_limit: dict[Load | None, list[Traffic]] = {}
        for traffic in self._traffic:
            sharing_a_limit.setdefault(traffic.limit, []).append(traffic)
        for group in sharing_a_limit.values():
            for _ in range(self._plan.runs):
                self._sample_limit(group)
                for traffic in group:
                    self._sample_stoatmq(traffic)
        self._measure_replication(STOATMQ)
        for name in self._footprint:
            self._measure_footprint(name, STOATMQ, 1 if name == "backlog" else self._plan.runs)
        for name in self._plan.scenarios:
            if name in SCALE:
                self._measure_scale(name)
        for subject in (STOATMQ, RELAY, DISK):
            self._measure_studies(subject)

    def measure_activemq(self) -> None:
        stomp = [traffic for traffic in self._traffic if traffic.is_stomp]
        self._measure_peer(ACTIVEMQ, [Series(traffic, ACTIVEMQ) for traffic in stomp])

    def measure_rabbitmq(self) -> None:
        series = []
        for traffic in self._traffic:
            if traffic.is_durable:
                series.append(Series(traffic, RABBITMQ, ("--queue-type", "quorum")))
                series.append(Series(traffic, RABBITMQ_CLASSIC, ("--queue-type", "classic")))
            else:
                series.append(Series(traffic, RABBITMQ))
        self._measure_peer(RABBITMQ, series)
        self._measure_replication(RABBITMQ)
        for name in self._footprint:
            self._measure_footprint(name, RABBITMQ, runs=1)
        if "forward" in self._plan.scenarios:
            for queue_type, row in FORWARD.items():
                with self._attempt(STOATMQ, [row]):
                    self._measure_forwarding(queue_type, row)
        self._measure_studies(RABBITMQ)

    def _measure_studies(self, subject: str) -> None:
        for name in self._plan.scenarios:
            if (study := STUDIES.get(name)) and subject in study.subjects:
                os.sync()
                with self._attempt(subject, study.rows):
                    figures = study.measure(Lab(subject, self._plan))
                    for row, figure in zip(study.rows, figures, strict=True):
                        if figure is not None:
                            self._record(row, subject, figure)

    def _measure_replication(self, subject: str) -> None:
        if "replicated" not in self._plan.scenarios:
            return
        rows = [REPLICATED.row]
        with self._attempt(subject, rows), replication.new_cluster(Lab(subject, self._plan)) as aim:
            for _ in range(self._plan.runs):
                self._sample(rows, subject, REPLICATED.load, aim())

    def _measure_forwarding(self, queue_type: str, row: Row) -> None:
        """The route and the load tool take turns on one node, which a first fill has warmed up."""
        load = self._tool, self._plan.forwarded, queue_type
        with self._new_broker(RABBITMQ, with_stomp=True) as remote:
            remote.start()
            forwarding.send_directly(remote, *load)
            for _ in range(self._plan.runs):
                self._record(row, RABBITMQ, forwarding.send_directly(remote, *load))
                with self._new_broker(STOATMQ, with_stomp=True) as local:
                    assert isinstance(local, StoatMQ)
                    self._record(row, STOATMQ, forwarding.forward(local, remote, *load))

    def _measure_peer(self, peer: str, pending: list[Series]) -> None:
        """One node serves them all. After a failure it is not trusted, and the rest get another."""
        while pending:
            with_stomp = any(series.traffic.is_stomp for series in pending)
            count = len(pending)
            with self._attempt(peer, []), self._new_broker(peer, with_stomp=with_stomp) as broker:
                broker.start()
                if peer == ACTIVEMQ:
                    self._warm_up(broker, pending)
                while pending and self._measure_series(pending.pop(0), broker):
                    pass
            if len(pending) == count:  # it did not even start
                return

    def _warm_up(self, broker: Broker, pending: Sequence[Series]) -> None:
        """With the loads to come, so that the JVM has compiled what they use."""
        share_s = self._plan.jvm_warmup_s / len(pending)
        for series in pending:
            load = series.traffic.load
            # A load that fails here will fail again when it is measured, and is reported then.
            with suppress(LoadFailed):
                window = min(load.windows, default=None)
                self._run(load, _url_of(broker, series.traffic), share_s, 0, window)

    def _measure_series(self, series: Series, broker: Broker) -> bool:
        traffic, subject = series.traffic, series.subject
        with self._attempt(subject, [traffic.row]):
            for _ in range(self._plan.runs):
                where = (*_url_of(broker, traffic), *series.options)
                self._sample([traffic.row], subject, traffic.load, where)
        return (subject, traffic.row) not in self._voided

    def _sample_stoatmq(self, traffic: Traffic) -> None:
        if (STOATMQ, traffic.row) in self._voided:
            return
        with (
            self._attempt(STOATMQ, [traffic.row]),
            self._new_broker(STOATMQ, with_stomp=traffic.is_stomp) as broker,
        ):
            broker.start()
            self._sample([traffic.row], STOATMQ, traffic.load, _url_of(broker, traffic))

    def _sample_limit(self, group: Sequence[Traffic]) -> None:
        rows = [traffic.row for traffic in group]
        load, limit = group[0].limit, rows[0].target.baseline if rows[0].target else None
        if load and limit and (limit, rows[0]) not in self._voided:
            where = ("--disk", self._plan.directory) if limit == DISK else ("--relay",)
            with self._attempt(limit, rows):
                self._sample(rows, limit, load, where)

    def _sample(self, rows: Sequence[Row], subject: str, load: Load, where: Options) -> None:
        def run(duration_s: float, window: int | None) -> float:
            duration_s = min(duration_s, self._plan.duration_s)
            return self._run(load, where, duration_s, min(WARMUP_S, duration_s / 2), window)

        # Or what the last run left to write back would be charged to this one.
        os.sync()
        if load.windows and (subject, load) not in self._best_windows:
            self._best_windows[subject, load] = max(load.windows, key=lambda w: run(TRIAL_S, w))
        window = self._best_windows.get((subject, load))
        figure = run(self._plan.duration_s, window)
        for row in rows:
            self._record(row, subject, figure, f" with --in-flight {window}" if window else "")

    def _run(
        self, load: Load, where: Options, duration_s: float, warmup_s: float, window: int | None
    ) -> float:
        timing = ("--duration", duration_s, "--warmup", warmup_s)
        in_flight = ("--in-flight", window) if window else ()
        return load.figure(self._tool.run(*where, *load.options.split(), *timing, *in_flight))

    def _measure_footprint(self, name: str, subject: str, runs: int) -> None:
        with self._attempt(subject, FOOTPRINT[name]):
            for _ in range(runs):
                with self._new_broker(subject, with_stomp=False) as broker:
                    figures = self._footprint_figures(name, subject, broker)
                for row, figure in zip(FOOTPRINT[name], figures, strict=True):
                    self._record(row, subject, figure)

    def _footprint_figures(self, name: str, subject: str, broker: Broker) -> tuple[float, ...]:
        plan, settle_s = self._plan, self._plan.settle_s
        if name == "idle":
            return footprint.idle(broker, settle_s)
        if name == "connections":
            return footprint.connections(broker, self._tool, plan.connections, settle_s)
        is_ours = subject == STOATMQ
        count = plan.backlog if is_ours else max(plan.backlog // RABBITMQ_BACKLOG_DIVISOR, 1)
        filled = footprint.fill_backlog(broker, self._tool, count)
        backlog = footprint.recover_backlog(filled, self._tool, settle_s, verify=is_ours)
        return backlog.memory_bytes, backlog.first_delivery_s

    def _measure_scale(self, name: str) -> None:
        with self._attempt(STOATMQ, SCALE[name]):
            figures = self._depth_figures() if name == "depth" else self._scale_figures(name)
            for row, figure in zip(SCALE[name], figures, strict=True):
                self._record(row, STOATMQ, figure)

    def _scale_figures(self, name: str) -> tuple[float, ...]:
        plan, tool = self._plan, self._tool
        with self._new_broker(STOATMQ, with_stomp=name == "watching") as broker:
            assert isinstance(broker, StoatMQ)
            if name == "transient-backlog":
                return scale.transient_backlog(broker, tool, plan.backlog)
            if name == "queues":
                queues = scale.idle_queues(broker, plan.queues, plan.settle_s)
                return queues.largest_bytes, queues.start_s
            if name == "watching":
                return watching.measure(broker, plan.queues, plan.settle_s)
            reclaim_s = RECLAIM_SETTLES * plan.settle_s
            return scale.stuck_messages(broker, tool, plan.finished_mib, reclaim_s)

    def _depth_figures(self) -> tuple[float, ...]:
        """What a message costs in the whole backlog, as a ratio to its cost in a short one."""
        plan, tool = self._plan, self._tool

        def costs(filled: footprint.Filled) -> list[float]:
            backlog = footprint.recover_backlog(filled, tool, plan.settle_s, verify=True)
            filled.broker.stop()
            totals = filled.fill_s, backlog.drain_s, backlog.memory_bytes
            return [total / filled.length for total in totals]

        counts = [plan.backlog, *[max(plan.backlog // DEPTH_DIVISOR, 1)] * plan.runs]
        with ExitStack() as brokers:
            # Nothing is freed between the fills: a virtual machine reuses pages that were just in
            # use faster than it gets others, and only the short fills would fit in those.
            fills = [
                footprint.fill_backlog(
                    brokers.enter_context(self._new_broker(STOATMQ, with_stomp=False)), tool, count
                )
                for count in counts
            ]
            deep, *short = map(costs, fills)
        return tuple(
            cost / statistics.median(samples) for cost, *samples in zip(deep, *short, strict=True)
        )

    def _record(self, row: Row, subject: str, figure: float, note: str = "") -> None:
        self.results.add(row, subject, figure)
        print(f"{row.title}: {subject} {row.unit(figure)}{note}", file=sys.stderr)

    def _new_broker(self, subject: str, *, with_stomp: bool) -> AbstractContextManager[Broker]:
        return Lab(subject, self._plan).new_broker(with_stomp=with_stomp)

    @contextmanager
    def _attempt(self, subject: str, rows: Sequence[Row]) -> Iterator[None]:
        """Any failure voids the subject's figures in `rows`, and the rest of the work goes on."""
        try:
            yield
        except Exception as failure:  # noqa: BLE001
            for row in rows:
                self.results.discard(row, subject)
                self._voided.add((subject, row))
            scenario = f"{rows[0].title}: " if rows else ""
            self.failures.append(f"{scenario}{subject} failed: {str(failure) or repr(failure)}")
            print(self.failures[-1], file=sys.stderr)


def _url_of(broker: Broker, traffic: Traffic) -> Options:
    stomp_url = f"stomp://{broker.host}:{broker.stomp_port}"
    return "--url", stomp_url if traffic.is_stomp else broker.url
