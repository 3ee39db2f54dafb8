"""Options, markers and the fixtures that give a test its broker."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from tests.harness.bodies import MIB
from tests.harness.broker import LOG_TAIL_CHARACTERS, Broker
from tests.harness.certificates import Authority
from tests.harness.channel import Channel
from tests.harness.client import Connection
from tests.harness.paths import RELEASE_BINARY
from tests.harness.rabbitmq import STOMP_PLUGIN, WEB_STOMP_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ, merge_settings

INTEROP_TESTS = Path(__file__).parent / "interop"
# The promises that the binary as it ships must keep, and what a sanitizer's run skips.
FOR_THE_RELEASE = ("store", "clients", "admin/test_dashboard.py", "test_hardening.py", "packaging")
VHOSTS = ("/", "other")
# Every test starts a broker of its own, and small segments keep that cheap.
SMALL_SEGMENTS = {"database": {"wal_segment_size": "4MiB"}}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("stoatmq")
    group.addoption("--binary", type=Path, default=RELEASE_BINARY, help="the stoatmq to test")
    group.addoption(
        "--broker",
        choices=["stoatmq", "rabbitmq"],
        default="stoatmq",
        help="the broker that the compatibility tests talk to",
    )
    group.addoption("--interop", action="store_true", help="include tests/interop")
    group.addoption("--sanitized", action="store_true", help="the binary has a sanitizer in it")
    group.addoption(
        "--dashboard", action="store_true", help="drive the dashboard even with --sanitized"
    )
    group.addoption(
        "--beside-sanitized",
        action="store_true",
        help="leave out most of what a run with --sanitized covers",
    )
    group.addoption("--seed", type=int, default=1, help="the seed of the randomised tests")


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    if collection_path.is_relative_to(INTEROP_TESTS) and not config.getoption("interop"):
        return True
    return None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("beside_sanitized"):
        paths = [Path(__file__).parent / name for name in FOR_THE_RELEASE]
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("measures_memory")
            or any(map(item.path.is_relative_to, paths))
        ]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Shows what tests have recorded as their `tally`, even if they passed."""
    for verdict in ("passed", "failed"):
        for report in terminalreporter.getreports(verdict):
            for name, value in getattr(report, "user_properties", []):
                if name == "tally":
                    terminalreporter.write_line(value)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.config.getoption("broker") == "rabbitmq":
        if marker := item.get_closest_marker("differs"):
            pytest.skip(f"differs: {marker.kwargs.get('reason') or marker.args[0]}")
        if item.get_closest_marker("stoatmq_only"):
            pytest.skip("StoatMQ only")
    if item.config.getoption("sanitized") and item.get_closest_marker("measures_memory"):
        pytest.skip("a sanitizer inflates memory")


@pytest.fixture(scope="session")
def binary(pytestconfig: pytest.Config) -> Path:
    return Path(pytestconfig.getoption("binary")).resolve()


@pytest.fixture(scope="session")
def seed(pytestconfig: pytest.Config) -> int:
    return int(pytestconfig.getoption("seed"))


@pytest.fixture(scope="session")
def on_rabbitmq(pytestconfig: pytest.Config) -> bool:
    return bool(pytestconfig.getoption("broker") == "rabbitmq")


@pytest.fixture(scope="session")
def rabbitmq() -> Iterator[RabbitMQ]:
    """Shared, as it takes seconds to start. Its largest message is raised to match ours."""
    plugins = [STOMP_PLUGIN, WEB_STOMP_PLUGIN]
    with RabbitMQ({"max_message_size": 128 * MIB}, vhosts=VHOSTS, plugins=plugins) as server:
        yield server


@pytest.fixture
def make_stoatmq(binary: Path) -> Iterator[Callable[..., StoatMQ]]:
    """Makes brokers that are not started yet. Keywords are sections of the YAML file."""
    with ExitStack() as cleanup:

        def make(**settings: Any) -> StoatMQ:
            server = StoatMQ(binary, merge_settings(SMALL_SEGMENTS, settings))
            cleanup.callback(server.close)
            # pytest shows this only if the test fails.
            cleanup.callback(lambda: print(server.whole_log[-LOG_TAIL_CHARACTERS:]))
            return server

        yield make


@pytest.fixture
def start_stoatmq(make_stoatmq: Callable[..., StoatMQ]) -> Callable[..., StoatMQ]:
    def start(**settings: Any) -> StoatMQ:
        server = make_stoatmq(**settings)
        server.start()
        return server

    return start


@pytest.fixture
def start_stomp(start_stoatmq: Callable[..., StoatMQ]) -> Callable[..., StoatMQ]:
    """Starts StoatMQ with STOMP on. Keywords are its settings; `others` has other sections."""

    def start(others: Mapping[str, Any] | None = None, **stomp: Any) -> StoatMQ:
        vhosts = [{"name": name} for name in VHOSTS]
        return start_stoatmq(stomp={"enable": True, **stomp}, vhosts=vhosts, **(others or {}))

    return start


@pytest.fixture
def stoatmq(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(vhosts=[{"name": name} for name in VHOSTS])


@pytest.fixture
def broker(request: pytest.FixtureRequest, on_rabbitmq: bool) -> Iterator[Broker]:
    """The broker that `--broker` chose."""
    server: Broker = request.getfixturevalue("rabbitmq" if on_rabbitmq else "stoatmq")
    yield server
    server.drop_connections()


@pytest.fixture(scope="session")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def connection(broker: Broker) -> Connection:
    return broker.connect()


@pytest.fixture
def channel(connection: Connection) -> Channel:
    return connection.channel()


@pytest.fixture
def queue(channel: Channel) -> str:
    return channel.declare_queue()


@pytest.fixture(params=["stop", "kill"])
def restart(request: pytest.FixtureRequest) -> Callable[[StoatMQ], None]:
    """Restarts a broker: in one run of the test with SIGTERM, and in another with SIGKILL."""
    return lambda server: server.restart(kill=request.param == "kill")
