"""SIGHUP applies all that it can, or nothing. Certificates are in test_tls_ports.py."""

import errno
import os
import signal
from pathlib import Path
from typing import Any, TextIO

import pytest

from tests.configuration.steps import (
    EVERYTHING,
    HASH,
    NO_DISK,
    NO_MEMORY,
    REFUSED,
    RELOADED,
    Make,
    acl_text,
    hang_up,
    log_in,
    may_log_in,
    plain_login,
    reload,
    save,
    user,
)
from tests.harness.certificates import Authority
from tests.harness.channel import PERSISTENT
from tests.harness.ports import is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import is_confirmed_unless_blocked, open_publisher

pytestmark = pytest.mark.stoatmq_only


def test_users_come_and_go_while_the_others_stay_connected(start_stoatmq: Make) -> None:
    server = start_stoatmq(security={"users": [user("stays"), user("goes")]})
    channel = log_in(server, "stays").channel()
    queue = channel.declare_queue()
    log = reload(server, security={"users": [user("comes"), user("stays")]})
    assert "restart" not in log
    assert may_log_in(server, "comes")
    assert not may_log_in(server, "goes")
    assert channel.has_queue(queue)
    assert HASH not in server.log


def test_a_hash_file_is_read_again(start_stoatmq: Make, tmp_path: Path) -> None:
    (path := tmp_path / "hash").write_text("A" * len(HASH))
    ann = user("ann", password_hash="", password_hash_file=str(path))
    server = start_stoatmq(security={"users": [ann]})
    assert not may_log_in(server, "ann")
    path.write_text(HASH + "\n")
    hang_up(server)
    assert may_log_in(server, "ann")


def test_one_fault_keeps_everything_as_it_was(
    start_stoatmq: Make, authority: Authority, successor: Authority
) -> None:
    security = authority.security_settings() | {"users": [user("old")]}
    server = start_stoatmq(stomp={"enable": True}, security=security)
    good = server.settings
    faults: dict[str, dict[str, Any]] = {
        "heartbeat.timeout is": {"heartbeat": {"timeout": "soon"}},
        "doesn't match": {"security": {"key": {"filename": str(successor.server.key)}}},
        "acl.file_path is": {"acl": {"file_path": "gone.yaml"}},
        "password_hash is a text": {"security": {"users": [user("new", password_hash="hush")]}},
    }
    for problem, fault in faults.items():
        server.settings = good
        server.configure(security={"users": [user("new")]}, flow=NO_MEMORY, logs={"level": "error"})
        assert problem in reload(server, REFUSED, **fault)
        assert may_log_in(server, "old")
        assert not may_log_in(server, "new")
    server.settings = good
    assert "restart" not in reload(server, security={"users": [user("new")]})
    assert may_log_in(server, "new")
    assert "alarm" not in server.log
    assert "hush" not in server.log


def test_a_file_that_was_found_at_the_start_is_missed(make_stoatmq: Make) -> None:
    server = make_stoatmq(security={"users": [user("ann")]})
    server.wrapper = ["sh", "-c", 'exec "$1"', "sh"]
    server.start()
    server.config_path.unlink()
    assert "stoatmq.yaml: cannot read the file" in hang_up(server, REFUSED)
    assert may_log_in(server, "ann")
    assert not may_log_in(server, "guest", "guest")


def test_variables_and_assignments_still_win(make_stoatmq: Make) -> None:
    server = make_stoatmq()
    server.environment["STOATMQ_HEARTBEAT_SERVER_INTERVAL"] = "7s"
    server.wrapper = ["sh", "-c", 'exec "$@" --set heartbeat.server_interval=9s', "sh"]
    server.start()
    assert server.dial().log_in().heartbeat == 9
    assert "restart" not in reload(server, heartbeat={"server_interval": "5s"})


@pytest.mark.threads
@pytest.mark.parametrize(("alarm", "mark"), [("memory", NO_MEMORY), ("disk", NO_DISK)])
def test_a_mark_raises_and_clears_its_alarm(
    stoatmq: StoatMQ, alarm: str, mark: dict[str, Any]
) -> None:
    channel = open_publisher(stoatmq, "jobs")
    reload(stoatmq, flow=mark)
    stoatmq.wait_for_alarm(alarm)
    channel.publish("", "jobs", b"waits", delivery_mode=PERSISTENT)
    assert not is_confirmed_unless_blocked(channel)
    del stoatmq.settings["flow"]
    reload(stoatmq)
    channel.wait_for_confirms()
    stoatmq.wait_for_alarm(alarm, is_on=False)


def test_each_form_of_a_mark_has_its_effect(start_stoatmq: Make) -> None:
    server = start_stoatmq(flow={"memory_high_watermark_bytes": 1, "disk_min_free_gb": 2**30})
    server.wait_for_alarm("memory")
    server.wait_for_alarm("disk")
    assert f"under the mark of {2**60}" in server.log

    def move(alarm: str, *, is_on: bool, **flow: Any) -> None:
        server.settings["flow"] = flow
        reload(server)
        server.wait_for_alarm(alarm, is_on=is_on)

    move("disk", is_on=False, high_gb=64, bytes_low_wm=1, disk_min_free_bytes=0)
    move("disk", is_on=True, high_gb=64, bytes_low_wm=1, disk_min_free_bytes="8000PiB")
    assert server.has_alarm("memory")
    move("memory", is_on=False, high_gb=64, low_gb=32, bytes_low_wm=1, disk_min_free_gb=0)
    move("memory", is_on=True, bytes_high_wm=1, disk_min_free_gb=0)


