"""What a study is, and what it is given to work with."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.harness.activemq import ActiveMQ
from tests.harness.broker import Broker
from tests.harness.rabbitmq import STOMP_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ

from .load import LoadTool, Report
from .plan import Plan
from .results import RABBITMQ, STOATMQ, Row

# Studies have many rows, and the whole benchmark must stay short.
RUN_MAX_S = 2

# One for each row. None leaves the cell empty.
Figures = Sequence[float | None]


class DisposableRabbitMQ(RabbitMQ):
    def stop(self) -> None:
        """A clean stop takes seconds, and nothing needs its data again."""
        self.kill()


class DisposableActiveMQ(ActiveMQ):
    def stop(self) -> None:
        self.kill()


def restart_cold(broker: Broker) -> None:
    """With none of its files in the page cache."""
    Broker.stop(broker)  # cleanly, even if it is disposable
    for path in broker.directory.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fdatasync(file)
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    broker.start()


@dataclass(frozen=True)
class Lab:
    subject: str
    plan: Plan

    @property
    def tool(self) -> LoadTool:
        return LoadTool(self.plan.binary)

    def run_timed(self, *options: object) -> Report:
        """One run of the load tool."""
        timing = "--duration", min(self.plan.duration_s, RUN_MAX_S), "--warmup", self.plan.warmup_s
        return self.tool.run(*options, *timing)

    @contextmanager
    def new_broker(
        self, *, with_stomp: bool = False, settings: dict[str, Any] | None = None
    ) -> Iterator[Broker]:
        """The subject, not yet started, on an empty directory on the disk that the limit measures.

        It has its default settings, apart from `settings`, which are in the subject's own terms.
        """
        with tempfile.TemporaryDirectory(dir=self.plan.directory) as name:
            directory = Path(name)
            broker: Broker
            if self.subject == STOATMQ:
                stomp = {"stomp": {"enable": True}} if with_stomp else {}
                broker = StoatMQ(self.plan.binary, stomp | (settings or {}), directory=directory)
            elif self.subject == RABBITMQ:
                plugins = [STOMP_PLUGIN] if with_stomp else []
                broker = DisposableRabbitMQ(settings, plugins=plugins, directory=directory)
            else:
                broker = DisposableActiveMQ(directory)
            with closing(broker):
                yield broker


@dataclass(frozen=True)
class Study:
    """A scenario that brings its own method. `measure` is called once for each of `subjects`."""

    name: str
    rows: tuple[Row, ...]
    measure: Callable[[Lab], Figures]
    subjects: tuple[str, ...] = (STOATMQ, RABBITMQ)
    # Otherwise it runs only when it is named.
    is_default: bool = True
