"""Measures how long quiet clients are kept waiting while a broker does heavy work for others."""

import re
import time
from functools import partial

from tests.harness.broker import Broker
from tests.harness.metrics import request_metrics, serve_metrics
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

from .footprint import BACKLOG_NAME, BACKLOG_QUEUE, DRAIN_OPTIONS, FILL_OPTIONS, backlog_options
from .lab import Figures, Lab, Study, restart_cold
from .load import LoadFailed
from .quiet import Disturbance, Span, beside
from .results import KIB, MIB, Row, seconds

REST = "at rest"
FLOOD = "transient flood"
DURABLE_FLOOD = "durable flood"
DRAIN = "cold drain"
COMPACTION = "compaction"
PURGE = "purge"
LARGE_AMQP = "large AMQP message"
LARGE_STOMP = "large STOMP message"
# The others are over too soon for a percentile.
LASTING = (REST, FLOOD, DURABLE_FLOOD, DRAIN, COMPACTION)
WITH_WORST = (REST, DRAIN, COMPACTION, PURGE, LARGE_AMQP, LARGE_STOMP)

FLOODS = {
    FLOOD: "--size 16",
    DURABLE_FLOOD: "--size 1024 --persistent --confirms 250 --prefetch 1000 --ack-every 100",
}
FLOODERS = ("--publishers", 4, "--queues", 4)
LARGE_MESSAGE_OPTIONS = ("--count", 1, "--persistent", "--confirms", 1, "--prefetch", 1)
RABBITMQ_DIVISOR = 50

SEGMENT_MIB = 256
COMPACTED_SEGMENTS = 4
COMPACTED_QUEUES = 3
COMPACTED_BODY_BYTES = KIB
POLL_S = 0.05


def _measure(lab: Lab) -> Figures:
    with lab.new_broker(with_stomp=True) as broker:
        broker.start()
        found = _beside_floods(lab, broker)
        if isinstance(broker, StoatMQ):
            found |= _beside_large_messages(lab, broker) | _beside_backlogs(lab, broker)
        else:
            count = max(lab.plan.backlog // RABBITMQ_DIVISOR, 1)
            _fill(lab, broker, count)
            found[DRAIN] = _beside_drain(lab, broker, count)
    if isinstance(broker, StoatMQ):
        found[COMPACTION] = _beside_compaction(lab)
    return [
        getattr(getattr(found[job], kind), figure) if job in found else None
        for figure, job, kind in _CELLS
    ]


def _beside_floods(lab: Lab, broker: Broker) -> dict[str, Disturbance]:
    timing = ("--warmup", 0, "--duration", lab.plan.duration_s)
    flood = partial(lab.tool.run, "--url", broker.url, *FLOODERS, *timing)
    jobs = {REST: partial(time.sleep, lab.plan.duration_s)} | {
        job: partial(flood, *options.split()) for job, options in FLOODS.items()
    }
    return {job: beside(broker, work) for job, work in jobs.items()}


def _beside_large_messages(lab: Lab, broker: StoatMQ) -> dict[str, Disturbance]:
    urls = {LARGE_AMQP: broker.url, LARGE_STOMP: f"stomp://{broker.host}:{broker.stomp_port}"}
    send = partial(lab.tool.run, "--size", lab.plan.large_message_mib * MIB, *LARGE_MESSAGE_OPTIONS)
    return {
        job: beside(broker, partial(send, "--url", url), lab.plan.settle_s)
        for job, url in urls.items()
    }


def _beside_backlogs(lab: Lab, broker: StoatMQ) -> dict[str, Disturbance]:
    count = lab.plan.backlog
    _fill(lab, broker, count)
    restart_cold(broker)
    draining = _beside_drain(lab, broker, count)
    _fill(lab, broker, count)
    purging = beside(broker, partial(_purge, broker, BACKLOG_QUEUE, count), lab.plan.settle_s)
    return {DRAIN: draining, PURGE: purging}


def _fill(lab: Lab, broker: Broker, count: int) -> None:
    lab.tool.run(*backlog_options(broker), "--fill", count, "--persistent", *FILL_OPTIONS)


def _beside_drain(lab: Lab, broker: Broker, count: int) -> Disturbance:
    drain = partial(lab.tool.run, *backlog_options(broker), "--drain", count, *DRAIN_OPTIONS)
    return beside(broker, drain, lab.plan.settle_s)


def _purge(broker: Broker, queue: str, count: int) -> None:
    purged = broker.connect().channel().call("queue.purge", queue=queue).message_count
    if purged != count:
        raise LoadFailed(f"the purge counted {purged} messages, not {count}")


def _beside_compaction(lab: Lab) -> Disturbance:
    """Queues fill some segments in turns, and then all but one of them are purged."""
    segment_mib = lab.plan.scaled(SEGMENT_MIB)
    total_bytes = COMPACTED_SEGMENTS * segment_mib * MIB
    each = total_bytes // COMPACTED_BODY_BYTES // COMPACTED_QUEUES
    queues = [f"bench-{BACKLOG_NAME}-{number}" for number in range(COMPACTED_QUEUES)]
    # The interval only decides how soon it begins.
    durable = {"segment_mb": segment_mib, "partial_compaction_interval_secs": 1}
    with lab.new_broker(settings={"durable": durable}) as broker:
        assert isinstance(broker, StoatMQ)
        serve_metrics(broker)
        broker.start()
        load = ("--publishers", len(queues), "--queues", len(queues), "--confirms", 100)
        options = backlog_options(broker, COMPACTED_BODY_BYTES)
        lab.tool.run(*options, *load, "--persistent", "--fill", each * len(queues))
        for queue in queues[1:]:
            _purge(broker, queue, each)
        found = beside(broker, partial(_watch_compaction, broker, total_bytes // 3))
        lab.tool.run(*options, "--drain", each, *DRAIN_OPTIONS)
    return found


def _watch_compaction(broker: StoatMQ, least_bytes: int) -> Span:
    """From the last sight of none until it has ended, and given back at least that much."""
    start_s = time.monotonic()
    deadline_s = start_s + 4 * PATIENCE_S
    while (now_s := time.monotonic()) < deadline_s:
        # Parsing the whole page would hold up the quiet clients' threads.
        page = request_metrics(broker)[1]
        values = dict(re.findall(r"\nstoatmq_compaction_(\w+) (\d+)", page))
        is_running, freed_bytes = values["running"] == "1", int(values["reclaimed_bytes_total"])
        if not is_running and freed_bytes >= least_bytes:
            return Span(start_s, now_s)
        if not is_running and freed_bytes == 0:
            start_s = now_s
        time.sleep(POLL_S)
    raise LoadFailed(f"compaction gave back {freed_bytes} bytes, not {least_bytes}")


def _row(figure: str, job: str, kind: str) -> Row:
    title = f"p99 {kind} trip: {job}" if figure == "p99_s" else f"worst {kind} trip: {job}"
    note = f"classic, 1/{RABBITMQ_DIVISOR} as long, warm" if job == DRAIN else "classic"
    return Row(title, seconds, None, note)


_CELLS = [
    (figure, job, kind)
    for figure, jobs in (("p99_s", LASTING), ("worst_s", WITH_WORST))
    for job in jobs
    for kind in Disturbance._fields
]
STUDIES = (Study("stalls", tuple(_row(*cell) for cell in _CELLS), _measure),)
