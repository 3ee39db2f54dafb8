"""A shell in a network namespace with only loopback, where examples can keep their fixed ports."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.harness.broker import Server
from tests.harness.isolation import IN_NAMESPACE
from tests.harness.stoatmq import READY_LINE
from tests.harness.waiting import PATIENCE_S, wait_until


class Terminal(ExitStack):
    """`stoatmq` is on its PATH, and `directory` is its current and its home directory."""

    def __init__(self, binary: Path, directory: Path) -> None:
        super().__init__()
        self.directory = directory
        programs = directory / "build/release"
        programs.mkdir(parents=True)
        (programs / "stoatmq").symlink_to(binary)
        self.environment = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(directory)}
        # It keeps the namespace until its input ends.
        holder = subprocess.Popen(
            [*IN_NAMESPACE, "sh", "-c", "ip link set lo up && echo up && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.enter_context(holder)
        assert holder.stdout
        assert holder.stdout.readline() == b"up\n"
        self.wrapper = ("nsenter", f"--target={holder.pid}", "-U", "-n", "--preserve-credentials")

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def run(self, script: str, status: int = 0) -> str:
        """Stops at the first command that fails. Returns standard output."""
        result = subprocess.run(
            [*self.wrapper, "bash", "-eo", "pipefail", "-c", script],
            cwd=self.directory,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S * 2,
            check=False,
        )
        assert result.returncode == status, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout

    def launch(self, line: str) -> "Background":
        """For a command that goes on until it is stopped."""
        return self.enter_context(Background(self, line))

    def start_broker(self, line: str) -> "Background":
        broker = self.launch(line)

        def is_ready() -> bool:
            broker.require_running()
            return READY_LINE.search(broker.log) is not None

        wait_until(is_ready, "the broker to be ready")
        return broker


class Background(Server):
    product = "The command"

    def __init__(self, terminal: Terminal, line: str) -> None:
        super().__init__(Path(tempfile.mkdtemp(dir=terminal.directory)))
        self._terminal = terminal
        self._line = line

    def start(self) -> None:
        command = [*self._terminal.wrapper, "bash", "-c", f"cd && exec env {self._line}"]
        self._spawn(command, self._terminal.environment)
