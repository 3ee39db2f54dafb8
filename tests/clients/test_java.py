"""RabbitMQ's Java client."""

from pathlib import Path

import pytest

from tests.clients.programs import SOURCES, check_round_trip, install
from tests.harness.broker import Broker


@pytest.fixture(scope="session")
def jars() -> Path:
    command = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"]
    return install(SOURCES / "java", ["pom.xml"], command) / "target" / "dependency"


def test_publish_with_confirms_and_consume(jars: Path, broker: Broker) -> None:
    source = SOURCES / "java" / "RoundTrip.java"
    check_round_trip(broker, ["java", "--class-path", jars / "*", source])
