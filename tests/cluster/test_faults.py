"""The short run of the fault test: each kind of fault once, on loopback."""

from collections.abc import Callable

import pytest

from tests.cluster.failover import SETTINGS, run
from tests.cluster.faults import FAULTS
from tests.cluster.steps import HASTY, Start
from tests.harness.relays import Relays
from tests.harness.stoatmq import merge_settings

pytestmark = pytest.mark.stoatmq_only


def test_no_fault_loses_a_confirmed_message(
    start_cluster: Start, relays: Relays, seed: int, record_property: Callable[[str, str], None]
) -> None:
    cluster = start_cluster(through=relays, **merge_settings(SETTINGS, {"cluster": HASTY}))
    outcome = run(cluster, relays, len(FAULTS), seed)
    record_property("tally", f"failover: {outcome.totals}")
    assert outcome.problems == []
