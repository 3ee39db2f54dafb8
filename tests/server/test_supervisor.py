"""What the broker tells systemd, through the socket in NOTIFY_SOCKET."""

import contextlib
import signal
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

pytestmark = pytest.mark.stoatmq_only

READY, STOPPING = {"READY": "1"}, {"STOPPING": "1"}


@pytest.fixture
def server(make_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return make_stoatmq()


@pytest.fixture
def manager(request: pytest.FixtureRequest, server: StoatMQ) -> Iterator[socket.socket]:
    is_abstract = getattr(request, "param", "path") == "abstract"
    name = f"@stoatmq-{uuid.uuid4()}" if is_abstract else str(server.directory / "notify")
    server.environment["NOTIFY_SOCKET"] = name
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + name[1:] if is_abstract else name)
        manager.settimeout(PATIENCE_S)
        yield manager


def hear(manager: socket.socket) -> dict[str, str]:
    return dict(line.split("=") for line in manager.recv(4096).decode().splitlines())


def assert_silent(manager: socket.socket) -> None:
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        hear(manager)


@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_it_serves_once_it_is_ready_and_says_when_it_stops(
    server: StoatMQ, manager: socket.socket
) -> None:
    server.launch()
    assert hear(manager) == READY
    assert (server.data_dir / "admin.sock").is_socket()
    server.connect().close()
    server.stop()
    assert hear(manager) == STOPPING
    assert_silent(manager)


@pytest.mark.parametrize("by", ["signal", "command"])
@pytest.mark.parametrize("level", ["debug", "no-such-level"])
def test_a_reload_ends_in_ready_even_if_it_is_refused(
    server: StoatMQ, manager: socket.socket, by: str, level: str
) -> None:
    server.start()
    assert hear(manager) == READY
    server.configure(logs={"level": level})
    server.write_config()
    asked_us = time.monotonic_ns() // 1000
    if by == "signal":
        server.send_signal(signal.SIGHUP)
    else:
        subprocess.run([server.binary, "reload", "--data-dir", server.data_dir], check=False)
    reloading = hear(manager)
    assert asked_us <= int(reloading.pop("MONOTONIC_USEC")) <= time.monotonic_ns() // 1000
    assert reloading == {"RELOADING": "1"}
    assert hear(manager) == READY
    server.wait_for_log("reloaded the configuration" if level == "debug" else "the reload failed")


def test_a_start_that_fails_is_never_ready(server: StoatMQ, manager: socket.socket) -> None:
    server.data_dir.write_text("a file in the directory's place")
    assert server.run_to_exit().returncode == 1
    assert_silent(manager)


def test_a_manager_that_does_not_read_cannot_hold_it_up(
    server: StoatMQ, manager: socket.socket
) -> None:
    with contextlib.ExitStack() as senders:
        is_full = False
        while not is_full:
            sender = senders.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
            try:
                sender.sendto(b"STATUS=", socket.MSG_DONTWAIT, manager.getsockname())
            except BlockingIOError:
                is_full = True
        server.start()
        server.wait_for_log("the service manager was not told READY=1")
        server.connect().close()
    manager.close()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("{directory}/gone", "No such file or directory"),
        ("notify", "it must start with / or @"),
        ("{directory}/" + "x" * 108, "at most 107 bytes"),
    ],
    ids=["missing", "relative", "long"],
)
def test_a_bad_socket_is_a_warning(server: StoatMQ, name: str, cause: str) -> None:
    server.environment["NOTIFY_SOCKET"] = name.format(directory=server.directory)
    server.start()
    assert cause in server.wait_for_log("the service manager was not told READY=1")
    server.connect().close()
