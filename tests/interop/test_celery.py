"""A Celery worker with one process and a prefetch of one, and results over rpc://."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.broker import LOG_TAIL_CHARACTERS, Broker
from tests.harness.channel import unique_name
from tests.harness.installing import run_tool
from tests.harness.paths import REPOSITORY
from tests.harness.waiting import PATIENCE_S, wait_until
from tests.interop import celery_app

WORKER = "worker@localhost"
BEYOND_PREFETCH = 10


class Deployment:
    """An application, its one worker, and a file that the task `note` appends to."""

    def __init__(self, broker: Broker, directory: Path, queue_type: str) -> None:
        self._arguments = (broker.url, unique_name("tasks"), queue_type)
        self.app = celery_app.make_app(*self._arguments)
        self._log = directory / "worker.log"
        self._notes = directory / "notes"
        self._notes.touch()
        self._worker: subprocess.Popen[bytes] | None = None

    def start_worker(self) -> None:
        with self._log.open("wb") as log:
            self._worker = subprocess.Popen(
                [sys.executable, "-m", celery_app.__name__, *self._arguments],
                cwd=REPOSITORY,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        wait_until(lambda: f"{WORKER} ready" in self._log.read_text(), "the worker", 60)

    def close(self) -> None:
        if self._worker is not None:
            os.killpg(self._worker.pid, signal.SIGKILL)
            self._worker.wait()
            # pytest shows this only if the test fails.
            print(self._log.read_text()[-LOG_TAIL_CHARACTERS:])
        self.app.close()

    def call(self, task: str, *arguments: object, **options: object) -> object:
        return self.app.send_task(task, arguments, **options).get(PATIENCE_S)

    def note(self, word: str, **options: object) -> None:
        self.app.send_task("note", [str(self._notes), word], ignore_result=True, **options)

    def notes(self) -> list[str]:
        return self._notes.read_text().split()

    def count_scheduled(self) -> int:
        replies = self.app.control.inspect([WORKER], timeout=PATIENCE_S).scheduled()
        return len(replies[WORKER])

    def ping(self) -> str:
        """Returns what `celery inspect ping` prints."""
        celery = [sys.executable, "-m", "celery", "--broker", self._arguments[0]]
        return run_tool([*celery, "inspect", "ping", "-d", WORKER, "-t", str(PATIENCE_S)])


@pytest.fixture
def queue_type() -> str:
    return "classic"


@pytest.fixture
def celery(broker: Broker, tmp_path: Path, queue_type: str) -> Iterator[Deployment]:
    deployment = Deployment(broker, tmp_path, queue_type)
    yield deployment
    deployment.close()


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
def test_results_retries_and_ping(celery: Deployment) -> None:
    celery.start_worker()
    assert celery.call("add", 2, 3) == 5
    assert celery.call("fail", 2) == 2
    with pytest.raises(ValueError, match="not yet"):
        celery.call("fail", 4)
    assert "pong" in celery.ping()


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
def test_countdowns_beyond_the_prefetch_hold_nothing_up(
    celery: Deployment, broker: Broker, queue_type: str
) -> None:
    if broker.product == "RabbitMQ" and queue_type == "classic":
        pytest.skip("differs: Celery widens its prefetch in a way that RabbitMQ 4 ignores")
    celery.start_worker()
    for _ in range(BEYOND_PREFETCH):
        celery.note("too early", countdown=3600)
    due = time.time() + 2
    results = [celery.app.send_task("now", countdown=2) for _ in range(BEYOND_PREFETCH)]

    assert celery.call("add", 2, 3) == 5
    assert min(result.get(PATIENCE_S) for result in results) >= due
    assert celery.count_scheduled() == (BEYOND_PREFETCH if queue_type == "classic" else 0)
    assert celery.notes() == []


def test_priorities_order_tasks_that_waited_through_a_restart(
    celery: Deployment, broker: Broker
) -> None:
    priorities = [3, 0, 9, 5, 1, 8, 3, 7]
    for priority in priorities:
        celery.note(str(priority), priority=priority)
    broker.restart()
    celery.start_worker()

    wait_until(lambda: len(celery.notes()) == len(priorities), "every task to run")
    assert list(map(int, celery.notes())) == sorted(priorities, reverse=True)


@pytest.mark.parametrize("kill", [False, True], ids=["stop", "kill"])
def test_a_worker_carries_on_after_a_restart(
    celery: Deployment, broker: Broker, kill: bool
) -> None:
    celery.start_worker()
    assert celery.call("add", 2, 3) == 5
    words = {f"held-{number}" for number in range(BEYOND_PREFETCH)}
    for word in words:
        celery.note(word, countdown=5)
    wait_until(celery.count_scheduled, "the worker to hold a task")

    broker.restart(kill=kill)

    celery.note("after")
    # A task that was held may run twice: from the worker's timer, and when it is redelivered.
    wait_until(lambda: set(celery.notes()) == {*words, "after"}, "every task to run", 90)
    assert celery.call("fail", 2) == 2
    assert "pong" in celery.ping()
