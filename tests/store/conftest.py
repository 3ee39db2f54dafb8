"""Fixtures for the tests of the store."""

from collections.abc import Callable

import pytest

from tests.harness.stoatmq import StoatMQ


@pytest.fixture(params=["stop", "kill"])
def restart(request: pytest.FixtureRequest) -> Callable[[StoatMQ], None]:
    """Restarts a broker: in one run of the test with SIGTERM, and in another with SIGKILL."""
    return lambda server: server.restart(kill=request.param == "kill")
