"""The source is `broker`: RabbitMQ with `--broker rabbitmq`, and otherwise a second StoatMQ."""

from collections.abc import Callable, Iterator

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.bodies import MIB
from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.rabbitmq import MANAGEMENT_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.migrate.scene import Scene, add_vhost


@pytest.fixture(scope="session")
def rabbitmq() -> Iterator[RabbitMQ]:
    with RabbitMQ({"max_message_size": 128 * MIB}, plugins=[MANAGEMENT_PLUGIN]) as server:
        yield server


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def make_scene(
    broker: Broker, start_stomp: Callable[..., StoatMQ]
) -> Iterator[Callable[..., Scene]]:
    """Keywords are sections of the destination's settings."""
    vhost = unique_name("shop")
    add_vhost(broker, vhost)
    yield lambda **settings: Scene(broker, start_stomp(settings), vhost)
    broker.drop_connections()
    Api(broker).delete(at("vhosts", vhost))


@pytest.fixture
def scene(make_scene: Callable[..., Scene]) -> Scene:
    return make_scene()
