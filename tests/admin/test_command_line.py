"""What each command does. They reach StoatMQ by its local socket, and RabbitMQ by a URL."""

import json
import os
import pty
import re
import stat
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.admin.command_line import Command, record, rows
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name
from tests.harness.errors import ConnectionClosed
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S

ESCAPES = "\x1b[2J\r\n\x9b"
ESCAPED = r"\x1b[2J\x0d\x0a\x9b"


@pytest.fixture
def cli(binary: Path, broker: Broker, tmp_path: Path) -> Command:
    command = Command(binary, tmp_path)
    if isinstance(broker, StoatMQ):
        return command.at("--data-dir", broker.data_dir)
    return command.at("--url", f"http://{broker.host}:{broker.http_port}")


def test_status(cli: Command, api: Api, broker: Broker, channel: Channel, queue: str) -> None:
    channel.fill(queue, [b"x"] * 99)
    api.wait_for_fields(at("queues", "/", queue), messages=99)
    api.wait_for("/api/overview", lambda got: got["queue_totals"]["messages_ready"] >= 99)
    text = cli("status")
    assert record(text)["Broker"] == broker.product
    assert int(record(text)["Ready"]) >= 99
    assert re.fullmatch(r"[\d.]+ [MG]iB", record(text)["Memory"])
    assert str(broker.port) in [row["PORT"] for row in rows(text, "Listening")]
    assert rows(text, "Longest queues")[0]["NAME"] == queue
    whole = cli.json("status")
    assert whole["nodes"][0]["name"] == whole["node"]
    assert whole["longest_queues"][0]["messages"] == 99


def test_health(cli: Command, broker: Broker) -> None:
    assert [row["STATUS"] for row in rows(cli("health"))] == ["ok"] * 3
    checks = [f"port-listener/{broker.port}", "port-listener/1"]
    results = cli.json("health", *checks, status=1)
    assert [(r["check"], r["status"]) for r in results] == [
        (checks[0], "ok"),
        (checks[1], "failed"),
    ]
    assert "there is no check 'pulse'" in cli("health", "pulse", status=5)
    assert "there is no check" in cli("health", "../../users %1", status=5)


@pytest.mark.stoatmq_only
def test_an_alarm(start_stoatmq: Callable[..., StoatMQ], binary: Path, tmp_path: Path) -> None:
    server = start_stoatmq(flow={"disk_free_limit_bytes": "1000TiB"})
    server.wait_for_alarm("disk")
    cli = Command(binary, tmp_path).at("-d", server.data_dir)
    assert rows(cli("health", status=1))[0]["STATUS"] == "failed"
    assert rows(cli("status"), "Alarms")[0]["NAME"] == "disk"


def test_queues(cli: Command, api: Api, channel: Channel) -> None:
    stem = unique_name()
    short = channel.declare_queue(f"{stem} a/%2F?#", arguments={"x-max-length": 9})
    long = channel.declare_queue(f"{stem} b")
    channel.bind(short, "amq.topic", "a.#")
    for name, count in (short, 1), (long, 3):
        channel.fill(name, [b"x"] * count)
        api.wait_for_fields(at("queues", "/", name), messages_ready=count)
    listed = rows(cli("queues", "list", stem, "--sort", "READY"))
    assert [(row["NAME"], row["READY"]) for row in listed] == [(long, "3"), (short, "1")]
    assert stem in cli("queues")
    assert stem not in cli("queues", "--vhost", "other")
    assert {"durable", "arguments"} < cli.json("queues", "list", stem)[0].keys()

    tag = channel.consume(short)
    api.wait_for(at("queues", "/", short), lambda got: got["consumer_details"])
    text = cli("queues", "show", short)
    assert "x-max-length=9" in record(text)["Arguments"]
    assert [row["TAG"] for row in rows(text, "Consumers")] == [tag]
    assert {"EXCHANGE": "amq.topic", "KEY": "a.#", "ARGUMENTS": "-"} in rows(text, "Bindings")

    assert "in use" in cli("queues", "delete", short, "--if-unused", status=4)
    assert "not empty" in cli("queues", "delete", long, "--if-empty", status=4)
    assert cli("queues", "purge", long) == f"Purged queue '{long}' in virtual host '/'.\n"
    assert channel.inspect(long).message_count == 0
    assert cli.json("queues", "delete", long, "--if-empty") == {}
    assert f"there is no queue '{long}'" in cli("queues", "show", long, status=5)


