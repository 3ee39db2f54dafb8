"""`stoatmq config check`, `show` and `reference`."""

import json
import os
import socket
from pathlib import Path

import pytest

from tests.configuration.steps import HASH, Run, acl_text
from tests.harness.certificates import Authority
from tests.harness.paths import REPOSITORY
from tests.harness.ports import LOOPBACK

pytestmark = pytest.mark.stoatmq_only


def test_check_passes_while_the_port_is_taken(config: Run) -> None:
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = f"network.port={taken.getsockname()[1]}"
        result = config("check", "--set", f"network.bind={LOOPBACK}", "--set", port)
    assert result == (0, "The configuration is valid.\n", "")


def test_a_warning_does_not_fail_the_check(config: Run) -> None:
    status, _, errors = config("check", STOATMQ_PORT="tcp://127.0.0.1:5672")
    assert status == 0
    assert errors.startswith("environment: warning: STOATMQ_PORT is not a setting")


@pytest.mark.parametrize("action", ["check", "show"])
def test_the_problems_of_every_source_come_at_once(
    config: Run, tmp_path: Path, action: str
) -> None:
    (tmp_path / "a.yaml").write_text("acl:\n  file_path: acl.yaml\n  default_policy: permit\n")
    (tmp_path / "acl.yaml").write_text("users:\n- {username: a, tags: administrator, tag: b}\n")
    words = ["--config", "a.yaml", "--set", "logs.format=xml"]
    status, output, errors = config(action, *words, STOATMQ_ADMIN_TLS="maybe")
    assert (status, output) == (os.EX_CONFIG, "")
    assert errors.splitlines() == [
        'a.yaml:3: acl.default_policy is "permit"; use deny or allow',
        'environment: STOATMQ_ADMIN_TLS is "maybe"; use true or false',
        '--set: logs.format is "xml"; use json or plain',
        "acl.yaml:2: users[0].tag is not a setting; did you mean tags?",
    ]


def test_certificates_are_judged_and_no_secret_is_shown(
    config: Run, tmp_path: Path, authority: Authority, successor: Authority
) -> None:
    key = successor.server.key.read_text()
    settings = {
        "network": {"tls": {"cert_path": "gone.pem", "key_path": "gone.pem"}},
        "admin": {"tls": True},
        "acl": {"file_path": "acl.yaml"},
        "security": {"cert": {"filename": str(authority.server.cert)}},
    }
    (tmp_path / "stoatmq.yaml").write_text(json.dumps(settings))
    (tmp_path / "acl.yaml").write_text(acl_text("ann"))
    status, output, errors = config("check", SECURITY_KEY_DATA=key)
    assert (status, output) == (os.EX_CONFIG, "")
    first, second = errors.splitlines()
    assert first.startswith("stoatmq.yaml:1: listener 'network.tls': cert_path (gone.pem): ")
    assert (
        second == "environment: admin.tls: security.key.data: the key doesn't match the certificate"
    )

    status, output, same_errors = config("show", SECURITY_KEY_DATA=key)
    assert (status, same_errors) == (os.EX_CONFIG, errors)
    assert "security.key.data = (hidden)  # environment, as SECURITY_KEY_DATA\n" in output
    assert "users[0].password_hash = (hidden)  # acl.yaml:1\n" in output
    assert HASH not in output
    assert key.splitlines()[1] not in output


def test_show_prints_what_the_manual_says(config: Run, tmp_path: Path) -> None:
    (tmp_path / "stoatmq.yaml").write_text("flow:\n  high_gb: 2\n")
    status, output, _ = config("show", "--set", "logs.level=debug", STOATMQ_NETWORK_PORT="5673")
    page = (REPOSITORY / "docs/configuration.md").read_text(encoding="utf-8")
    documented = {line for line in page.splitlines() if " = " in line and "  # " in line}
    assert status == 0
    assert documented
    assert documented <= set(output.splitlines())


def test_the_reference_is_the_page(config: Run) -> None:
    page = (REPOSITORY / "docs/settings.md").read_text(encoding="utf-8")
    assert config("reference") == (0, page, "")


@pytest.mark.parametrize("words", [[], ["verify"], ["check", "a.yaml"], ["--config", "a.yaml"]])
def test_wrong_usage(config: Run, words: list[str]) -> None:
    status, output, errors = config(*words)
    assert (status, output) == (os.EX_USAGE, "")
    assert "--help" in errors
