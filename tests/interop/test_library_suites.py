"""Client libraries' own suites: what passes on RabbitMQ must pass on StoatMQ."""

import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness.paths import REPOSITORY
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.interop.outcome import Outcomes
from tests.interop.run_suite import SUITES, run_suite

# Fewer passes on RabbitMQ mean that the run is broken, and that the comparison proves nothing.
LEAST_PASSED = {"amqp091-go": 90, "aio-pika": 880}

UNSTABLE = "Fails in most runs on RabbitMQ too, and passes on either by chance."
# The tests that need not pass on StoatMQ, each with its reason.
EXCEPTIONS: dict[str, dict[str, str]] = {
    "amqp091-go": {
        "TestConnection_Close_WhenMemoryAlarmIsActive": (
            "Needs `rabbitmqctl`, and skips itself on both brokers."
        ),
    },
    "aio-pika": {
        "test_memory_leak.test_leak_unclosed_channel[connect]": UNSTABLE,
        "test_memory_leak.test_leak_unclosed_channel[connect_robust]": UNSTABLE,
        "test_reconnect_channel_snapshot.test_create_channels_during_reconnect": UNSTABLE,
    },
}

OUTPUT_TAIL_CHARACTERS = 3000


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("suite", SUITES)
def test_what_passes_on_rabbitmq_passes_here(
    suite: str, binary: Path, record_property: Callable[[str, object], None]
) -> None:
    products = [RabbitMQ.product, StoatMQ.product]
    with ThreadPoolExecutor() as pool:
        theirs, ours = pool.map(lambda product: run_suite(suite, product, binary), products)
    for product, outcomes in zip(products, [theirs, ours], strict=True):
        record_property("tally", f"{suite} on {product}: {_tally(outcomes)}")

    required = {name for name, outcome in theirs.items() if outcome.verdict == "passed"}
    assert len(required) >= LEAST_PASSED[suite], f"too few passed on RabbitMQ: {_tally(theirs)}"
    assert ours.keys() == theirs.keys()
    assert EXCEPTIONS[suite].keys() <= ours.keys()
    if reports := [
        f"{name} {ours[name].verdict}:\n{ours[name].output[-OUTPUT_TAIL_CHARACTERS:]}"
        for name in sorted(required - EXCEPTIONS[suite].keys())
        if ours[name].verdict != "passed"
    ]:
        heading = f"{len(reports)} passed on RabbitMQ but not on StoatMQ"
        pytest.fail("\n\n".join([heading, *reports]), pytrace=False)


def test_the_documentation_lists_the_same_exceptions() -> None:
    page = (REPOSITORY / "docs" / "compatibility.md").read_text()
    section = page.partition("\n## Exceptions\n")[2].partition("\n## ")[0]
    assert re.findall(r"^\| (\S+) \| `(.+?)` \| (.+) \|$", section, re.MULTILINE) == [
        (suite, name, reason)
        for suite, reasons in EXCEPTIONS.items()
        for name, reason in reasons.items()
    ]


def _tally(outcomes: Outcomes) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    failed = "".join(f"\n  {name}" for name, each in outcomes.items() if each.verdict == "failed")
    return (
        f"{counts['passed']} passed, {counts['skipped']} skipped, {counts['failed']} failed{failed}"
    )
