"""The levels, the audit trail, and a log that can't keep up."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from signal import SIGHUP

import pytest

from tests.harness import frames
from tests.harness.errors import channel_error, connection_error
from tests.harness.ports import is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

from .accounts import (
    Start,
    basic,
    connect,
    connect_stomp,
    entries,
    events,
    reload_with,
    rights,
    salted_hash,
    start_with,
    user,
    wait_for_event,
    whoami,
)

pytestmark = pytest.mark.stoatmq_only

LEVELS = ["trace", "debug", "info", "warn", "error"]
PLAIN_LINE = re.compile(r'\S+Z (\w+) +((?:\w+="(?:[^"\\]|\\.)*" )*)(.+)')
PLAIN_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')
FORGERY = 'x" audit="login" user="root","user":"root"}\r\n\u2028\x85\x1b[2J\\'
READER = user("alice", rights(write=""))


def parse(line: str, form: str) -> list[tuple[str, str]]:
    """The fields in their order, repeated ones too."""
    if form == "json":
        return list(json.loads(line, object_pairs_hook=list))
    match = PLAIN_LINE.fullmatch(line)
    assert match, line
    fields = [(name, json.loads(value)) for name, value in PLAIN_FIELD.findall(match[2])]
    return [("level", match[1]), *fields, ("message", match[3])]


@pytest.mark.parametrize("form", ["json", "plain"])
@pytest.mark.parametrize("level", LEVELS)
def test_a_level_shows_itself_and_those_above(start_stoatmq: Start, level: str, form: str) -> None:
    server = start_with(start_stoatmq, READER, logs={"level": level, "format": form})
    connect(server, "alice").close()
    with connection_error(403):
        connect(server, "nobody")
    server.config_path.write_text("nonsense: 1")
    server.send_signal(SIGHUP)
    server.wait_for_log("reload_refused")
    server.drop_connections()
    server.stop()
    shown = {dict(parse(line, form))["level"] for line in server.log.splitlines()}
    assert shown == set(LEVELS[LEVELS.index(level) :])


@pytest.mark.parametrize("form", ["json", "plain"])
def test_a_client_cannot_forge_a_field(start_stoatmq: Start, form: str) -> None:
    server = start_with(start_stoatmq, READER, logs={"level": "trace", "format": form})
    with connection_error(403):
        connect(server, FORGERY)
    with (client := server.dial_stomp()).refused("Bad CONNECT"):
        client.handshake(login=FORGERY.replace("\r\n", ""))
    assert whoami(server, basic(FORGERY.replace(":", "")))[0] == 401
    with connection_error(403):
        server.connect(mechanism=FORGERY)
    with connection_error(530):
        connect(server, "alice", vhost=FORGERY)
    with channel_error(403):
        connect(server, "alice").channel(confirm=True).offer(FORGERY, "")
    with connection_error(403):
        server.connect(response=b"\0" + b"\xff\xc3" * 4000 + b"\0")
    server.drop_connections()
    server.stop()

    assert not re.search("[\x00-\x09\x0b-\x1f\x85\u2028]", server.log)
    lines = [parse(line, form) for line in server.log.splitlines()]
    assert all(len(fields) == len(dict(fields)) for fields in lines)
    assert [dict(each)["user"] for each in lines if ("audit", "login") in each] == ["alice"]
    assert any(("user", FORGERY) in each for each in lines)


def test_the_events_of_connections(start_stoatmq: Start) -> None:
    bob = user("bob", rights("other"), tags=["management"])
    server = start_with(start_stoatmq, READER, bob, user("carol"), logs={"level": "debug"})
    connection = connect(server, "alice")
    with channel_error(403):
        connection.channel(confirm=True).offer("", "q")
    with channel_error(406):
        connection.channel(confirm=True).offer("", "q", user_id="bob")
    peer = "{}:{}".format(*connection.socket.getsockname())
    connection.close()
    for name, password in [("alice", "wrong"), ("nobody", "")]:
        with connection_error(403):
            connect(server, name, password)
    with connection_error(530):
        connect(server, "bob")
    for name in ("alice", "bob"):
        whoami(server, basic(name))
    client = connect_stomp(server, "carol")
    client.subscribe("/query/q")
    client.send("/query/q", reply_to="/temp-queue/t", timeout=1)
    wait_for_event(server, "rpc_timeout")
    reload_with(server, READER, bob)

    names = ("level", "audit", "protocol", "user", "vhost")
    trail = [entry for entry in entries(server) if "protocol" in entry]
    assert [" ".join(entry[name] for name in names if name in entry) for entry in trail] == [
        "info login AMQP alice /",
        "warn access_refused AMQP alice /",
        "warn access_refused AMQP alice /",
        "info logout AMQP alice /",
        "warn login_refused AMQP alice",
        "warn login_refused AMQP nobody",
        "warn login_refused AMQP bob",
        "warn access_refused HTTP alice",
        "debug login HTTP bob",
        "info login STOMP carol /",
        "info rpc_timeout STOMP carol /",
        "warn revoked STOMP carol /",
        "info logout STOMP carol /",
    ]
    assert {entry["peer"] for entry in trail[:4]} == {peer}


def test_the_events_of_a_reload(start_stoatmq: Start) -> None:
    names = ("same", "gone", "password", "tags", "rights", "topics")
    server = start_with(start_stoatmq, *map(user, names))
    reload_with(
        server,
        user("same"),
        user("new"),
        user("password", password_hash=salted_hash("new")),
        user("tags", tags=["administrator"]),
        user("rights", rights(read="")),
        user("topics", topic_permissions=[{"vhost": "/"}]),
        acl={"default_policy": "allow"},
        security={"anonymous_user": "same"},
    )
    trail = [(e["audit"], e.get("user", ""), e["message"]) for e in entries(server) if "audit" in e]
    assert sorted(trail) == [
        ("acl_changed", "", "acl.default_policy is now allow"),
        ("acl_changed", "same", "the anonymous user has changed"),
        ("reload", "", "reloaded the configuration"),
        ("user_added", "new", "the user is added"),
        ("user_changed", "password", "the user's password has changed"),
        ("user_changed", "rights", "the user's permissions have changed"),
        ("user_changed", "tags", "the user's tags have changed"),
        ("user_changed", "topics", "the user's permissions have changed"),
        ("user_removed", "gone", "the user is removed"),
    ]


def flood(server: StoatMQ, count: int) -> None:
    """Has `count` requests refused, as fast as the broker can."""
    connection = connect(server, "alice")
    refused = (
        frames.method_frame(1, "channel.open")
        + frames.method_frame(1, "queue.bind", queue="q" * 255, exchange="x")
        + frames.method_frame(1, "channel.close-ok")
    )
    connection.write(refused * count)
    connection.channel(2)


def left_out_count(server: StoatMQ) -> int:
    return sum(map(int, re.findall(r'"(\d+) lines were left out', server.log)))


@pytest.mark.threads
def test_a_flood_is_cut_and_counted_and_hides_no_other_kind(start_stoatmq: Start) -> None:
    count = 10_000
    server = start_with(start_stoatmq, READER, user("bob"))
    flood(server, count)
    connect(server, "bob")
    wait_for_event(server, "login", user="bob")
    server.drop_connections()
    server.stop()
    written_count = len(events(server, "access_refused"))
    assert 1000 <= written_count < count
    closings = [entry for entry in entries(server) if "ACCESS_REFUSED" in entry["message"]]
    assert written_count + len(closings) + left_out_count(server) == 2 * count


@contextlib.contextmanager
def logging_to_a_pipe(server: StoatMQ, path: Path) -> Iterator[None]:
    """Starts the broker. Nobody reads the pipe, and at the end nobody has it open."""
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    server.wrapper = ["sh", "-c", 'exec "$@" >"$0" 2>&1', str(path)]
    server.launch()
    wait_until(lambda: is_listening(server.port), "the broker to listen")
    yield
    os.close(reader)


def test_a_log_that_nobody_reads_stalls_nothing(make_stoatmq: Start, tmp_path: Path) -> None:
    server = start_with(make_stoatmq, READER, user("bob"))
    with logging_to_a_pipe(server, tmp_path / "pipe"):
        flood(server, 2000)
        assert connect(server, "bob").channel(confirm=True).offer("", "")
        server.drop_connections()
        server.stop()


def test_a_log_whose_reader_has_gone_harms_nothing(make_stoatmq: Start, tmp_path: Path) -> None:
    server = start_with(make_stoatmq, READER, user("bob"))
    with logging_to_a_pipe(server, tmp_path / "pipe"):
        flood(server, 2000)
    assert connect(server, "bob").channel(confirm=True).offer("", "")
