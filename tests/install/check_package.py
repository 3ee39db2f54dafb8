"""The package, from installing to purging, under a real systemd and on a network of its own."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.waiting import wait_until

from . import readme
from .roots import APT_INSTALL, Root

SETTINGS = "/etc/stoatmq/stoatmq.yaml"
PID = "systemctl show --property MainPID --value stoatmq"
# A forbidden call then ends the broker, where it would have failed unseen.
STRICT = "[Service]\nSystemCallErrorNumber=kill\nRestart=no\n"
# As docs/install.md advises.
WIDER = """[Service]
ReadWritePaths=/srv/stoatmq
AmbientCapabilities=CAP_NET_BIND_SERVICE
CapabilityBoundingSet=CAP_NET_BIND_SERVICE
"""
TLS = """openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \\
    -addext subjectAltName=DNS:localhost -keyout /etc/stoatmq/key.pem -out /etc/stoatmq/cert.pem
chmod 644 /etc/stoatmq/key.pem"""
ROUTE = """
routes:
  onward:
    source: {queue: outbox}
    destination: {kind: stomp, host: localhost, destination: /queue/forwarded}
"""


def with_package(release: str, package: Path, name: str, others: str) -> Root:
    """Has `others` installed, and the package's dependencies only downloaded."""
    root = Root(release, name)
    shutil.copy(package, root / "stoatmq.deb")
    with root.running():
        root.run(f"apt-get -qq update; {APT_INSTALL} {others}")
        root.run(f"{APT_INSTALL} --download-only /stoatmq.deb")
    return root


@pytest.fixture
def system(release: str, package: Path) -> Iterator[Root]:
    root = with_package(release, package, "system", "systemd dbus openssl")
    with root.running("--boot", "--private-network"):
        root.run(f"{APT_INSTALL} /stoatmq.deb")
        yield root
        print(root.run("journalctl -u stoatmq"))


@pytest.fixture(scope="session")
def tools(release: str, package: Path) -> Root:
    root = with_package(release, package, "tools", "lintian man-db zsh fish")
    with root.running():
        root.run(f"{APT_INSTALL} /stoatmq.deb")
    return root


def test_the_service_from_installing_to_purging(system: Root) -> None:
    assert system.run("systemctl is-enabled stoatmq") == "enabled\n"
    assert system.run(readme.FIRST_MESSAGE_INSTALLED).splitlines()[-1] == "hello"
    assert "jobs" in system.run("stoatmq queues")
    assert "Permission denied" in system.run("runuser -u nobody stoatmq status", status=78)

    pid = system.run(PID)
    system.run(f"sed -i 's/level: info/level: loud/' {SETTINGS}")
    system.run("systemctl reload stoatmq", status=1)
    system.run(f"sed -i 's/level: loud/level: debug/' {SETTINGS}; systemctl reload stoatmq")
    wait_until(lambda: "reloaded the conf" in system.run("journalctl -u stoatmq"), "the reload")
    assert system.run(PID) == pid

    system.run("stoatmq send /queue/jobs kept; dpkg --install /stoatmq.deb")
    assert system.run(PID) not in {pid, "0\n"}
    assert "level: debug" in (system / SETTINGS).read_text()

    pid = system.run(PID)
    system.run(f"kill -KILL {pid}")
    wait_until(lambda: system.run(PID) not in {pid, "0\n"}, "a restart")

    assert "/var/lib/stoatmq are kept" in system.run("dpkg --purge stoatmq")
    assert system.run(PID) == "0\n"
    assert not (system / "etc/stoatmq").exists()
    system.run(f"{APT_INSTALL} /stoatmq.deb")
    assert system.run("stoatmq tail -q /queue/jobs --count 1") == "kept\n"


def test_the_broker_works_within_the_units_restrictions(system: Root) -> None:
    assert system.run("systemd-analyze verify --man=no stoatmq.service") == ""
    print(system.run("systemd-analyze security --threshold=20 stoatmq"))

    (system / "etc/systemd/system/stoatmq.service.d").mkdir()
    (system / "etc/systemd/system/stoatmq.service.d/strict.conf").write_text(STRICT)
    (system / SETTINGS).write_text((system / SETTINGS).read_text() + ROUTE)
    system.run(rf"sed -i '/name: amqps/,/key_path/s/^#//' {SETTINGS}")
    system.run(f"{TLS}; systemctl daemon-reload; systemctl restart stoatmq")
    pid = system.run(PID).strip()
    status = system.run(f"cat /proc/{pid}/status")
    for line in r"Seccomp:\t2", r"NoNewPrivs:\t1", r"CapBnd:\t0+\n", r"Uid:\t[1-9]":
        assert re.search(line, status), status
    system.run(f"nsenter --target {pid} --mount touch /etc/written", status=1)

    system.run("""
        echo secret | stoatmq users add app administrator
        stoatmq users set-permissions app '.*' '.*' '.*'
        stoatmq bench --url amqps://app:secret@localhost:5671/ --ca /etc/stoatmq/cert.pem \\
            --persistent --confirms 100 --prefetch 100 --size 65536 --count 2000
        stoatmq bench --name backlog --size 65536 --fill 2000
        runuser -u stoatmq stoatmq backup /tmp/backup
        stoatmq bench --name backlog --size 65536 --drain 2000
        stoatmq status --url http://127.0.0.1:15672
        stoatmq send /queue/outbox routed
        systemctl reload stoatmq
    """)
    assert system.run("timeout 60 stoatmq tail -q /queue/forwarded --count 1") == "routed\n"
    assert system.run(PID).strip() == pid
    system.run("systemctl stop stoatmq; runuser -u stoatmq stoatmq store verify")
    assert system.run("systemctl show --property Result --value stoatmq") == "success\n"

    system.run("install -d -o stoatmq /srv/stoatmq")
    system.run(f"sed -i 's|/var/lib/stoatmq|/srv/stoatmq|; s/port: 15672/port: 80/' {SETTINGS}")
    system.run("systemctl start stoatmq", status=1)
    (system / "etc/systemd/system/stoatmq.service.d/wider.conf").write_text(WIDER)
    system.run("systemctl daemon-reload; systemctl start stoatmq; stoatmq health port-listener/80")


def test_lintian_and_man_have_no_complaints(tools: Root) -> None:
    with tools.running():
        tools.run("lintian --allow-root --fail-on error,warning /stoatmq.deb")
        assert tools.run("MANWIDTH=100 man --warnings stoatmq >/dev/null") == ""


# zsh completes only on a terminal. The line is typed into one, with a tab at its end.
ZSH = r"""zmodload zsh/zpty; zpty shell zsh -f
zpty -w shell 'autoload -U compinit; compinit -u; stoatmq() { print -r "<$@[-1]>" $((6 * 7)) }'
zpty -w shell "$1"$'\t'
zpty -r -m shell text '*> 42*'; print -r -- $text"""


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("que", "queues"), ("queues pu", "purge"), ("cluster promote --fo", "--force")],
)
def test_zsh_and_fish_complete(tools: Root, typed: str, completed: str) -> None:
    (tools / "complete.zsh").write_text(ZSH)
    with tools.running():
        assert tools.run(f"fish -c 'complete -C \"stoatmq {typed}\"'").split()[0] == completed
        assert f"<{completed}>" in tools.run(f"timeout 60 zsh /complete.zsh 'stoatmq {typed}'")
