"""Configuration as an operator meets it: files, variables, standard error and exit status 78.

tests/unit/test_config*.c have the details of the syntax and of each message.
"""

import json
import os
import re
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.client import Connection
from tests.harness.errors import connection_error
from tests.harness.paths import REPOSITORY
from tests.harness.ports import LOOPBACK, is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

pytestmark = pytest.mark.stoatmq_only

MakeStoatMQ = Callable[..., StoatMQ]
Refuse = Callable[..., list[str]]

REFERENCE_PAGE = (REPOSITORY / "docs/configuration.md").read_text(encoding="utf-8")


@pytest.fixture
def refuse(binary: Path, tmp_path: Path) -> Refuse:
    """Runs the broker in `tmp_path`, and returns the problems that it must stop with."""

    def run(*paths: str, **variables: str) -> list[str]:
        before = set(tmp_path.iterdir())
        result = subprocess.run(
            [binary, *(word for path in paths for word in ("--config", path))],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            check=False,
        )
        assert (result.returncode, result.stdout) == (os.EX_CONFIG, ""), result.stderr
        assert set(tmp_path.iterdir()) == before
        return result.stderr.splitlines()

    return run


def start_through_shell(server: StoatMQ, script: str) -> None:
    """`script` gets the binary as $1, then --config and the harness's stoatmq.yaml."""
    server.wrapper = ["sh", "-c", script, "sh"]
    server.start()


def proposed_heartbeat_s(server: StoatMQ) -> int:
    return int(server.dial().log_in().heartbeat)


def test_every_problem_of_every_file_is_reported(refuse: Refuse, tmp_path: Path) -> None:
    (tmp_path / "a.yaml").write_text("Logs:\n  LEVEL: loud\n  fromat: json\n")
    (tmp_path / "b.yaml").write_text("amqp:\n  max_message_size: 2GiB\namqp:\n")
    assert refuse("a.yaml", "gone.yaml", "b.yaml") == [
        'a.yaml:2: Logs.LEVEL is "loud"; use trace, debug, info, warn or error',
        "a.yaml:3: Logs.fromat is not a setting; did you mean format?",
        "gone.yaml: cannot read the file: No such file or directory",
        'b.yaml:2: amqp.max_message_size is "2GiB"; use a size from 1B to 1GiB, such as 128MiB',
        "b.yaml:3: amqp is repeated; it is also on line 1",
    ]


def test_a_problem_is_found_before_a_port_is_tried(refuse: Refuse, tmp_path: Path) -> None:
    with socket.create_server((LOOPBACK, 0)) as taken:
        listener = f"{{name: a, host: {LOOPBACK}, port: {taken.getsockname()[1]}}}"
        (tmp_path / "a.yaml").write_text(f"listeners: [{listener}]\nlogs: {{format: xml}}\n")
        assert refuse("a.yaml") == ['a.yaml:2: logs.format is "xml"; use json or plain']


def test_the_documented_errors_are_the_real_ones(refuse: Refuse, tmp_path: Path) -> None:
    (tmp_path / "stoatmq.yaml").write_text(
        "database:\n  wal_segment_sise: 1GiB\n"
        "listeners:\n  - name: amqp\n    port: 70000\n"
        "logs:\n  level: info\n  level: warn\n"
    )
    assert refuse() == re.findall(r"^stoatmq\.yaml:.*", REFERENCE_PAGE, re.MULTILINE)


@pytest.mark.parametrize("name", ["stoatmq.yaml", "cometmq.yaml"])
def test_a_file_in_the_current_directory_is_found(make_stoatmq: MakeStoatMQ, name: str) -> None:
    server = make_stoatmq(heartbeat={"server_interval": "7s"})
    (server.directory / "cometmq.yaml").write_text("hidden by stoatmq.yaml, or overwritten")
    start_through_shell(server, f'mv stoatmq.yaml moved && mv moved {name} && exec "$1"')
    assert proposed_heartbeat_s(server) == 7


