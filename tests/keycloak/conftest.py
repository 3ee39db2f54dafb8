from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pytest

from tests.harness.certificates import Authority
from tests.harness.stoatmq import StoatMQ
from tests.keycloak.mock_keycloak import MockKeycloak
from tests.keycloak.scripted_broker import ScriptedBroker
from tests.keycloak.steps import Start, add_tap, polling, route


@pytest.fixture(scope="session")
def stranger(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    """One that has nothing to do with `authority`."""
    return Authority(tmp_path_factory.mktemp("stranger"), "Another CA")


@pytest.fixture
def keycloak(seed: int) -> Iterator[MockKeycloak]:
    with closing(MockKeycloak(seed)) as server:
        server.start()
        yield server


@pytest.fixture
def scripted() -> Iterator[ScriptedBroker]:
    with closing(ScriptedBroker()) as server:
        server.start()
        yield server


@pytest.fixture
def remote(start_stomp: Start) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def make(make_stoatmq: Start) -> Start:
    """Like `make_stoatmq`, with the admin port."""

    def make_with_port(**sections: Any) -> StoatMQ:
        server = make_stoatmq(**sections)
        server.configure(admin={"bind": server.host, "port": server.http_port})
        return server

    return make_with_port


@pytest.fixture
def start(make: Start) -> Start:
    def start_with_port(**sections: Any) -> StoatMQ:
        server = make(**sections)
        server.start()
        return server

    return start_with_port


@pytest.fixture
def start_polling(keycloak: MockKeycloak, start: Start) -> Start:
    """Keywords are keys of `keycloak`. The tap is there before the first answer."""

    def start_with_tap(others: dict[str, Any] | None = None, **settings: Any) -> StoatMQ:
        keycloak.may_answer.clear()
        try:
            server = start(keycloak=polling(keycloak, **settings), **(others or {}))
            add_tap(server, vhost=settings.get("vhost", "/"))
        finally:
            keycloak.may_answer.set()
        return server

    return start_with_tap


@pytest.fixture
def start_route(scripted: ScriptedBroker, start: Start) -> Start:
    """Starts the route `r` to the scripted broker, with the arguments of `route`."""
    return lambda *others, **keys: start(routes={"r": route(scripted.port, *others, **keys)})