@pytest.mark.stoatmq_only
def test_stuck_queues_and_their_names(cli: Command, channel: Channel) -> None:
    for name in ("idle", "注文", ESCAPES):
        channel.declare_queue(name)
    channel.fill("注文", [b"x"])
    channel.wait_for_ready("注文", 1)
    (stuck,) = rows(cli("queues", "--stuck"))
    assert (stuck["NAME"], stuck["STUCK"]) == ("注文", "no consumer")
    assert re.fullmatch(r"\d+s", stuck["OLDEST"])
    assert [queue["name"] for queue in cli.json("queues", "--stuck")] == ["注文"]

    text = cli("queues")
    assert text.replace("\n", "").isprintable()
    assert text.count("\n") == 4
    # Each of the two characters is two columns wide.
    lines = text.replace("注文", "wide").splitlines()
    last_digit = lines[0].index("READY") + len("READY") - 1
    assert sorted(line[last_digit] for line in lines[1:]) == ["0", "0", "1"]
    assert ESCAPED in cli("queues", "show", f"no {ESCAPES}", status=5)


def test_connections(cli: Command, api: Api, broker: Broker) -> None:
    label = unique_name()
    connection = broker.connect(client_properties={"connection_name": label})
    connection.channel().qos(7)
    api.wait_for("/api/channels", lambda got: any(c["prefetch_count"] == 7 for c in got))
    (row,) = (row for row in rows(cli("connections")) if row["CLIENT"] == label)
    assert (row["USER"], row["PROTOCOL"]) == ("guest", "AMQP 0-9-1")
    assert label not in cli("connections", "-p", "other")
    text = cli("connections", "show", row["NAME"])
    assert record(text)["Client"] == label
    assert rows(text, "Channels")[0]["PREFETCH"] == "7"
    cli("connections", "close", row["NAME"], "--reason", "moving\r\nX: y")
    with pytest.raises(ConnectionClosed, match=r"moving\\+x0d\\+x0aX: y"):
        connection.wait_for_close()
    assert "there is no connection 'gone'" in cli("connections", "close", "gone", status=5)


def test_users(cli: Command, broker: Broker) -> None:
    name = unique_name()

    def tags_with(password: str) -> list[str] | None:
        reply = Api(broker, name, password).request("GET", "/api/whoami")
        return reply.json["tags"] if reply.status == 200 else None

    assert "empty" in cli("users", "add", name, status=2)
    assert "hunter2" not in cli("users", "add", name, "hunter2", status=2)
    assert cli("users", "add", name, "management", stdin="first\r\n") == f"Added user '{name}'.\n"
    assert "already" in cli("users", "add", name, stdin="other\n", status=4)
    assert tags_with("first") == ["management"]
    cli("users", "set-tags", name, "monitoring", "policymaker")
    assert tags_with("first") == ["monitoring", "policymaker"]
    cli("users", "set-password", name, stdin="sécond")
    assert (tags_with("sécond"), tags_with("first")) == (["monitoring", "policymaker"], None)
    assert {"NAME": name, "TAGS": "monitoring, policymaker", "SETTING": "-"} in rows(cli("users"))

    cli("users", "set-permissions", name, "-p", "other", "", "^w", ".*")
    granted = {"VHOST": "other", "CONFIGURE": "-", "WRITE": "^w", "READ": ".*"}
    assert rows(cli("users", "show", name), "Permissions") == [granted]
    cli("users", "set-permissions", name, "(", "", "", status=4)
    cli("users", "clear-permissions", name, "-p", "other")
    assert cli.json("users", "show", name)["permissions"] == []
    cli("users", "set-password", name, "--no-password")
    assert tags_with("sécond") is None
    cli("users", "delete", name)
    assert "there is no user" in cli("users", "set-tags", name, status=5)


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(("again", "status"), [(b"sesame", 0), (b"sesam", 2)])
def test_a_password_from_the_terminal(cli: Command, api: Api, again: bytes, status: int) -> None:
    screen, terminal = pty.openpty()
    line = cli.line("users", "add", "ann", "management")
    shown = b""
    with subprocess.Popen(
        line, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True
    ) as process:
        for prompt, answer in (
            (b"Password: ", b"sesame"),
            (b"Again: ", again),
            (b"stoatmq" if status else b"Added", b""),
        ):
            while prompt not in shown:
                shown += os.read(screen, 1024)
            os.write(screen, answer + b"\n")
        assert process.wait(PATIENCE_S) == status
    os.close(screen)
    os.close(terminal)
    assert b"sesam" not in shown
    assert Api(api.broker, "ann", "sesame").status("GET", "/api/whoami") == (401 if status else 200)


