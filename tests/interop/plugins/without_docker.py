"""A plugin for aio-pika's own pytest run: hands it our broker where it would start a container.

Here `tests` is aio-pika's package, and not ours.
"""

import os
from types import SimpleNamespace
from typing import Any

import pytest
from pamqp.commands import Connection

from tests import docker_client


class RunningBroker:
    def __init__(self, *_: Any) -> None:
        pass

    def run(self, *_: Any, **__: Any) -> SimpleNamespace:
        ports = {"5672/tcp": os.environ["AMQP_PORT"], "5671/tcp": os.environ["AMQPS_PORT"]}
        numbers = {name: int(port) for name, port in ports.items()}
        return SimpleNamespace(id="broker", host="127.0.0.1", ports=numbers)

    def kill(self, _container: str) -> None:
        pass

    def remove(self, _container: str) -> None:
        pass


docker_client.DockerClient = RunningBroker
docker_client.check_docker_available = lambda: None


@pytest.fixture(scope="session", autouse=True)
def vhost_of_the_worker() -> None:
    """The suite has no setting for its vhost, so this changes it in `connection.open`."""
    vhost = os.environ.get("PYTEST_XDIST_WORKER", "/")
    initialise = Connection.Open.__init__

    def redirect(method: Connection.Open, virtual_host: str = "/", **fields: Any) -> None:
        initialise(method, vhost if virtual_host == "/" else virtual_host, **fields)

    Connection.Open.__init__ = redirect


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """The rest need no broker, or a container of their own to run rabbitmqctl in and restart."""
    items[:] = [item for item in items if "rabbitmq_container" in item.fixturenames]
    for item in items:
        # It looks for leaks in the client, and takes longer than most tests.
        item.fixturenames[:] = [name for name in item.fixturenames if name != "memory_tracer"]
