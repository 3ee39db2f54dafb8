"""Here `broker` and `stoatmq` have the management API and STOMP, and `api` is guest's client."""

from collections.abc import Callable, Iterator

import pytest

from tests.conftest import VHOSTS
from tests.harness.admin_api import Api
from tests.harness.broker import Broker
from tests.harness.rabbitmq import MANAGEMENT_PLUGIN, STOMP_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ


@pytest.fixture(scope="session")
def rabbitmq() -> Iterator[RabbitMQ]:
    with RabbitMQ(vhosts=VHOSTS, plugins=[STOMP_PLUGIN, MANAGEMENT_PLUGIN]) as server:
        yield server


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def api(broker: Broker) -> Api:
    return Api(broker)
