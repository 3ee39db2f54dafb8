"""Fixtures for the tests of STOMP."""

from collections.abc import Callable

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import VERSIONS


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def client(broker: Broker) -> StompClient:
    return broker.connect_stomp()


@pytest.fixture(params=VERSIONS)
def version(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def name() -> str:
    return unique_name()


@pytest.fixture
def queue(name: str) -> str:
    """The destination of the queue `name`, which does not exist yet."""
    return f"/queue/{name}"


@pytest.fixture
def topic(name: str) -> str:
    return f"/topic/{name}"
