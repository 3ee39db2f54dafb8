"""The studies notice what they should, and the chart shows what was measured."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from bench import chart, soak, topics
from bench.load import LoadFailed
from bench.quiet import Span, Waits
from bench.results import Bound, Results, Row, Target, per_second, seconds
from bench.studies import DEFAULT_SCENARIOS
from tests.harness.broker import Broker
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only


def run_module(line: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *line.split()]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)


def bind_everything(broker: Broker) -> None:
    channel = broker.connect().channel()
    channel.declare_exchange("topic", topics.EXCHANGE, durable=True)
    channel.bind(channel.declare_queue(topics.QUEUES[-1], durable=True), topics.EXCHANGE, "#")


def test_a_wrong_route_fails_the_topic_study(stoatmq: StoatMQ) -> None:
    bind_everything(stoatmq)
    with pytest.raises(LoadFailed, match="other queues"):
        topics.Circuit(stoatmq, 50, 200)


def test_extra_deliveries_fail_a_timed_run(stoatmq: StoatMQ) -> None:
    circuit = topics.Circuit(stoatmq, 50, 200)
    assert circuit.rate(0) > 0
    bind_everything(stoatmq)
    with pytest.raises(LoadFailed, match="more was delivered"):
        circuit.rate(0)


def test_the_percentile_is_of_the_job_and_the_worst_of_all() -> None:
    during = [Span(1000 * number, 1000 * number + number) for number in range(1, 201)]
    afterwards = Span(300_000, 300_900)
    assert Waits.of([*during, afterwards], Span(0, 250_000)) == (198, 900)


def test_the_soak_tells_a_leak_from_a_saw_tooth() -> None:
    samples = [soak.Sample(1000 + tick, 40, 500 + tick % 25 * 10) for tick in range(400)]
    _, early, _, late = soak.means_by_part(samples)
    assert (early, late) == ((1149.5, 40, 620), (1349.5, 40, 620))


def test_a_soak_runs_when_named_and_its_chart_can_be_drawn_again(
    binary: Path, tmp_path: Path
) -> None:
    assert "soak" not in DEFAULT_SCENARIOS
    figures, first, second = (tmp_path / name for name in ("json", "first.svg", "second.svg"))
    paths = f"--binary {binary} --directory {tmp_path} --json {figures} --chart {first}"
    outcome = run_module(f"bench soak --soak 0.3 --no-rabbitmq {paths}")
    assert outcome.returncode == 0, outcome.stderr
    samples = json.loads(figures.read_text())["samples"]
    assert [by_subject["StoatMQ"][0] > 0 for by_subject in samples.values()] == [True] * 6

    assert run_module(f"bench.chart {figures} {second}").returncode == 0
    assert "soak: disk, late to early" in first.read_text()
    assert second.read_text() == first.read_text()
    assert "was not written by" in run_module(f"bench.chart {first} {second}").stderr


def test_the_chart_puts_better_to_the_right_whichever_way_that_is() -> None:
    measured = {
        Row("rate <&>", per_second, Target(Bound.AT_LEAST, 0.25, "relay")): (50, 5),
        Row("wait", seconds, Target(Bound.AT_MOST, 1)): (2, 8),
        Row("no target", seconds): (1, 1),
    }
    results = Results(measured)
    for row, (ours, theirs) in measured.items():
        for subject, figure in {"StoatMQ": ours, "RabbitMQ": theirs, "relay": 100}.items():
            results.add(row, subject, figure)
    assert list(chart.standings(results)) == [
        chart.Standing("rate <&>", "50/s", margin=2, lead=10),
        chart.Standing("wait", "2 s", margin=0.5, lead=4),
    ]
    bars = ET.fromstring(chart.draw(results)).findall("{*}rect")
    assert [bar.get("fill") for bar in bars] == [chart.MET, chart.LEAD, chart.MISSED, chart.LEAD]
    assert [float(bar.attrib["x"]) for bar in bars[::2]] == [chart.MARGINS.x(1), chart.MARGINS.left]
