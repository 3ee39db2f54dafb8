"""The two log formats and the log level."""

import json
import re
from collections.abc import Callable
from datetime import datetime

import pytest

from tests.harness.errors import channel_error, connection_error
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

LEVELS = ("trace", "debug", "info", "warn", "error")
PLAIN_LINE = re.compile(rf"\d{{4}}-\S+ ({'|'.join(LEVELS)}) +\S.*")
FORGERY = 'odd"\\\r\n2001-01-01T00:00:00.000Z error forged\n{"message":"forged"}\x1b[2J'
PASSWORD = "never-to-be-logged"


def log_of_awkward_clients(server: StoatMQ) -> list[str]:
    """Puts a forged line wherever a client's text may be logged, and stops the server."""
    with connection_error(403):
        server.connect(response=f"\0{FORGERY}".encode() + f"\xff\0{PASSWORD}".encode("latin-1"))
    with connection_error(530):
        server.connect(vhost=FORGERY)
    properties = {"product": FORGERY, "connection_name": FORGERY}
    with channel_error(404):
        server.connect(client_properties=properties).channel().get(FORGERY)
    server.drop_connections()
    server.stop()
    assert "forged" in server.log
    assert PASSWORD not in server.log
    assert not re.search("[\x00-\x09\x0b-\x1f\ufffd]", server.log)
    return server.log.splitlines()


def test_the_default_is_json_with_a_ready_line(stoatmq: StoatMQ) -> None:
    entry = json.loads(stoatmq.wait_for_log("ready"))
    assert entry["level"] == "info"
    assert "ready" in entry["message"]


def test_every_json_line_is_an_entry(start_stoatmq: Callable[..., StoatMQ]) -> None:
    for line in log_of_awkward_clients(start_stoatmq(logs={"level": "debug"})):
        entry = json.loads(line)
        assert datetime.fromisoformat(entry["time"]).tzinfo is not None
        assert entry["level"] in LEVELS
        assert entry["message"] not in {"", "forged"}


def test_a_client_cannot_forge_a_plain_line(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(logs={"level": "debug", "format": "plain"})
    for line in log_of_awkward_clients(server):
        assert PLAIN_LINE.fullmatch(line)
        assert not line.startswith("2001")


def test_the_plain_log_says_where_to_connect(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(logs={"format": "plain"})
    server.wait_for_log(f"{server.host}:{server.port}")


def test_a_healthy_run_logs_no_errors(start_stoatmq: Callable[..., StoatMQ]) -> None:
    server = start_stoatmq(logs={"level": "error"})
    server.connect().close()
    server.stop()
    assert server.log == ""
