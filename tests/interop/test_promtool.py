"""Prometheus's own checks of the metrics and of the example alerts."""

import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness.certificates import Authority
from tests.harness.installing import install_once, run_tool
from tests.harness.metrics import scrape, start_with_metrics
from tests.harness.paths import BUILD, EXAMPLES
from tests.harness.stoatmq import StoatMQ
from tests.keycloak.scripted_broker import ScriptedBroker
from tests.keycloak.steps import route

pytestmark = pytest.mark.stoatmq_only

PACKAGE = "prometheus"
ALERTS = EXAMPLES / "prometheus/alerts.yml"
SERIES_NAME = re.compile(r"\b(?:rabbitmq|stoatmq)_\w+")


@pytest.fixture(scope="session")
def promtool() -> Path:
    """Debian's package is only unpacked, since installing it would start a server."""
    if installed := shutil.which("promtool"):
        return Path(installed)
    prefix = BUILD / "interop/prometheus"

    def install() -> None:
        prefix.mkdir()
        run_tool(["apt-get", "download", PACKAGE], cwd=prefix)
        run_tool(["dpkg-deb", "--extract", *prefix.glob("*.deb"), prefix])

    install_once(prefix, PACKAGE, install)
    return prefix / "usr/bin/promtool"


def test_metrics_and_alerts(
    make_stoatmq: Callable[..., StoatMQ], promtool: Path, tmp_path: Path
) -> None:
    with closing(ScriptedBroker()) as remote:
        remote.start()
        server = start_with_metrics(
            make_stoatmq,
            routes={"r": route(remote.port)},
            security=Authority(tmp_path).security_settings(),
        )
        server.connect_stomp().send("/queue/stuck")
        server.connect_stomp().send('/queue/"odd\\\n\x01')
        page = scrape(server)
    verdict = subprocess.run(
        [promtool, "check", "metrics"], input=page.text, capture_output=True, text=True, check=False
    )
    assert (verdict.returncode, verdict.stderr) == (0, "")
    run_tool([promtool, "check", "rules", ALERTS])
    others = set(SERIES_NAME.findall(ALERTS.read_text())) - set(page.series)
    assert all(name.startswith("stoatmq_cluster_") for name in others)  # see tests/cluster/
