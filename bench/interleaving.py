"""Slow consumers drain a cold backlog: from one queue, and from many whose messages alternate."""

from .lab import Figures, Lab, Study, restart_cold
from .results import RABBITMQ, Row, per_second
from .scenarios import rate

QUEUES = 100
MESSAGES = 300_000
# With all of them, RabbitMQ's two fills would take minutes.
RABBITMQ_DIVISOR = 10
# Each has one message in flight, so that neighbours in the log are for different queues.
PUBLISHERS = 1000
BODY_BYTES = 1024
PREFETCH = 10


def _drain_rate(lab: Lab, queues: int, consumers_each: int) -> float:
    count = lab.plan.scaled(MESSAGES // RABBITMQ_DIVISOR if lab.subject == RABBITMQ else MESSAGES)
    publishers = max(lab.plan.scaled(PUBLISHERS), queues)
    with lab.new_broker() as broker:
        shape = ("--size", BODY_BYTES, "--publishers", publishers, "--queues", queues)
        backlog = ("--url", broker.url, "--name", "slow", *shape)
        broker.start()
        lab.tool.run(*backlog, "--fill", count, "--persistent", "--confirms", 1)
        restart_cold(broker)
        slowly = ("--consumers", consumers_each, "--prefetch", PREFETCH)
        return rate(lab.tool.run(*backlog, "--drain", count, *slowly))


def measure(lab: Lab) -> Figures:
    many = max(lab.plan.scaled(QUEUES), 2)
    return _drain_rate(lab, 1, many), _drain_rate(lab, many, 1)


_NOTE = f"classic, 1/{RABBITMQ_DIVISOR} as long"
_ROWS = (
    Row("slow drain of one queue", per_second, rabbitmq_note=_NOTE),
    Row(f"slow drain of {QUEUES} interleaved queues", per_second, rabbitmq_note=_NOTE),
)
STUDIES = (Study("interleaved", _ROWS, measure),)