def test_later_files_merge_maps_and_replace_lists(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq(heartbeat={"server_interval": "7s"}, vhosts=[{"name": "first"}])
    (server.directory / "site.yaml").write_text("heartbeat: {timeout: 9s}\nvhosts: [name: second]")
    start_through_shell(server, 'exec "$@" --config site.yaml')
    assert proposed_heartbeat_s(server) == 7
    server.connect(vhost="second")
    with connection_error(530):
        server.connect(vhost="first")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_from_windows_is_read(make_stoatmq: MakeStoatMQ, encoding: str) -> None:
    server = make_stoatmq()
    text = 'Heartbeat:\r\n  Server_Interval: " 11S "\r\nVHOSTS:\r\n  - name: Café\r\n'
    (server.directory / "SITE.YML").write_bytes(text.encode(encoding))
    start_through_shell(server, 'exec "$@" --config SITE.YML')
    assert proposed_heartbeat_s(server) == 11
    server.connect(vhost="Café")


def test_a_kubemq_file_is_read_with_a_warning_for_what_we_lack(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq()
    text = '[Connectors.Rest]\r\nPort = 9090\r\n[Heartbeat]\r\nServerInterval = "11s"\r\n'
    (server.directory / "kubemq.toml").write_bytes(text.encode("utf-16"))
    start_through_shell(server, 'exec "$@" --config kubemq.toml')
    assert proposed_heartbeat_s(server) == 11
    assert "kubemq.toml:1: warning: [Connectors.Rest] is not a section" in server.log


def test_the_environment_beats_the_files(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq(heartbeat={"server_interval": "7s"})
    server.environment |= {"STOATMQ_HEARTBEAT_SERVER_INTERVAL": "9s", "STOATMQ_PORT": "1"}
    server.start()
    assert proposed_heartbeat_s(server) == 9
    assert "environment: warning: STOATMQ_PORT is not a setting" in server.log


def test_a_problem_in_a_variable_names_it_and_shows_no_secret(refuse: Refuse) -> None:
    assert refuse(
        CONNECTORS_STOMP_ENABLE="true",
        CONNECTORS_STOMP_SUB_BUFF_SIZE="0",
        SECURITY_CERT_FILENAME="cert.pem",
        SECURITY_KEY_DATA="secret",
    ) == [
        (
            "environment: SECURITY_KEY_DATA is a text of 6 bytes; "
            "use PEM text, with its -----BEGIN line and its line breaks"
        ),
        'environment: CONNECTORS_STOMP_SUB_BUFF_SIZE is "0"; use a whole number from 1 to 10000',
    ]


def test_a_variable_that_is_empty_turns_a_port_off(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq(stomp={"enable": True})
    server.environment["CONNECTORS_STOMP_PORT"] = ""
    server.start()
    assert not is_listening(server.stomp_port)
    warning = json.loads(server.wait_for_log("warning:"))
    assert warning["level"] == "warn"
    assert 'CONNECTORS_STOMP_PORT is "" and the TLS port has no certificate' in warning["message"]


def test_every_listener_serves(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq()
    port = server.reserve_port()
    server.settings["listeners"].append({"name": "second", "host": LOOPBACK, "port": port})
    server.start()
    server.connect()
    second = Connection(LOOPBACK, port)
    second.handshake()
    second.close()


def test_a_relative_data_dir_starts_at_the_current_directory(make_stoatmq: MakeStoatMQ) -> None:
    server = make_stoatmq(database={"data_dir": "store"})
    start_through_shell(server, 'mkdir elsewhere && cd elsewhere && exec "$@"')
    assert (server.directory / "elsewhere/store/wal").is_dir()
    assert not (server.directory / "store").exists()


@pytest.mark.parametrize(
    ("extension", "example"),
    [
        pytest.param("yaml", (REPOSITORY / "examples/local.yaml").read_text(), id="local.yaml"),
        *(
            pytest.param(*block, id=f"block-{number}")
            for number, block in enumerate(
                re.findall(r"(?s)```(yaml|toml)\n(?!users:)(.*?)```", REFERENCE_PAGE)
            )
        ),
    ],
)
def test_the_examples_start_a_broker(
    make_stoatmq: MakeStoatMQ, extension: str, example: str
) -> None:
    """The harness's file comes second, and moves the broker to free loopback ports."""
    server = make_stoatmq(stomp={"enable": True})
    (server.directory / f"example.{extension}").write_text(example)
    start_through_shell(server, f'exec "$1" --config example.{extension} "$2" "$3"')
    server.connect()
    assert "warning:" not in server.log
