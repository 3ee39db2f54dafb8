"""What the Debian package holds. `./dev clean-install` installs and runs it."""

import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.harness.paths import REPOSITORY

pytestmark = [
    pytest.mark.stoatmq_only,
    pytest.mark.skipif(not shutil.which("dpkg"), reason="this system has no dpkg"),
]

MODES = {
    "usr/bin/stoatmq": 0o755,
    "etc/stoatmq/stoatmq.yaml": 0o644,
    "usr/lib/systemd/system/stoatmq.service": 0o644,
    "usr/share/man/man1/stoatmq.1.gz": 0o644,
    "usr/share/bash-completion/completions/stoatmq": 0o644,
    "usr/share/zsh/vendor-completions/_stoatmq": 0o644,
    "usr/share/fish/vendor_completions.d/stoatmq.fish": 0o644,
    "usr/share/doc/stoatmq/copyright": 0o644,
    "usr/share/doc/stoatmq/changelog.gz": 0o644,
    "usr/share/doc/stoatmq/docs/install.md": 0o644,
}


def unpack(package: str, option: str, into: Path) -> dict[str, tarfile.TarInfo]:
    archive = subprocess.check_output(["dpkg-deb", option, package])
    into.mkdir()
    subprocess.run(["tar", "-x", "-C", into], input=archive, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name.removeprefix("./"): member for member in tar}


def test_the_package(build: Path, tmp_path: Path) -> None:
    command = [REPOSITORY / "packaging/debian/build.sh", build, tmp_path]
    package = subprocess.check_output(command, text=True).strip()
    root, control = tmp_path / "root", tmp_path / "control"
    files = unpack(package, "--fsys-tarfile", root)
    scripts = unpack(package, "--ctrl-tarfile", control)

    assert {name: files[name].mode for name in MODES} == MODES
    assert {(member.uid, member.gid) for member in files.values()} == {(0, 0)}
    assert "var" not in files, "dpkg must not own the data directory"
    assert {scripts[name].mode for name in ("postinst", "prerm", "postrm")} == {0o755}
    assert (control / "conffiles").read_text() == "/etc/stoatmq/stoatmq.yaml\n"
    subprocess.run(["md5sum", "--quiet", "--check", control / "md5sums"], cwd=root, check=True)

    unit = (root / "usr/lib/systemd/system/stoatmq.service").read_text()
    assert "\nExecStart=/usr/bin/stoatmq --config /etc/stoatmq/stoatmq.yaml\n" in unit
    fields = dict(re.findall(r"^(\w+): (.*)", (control / "control").read_text(), re.MULTILINE))
    version = subprocess.check_output([root / "usr/bin/stoatmq", "--version"], text=True)
    assert version == f"StoatMQ {fields['Version']}\n"
    for name in "adduser", "libc6", "libssl3", "libuv1", "libyaml", "libjansson", "libwslay":
        assert name in fields["Depends"]
