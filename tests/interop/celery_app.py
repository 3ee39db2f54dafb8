"""The Celery application of test_celery.py. As the main program, it is that test's worker."""

import sys
import time
from pathlib import Path

from celery import Celery, Task, shared_task
from kombu import Exchange, Queue


def make_app(url: str, queue: str, queue_type: str) -> Celery:
    arguments = {"x-queue-type": "quorum"} if queue_type == "quorum" else {"x-max-priority": 9}
    app = Celery("interop", broker=url, backend="rpc://")
    app.conf.update(
        broker_transport_options={"confirm_publish": True},
        task_acks_late=True,
        task_default_queue=queue,
        # On quorum queues a countdown waits in the broker, which needs a topic exchange.
        task_queues=[Queue(queue, Exchange(queue, "topic"), queue, queue_arguments=arguments)],
        worker_concurrency=1,
        worker_prefetch_multiplier=1,
    )
    return app


@shared_task(name="add")
def add(left: int, right: int) -> int:
    return left + right


@shared_task(name="now")
def now() -> float:
    return time.time()


@shared_task(name="fail", bind=True, max_retries=3)
def fail(task: Task, times: int) -> int:
    if task.request.retries < times:
        raise task.retry(exc=ValueError("not yet"), countdown=1)
    return task.request.retries


@shared_task(name="note", ignore_result=True)
def note(path: str, word: str) -> None:
    with Path(path).open("a") as notes:
        print(word, file=notes)


if __name__ == "__main__":
    make_app(*sys.argv[1:]).worker_main(["worker", "--hostname=worker@localhost", "-l", "INFO"])
