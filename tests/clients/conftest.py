"""Fixtures for the tests of real clients."""

import os
from collections.abc import Callable

import pytest

from tests.harness.stoatmq import StoatMQ

# Otherwise stomp.py looks up this machine's name as it is imported.
os.environ["STOMP_SKIP_HOSTNAME_SCAN"] = "1"


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()
