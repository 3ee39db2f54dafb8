"""Every test here runs on both brokers, whatever `--broker` says."""

from collections.abc import Iterator

import pytest

from tests.harness.broker import Broker


@pytest.fixture(params=["rabbitmq", "stoatmq"])
def broker(request: pytest.FixtureRequest) -> Iterator[Broker]:
    server: Broker = request.getfixturevalue(request.param)
    yield server
    server.drop_connections()
