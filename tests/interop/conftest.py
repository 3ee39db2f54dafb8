"""The brokers of these tests, which don't depend on `--broker`, and Keycloak."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

from tests.harness.accounts import GUEST
from tests.harness.activemq import ActiveMQ
from tests.harness.artemis import Artemis
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.keycloak import Keycloak
from tests.harness.rabbitmq import MANAGEMENT_PLUGIN, STOMP_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.security.accounts import rights, salted_hash

pytest.register_assert_rewrite("tests.interop.realms", "tests.interop.remotes")

from .realms import Realm  # noqa: E402
from .remotes import ACCOUNTS, REMOTES, Forward  # noqa: E402


@pytest.fixture(params=["rabbitmq", "stoatmq"])
def broker(request: pytest.FixtureRequest) -> Iterator[Broker]:
    server: Broker = request.getfixturevalue(request.param)
    yield server
    server.drop_connections()


@pytest.fixture(scope="session")
def managed_rabbitmq() -> Iterator[RabbitMQ]:
    with RabbitMQ(plugins=[MANAGEMENT_PLUGIN]) as server:
        yield server


@pytest.fixture
def managed_stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture(params=["rabbitmq", "stoatmq"])
def managed(request: pytest.FixtureRequest) -> Iterator[Broker]:
    """Each broker, with its management API on `http_port`."""
    server: Broker = request.getfixturevalue(f"managed_{request.param}")
    yield server
    server.drop_connections()


@pytest.fixture(scope="session")
def keycloak() -> Iterator[Keycloak]:
    with Keycloak() as server:
        yield server


@pytest.fixture(scope="session")
def past(keycloak: Keycloak) -> Realm:
    """A realm in which things have happened, and nothing more will."""
    realm = Realm(keycloak)
    realm.act()
    realm.act()
    return realm


@pytest.fixture(scope="session")
def remote_rabbitmq(authority: Authority) -> Iterator[RabbitMQ]:
    server = RabbitMQ(plugins=[STOMP_PLUGIN], accounts=ACCOUNTS)
    server.serve_stomp_over_mutual_tls(authority)
    with server:
        yield server


@pytest.fixture(scope="session")
def remote_activemq() -> Iterator[ActiveMQ]:
    with ActiveMQ(accounts=ACCOUNTS) as server:
        yield server


@pytest.fixture(scope="session")
def remote_artemis() -> Iterator[Artemis]:
    with Artemis(accounts=ACCOUNTS) as server:
        yield server


@pytest.fixture(scope="session")
def remote_stoatmq(binary: Path) -> Iterator[StoatMQ]:
    users = []
    for account in (GUEST, *ACCOUNTS):
        names = rf"^{account.segment}\." if account.segment else ".*"
        login = {"username": account.name, "password_hash": salted_hash(account.password)}
        users.append({**login, "permissions": [rights(configure=names, read=names)]})
    stomp = {"enable": True, "heartbeat_ms": 1000}
    with StoatMQ(binary, {"stomp": stomp, "security": {"users": users}}) as server:
        yield server


@pytest.fixture(params=REMOTES)
def remote(request: pytest.FixtureRequest) -> Iterator[Broker]:
    """Each broker that a route can lead to. A test that stops one must start it again."""
    server: Broker = request.getfixturevalue(f"remote_{request.param}")
    yield server
    server.drop_connections()


@pytest.fixture
def forward(start_stoatmq: Callable[..., StoatMQ]) -> Forward:
    """Starts a StoatMQ that polls Keycloak. Keywords are its routes."""

    def start(keycloak: Mapping[str, Any], **routes: Any) -> StoatMQ:
        return start_stoatmq(stomp={"enable": True}, keycloak=keycloak, routes=routes)

    return start
