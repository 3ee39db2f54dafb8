"""A headless Chromium that reaches only chosen loopback ports, driven through a pipe.

As a main program, this module stands in for the browser that Playwright launches.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

from .isolation import isolated
from .paths import REPOSITORY
from .ports import LOOPBACK
from .waiting import wait_until

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # In its namespace it is root, as which it refuses to start the sandbox.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
]
# Chromium reads commands from descriptor 3 and answers on 4.
WITH_PIPES = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]


class Browser:
    """One tab."""

    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands = commands
        self._answers = answers
        self._ids = count(1)
        self._session: dict[str, str] = {}
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=target, flatten=True)

    def open(self, url: str) -> None:
        assert "errorText" not in self._call("Page.navigate", url=url), url
        loaded = f"location.href === {json.dumps(url)} && document.readyState === 'complete'"
        wait_until(lambda: self.evaluate(loaded), f"{url} to load")

    def evaluate(self, expression: str) -> Any:
        """Returns its value, or what its promise resolves to."""
        answer = self._call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer["result"]
        return answer["result"].get("value")

    def _call(self, method: str, **parameters: object) -> Any:
        number = next(self._ids)
        command = {"id": number, "method": method, "params": parameters, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (answer := self._read()).get("id") != number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _read(self) -> Any:
        text = bytearray()
        while (byte := self._answers.read(1)) != b"\0":
            assert byte, "Chromium has exited"
            text += byte
        return json.loads(text)


def _find_program() -> str:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        raise RuntimeError("chromium is needed: put it on PATH, or name it in CHROMIUM")
    return program


@contextmanager
def chromium(directory: Path, ports: Sequence[int]) -> Iterator[Browser]:
    """It is isolated because no flag stops it from probing for a route to the internet."""
    with isolated(
        [*WITH_PIPES, _find_program(), *FLAGS, f"--user-data-dir={directory}"],
        ports,
        env={"PATH": os.environ["PATH"], "HOME": str(directory)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdin
        assert process.stdout
        yield Browser(process.stdin, process.stdout)


def write_launcher(directory: Path, port: int) -> Path:
    """Returns a program for Playwright's `executable_path`, which starts such a Chromium."""
    command = [sys.executable, "-m", __name__, str(port), _find_program(), *FLAGS]
    path = directory / "chromium"
    path.write_text(
        f"#!/bin/sh\ncd {shlex.quote(str(REPOSITORY))}\n"
        f'HOME={shlex.quote(str(directory))} exec {shlex.join(command)} "$@"\n'
    )
    path.chmod(0o700)
    return path


def _main(port: str, *command: str) -> None:
    with isolated([*WITH_PIPES, *command], [int(port)], stdin=3, stdout=4) as process:
        sys.exit(process.wait())


if __name__ == "__main__":
    _main(*sys.argv[1:])
