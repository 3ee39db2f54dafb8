"""amqplib, the client for Node.js."""

from pathlib import Path

import pytest

from tests.clients.programs import SOURCES, check_round_trip, install_node_modules
from tests.harness.broker import Broker


@pytest.fixture(scope="session")
def node_modules() -> Path:
    return install_node_modules(SOURCES / "node")


def test_publish_with_confirms_and_consume(node_modules: Path, broker: Broker) -> None:
    script = SOURCES / "node" / "round_trip.cjs"
    check_round_trip(broker, ["env", f"NODE_PATH={node_modules}", "node", script])
