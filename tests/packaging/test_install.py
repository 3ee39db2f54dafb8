"""`cmake --install`, and the settings that are shipped."""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

from tests.harness.certificates import Authority
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ
from tests.install.dockerfile import read_stages

from .conftest import install

pytestmark = pytest.mark.stoatmq_only

SETTINGS = "etc/stoatmq/stoatmq.yaml"


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_installed_settings_open_only_loopback(prefix: Path) -> None:
    shown = output(prefix / "bin/stoatmq", "config", "show")
    assert f'database.data_dir = "/var/lib/stoatmq"  # {prefix / SETTINGS}:' in shown
    assert re.findall(r"\.(?:host|bind) = (\S+)  # (?!default)", shown) == ['"127.0.0.1"'] * 3
    assert "0.0.0.0" not in shown


def test_the_examples_in_them_are_valid(binary: Path, tmp_path: Path, authority: Authority) -> None:
    text = (REPOSITORY / "packaging/stoatmq.yaml").read_text().split("\n\n", 1)[1]
    text = re.sub(r"^#(?=\S|  )", "", text, flags=re.MULTILINE)
    tls = authority.listener_settings()
    (tmp_path / "app.hash").write_text(output(binary, "hash-password", "--cost", "4", "secret"))
    text = text.replace("/etc/stoatmq/cert.pem", tls["cert_path"])
    text = text.replace("/etc/stoatmq/key.pem", tls["key_path"])
    (tmp_path / "stoatmq.yaml").write_text(text.replace("/etc/stoatmq", str(tmp_path)))
    assert {"metrics", "security", "flow"} < yaml.safe_load(text).keys()
    assert 'listeners[1].name = "amqps"' in output(binary, "config", "show")


def test_commands_find_the_broker_without_options(prefix: Path, stoatmq: StoatMQ) -> None:
    stoatmq.connect().channel().declare_queue("found", durable=True)
    (prefix / SETTINGS).write_text(stoatmq.config_path.read_text())
    queues = json.loads(output(prefix / "bin/stoatmq", "queues", "--json"))
    assert [queue["name"] for queue in queues] == ["found"]


def test_a_file_in_the_current_directory_replaces_the_installed_one(prefix: Path) -> None:
    Path("stoatmq.yaml").write_text("logs: {level: warn}")
    assert SETTINGS not in output(prefix / "bin/stoatmq", "config", "show")


def test_a_program_that_is_not_in_bin_has_no_installed_settings(prefix: Path) -> None:
    (prefix / "bin").rename(prefix / "release")
    assert SETTINGS not in output(prefix / "release/stoatmq", "config", "show")


def test_installing_again_keeps_the_settings(build: Path, prefix: Path) -> None:
    (prefix / SETTINGS).write_text("# mine")
    install(build, prefix)
    assert (prefix / SETTINGS).read_text() == "# mine"


def test_the_unit_follows_the_prefix(prefix: Path) -> None:
    unit = (prefix / "lib/systemd/system/stoatmq.service").read_text()
    assert f"\nExecStart={prefix}/bin/stoatmq --config {prefix / SETTINGS}\n" in unit


def test_composes_variables_are_settings(binary: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    service = yaml.safe_load((REPOSITORY / "compose.yaml").read_text())["services"]["stoatmq"]
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value)
    shown = output(binary, "config", "show", "--config", REPOSITORY / "packaging/container.yaml")
    assert set(re.findall(r"# environment, as (\w+)", shown)) == service["environment"].keys()
    for port in service["ports"]:
        assert f".port = {port.split(':')[-1]} " in shown


def test_the_images_health_check_follows_the_broker(
    prefix: Path, make_stoatmq: Callable[..., StoatMQ]
) -> None:
    program, *arguments = read_stages()[-1].command("HEALTHCHECK")
    check = [prefix / "bin" / program, *arguments]
    server = make_stoatmq()
    server.start()
    (prefix / SETTINGS).write_text(server.config_path.read_text())
    assert subprocess.run(check, check=False).returncode == 0
    server.stop()
    assert subprocess.run(check, check=False).returncode != 0
