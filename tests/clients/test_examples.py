"""The Python programs in examples/. test_stompjs.py runs the page."""

import sys

import pytest

from tests.harness.broker import Broker
from tests.harness.installing import run_tool
from tests.harness.paths import EXAMPLES

OUTPUTS = {
    "queues": ["working on resize", "working on upload"],
    "events": ["/topic/weather.oslo snow", "/topic/weather.rome sun"],
    "store": ["2 paid", "3 shipped"],
    "command": ["front unlocked", "vault not allowed"],
    "query": ["1 3.50"],
}
STANDARD = {"queues", "events"}


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(name, marks=() if name in STANDARD else pytest.mark.stoatmq_only)
        for name in OUTPUTS
    ],
)
def test_an_example(broker: Broker, example: str) -> None:
    program = EXAMPLES / "python" / f"{example}.py"
    output = run_tool([sys.executable, program, str(broker.stomp_port)])
    assert output.splitlines() == OUTPUTS[example]


def test_no_example_is_left_out() -> None:
    assert {path.stem for path in EXAMPLES.glob("python/*.py")} == {*OUTPUTS, "client"}
