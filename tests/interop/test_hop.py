"""Hop, RabbitMQ's Java client of the management API. The scenarios are in hop/Scenarios.java."""

from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.errors import ConnectionClosed
from tests.interop.scenarios import compile_scenarios, run_scenario

pytestmark = pytest.mark.xdist_group("management")

Run = Callable[[str], list[str]]


@pytest.fixture(scope="session")
def class_path(tmp_path_factory: pytest.TempPathFactory) -> str:
    return compile_scenarios(Path(__file__).parent / "hop", tmp_path_factory.mktemp("hop"))


@pytest.fixture
def name() -> str:
    return unique_name()


@pytest.fixture
def run(class_path: str, managed: Broker, name: str) -> Run:
    url = f"http://{managed.host}:{managed.http_port}/api/"
    return lambda scenario: run_scenario(class_path, url, name, scenario)


def test_overview_nodes_and_health(run: Run) -> None:
    assert run("broker") == [
        "version 4.",
        "topic true",
        "nodes 1 true false",
        "me guest true",
        "renamed true",
        "alive true",
    ]


def test_virtual_hosts_users_and_permissions(run: Run) -> None:
    assert run("accounts") == [
        "vhost for trials [qa]",
        "queues at most 5",
        "tags [monitoring] [monitoring]",
        "refused 401 401",
        "rights ^c ^w ^r",
        "topics [amq.topic]",
        "left in [guest]",
        "gone null null",
    ]


def test_exchanges_queues_bindings_policies_and_definitions(run: Run) -> None:
    assert run("topology") == [
        "declared topic 9",
        "bound [a, amq.fanout]",
        "unbound [] 1",
        "pages 2 [c/d e]",
        "policy brief {message-ttl=5}",
        "operator's {max-length=3}",
        "exported [a, c/d e]",
        "whole true",
    ]


def test_publish_get_and_purge(run: Run) -> None:
    assert run("messages") == [
        "routed true false",
        "holds 1 6 classic",
        "got true {n=1} false",
        "got true {n=1} true",
        "while full 400",
        "once purged 200 null",
    ]


def test_connections_channels_and_consumers(run: Run, managed: Broker, name: str) -> None:
    connection = managed.connect()
    channel = connection.channel()
    channel.qos(7)
    channel.consume(channel.declare_queue(name))
    assert run("connections") == [
        "consumer 7 true true",
        "channel 1 guest 1",
        "connection AMQP 0-9-1 stoatmq-tests",
        "listed true true",
    ]
    with pytest.raises(ConnectionClosed, match="moving"):
        connection.wait_for_close()
