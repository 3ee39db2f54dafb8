"""Every example of settings passes `config check`, which looks up no host and opens no port."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.harness.certificates import Authority
from tests.manual.pages import Example, examples


@pytest.fixture(scope="module")
def password_hash(binary: Path) -> str:
    return subprocess.check_output([binary, "hash-password"], input="secret\n", text=True).strip()


@pytest.mark.parametrize("example", examples("yaml", "toml", "properties"), ids=str)
def test_an_example_loads(
    binary: Path, tmp_path: Path, authority: Authority, password_hash: str, example: Example
) -> None:
    named_files = {
        "app": password_hash,
        "cert.pem": authority.server.cert.read_text(),
        "clients.pem": authority.cert.read_text(),
        "cluster.secret": "0123456789abcdef" * 2,
        "key.pem": authority.server.key.read_text(),
    }
    for name, content in named_files.items():
        (tmp_path / name).write_text(content)
    text = re.sub("/etc/stoatmq|/run/secrets", str(tmp_path), example.text)
    path = tmp_path / f"example.{example.language}"
    path.write_text(text.replace("$2b$10$…", password_hash))

    (tmp_path / "acl.yaml").write_text(f"acl: {{file_path: {path}}}")
    settings = tmp_path / "acl.yaml" if text.startswith("users:") else path
    command = [binary, "config", "check", "--config", settings]
    result = subprocess.run(command, env={}, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