def test_vhosts(cli: Command, api: Api) -> None:
    name = unique_name() + "/x"
    cli("vhosts", "add", name, "--description", "for trials", "--queue-type", "quorum")
    assert "already" in cli("vhosts", "add", name, status=4)
    (row,) = (row for row in rows(cli("vhosts")) if row["NAME"] == name)
    assert (row["TYPE"], row["DESCRIPTION"]) == ("quorum", "for trials")
    cli("users", "set-permissions", "guest", "-p", name, "a", "b", "c")
    api.put(at("vhost-limits", name, "max-queues"), {"value": 5})
    text = cli("vhosts", "show", name)
    assert record(text)["Limits"] == "max-queues=5"
    assert {"USER": "guest", "CONFIGURE": "a", "WRITE": "b", "READ": "c"} in rows(
        text, "Permissions"
    )
    cli("vhosts", "delete", name)
    assert api.status("GET", at("vhosts", name)) == 404


def test_policies(cli: Command, api: Api) -> None:
    name = unique_name()
    pairs = ["max-length=5", "overflow=reject-publish", 'dead-letter-routing-key="7"']
    cli("policies", "set", name, f"^{name}", *pairs, "--priority", "-2", "--apply-to", "queues")
    policy = api.get(at("policies", "/", name))
    assert (policy["pattern"], policy["priority"], policy["apply-to"]) == (f"^{name}", -2, "queues")
    wanted = {"max-length": 5, "overflow": "reject-publish", "dead-letter-routing-key": "7"}
    assert policy["definition"] == wanted
    (row,) = (row for row in rows(cli("policies")) if row["NAME"] == name)
    assert "max-length=5" in row["DEFINITION"]
    assert "colour" in cli("policies", "set", name, "x", "colour=red", status=4)

    cli("policies", "set", "--operator", name, f"^{name}", '{"message-ttl": 9}')
    assert cli.json("policies", "--operator")[0]["definition"] == {"message-ttl": 9}
    cli("policies", "clear", "--operator", name)
    cli("policies", "clear", name)
    assert "there is no policy" in cli("policies", "clear", name, status=5)


@pytest.mark.stoatmq_only
def test_peek(cli: Command, channel: Channel, queue: str) -> None:
    bodies = [b"first", f"two\nID  lines{ESCAPES}".encode(), b"\xff\x00", b"x" * 1500]
    channel.fill(queue, bodies, content_type="text/plain", headers={"n": 1, "\0": ESCAPES})
    channel.wait_for_ready(queue, 4)
    *messages, summary = cli("peek", queue).split("\n\n")
    assert summary == "Messages 1 to 4 of 4.\n"
    assert record(messages[0])["Properties"] == "content_type=text/plain"
    assert record(messages[0])["Headers"] == f"n=1 \u2400={ESCAPED}"
    assert messages[1].endswith("| two\n| ID  lines\\x1b[2J\\x0d\n| \\x9b")
    assert messages[2].endswith(r"| \xff\x00")
    assert messages[3].endswith(f"| {'x' * 1000}\n... and 500 bytes more")
    text = cli("peek", queue, "--offset", "1", "-n", "1", "--truncate", "2")
    assert re.search(r"\| tw\n.* bytes more\n\nMessages 2 to 2 of 4.\n$", text)
    assert cli("peek", queue, "--offset", "4") == "No messages here; the queue has 4.\n"
    last = cli.json("peek", queue)["items"][3]
    assert (last["payload"], last["properties"]["headers"]["\0"]) == ("x" * 1500, ESCAPES)
    assert channel.drain_bodies(queue) == bodies


@pytest.mark.stoatmq_only
def test_redrive(cli: Command, channel: Channel) -> None:
    channel.declare_queue("dead")
    rule = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    channel.declare_queue("jobs", arguments=rule)
    channel.fill("jobs", [b"a", b"b", b"c"])
    for _ in range(3):
        channel.reject(channel.take("jobs").delivery_tag)
    channel.wait_for_ready("dead", 3)
    second = record(cli("peek", "dead", "--offset", "1"))
    assert (second["Died in"], second["Because"]) == ("jobs", "rejected")
    assert cli("redrive", "dead", second["ID"]) == "Sent 1 back, and skipped 0.\n"
    assert channel.drain_bodies("jobs") == [b"b"]
    channel.fill("dead", [b"never died"])
    channel.wait_for_ready("dead", 3)
    text = cli("redrive", "dead", "--all", status=1)
    assert text.startswith("Sent 2 back, and skipped 1.\n")
    assert len(rows(text, "Skipped")) == 1
    assert channel.drain_bodies("jobs") == [b"a", b"c"]


