"""Studies of traffic that is shaped unlike the scenarios' with targets: one run to a row."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.harness.certificates import Authority
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.stoatmq import StoatMQ

from .lab import Figures, Lab, Study
from .load import Report
from .results import KIB, MIB, RABBITMQ, RELAY, STOATMQ, Row, bytes_per_second, per_second
from .scenarios import ACKED, rate

CONSUMERS = 1000

TLS = {
    Row("TLS: transient, 16 B", per_second): "--size 16 --in-flight 10000",
    Row("TLS: acked, 1 KiB", per_second): f"{ACKED} --in-flight 1000",
    Row("TLS: connection churn", per_second): "--churn",
}

BODIES = {
    Row("64 KiB bodies", bytes_per_second): f"--size {64 * KIB} --in-flight 16",
    Row("10 MiB bodies", bytes_per_second): f"--size {10 * MIB} --in-flight 2",
}

_SINGLY = "--size 128 --prefetch 1000 --in-flight 2000"
_SHUFFLED = f"{_SINGLY} --ack-shuffle 500"
_PERSISTENT = "--persistent --confirms 1000"
ACKS = {
    Row("an ack each, in order", per_second): _SINGLY,
    Row("an ack each, shuffled", per_second): _SHUFFLED,
    Row(
        "an ack each, in order, persistent", per_second, None, "classic"
    ): f"{_SINGLY} {_PERSISTENT}",
    Row(
        "an ack each, shuffled, persistent", per_second, None, "classic"
    ): f"{_SHUFFLED} {_PERSISTENT}",
}


def _run_each(
    lab: Lab, loads: dict[Row, str], *where: object, figure: Callable[[Report], float] = rate
) -> Figures:
    return [figure(lab.run_timed(*where, *options.split())) for options in loads.values()]


@contextmanager
def _started(lab: Lab) -> Iterator[tuple[object, ...]]:
    """Yields the options that aim the tool at the subject."""
    if lab.subject == RELAY:
        yield ("--relay",)
        return
    with lab.new_broker() as broker:
        broker.start()
        yield "--url", broker.url


def tls(lab: Lab) -> Figures:
    with lab.new_broker() as broker:
        assert isinstance(broker, StoatMQ | RabbitMQ)
        authority = Authority(broker.directory)
        url = f"amqps://{broker.host}:{broker.serve_amqp_over_tls(authority)}"
        broker.start()
        return _run_each(lab, TLS, "--url", url, "--ca", authority.cert)


def bodies(lab: Lab) -> Figures:
    with _started(lab) as where:
        return _run_each(lab, BODIES, *where, figure=lambda report: report["bytes_per_second"])


def acks(lab: Lab) -> Figures:
    with _started(lab) as where:
        return _run_each(lab, ACKS, *where)


def consumers(lab: Lab) -> Figures:
    load = ("--size", 128, "--prefetch", 10, "--in-flight", 10_000)
    with _started(lab) as where:
        counts = lab.plan.scaled(CONSUMERS // 10), lab.plan.scaled(CONSUMERS)
        return [rate(lab.run_timed(*where, *load, "--consumers", count)) for count in counts]


STUDIES = (
    Study("tls", tuple(TLS), tls),
    Study("bodies", tuple(BODIES), bodies, (STOATMQ, RELAY, RABBITMQ)),
    Study("acks", tuple(ACKS), acks),
    Study(
        "consumers",
        tuple(
            Row(f"{n:,} consumers of one queue", per_second) for n in (CONSUMERS // 10, CONSUMERS)
        ),
        consumers,
    ),
)
