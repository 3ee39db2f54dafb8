"""Runs a private Keycloak from Maven Central on a loopback port, and talks to it over HTTP."""

import http.client
import json
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from .broker import Server
from .installing import install_once
from .jvm import (
    QUICK_START_OPTIONS,
    TERMINATED_STATUS,
    confining_options,
    find_java_home,
    java_environment,
    unpack_from_maven,
)
from .paths import BUILD
from .waiting import PATIENCE_S, wait_until

VERSION = "26.7.3"
JAVA_VERSIONS = range(17, 26)
HOME = BUILD / "interop" / "keycloak"
ADMIN = "admin"
ADMIN_PASSWORD = "admin-password"
START_TIMEOUT_S = 300
_ARTIFACT = f"org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz"
# Half of what a token from master lasts.
_TOKEN_REUSE_S = 30


class Reply(NamedTuple):
    status: int
    body: Any
    location: str


class Keycloak(Server):
    """One node with no cluster, and a database in its directory. `ADMIN` is a user of master."""

    product = "Keycloak"
    clean_statuses = (0, TERMINATED_STATUS)

    def __init__(self, directory: Path | None = None) -> None:
        self._java_home = find_java_home(self.product, JAVA_VERSIONS)
        install_once(HOME, VERSION, self._install)
        super().__init__(directory)
        self.port = self.reserve_port()
        self.url = f"http://{self.host}:{self.port}"
        self._token = ""
        self._token_expiry_s = 0.0
        # It keeps its data beside its scripts.
        for name in ("bin", "conf"):
            shutil.copytree(HOME / name, self.directory / name, dirs_exist_ok=True)
        (self.directory / "lib").symlink_to(HOME / "lib")

    def start(self) -> None:
        options = {
            "http-enabled": "true",
            "http-host": self.host,
            "http-port": self.port,
            "hostname-strict": "false",
            "cache": "local",
            "bootstrap-admin-username": ADMIN,
            "bootstrap-admin-password": ADMIN_PASSWORD,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        command = [str(self.directory / "bin/kc.sh"), "start", "--optimized", *flags]
        self._token_expiry_s = 0.0
        self._spawn(command, self._environment(self.directory))
        wait_until(self._is_ready, "Keycloak to be ready", START_TIMEOUT_S)

    def request(
        self, method: str, path: str, body: str | None, headers: Mapping[str, str]
    ) -> Reply:
        client = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)
        try:
            client.request(method, path, body, dict(headers))
            response = client.getresponse()
            text = response.read().decode()
        finally:
            client.close()
        is_json = text and "json" in response.getheader("Content-Type", "")
        location = response.getheader("Location", "")
        return Reply(response.status, json.loads(text) if is_json else text, location)

    def ask_for_token(self, realm: str, **form: str) -> Reply:
        path = f"/realms/{realm}/protocol/openid-connect/token"
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(form), headers)

    def log_in(self, realm: str, username: str, password: str) -> Reply:
        credentials = {"username": username, "password": password}
        return self.ask_for_token(
            realm, grant_type="password", client_id="admin-cli", **credentials
        )

    def admin(self, method: str, path: str, body: object = None) -> Any:
        """Calls /admin/realms`path`. Returns the answer, or the id of what it has made."""
        if time.monotonic() > self._token_expiry_s:
            self._token_expiry_s = time.monotonic() + _TOKEN_REUSE_S
            self._token = self.log_in("master", ADMIN, ADMIN_PASSWORD).body["access_token"]
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        text = None if body is None else json.dumps(body)
        reply = self.request(method, f"/admin/realms{path}", text, headers)
        assert reply.status < 300, f"{method} {path}: {reply}"
        return reply.location.rpartition("/")[2] or reply.body

    def kcadm(self, *arguments: str) -> str:
        """Runs Keycloak's command line for administrators, and returns its output."""
        environment = java_environment(self._java_home)
        options = [*QUICK_START_OPTIONS, *confining_options(self.directory)]
        environment["KC_OPTS"] = " ".join([*options, f"-Duser.home={self.directory}"])
        return _run([self.directory / "bin/kcadm.sh", *arguments], environment)

    def _is_ready(self) -> bool:
        self.require_running()
        if "Listening on" not in self.log:
            return False
        return self.log_in("master", ADMIN, ADMIN_PASSWORD).status == 200

    def _install(self) -> None:
        unpack_from_maven(_ARTIFACT, HOME)
        _run([HOME / "bin/kc.sh", "build", "--db=dev-file"], self._environment(HOME))

    def _environment(self, directory: Path) -> dict[str, str]:
        options = ["-Xms256m", "-Xmx1g", *QUICK_START_OPTIONS, *confining_options(directory)]
        return java_environment(self._java_home) | {"JAVA_OPTS": " ".join(options)}


def _run(command: list[str | Path], environment: Mapping[str, str]) -> str:
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout
