"""What is measured, and the targets. docs/performance.md describes the same in words."""

from collections.abc import Callable
from dataclasses import dataclass

from .load import Report
from .results import (
    DISK,
    GIB,
    KIB,
    MIB,
    RABBITMQ,
    RELAY,
    Bound,
    Row,
    Target,
    kibibytes_per_second,
    memory,
    per_second,
    seconds,
    times,
)


def rate(report: Report) -> float:
    return float(report["per_second"])


def kibibyte_rate(report: Report) -> float:
    return float(report["bytes_per_second"]) / KIB


def latency_s(percentile: str) -> Callable[[Report], float]:
    return lambda report: float(report["latency_us"][percentile]) / 1e6


@dataclass(frozen=True)
class Load:
    """Options for the load tool, and the figure to take from its report.

    Throughput depends on how many messages are in flight: too few starve the pipeline, and too
    many fall out of the processor's caches. Each subject runs with the best of `windows` for it.
    """

    options: str
    figure: Callable[[Report], float] = rate
    windows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Traffic:
    """A scenario that is one run of the load tool. `limit` is for the target's baseline."""

    row: Row
    load: Load
    limit: Load | None = None
    is_stomp: bool = False

    @property
    def is_durable(self) -> bool:
        return "--persistent" in self.load.options


SMALL = Load("--size 16", windows=(2500, 5000, 10_000, 40_000))
KIBIBYTE_WINDOWS = (250, 500, 1000, 4000)
ACKED = "--size 1024 --prefetch 1000 --ack-every 100"
DURABLE = f"{ACKED} --persistent"
STEADY = Load("--size 16 --rate 10000", latency_s("p99"))
ONE_AT_A_TIME = Load("--size 16 --in-flight 1", latency_s("p50"))
STOMP_WINDOWS = (1000, 2500, 5000, 20_000)
STOMP_RELAY = Load("--size 128 --protocol stomp", windows=STOMP_WINDOWS)

TRAFFIC = {
    "transient": Traffic(
        Row("transient, 16 B", per_second, Target(Bound.AT_LEAST, 0.30, RELAY)),
        SMALL,
        limit=SMALL,
    ),
    "acked": Traffic(
        Row("acked, 1 KiB", per_second, Target(Bound.AT_LEAST, 0.45, RELAY)),
        Load(ACKED, windows=KIBIBYTE_WINDOWS),
        limit=Load("--size 1024", windows=KIBIBYTE_WINDOWS),
    ),
    "fanout": Traffic(
        Row("fan-out to 50, deliveries", per_second, Target(Bound.AT_LEAST, 0.50, RELAY)),
        Load("--size 16 --fanout --queues 50", windows=(100, 400, 1600)),
        limit=SMALL,
    ),
    "durable": Traffic(
        Row(
            "durable, 1000 in flight",
            kibibytes_per_second,
            Target(Bound.AT_LEAST, 0.70, DISK),
            "quorum",
        ),
        Load(f"{DURABLE} --confirms 1000", kibibyte_rate),
        limit=Load(f"--size {MIB}", kibibyte_rate),
    ),
    "durable-1": Traffic(
        Row("durable, 1 in flight", per_second, Target(Bound.AT_LEAST, 0.75, DISK), "quorum"),
        Load(f"{DURABLE} --confirms 1"),
        limit=Load(f"--size {4 * KIB}"),
    ),
    "durable-100": Traffic(
        Row("durable, 100 publishers", per_second, Target(Bound.AT_LEAST, 6, RABBITMQ), "quorum"),
        Load(f"{DURABLE} --confirms 1 --publishers 100 --queues 100"),
    ),
    "latency": Traffic(
        Row("delivery p99 at 10k/s", seconds, Target(Bound.AT_MOST, 2, RELAY)),
        STEADY,
        limit=STEADY,
    ),
    "one-at-a-time": Traffic(
        Row("one at a time, p50", seconds, Target(Bound.AT_MOST, 1.3, RELAY)),
        ONE_AT_A_TIME,
        limit=ONE_AT_A_TIME,
    ),
    "stomp-queue": Traffic(
        Row("STOMP queue, 128 B", per_second, Target(Bound.AT_LEAST, 0.30, RELAY)),
        Load("--size 128", windows=STOMP_WINDOWS),
        limit=STOMP_RELAY,
        is_stomp=True,
    ),
    "stomp-topic": Traffic(
        Row("STOMP topic to 10, deliveries", per_second, Target(Bound.AT_LEAST, 0.50, RELAY)),
        Load("--size 128 --fanout --queues 10", windows=(200, 600, 1800)),
        limit=STOMP_RELAY,
        is_stomp=True,
    ),
    "stomp-receipts": Traffic(
        Row(
            "STOMP receipts, 100 in flight",
            per_second,
            Target(Bound.AT_LEAST, 10, RABBITMQ),
            "quorum",
        ),
        Load(f"{DURABLE} --confirms 100"),
        is_stomp=True,
    ),
}

