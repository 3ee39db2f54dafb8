"""Keycloak's events and routes, against mocks and a second StoatMQ."""

import pytest

pytest.register_assert_rewrite("tests.keycloak.steps")
