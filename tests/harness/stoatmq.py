"""Runs a StoatMQ binary on a free loopback port, with its own data directory and settings."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .broker import START_TIMEOUT_S, Broker
from .certificates import Authority
from .paths import RELEASE_BINARY
from .ports import is_listening
from .waiting import PATIENCE_S, wait_until

READY_LINE = re.compile(r"\bready\b")
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


class StoatMQ(Broker):
    """`settings` has the shape of the YAML file, and may be changed between runs.

    If they have `stomp.enable`, STOMP is on `stomp_port`, `stomp_tls_port` and `http_port`.
    `wrapper` is a command that must exec the rest of its arguments, so that the pid is kept.
    `arguments` come after those that name the file.
    """

    product = "StoatMQ"

    def __init__(
        self,
        binary: Path = RELEASE_BINARY,
        settings: Mapping[str, Any] | None = None,
        *,
        directory: Path | None = None,
        wrapper: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        if not binary.is_file():
            raise FileNotFoundError(f"{binary} does not exist; run ./dev build")
        super().__init__(directory)
        self.binary = binary.resolve()
        self.wrapper = wrapper
        self.arguments: Sequence[str] = ()
        self.environment = dict(environment or {})
        self.config_path = self.directory / "stoatmq.yaml"
        self.stomp_tls_port = self.reserve_port()
        defaults: dict[str, Any] = {
            "database": {"data_dir": str(self.directory / "data")},
            "listeners": [{"name": "amqp", "host": self.host, "port": self.port}],
        }
        if (settings or {}).get("stomp", {}).get("enable"):
            ports = {"port": self.stomp_port, "tls_port": self.stomp_tls_port}
            defaults["stomp"] = {"bind": self.host, **ports}
            defaults["admin"] = {"bind": self.host, "port": self.http_port}
        self.settings = merge_settings(defaults, settings or {})

    @property
    def data_dir(self) -> Path:
        return Path(self.settings["database"]["data_dir"])

    def segments(self) -> list[Path]:
        directory = self.settings.get("durable", {}).get("path") or self.data_dir / "wal"
        return sorted(Path(directory).glob("*.log"))

    def checkpoints(self) -> list[Path]:
        directory = self.settings.get("meta", {}).get("path") or self.data_dir / "meta"
        return sorted(Path(directory).glob("*.checkpoint"))

    def configure(self, **sections: Any) -> None:
        """Changes the settings of the next run."""
        self.settings = merge_settings(self.settings, sections)

    def serve_amqp_over_tls(self, authority: Authority) -> int:
        """On the port that it returns, from the next start."""
        port = self.reserve_port()
        listener = {"name": "secure", "host": self.host, "port": port}
        self.settings["listeners"].append(listener | authority.listener_settings())
        return port

    def has_alarm(self, name: str) -> bool:
        lines = re.findall(rf'"{name} alarm(:| cleared)', self.log)
        return lines[-1:] == [":"]

    def wait_for_alarm(self, name: str, *, is_on: bool = True) -> None:
        what = f"the {name} alarm to be {'raised' if is_on else 'cleared'}"
        wait_until(lambda: self.has_alarm(name) == is_on, what)

    def start(self) -> None:
        if not self.try_start():
            self.require_running()

    def try_start(self) -> bool:
        """Returns False if the broker exits instead of serving; `wait_for_exit` has the status."""
        self.launch()
        return self.wait_until_ready()

    def wait_until_ready(self) -> bool:
        """The second half of `try_start`."""
        wait_until(
            lambda: self.process.poll() is not None or self._is_ready(),
            "StoatMQ to be ready",
            START_TIMEOUT_S,
        )
        return self.process.poll() is None

    def launch(self) -> None:
        """Starts the process and waits for nothing."""
        self._spawn(self._prepare_command(), self._environment())

    def run_to_exit(self) -> subprocess.CompletedProcess[str]:
        """For a start that should fail. Keeps stdout and stderr apart."""
        return subprocess.run(
            self._prepare_command(),
            cwd=self.directory,
            env=self._environment(),
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            check=False,
        )

    def wait_for_exit(self) -> int:
        status = super().wait_for_exit()
        if SANITIZER_REPORT.search(self.log):
            raise self._failure("has a sanitizer report")
        return status

    def write_config(self) -> Path:
        self.config_path.write_text("\n".join(_yaml_lines(self.settings)) + "\n")
        return self.config_path

    def _prepare_command(self) -> list[str | Path]:
        return [*self.wrapper, self.binary, "--config", self.write_config(), *self.arguments]

    def _environment(self) -> dict[str, str]:
        # The caller's own STOATMQ_* variables would override the file.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("STOATMQ_")}
        if "port" not in self.settings.get("admin", {}):
            inherited["STOATMQ_ADMIN_PORT"] = ""  # or it would be 15672
        return {"UBSAN_OPTIONS": "print_stacktrace=1", **inherited, **self.environment}

    def _is_ready(self) -> bool:
        if self.settings.get("logs", {}).get("level", "info") in {"trace", "debug", "info"}:
            return READY_LINE.search(self.log) is not None
        return is_listening(self.port)


def merge_settings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Maps merge by key and lists replace, as between configuration files."""
    merged = dict(base)
    for key, value in overrides.items():
        is_map = isinstance(value, Mapping)
        merged[key] = merge_settings(base.get(key, {}), value) if is_map else value
    return merged


def _yaml_lines(settings: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, indent + "  ")
        else:
            yield f"{indent}{key}: {json.dumps(value)}"
