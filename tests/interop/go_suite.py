"""The integration tests of the Go module github.com/rabbitmq/amqp091-go."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness.broker import Broker
from tests.harness.installing import install_once, run_tool
from tests.harness.paths import BUILD
from tests.interop.management_relay import management_relay
from tests.interop.outcome import Outcome, Outcomes

GO = "go-nocgo=1.26.3"
MODULE = "github.com/rabbitmq/amqp091-go@v1.17.0"
MODULE_SUM = "h1:6KmTqrnJq93cGIE3Q3UnXgsqw6NtLu8MNfFoIbfBAIQ="
HOME = BUILD / "interop" / "go"
SOURCES = HOME / "modules" / MODULE
PROGRAM = HOME / "integration.test"

# These pass without checking anything unless the product is RabbitMQ.
ASK_FOR_RABBITMQ = {
    "TestIntegrationRecoverNotImplemented",
    "TestRabbitMQQueueNackMultipleRequeue",
    "TestRabbitMQQueueTTLGet",
}
# These have the management API close their connections, and then mostly wait.
RECOVERY_FILE = "recovery_test.go"
RECOVERIES_AT_ONCE = 6
# A race within that test, about once in 100 runs: it logs the error it expects after it has passed.
LATE_LOG = "TestChannelExceptionWithCloseIssue43 has completed: Channel1 Close: Exception (404)"


def install() -> None:
    install_once(HOME, f"{GO} {MODULE} {MODULE_SUM}", _build)


def run(broker: Broker, _tls_port: int) -> Outcomes:
    recoveries = _tests_in(SOURCES / RECOVERY_FILE)
    names = [name for path in sorted(SOURCES.glob("*_test.go")) for name in _tests_in(path)]
    with management_relay(broker) as relay_url:
        outcomes = {
            name: _run_test(name, relay_url if name in ASK_FOR_RABBITMQ else broker.url)
            for name in names
            if name not in recoveries
        }
        with ThreadPoolExecutor(RECOVERIES_AT_ONCE) as pool:
            results = pool.map(lambda name: _run_test(name, relay_url), recoveries)
            return outcomes | dict(zip(recoveries, results, strict=True))


def _build() -> None:
    toolchain = HOME / "toolchain"
    run_tool(["micromamba", "create", "-y", "-p", toolchain, "-c", "conda-forge", GO])
    go = [
        *("env", "-u", "GOROOT", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw", "CGO_ENABLED=0"),
        *(f"GOPATH={HOME}", f"GOMODCACHE={HOME / 'modules'}", f"GOCACHE={HOME / 'cache'}"),
        str(toolchain / "bin" / "go"),
    ]
    found = json.loads(run_tool([*go, "mod", "download", "-json", MODULE], cwd=HOME))["Sum"]
    if found != MODULE_SUM:
        raise RuntimeError(f"{MODULE} has the checksum {found}, not {MODULE_SUM}")
    run_tool([*go, "test", "-c", "-vet=off", "-tags=integration", "-o", PROGRAM], cwd=SOURCES)


def _tests_in(path: Path) -> list[str]:
    """Files without the build tag need no broker."""
    source = path.read_text()
    if "//go:build integration" not in source:
        return []
    return re.findall(r"^func (Test\w+)\(\w+ \*testing\.T\)", source, re.MULTILINE)


def _run_test(name: str, url: str) -> Outcome:
    outcome = _run_once(name, url)
    return _run_once(name, url) if LATE_LOG in outcome.output else outcome


def _run_once(name: str, url: str) -> Outcome:
    """Each has a process of its own, or a panic or a hang would end the rest."""
    result = subprocess.run(
        [PROGRAM, "-test.v", "-test.timeout=180s", f"-test.run=^{name}$"],
        cwd=SOURCES,
        env={"PATH": os.defpath, "AMQP_URL": url},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if f"--- SKIP: {name} " in result.stdout:
        return Outcome("skipped", result.stdout)
    has_passed = result.returncode == 0 and f"--- PASS: {name} " in result.stdout
    return Outcome("passed" if has_passed else "failed", result.stdout)
