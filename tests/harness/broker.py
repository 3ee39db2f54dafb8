"""What the launchers have in common."""

import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .client import Connection
from .ports import LOOPBACK, ReservedPort
from .stomp_client import StompClient
from .waiting import wait_until

START_TIMEOUT_S = 120
STOP_TIMEOUT_S = 60
LOG_TAIL_CHARACTERS = 20_000


class BrokerFailed(AssertionError):
    """The broker's process did something that it never should."""


class Server(ABC):
    """A process with ports and a directory of its own, all kept across restarts.

    As a context manager it starts on entry, and stops and cleans up on exit.
    """

    product: str
    host = LOOPBACK
    clean_statuses: tuple[int, ...] = (0,)

    def __init__(self, directory: Path | None) -> None:
        self._owns_directory = directory is None
        self.directory = directory or Path(tempfile.mkdtemp(prefix=f"{self.product.lower()}-"))
        self.directory.mkdir(parents=True, exist_ok=True)
        self._reserved_ports: list[ReservedPort] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._log_path = self.directory / "output.log"
        self._log_path.touch()
        self._log_start = 0

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def start(self) -> None:
        """Returns once clients can connect."""

    def stop(self) -> None:
        """Sends SIGTERM and requires a clean exit."""
        self.send_signal(signal.SIGTERM)
        if (status := self.wait_for_exit()) not in self.clean_statuses:
            raise self._failure(f"exited with status {status} after SIGTERM")

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        if (status := self.wait_for_exit()) != -signal.SIGKILL:
            raise self._failure(f"exited with status {status} before it was killed")

    def restart(self, *, kill: bool = False) -> None:
        if kill:
            self.kill()
        else:
            self.stop()
        self.start()

    def send_signal(self, number: int) -> None:
        self.require_running()
        self.process.send_signal(number)

    def wait_for_exit(self) -> int:
        """Returns the status of an exit that the caller expects."""
        process, self._process = self.process, None
        try:
            return process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise self._failure(f"was still running after {STOP_TIMEOUT_S} s") from None
        finally:
            process.kill()
            process.wait()

    def close(self) -> None:
        """Stops the process if it should be running, and gives back what it held."""
        try:
            if self._process is not None:
                self.stop()
        finally:
            for port in self._reserved_ports:
                port.release()
            if self._owns_directory:
                shutil.rmtree(self.directory)

    def require_running(self) -> None:
        if self.process.poll() is not None:
            raise self._failure(f"exited unexpectedly with status {self.wait_for_exit()}")

    def reserve_port(self) -> int:
        self._reserved_ports.append(ReservedPort())
        return self._reserved_ports[-1].number

    @property
    def is_started(self) -> bool:
        return self._process is not None

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process is not None, f"{self.product} is not started"
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def log(self) -> str:
        """What the latest run has written."""
        return self._log_path.read_bytes()[self._log_start :].decode(errors="replace")

    @property
    def whole_log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def wait_for_log(self, text: str) -> str:
        """Returns the first line of the latest run that holds `text`."""
        return wait_until(
            lambda: next((line for line in self.log.splitlines() if text in line), None),
            f"a log line with {text!r}",
        )

    def rss_bytes(self) -> int:
        return self._memory_bytes("VmRSS")

    def peak_rss_bytes(self) -> int:
        return self._memory_bytes("VmHWM")

    def _memory_bytes(self, field: str) -> int:
        self.require_running()
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024

    def _spawn(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        assert self._process is None, f"{self.product} is already started"
        self._log_start = self._log_path.stat().st_size
        with self._log_path.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _failure(self, what: str) -> BrokerFailed:
        return BrokerFailed(f"{self.product} {what}. Its log:\n{self.log[-LOG_TAIL_CHARACTERS:]}")


class Broker(Server):
    """A server that clients reach over AMQP and STOMP."""

    def __init__(self, directory: Path | None) -> None:
        super().__init__(directory)
        self.port = self.reserve_port()
        self.stomp_port = self.reserve_port()
        self.http_port = self.reserve_port()
        self._connections: list[Connection | StompClient] = []

    def close(self) -> None:
        try:
            self.drop_connections()
        finally:
            super().close()

    def dial(self) -> Connection:
        """Opens a socket and leaves the handshake to the caller."""
        self._connections.append(connection := Connection(self.host, self.port))
        return connection

    def connect(self, **handshake: Any) -> Connection:
        connection = self.dial()
        connection.handshake(**handshake)
        return connection

    def dial_stomp(self) -> StompClient:
        """Opens a socket and leaves CONNECT to the caller."""
        self._connections.append(client := StompClient(self.host, self.stomp_port))
        return client

    def connect_stomp(self, version: str = "1.2", **headers: Any) -> StompClient:
        client = self.dial_stomp()
        client.handshake(version, **headers)
        return client

    def drop_connections(self) -> None:
        while self._connections:
            self._connections.pop().drop()

    def reset_connections(self) -> None:
        """Like `drop_connections`, but with a reset, which overtakes what is still unread."""
        for client in self._connections:
            if client.socket.fileno() >= 0:
                client.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
        self.drop_connections()

    @property
    def url(self) -> str:
        return f"amqp://guest:guest@{self.host}:{self.port}/%2F"

    @property
    def websocket_url(self) -> str:
        return f"ws://{self.host}:{self.http_port}/ws"