def test_the_log_level(stoatmq: StoatMQ) -> None:
    reload(stoatmq, logs={"level": "error"})
    start = len(stoatmq.log)
    stoatmq.connect()
    reload(stoatmq, logs={"level": "info"})
    assert "guest" not in stoatmq.log[start:]
    stoatmq.connect()
    wait_until(lambda: "guest" in stoatmq.log[start:], "the login to be logged")


def test_what_needs_a_restart_is_named_until_it_is_undone(stoatmq: StoatMQ) -> None:
    before = stoatmq.settings | {"security": {"users": [user("ann")]}}
    port = stoatmq.reserve_port()
    stoatmq.configure(
        listeners=[{"name": "amqp", "host": stoatmq.host, "port": port}],
        heartbeat={"server_interval": "7s"},
        security={"users": [user("ann")]},
    )
    for _ in range(2):
        assert 'need a restart: listeners[0].port, heartbeat.server_interval"' in reload(stoatmq)
    assert not is_listening(port)
    assert may_log_in(stoatmq, "ann")
    stoatmq.settings = before
    assert "restart" not in reload(stoatmq)
    assert stoatmq.dial().log_in(response=plain_login("ann")).heartbeat == 30


@pytest.mark.threads
def test_a_burst_ends_with_the_last_settings(start_stoatmq: Make) -> None:
    server = start_stoatmq(security={"users": [user("ann")]})
    channel = log_in(server, "ann").channel()
    queue = channel.declare_queue()
    for number in range(100):
        server.configure(security={"users": [user("ann"), user(f"user-{number}")]})
        save(server)
        server.send_signal(signal.SIGHUP)
        channel.publish("", queue, b"body")
    wait_until(lambda: may_log_in(server, "user-99"), "the last user")
    channel.wait_for_ready(queue, 100)
    assert REFUSED not in server.log


def open_once_read(fifo: Path) -> TextIO:
    """Returns when the broker is reading the pipe, where it waits until that is closed."""

    def try_open() -> int | None:
        try:
            return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return None

    return os.fdopen(wait_until(try_open, "the broker to read its settings"), "w")


def test_a_signal_during_the_start_is_kept(make_stoatmq: Make) -> None:
    server = make_stoatmq()
    os.mkfifo(slow := server.directory / "slow.yaml")
    server.wrapper = ["sh", "-c", 'exec "$@" --config slow.yaml', "sh"]
    server.launch()
    with open_once_read(slow):
        server.send_signal(signal.SIGHUP)
        slow.unlink()
        slow.write_text("security: {users: [{username: late, password_hash: " + HASH + "}]}")
    wait_until(lambda: server.require_running() or RELOADED in server.log, "the reload")
    assert '"late"' in server.log


def test_a_stop_waits_for_a_reload_and_ignores_further_ones(make_stoatmq: Make) -> None:
    server = make_stoatmq()
    (slow := server.directory / "slow.yaml").touch()
    server.wrapper = ["sh", "-c", 'exec "$@" --config slow.yaml', "sh"]
    server.start()
    slow.unlink()
    os.mkfifo(slow)
    server.send_signal(signal.SIGHUP)
    with open_once_read(slow):
        server.send_signal(signal.SIGTERM)
        server.wait_for_log("stopping")
    process = server.process
    wait_until(lambda: process.send_signal(signal.SIGHUP) or process.poll() is not None, "the exit")
    assert server.wait_for_exit() == 0


def test_an_emptied_file_does_not_bring_guest_back(start_stoatmq: Make) -> None:
    server = start_stoatmq(security={"users": [user("ann")]})
    channel = log_in(server, "ann").channel()
    server.config_path.write_text("")
    assert "to bring guest back, restart" in hang_up(server, REFUSED)
    assert not may_log_in(server, "guest", "guest")
    channel.round_trip()


def test_a_renamed_listener_is_said_to_keep_its_certificate(
    make_stoatmq: Make, authority: Authority
) -> None:
    server = make_stoatmq()
    server.settings["listeners"][0] |= authority.listener_settings()
    server.start()
    server.settings["listeners"][0]["name"] = "renamed"
    assert "TLS for amqp, so that port keeps its old certificates" in reload(server)


def test_an_acl_file_that_drops_the_anonymous_user_is_warned_of(
    start_stoatmq: Make, tmp_path: Path
) -> None:
    (path := tmp_path / "acl.yaml").write_text(acl_text("ann", "anyone"))
    server = start_stoatmq(acl={"file_path": str(path)}, security={"anonymous_user": "anyone"})
    path.write_text(acl_text("ann"))
    assert server.wait_for_log("security.anonymous_user is 'anyone', who is no longer a user")


def test_slips_that_leave_a_setting_without_effect_are_warned_of(
    start_stoatmq: Make, authority: Authority
) -> None:
    users = [user("ann"), user("bob", tags=["monitorng", "ours"], permissions=[EVERYTHING] * 2)]
    log = start_stoatmq(security=authority.security_settings() | {"users": users}).log
    assert "which allows nothing; did you mean monitoring?" in log
    assert "users[1].permissions[1].vhost is that of an earlier entry" in log
    assert "security.cert.filename has no effect: no port uses it" in log
    assert log.count("warning:") == 3
