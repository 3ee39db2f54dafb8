"""Celery's Flower, which reads the lengths of queues from the management API."""

import http.client
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing

import pytest
from celery import Celery

from tests.harness.broker import Broker
from tests.harness.ports import is_listening
from tests.harness.waiting import PATIENCE_S, wait_until

pytestmark = pytest.mark.xdist_group("management")

Fetch = Callable[[str], str]


@pytest.fixture
def flower(managed: Broker) -> Iterator[Fetch]:
    port = managed.reserve_port()
    api = f"http://guest:guest@{managed.host}:{managed.http_port}/api/"
    celery = [sys.executable, "-m", "celery", "--broker", managed.url]
    command = [
        *celery,
        "flower",
        f"--address={managed.host}",
        f"--port={port}",
        f"--broker-api={api}",
    ]

    def fetch(path: str) -> str:
        with closing(http.client.HTTPConnection(managed.host, port, timeout=PATIENCE_S)) as client:
            client.request("GET", path)
            return client.getresponse().read().decode()

    environment = os.environ | {"FLOWER_UNAUTHENTICATED_API": "true"}
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "Flower to listen", 60)
            yield fetch
        finally:
            process.kill()


def test_it_shows_how_many_tasks_wait(managed: Broker, flower: Fetch) -> None:
    with Celery(broker=managed.url) as app:
        for _ in range(7):
            app.send_task("add", [1, 2])
    channel = managed.connect().channel()
    channel.wait_for_ready("celery", 7)
    channel.qos(2)
    channel.consume("celery")

    def counts() -> list[list[int]]:
        fields = ("messages", "messages_unacknowledged", "messages_ready", "consumers")
        queues = json.loads(flower("/api/queues/length"))["active_queues"]
        return [[queue.get(field) for field in fields] for queue in queues]

    wait_until(lambda: counts() == [[7, 2, 5, 1]], "Flower to count the tasks")
    cells = re.findall(r"<td[^>]*>\s*(.*?)\s*</td>", flower("/broker"), re.DOTALL)
    assert cells[:5] == ["celery", "7", "2", "5", "1"]
