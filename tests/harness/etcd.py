"""Runs a real etcd on free ports, and talks to its JSON gateway."""

import base64
import contextlib
import http.client
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .broker import START_TIMEOUT_S, Server
from .certificates import Authority
from .networks import Host
from .paths import BUILD
from .waiting import PATIENCE_S, wait_until

UNPACKED = BUILD / "etcd/usr/bin"
# A lone member needs no slack, and starts sooner without it.
LONE_ELECTION_MS = 100


def etcd_program() -> str:
    if program := shutil.which("etcd", path=f"{UNPACKED}:{os.environ['PATH']}"):
        return program
    raise FileNotFoundError("there is no etcd; run: bash -c '. scripts/setup.sh && need_etcd'")


class Etcd(Server):
    """With an `authority` it speaks TLS, and wants a certificate from each client."""

    product = "etcd"
    clean_statuses = (0, -15)

    def __init__(
        self,
        directory: Path | None = None,
        *,
        host: Host | None = None,
        authority: Authority | None = None,
        election_ms: int = LONE_ELECTION_MS,
    ) -> None:
        self._program = etcd_program()
        super().__init__(directory)
        self._place = host or Host()
        self._authority = authority
        self._election_ms = election_ms
        self._headers: dict[str, str] = {}
        self.host = self._place.address
        self.scheme = "https" if authority else "http"
        self.port = self.reserve_port()
        self.peer_url = f"http://{self.host}:{self.reserve_port()}"
        self.members: Sequence[Etcd] = [self]
        self.data_dir = self.directory / "data"
        # With logins on, the gateway refuses a certificate that has a common name.
        self.client_identity = authority.issue_subject("/O=tests") if authority else None

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        options = {
            "name": self.port,
            "data-dir": self.data_dir,
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{each.port}={each.peer_url}" for each in self.members),
            "election-timeout": self._election_ms,
            "heartbeat-interval": self._election_ms // 10,
            "bcrypt-cost": 4,
        }
        if self._authority:
            options |= {
                "cert-file": self._authority.server.cert,
                "key-file": self._authority.server.key,
                "trusted-ca-file": self._authority.cert,
                "client-cert-auth": "true",
            }
        flags = [f"--{name}={value}" for name, value in options.items()]
        self._spawn([*self._place.wrapper, self._program, *flags], {"PATH": os.environ["PATH"]})

    def wait_until_ready(self) -> None:
        def answers() -> bool:
            self.require_running()
            with contextlib.suppress(OSError, http.client.HTTPException):
                return self._request("maintenance/status", {})[0] == 200
            return False

        wait_until(answers, "etcd to answer", START_TIMEOUT_S)

    def close(self) -> None:
        try:
            # An orderly stop waits for its clients, and nothing here is worth keeping.
            if self.is_started:
                self.kill()
        finally:
            super().close()

    def call(self, path: str, **fields: Any) -> Any:
        """Posts to /v3/`path`. Bytes are sent in base64."""
        status, answer = self._request(path, fields)
        assert status == 200, f"{path}: {status} {answer!r}"
        return json.loads(answer)

    def contents(self, prefix: str = "/") -> dict[str, bytes]:
        pairs = self.call("kv/range", **_range(prefix)).get("kvs", [])
        return {
            base64.b64decode(pair["key"]).decode(): base64.b64decode(pair.get("value", ""))
            for pair in pairs
        }

    def wait_for_no_leases(self) -> None:
        wait_until(lambda: not self.call("lease/leases").get("leases"), "all leases to end")

    def require_login(self, name: str, password: str, prefix: str) -> None:
        """Leaves `name` only the keys under `prefix`. This object goes on as root."""
        for user in ("root", name):
            self.call("auth/role/add", name=user)
            self.call("auth/user/add", name=user, password=password)
            self.call("auth/user/grant", user=user, role=user)
        self.call("auth/role/grant", name=name, perm={"permType": "READWRITE", **_range(prefix)})
        self.call("auth/enable")
        token = self.call("auth/authenticate", name="root", password=password)["token"]
        self._headers = {"Authorization": token}

    def _request(self, path: str, fields: dict[str, Any]) -> tuple[int, bytes]:
        client = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)
        if self._authority:
            context = self._authority.client_context(self.client_identity)
            client = http.client.HTTPSConnection(
                self.host, self.port, timeout=PATIENCE_S, context=context
            )
        body = json.dumps(fields, default=lambda value: base64.b64encode(value).decode())
        with contextlib.closing(client):
            client.request("POST", f"/v3/{path}", body, self._headers)
            response = client.getresponse()
            return response.status, response.read()


def _range(prefix: str) -> dict[str, bytes]:
    return {"key": prefix.encode(), "range_end": prefix.encode() + b"\xff"}