@pytest.mark.stoatmq_only
def test_explain(cli: Command, channel: Channel) -> None:
    for name, key, wanted in ("eu", "eu.#", 5), ("us", "us.#", "5"):
        channel.bind(channel.declare_queue(name), "amq.topic", key)
        channel.bind(name, "amq.headers", "", {"n": wanted})
    text = cli("explain", "amq.topic", "eu.order")
    assert text.startswith("Goes to queue eu\n")
    assert {row["TO"]: row["MATCHES"] for row in rows(text, "Bindings")} == {
        "eu": "yes",
        "us": "no",
    }
    assert cli("explain", "amq.topic", "asia", status=1).startswith("Goes to no queue.\n")
    assert cli.json("explain", "amq.headers", "-H", "n:5")["queues"] == ["eu"]
    assert cli.json("explain", "amq.headers", "-H", 'n:"5"')["queues"] == ["us"]
    assert "there is no exchange 'nowhere'" in cli("explain", "nowhere", status=5)


def test_definitions(cli: Command, channel: Channel, tmp_path: Path) -> None:
    queue = channel.declare_queue(durable=True)
    file = tmp_path / "definitions.json"
    assert cli("definitions", "export", str(file)) == ""
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert queue in [entry["name"] for entry in json.loads(file.read_text())["queues"]]
    of_vhost = cli("definitions", "export", "-p", "/")
    assert "users" not in json.loads(of_vhost)
    cli("queues", "delete", queue)
    assert cli("definitions", "import", str(file)) == "Imported.\n"
    assert channel.has_queue(queue)
    cli("definitions", "import", "-", "-p", "other", stdin=of_vhost)
    cli("queues", "delete", queue, "-p", "other")
    cli("definitions", "import", "-", stdin="{", status=4)
    assert "can't read missing" in cli("definitions", "import", "missing", status=74)
    assert "can't write /dev/full" in cli("definitions", "export", "/dev/full", status=74)


@pytest.mark.stoatmq_only
def test_definitions_as_windows_saves_them(cli: Command, tmp_path: Path) -> None:
    file = tmp_path / "saved.json"
    text = '{"queues":\r\n[{"vhost": "/", "name": "zoë"}]}\r\n'
    for encoding in "utf-8-sig", "utf-16", "utf-16-be":
        file.write_bytes(text.encode(encoding))
        cli("definitions", "import", file.name)
        cli("queues", "delete", "zoë")
    file.write_bytes(text.encode("cp1252"))
    assert "saved.json:2: not valid UTF-8" in cli("definitions", "import", file.name, status=74)
    for nothing in b"", "".encode("utf-16"):
        file.write_bytes(nothing)
        assert "it is empty" in cli("definitions", "import", file.name, status=74)


@pytest.mark.stoatmq_only
def test_definitions_that_are_not_honoured(cli: Command) -> None:
    shovel = {"component": "shovel", "vhost": "/", "name": "spade", "value": {}}
    text = cli("definitions", "import", "-", stdin=json.dumps({"parameters": [shovel]}), status=1)
    assert re.fullmatch(r"Not honoured: .*spade.*\nImported the rest.\n", text)


@pytest.mark.stoatmq_only
def test_reload(cli: Command, stoatmq: StoatMQ) -> None:
    assert cli("reload").endswith("Reloaded.\n")
    stoatmq.configure(admin={"port": stoatmq.reserve_port()})
    stoatmq.write_config()
    assert "Needs a restart: admin.port" in cli("reload")
    stoatmq.configure(logs={"level": "loud"})
    stoatmq.write_config()
    assert 'logs.level is "loud"' in cli("reload", status=78)


@pytest.mark.stoatmq_only
def test_a_refusal_in_plain_text_is_passed_on(cli: Command) -> None:
    complaint = cli("explain", "amq.direct", "-H", "a:" + "x" * 70_000, status=4)
    assert complaint.endswith(": the body is longer than 65536 bytes (status 413)\n")


@pytest.mark.stoatmq_only
def test_a_script_peeks_at_a_whole_body(cli: Command, channel: Channel, queue: str) -> None:
    channel.fill(queue, [b"x" * 100_000])
    channel.wait_for_ready(queue, 1)
    assert len(cli.json("peek", queue)["items"][0]["payload"]) == 100_000
