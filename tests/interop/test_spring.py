"""Spring AMQP. The scenarios are in spring/Scenarios.java."""

from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.interop.scenarios import compile_scenarios, run_scenario

SOURCES = Path(__file__).parent / "spring"

Run = Callable[[str], list[str]]


@pytest.fixture(scope="session")
def class_path(tmp_path_factory: pytest.TempPathFactory) -> str:
    return compile_scenarios(SOURCES, tmp_path_factory.mktemp("spring"))


@pytest.fixture
def run(class_path: str, broker: Broker) -> Run:
    return lambda name: run_scenario(class_path, str(broker.port), unique_name(), name)


@pytest.mark.parametrize("container", ["simple-container", "direct-container"])
def test_a_listener_acknowledges_requeues_and_dead_letters(run: Run, container: str) -> None:
    deliveries = ["first", "flaky", "flaky again", "poison", "last"]
    assert run(container) == [*deliveries, "poison was rejected", "left null"]


def test_confirms_and_returns(run: Run) -> None:
    assert run("confirms") == [
        "routed: ack",
        "over the limit: nack",
        "unroutable: ack NO_ROUTE",
        "no exchange: nack",
    ]


def test_a_transacted_template_sends_only_on_commit(run: Run) -> None:
    assert run("transacted-template") == ["before the commit 0", "one", "two", "null"]


def test_a_transacted_listener_that_fails_has_sent_nothing(run: Run) -> None:
    assert run("transacted-container") == ["second attempt", "left null", "left null"]


def test_request_and_reply(run: Run) -> None:
    assert run("replies") == ["direct", "ONE", "direct", "TWO", "by a queue", "THREE"]
