"""@stomp/stompjs in Chromium, over WebSocket."""

import json
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest

from tests.clients.programs import SOURCES, install_node_modules
from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.chromium import Browser, chromium
from tests.harness.isolation import can_isolate
from tests.harness.paths import EXAMPLES
from tests.harness.ports import LOOPBACK
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S, wait_until

Visit = Callable[[Broker, str], Browser]

BLANK_PAGE = '<script src="node_modules/@stomp/stompjs/bundles/stomp.umd.min.js"></script>'


@pytest.fixture(scope="session")
def site_port(tmp_path_factory: pytest.TempPathFactory) -> Iterator[int]:
    """Serves the example, and beside it the scenarios and a blank page to run them in."""
    root = tmp_path_factory.mktemp("site")
    ignore = shutil.ignore_patterns("node_modules")
    for source in (EXAMPLES / "browser", SOURCES / "browser"):
        shutil.copytree(source, root, ignore=ignore, dirs_exist_ok=True)
    (root / "node_modules").symlink_to(install_node_modules(EXAMPLES / "browser"))
    (root / "blank.html").write_text(BLANK_PAGE)
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def visit(site_port: int, tmp_path: Path) -> Iterator[Visit]:
    if not can_isolate():
        pytest.skip("this system allows no network namespace")
    with ExitStack() as cleanup:

        def visit(server: Broker, page: str) -> Browser:
            browser = cleanup.enter_context(chromium(tmp_path, [site_port, server.http_port]))
            browser.open(f"http://{LOOPBACK}:{site_port}/{page}")
            return browser

        yield visit


def scenarios(visit: Visit, server: Broker) -> Callable[..., Any]:
    """Returns what runs a scenario. Keywords configure its clients."""
    browser = visit(server, "blank.html")

    def run(scenario: str, name: str | None = None, **config: object) -> Any:
        arguments = json.dumps(
            [{"brokerURL": server.websocket_url, **config}, name or unique_name()]
        )
        return browser.evaluate(
            f"Promise.race([import('./scenarios.mjs').then(m => m.{scenario}(...{arguments})),"
            f" new Promise(give => setTimeout(give, {PATIENCE_S * 1000}, 'timed out'))])"
        )

    return run


def test_queues_and_events(visit: Visit, broker: Broker) -> None:
    run = scenarios(visit, broker)
    for version in ("1.0", "1.1", "1.2"):
        assert run("queue", version=version) == [version, "größe", "é", "second"]
    name = unique_name()
    assert run("events", name) == [f"/topic/{name}.a"] * 2
    assert "destination" in run("refusal")


@pytest.mark.stoatmq_only
def test_the_store_commands_and_queries(visit: Visit, start_stomp: Callable[..., StoatMQ]) -> None:
    run = scenarios(visit, start_stomp(heartbeat_ms=500))
    assert run("store") == ["2 b", "3 c"]
    assert run("request", "/command/a") == ["7", "true", ""]
    assert run("request", "/query/a") == ["7", "true", "answer"]
    for option in ("splitLargeFrames", "forceBinaryWSFrames"):
        assert run("largeBodies", **{option: True}) == [True, True]
    assert run("idle") is True


@pytest.mark.stoatmq_only
def test_the_example(visit: Visit, stoatmq: StoatMQ) -> None:
    browser = visit(stoatmq, f"?port={stoatmq.http_port}")
    read_log = "document.querySelector('#log').innerText.split('\\n')"
    wait_until(lambda: "disconnected" in browser.evaluate(read_log), "the page to finish")
    assert browser.evaluate(read_log) == [
        "queue: resize",
        "event: snow",
        "store: 1 opened",
        "command: executed true",
        "query: HELLO",
        "disconnected",
    ]
