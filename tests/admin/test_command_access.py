"""How the commands read their options, and how they find a broker and log in."""

import shutil
import socket
import threading
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.admin.command_line import Command, record, rows
from tests.harness.certificates import Authority
from tests.harness.isolation import can_isolate
from tests.harness.ports import LOOPBACK
from tests.harness.stoatmq import StoatMQ
from tests.security.accounts import PASSWORD, start_with, user

pytestmark = pytest.mark.stoatmq_only

Start = Callable[..., StoatMQ]
COMMANDS = (
    "status health queues peek redrive explain connections users vhosts policies definitions reload"
    " cluster"
)
MISTAKES = {
    "queues drop q": "say list, show, purge or delete",
    "definitions": "say export or import",
    "queues purge": "QUEUE is missing",
    "queues delete ": "QUEUE is missing",
    "queues purge a b": "unexpected argument 'b'",
    "queues purge q --if-empty": "--if-empty is not for purge",
    "queues --sort size": "use one of vhost, name, ready",
    "queues --vhost": "--vhost needs a value",
    "queues --vhost=": "--vhost can't be empty",
    "queues --json=1": "--json takes no value",
    "queues -x": "there is no option -x",
    "peek q -n many": "--count is 'many'",
    "peek \udcff": "not UTF-8",
    "redrive q": "either --all or",
    "redrive q 1 --all": "either --all or",
    "explain x -H name": "not NAME:VALUE",
    "policies set p x": "KEY=VALUE is missing",
    "policies set p x {": "not JSON",
    "policies set p x a=1 --priority high": "use an integer",
    "status --timeout 0": "use 1 to 86400",
    "status --user ann": "--user needs --url",
    "status --password hunter2": "there is no option --password",
    "status --url http://ann:hunter2@localhost:1": "no user or password",
    "status --url http://localhost:1 -d data": "--data-dir or --url, not both",
    "status --url http://localhost:1 --ca ca.pem": "--ca needs a URL with https",
    "status --url https://localhost:1 --ca ca.pem": "--ca: ",
    "status --url http://localhost:1 -u ann": "there is no password",
}


@pytest.fixture
def cli(binary: Path, tmp_path: Path) -> Command:
    return Command(binary, tmp_path)


def test_help(cli: Command) -> None:
    overview = cli("--help")
    for command in COMMANDS.split():
        assert f"\n  {command} " in overview
        text = cli(command, "--help")
        assert text.startswith(f"Usage:\n  stoatmq {command}")
        assert all(words in text for words in ("--json", "--url URL", "Exits with 0"))
        assert ("--stuck" in text) == (command == "queues")
        assert max(map(len, text.splitlines())) <= 100


def test_mistakes_are_named_before_any_broker_is_asked(cli: Command) -> None:
    for line, complaint in MISTAKES.items():
        words = line.split(" ")
        error = cli(*words, status=2)
        assert complaint in error
        assert error.endswith(f"; see stoatmq {words[0]} --help\n")
        assert "hunter2" not in error


def test_the_local_broker_is_found_as_its_store_is(cli: Command, start_stoatmq: Start) -> None:
    server = start_stoatmq()
    assert "no broker is running in " in cli("health", status=3)
    cli("health", "--config", str(server.config_path))
    variables = {"STOATMQ_DATABASE_DATA_DIR": str(server.data_dir), "STOATMQ_PASSWORD": "unused"}
    cli("health", environment=variables)
    shutil.copy(server.config_path, cli.directory)
    cli("health")
    assert "loud" in cli("health", environment={"STOATMQ_LOGS_LEVEL": "loud"}, status=78)
    assert "can't write" in cli("health", wrapper=["sh", "-c", '"$@" >/dev/full', "-"], status=74)
    server.kill()
    assert f"no broker is running in {server.data_dir}" in cli("health", status=3)


def test_a_socket_that_is_not_ours(cli: Command, start_stoatmq: Start) -> None:
    if not can_isolate():
        pytest.skip("this system allows no namespaces")
    server = start_stoatmq()
    (server.data_dir / "admin.sock").chmod(0)
    without_privileges = ["unshare", "--user"]
    error = cli.at("-d", server.data_dir)("status", wrapper=without_privileges, status=3)
    assert "only for the user that the broker runs as" in error


def test_a_url_and_a_password(cli: Command, start_stoatmq: Start) -> None:
    server = start_with(start_stoatmq, user("ann", tags=["management"]))
    remote = cli.at("--url", f"http://{server.host}:{server.http_port}/")
    secret = {"STOATMQ_PASSWORD": PASSWORD}
    (cli.directory / "password").write_text(PASSWORD + "\n")
    assert rows(remote("queues", "-u", "ann", "--password-file", "password")) == []
    status = record(remote("status", "-u", "ann", environment=secret))
    assert "Queues" in status
    assert "Memory" not in status, "the nodes are for monitors"
    assert "Not administrator" in remote("users", "-u", "ann", environment=secret, status=4)
    assert "the login was refused" in remote("queues", status=4)
    server.stop()
    assert "connection refused" in remote("status", status=3)


def test_tls(cli: Command, start_stoatmq: Start) -> None:
    authority = Authority(cli.directory)
    identity = authority.issue("ann")
    both = cli.directory / "ann.pem"
    both.write_text(identity.cert.read_text() + identity.key.read_text())
    tls = authority.listener_settings(verify_clients=True)
    server = start_with(start_stoatmq, user("ann", tags=["administrator"]), admin=tls)
    url = f"https://{server.host}:{server.http_port}"
    assert "ann" in cli.at("--url", url, "--ca", authority.cert, "--cert", both)("users")
    assert "certificate" in cli.at("--url", url, "--cert", both)("users", status=3)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>", "not the management API's"),
        (b"HTTP/1.1 302 Found\r\nContent-Length: 0\r\n\r\n", "with status 302"),
        (b"SSH-2.0\r\n", "not HTTP"),
        (b"", "no whole answer came within 1000 ms"),
    ],
)
def test_something_else_on_the_port(cli: Command, answer: bytes, complaint: str) -> None:
    def serve() -> None:
        with listener.accept()[0] as client:
            while client.recv(4096):
                client.sendall(answer)

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        patience = [] if answer else ["--timeout", "1"]
        assert complaint in cli("queues", "purge", "q", "--url", url, *patience, status=3)
