"""What the launchers of Java programs have in common."""

import os
import re
import shutil
import signal
import socket
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .installing import run_tool
from .ports import LOOPBACK

SYSTEM_JDKS = Path("/usr/lib/jvm")
# A JVM that has run its shutdown hooks still exits with this.
TERMINATED_STATUS = 128 + signal.SIGTERM
# For a JVM that lives for minutes and shares two cores.
QUICK_START_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def find_java_home(product: str, versions: range) -> Path:
    """The first that fits among JAVA_HOME, the `java` on PATH and the system's other JDKs."""
    for home in _java_homes():
        release = home / "release"
        found = release.is_file() and re.search(r'JAVA_VERSION="(\d+)', release.read_text())
        if found and int(found[1]) in versions:
            return home
    raise RuntimeError(
        f"{product} needs Java {versions[0]} to {versions[-1]}. Install one, or set JAVA_HOME."
    )


def _java_homes() -> Iterator[Path]:
    if given := os.environ.get("JAVA_HOME"):
        yield Path(given)
    if java := shutil.which("java"):
        yield Path(java).resolve().parents[1]
    yield from sorted(SYSTEM_JDKS.glob("*"))


def java_environment(home: Path) -> dict[str, str]:
    return {"JAVA_HOME": str(home), "PATH": f"{home / 'bin'}:{os.defpath}", "LANG": "C.UTF-8"}


def confining_options(directory: Path) -> list[str]:
    """Keeps a JVM's temporary files in `directory`, and lets it resolve no name but our own."""
    hosts = directory / "hosts"
    hosts.write_text(f"{LOOPBACK} localhost {socket.gethostname()}\n")
    return [
        f"-Djdk.net.hosts.file={hosts}",
        "-Djava.net.preferIPv4Stack=true",
        f"-Djava.io.tmpdir={directory}",
    ]


def unpack_from_maven(artifact: str, target: Path) -> None:
    """`artifact` is GROUP:NAME:VERSION:tar.gz[:CLASSIFIER]. Its one directory becomes `target`."""
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        scratch = Path(name)
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={scratch}"]
        run_tool(["mvn", "--batch-mode", "--quiet", "dependency:copy", *options], cwd=scratch)
        (archive,) = scratch.glob("*.tar.gz")
        with tarfile.open(archive) as contents:
            contents.extractall(scratch / "unpacked")
        (top,) = (scratch / "unpacked").iterdir()
        top.rename(target)
