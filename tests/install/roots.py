"""Clean Debian systems, made by debootstrap and run by systemd-nspawn."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.harness.paths import BUILD, REPOSITORY
from tests.harness.waiting import wait_until

ROOTS = BUILD / "roots"
SUITES = {"12": "bookworm", "13": "trixie"}
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
APT_INSTALL = "apt-get install -qq --no-install-recommends"
BUILD_TIMEOUT_S = 3600


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def _mirror() -> str:
    urls = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert urls, "apt knows no mirror of Debian; run apt-get update"
    return urls[0]


def _base(release: str) -> Path:
    """It is kept for the next run."""
    base = ROOTS / f"debian-{release}"
    if not base.exists():
        partial = base.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        _output("debootstrap", "--variant=minbase", SUITES[release], partial, _mirror())
        partial.rename(base)
    return base


def _environment() -> dict[str, str]:
    """Nothing of ours but the way to the registries."""
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    return proxies | {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/root",
        "DEBIAN_FRONTEND": "noninteractive",
        "NODE_EXTRA_CA_CERTS": BUNDLE,
    }


class Root:
    """It stays under build/roots until the next run, with the logs of `start` beside it."""

    def __init__(self, release: str, name: str) -> None:
        self.path = ROOTS / f"debian-{release}-{name}"
        self._pid = 0
        shutil.rmtree(self.path, ignore_errors=True)
        _output("cp", "--archive", _base(release), self.path)
        rules = re.findall(
            r"^Acquire::(?:Check-|https?::).*\n", _output("apt-config", "dump"), re.MULTILINE
        )
        (self / "etc/apt/apt.conf.d/50host").write_text("".join(rules))
        (self / "etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
        (self / "etc/hosts").write_text("127.0.0.1 localhost\n")
        if (authorities := Path("/usr/local/share/ca-certificates")).is_dir():
            shutil.copytree(authorities, self / str(authorities), dirs_exist_ok=True)

    def __truediv__(self, path: str) -> Path:
        return self.path / path.lstrip("/")

    @contextmanager
    def running(self, *options: str) -> Iterator[None]:
        """On the machine's network and without systemd, unless nspawn's `options` say otherwise."""
        is_booted = "--boot" in options
        # Without a /tmp of nspawn's own, files there last from one step to the next.
        command = ["env", "SYSTEMD_NSPAWN_TMPFS_TMP=0"]
        command += ["systemd-nspawn", "--quiet", "--register=no", "--link-journal=no"]
        command += ["--console=passive", "--resolv-conf=copy-host", f"--directory={self.path}"]
        command += [f"--bind-ro={REPOSITORY}:/origin", *options]
        if not Path("/run/systemd/system").exists():
            command.append("--keep-unit")
        if not is_booted:
            command += ["--as-pid2", "sleep", "infinity"]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        ) as nspawn:
            try:
                self._pid = wait_until(lambda: _find_init(nspawn), "the container to start")
                if is_booted:
                    wait_until((self._inside / "run/systemd/private").exists, "systemd to start")
                    self.run("systemctl is-system-running --wait || true")
                yield
            finally:
                if self._pid:
                    os.kill(self._pid, signal.SIGKILL)  # which ends all that is inside
                else:
                    nspawn.kill()
                self._pid = 0

    def command(self, *words: str) -> list[str]:
        namespaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd"]
        return ["nsenter", f"--target={self._pid}", *namespaces, *words]

    def run(self, script: str, status: int = 0) -> str:
        """Returns standard output and error together."""
        done = subprocess.run(
            self.command("sh", "-ec", script),
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == status, f"{script}\n{done.stdout[-8000:]}"
        return done.stdout

    def start(self, name: str, words: Sequence[str]) -> "Job":
        log = Path(f"{self.path}.{name}.log")
        with log.open("w") as file:
            process = subprocess.Popen(
                self.command(*words),
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        return Job(process, log)

    @property
    def _inside(self) -> Path:
        return Path(f"/proc/{self._pid}/root")


class Job:
    """A command in a root. At the latest, it ends with the container."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process = process
        self._log = log

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_for_log(self, pattern: str) -> None:
        def has_it() -> bool:
            assert self._process.poll() is None, self.log[-8000:]
            return re.search(pattern, self.log, re.MULTILINE) is not None

        wait_until(has_it, f"{pattern} in {self._log}", BUILD_TIMEOUT_S)

    def wait(self) -> None:
        assert self._process.wait() == 0, self.log[-8000:]

    def stop(self) -> None:
        os.kill(_children(self._process.pid)[0], signal.SIGTERM)
        self.wait()


def _children(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, check=False)
    return [int(word) for word in found.stdout.split()]


def _find_init(nspawn: subprocess.Popen[bytes]) -> int | None:
    assert nspawn.poll() is None, "systemd-nspawn has exited"
    for pid in _children(nspawn.pid):
        try:
            if Path(f"/proc/{pid}/comm").read_text().strip() in {"systemd", "(sd-stubinit)"}:
                return pid
        except (FileNotFoundError, ProcessLookupError):
            continue  # a helper of nspawn's
    return None