REPLICAS = 3
REPLICATED = Traffic(
    Row(
        f"durable on {REPLICAS} nodes, 1000 in flight",
        kibibytes_per_second,
        Target(Bound.AT_LEAST, 5, RABBITMQ),
        "quorum",
    ),
    TRAFFIC["durable"].load,
)

FORWARD_MESSAGES = 100_000
FORWARD_BODY_BYTES = KIB
# A route's default.
FORWARD_RECEIPTS = 256
# By the type of RabbitMQ's queue. RabbitMQ's figure is the load tool's, with no StoatMQ between.
FORWARD = {
    queue_type: Row(
        f"forward to a {queue_type} queue",
        per_second,
        Target(Bound.AT_LEAST, 0.80, RABBITMQ),
        "directly",
    )
    for queue_type in ("quorum", "classic")
}

CONNECTIONS = 5000
BACKLOG_MESSAGES = 10_000_000
BACKLOG_BODY_BYTES = 128
# With the whole backlog, RabbitMQ alone would take longer than the rest of the benchmark.
RABBITMQ_BACKLOG_DIVISOR = 10
_SHORTER = f"classic, 1/{RABBITMQ_BACKLOG_DIVISOR} as long"

# Scenarios that look at the broker's process. Each gives one figure to a row.
FOOTPRINT = {
    "idle": (
        Row("idle memory", memory, Target(Bound.AT_MOST, 13 * MIB)),
        Row("start", seconds, Target(Bound.AT_MOST, 0.01, RABBITMQ)),
    ),
    "connections": (Row("memory per idle connection", memory, Target(Bound.AT_MOST, 4 * KIB)),),
    "backlog": (
        Row("backlog: memory", memory, Target(Bound.AT_MOST, 48 * MIB), _SHORTER),
        Row("backlog: delivery after kill -9", seconds, Target(Bound.AT_MOST, 0.5), _SHORTER),
    ),
}

QUEUES = 100_000
LARGE_MESSAGE_MIB = 100
FINISHED_MIB = 4096
# `depth` compares the backlog with one that is this many times shorter.
DEPTH_DIVISOR = 10
_NO_WORSE = Target(Bound.AT_MOST, 1)
_FOUR_SEGMENTS = Target(Bound.AT_MOST, GIB)
_ONE_TURN = Target(Bound.AT_MOST, 0.010)

# The same, for StoatMQ alone.
SCALE = {
    "transient-backlog": (
        Row("transient backlog: memory", memory, Target(Bound.AT_MOST, 48 * MIB)),
    ),
    "depth": tuple(
        Row(f"{DEPTH_DIVISOR}x the backlog: {cost} per message", times, _NO_WORSE)
        for cost in ("fill time", "drain time", "memory")
    ),
    "queues": (
        Row("memory per idle durable queue", memory, Target(Bound.AT_MOST, 2 * KIB)),
        Row("start with those queues", seconds),
    ),
    "watching": (
        Row("worst trip beside many queues: at rest", seconds),
        *(
            Row(f"worst trip beside many queues: {request}", seconds, _ONE_TURN)
            for request in ("full list", "sorted page", "overview", "scrape")
        ),
    ),
    "stuck": (
        Row("stuck messages: data directory", memory, _FOUR_SEGMENTS),
        Row("stuck messages: segments alone", memory, _FOUR_SEGMENTS),
    ),
}

ROWS: dict[str, tuple[Row, ...]] = {
    **{name: (traffic.row,) for name, traffic in TRAFFIC.items()},
    "replicated": (REPLICATED.row,),
    "forward": tuple(FORWARD.values()),
    **FOOTPRINT,
    **SCALE,
}
