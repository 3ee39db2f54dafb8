"""A fresh clone in a clean root of each Debian release, and the package that it builds."""

import socket
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.harness.ports import LOOPBACK

from . import readme
from .roots import APT_INSTALL, SUITES, Root

IN_CLONE = "cd /root/stoatmq\n"


@dataclass
class Clone:
    root: Root
    log: str  # of `./dev run`
    first_message: str  # what the README's example printed


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--whole", action="store_true", help="let ./dev test run to its end")
    parser.addoption("--package", type=Path, help="check this package, and build none")


@pytest.fixture(scope="session", params=SUITES, ids=lambda release: f"debian{release}")
def release(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(scope="session")
def clone(release: str) -> Clone:
    # `./dev run` needs apt, so it is on the machine's network, with the README's ports.
    for port in 5672, 61613, 15672:
        socket.create_server((LOOPBACK, port)).close()
    root = Root(release, "clone")
    with root.running():
        root.run(f"apt-get -qq update; {APT_INSTALL} git; rm -r /var/lib/apt/lists/*")
        root.run("git config --global safe.directory '*'; git clone file:///origin /root/stoatmq")
        broker = root.start("run", ["sh", "-c", f"{IN_CLONE}exec {readme.RUN}"])
        broker.wait_for_log("ready: connect to")
        first_message = root.run(IN_CLONE + readme.FIRST_MESSAGE)
        broker.stop()
    return Clone(root, broker.log, first_message)


@pytest.fixture(scope="session")
def package(request: pytest.FixtureRequest, release: str) -> Path:  # noqa: ARG001 - one for each
    if given := request.config.getoption("package"):
        return Path(given)
    clone = request.getfixturevalue("clone")
    with clone.root.running():
        clone.root.run(IN_CLONE + "./dev package")
    (path,) = (clone.root / "root/stoatmq/build").glob("stoatmq_*.deb")
    return path
