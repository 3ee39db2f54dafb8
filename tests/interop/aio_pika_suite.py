"""The tests in aio-pika's source distribution that use a broker."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree as ET

from tests.harness.broker import Broker
from tests.harness.installing import install_once, run_tool
from tests.harness.paths import BUILD
from tests.interop.outcome import Outcome, Outcomes

VERSION = "10.2.1"
SHA256 = "e4f77afd9179a3cca5a904c3b0a1190256a36d9f90650db908b1b2245eb27487"
HOME = BUILD / "interop" / "aio-pika"
SOURCES = HOME / f"aio_pika-{VERSION}"
PLUGINS = Path(__file__).parent / "plugins"
TIMEOUT_S = 900
# Many tests sleep, so several workers run them. They use fixed names, so each has its own vhost.
WORKER_VHOSTS = ("gw0", "gw1", "gw2")


def install() -> None:
    install_once(HOME, SHA256, _download)


def run(broker: Broker, tls_port: int) -> Outcomes:
    environment = {
        "PATH": os.defpath,
        "PYTHONPATH": str(PLUGINS),
        "AMQP_PORT": str(broker.port),
        "AMQPS_PORT": str(tls_port),
    }
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        options = ["-p", "without_docker", "-p", "no:cacheprovider", "-o", "log_cli=false"]
        options += ["-q", "--tb=short", "--timeout=60", f"--junit-xml={report.name}"]
        options += [f"--numprocesses={len(WORKER_VHOSTS)}", "--dist=worksteal"]
        result = subprocess.run(
            [sys.executable, "-m", "pytest", *options, "tests"],
            cwd=SOURCES,
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
            check=False,
        )
        if result.returncode not in {0, 1}:
            raise RuntimeError(f"the suite did not run:\n{result.stdout}{result.stderr}")
        return _read_report(report.name)


def _download() -> None:
    options = ["--no-deps", "--no-binary=aio-pika", f"--dest={HOME}"]
    run_tool([sys.executable, "-m", "pip", "download", *options, f"aio-pika=={VERSION}"])
    archive = HOME / f"{SOURCES.name}.tar.gz"
    if (found := hashlib.sha256(archive.read_bytes()).hexdigest()) != SHA256:
        raise RuntimeError(f"{archive.name} has the checksum {found}, not {SHA256}")
    run_tool(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=HOME)


def _read_report(path: str) -> Outcomes:
    outcomes: Outcomes = {}
    for case in ET.parse(path).iter("testcase"):
        name = f"{case.attrib['classname'].removeprefix('tests.')}.{case.attrib['name']}"
        if problems := [*case.iter("failure"), *case.iter("error")]:
            outcomes[name] = Outcome("failed", "\n".join(each.text or "" for each in problems))
        else:
            verdict = "passed" if case.find("skipped") is None else "skipped"
            outcomes.setdefault(name, Outcome(verdict, ""))
    return outcomes
