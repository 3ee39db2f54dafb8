"""The part of Keycloak that polling uses, with faults on demand."""

import http.client
import json
import random
import re
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, unquote

from tests.harness.waiting import wait_until
from tests.keycloak.listener import Listener

Row = dict[str, Any]

SECRET = "s3cret &=+%é"
TOKEN = "/realms/master/protocol/openid-connect/token"
REALMS = "/admin/realms"
EVENTS = "/admin/realms/shop/events"
ADMIN_EVENTS = "/admin/realms/shop/admin-events"
# Two faults that are no reply.
SILENCE = b"silence"
HANG_UP = b""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def reply(status: int, body: Any = b"", *headers: str) -> bytes:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"HTTP/1.1 {status} Reason", *headers, f"Content-Length: {len(data)}", "", ""]
    return "\r\n".join(lines).encode() + data


@dataclass
class Request:
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    form: dict[str, str]
    at_s: float = field(default_factory=time.monotonic)


class MockKeycloak(Listener):
    """`faults` has the bytes to send instead of the answer, by path. `frame` makes each 200."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.prefix = ""
        self.auth_realm = "master"
        self.client_id = "stoatmq"
        self.token_life_s = 60
        self.tokens: list[str] = []
        self.realms: dict[str, Row] = {}
        self.faults: dict[str, bytes] = {}
        self.frame: Callable[[bytes], bytes] = lambda body: reply(200, body)
        self.requests: list[Request] = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self._random = random.Random(seed)
        self._numbers = count(1)
        self.add_realm("shop")

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.host}:{self.port}{self.prefix}"

    def add_realm(self, name: str, **storage: Any) -> None:
        flags = ("eventsEnabled", "adminEventsEnabled", "adminEventsDetailsEnabled")
        self.realms[name] = dict.fromkeys(flags, True) | {"enabledEventTypes": []} | storage

    def add(self, realm: str = "shop", **fields: Any) -> str:
        """Stores a user event, and returns its id."""
        return self._store(realm, "events", {"type": "LOGIN"} | fields)

    def add_admin(self, realm: str = "shop", **fields: Any) -> str:
        usual = {"operationType": "CREATE", "resourceType": "USER"}
        return self._store(realm, "admin-events", usual | fields)

    def asked(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path == self.prefix + path]

    def wait_for_requests(self, path: str, more: int) -> None:
        wanted = len(self.asked(path)) + more
        wait_until(lambda: len(self.asked(path)) >= wanted, f"{more} more requests for {path}")

    def serve(self, peer: socket.socket) -> None:
        with peer.makefile("rb") as stream:
            while (line := stream.readline().decode("latin-1")).endswith(" HTTP/1.1\r\n"):
                path, _, query = line.split()[1].partition("?")
                headers = dict(http.client.parse_headers(stream))
                form = stream.read(int(headers.get("Content-Length", 0))).decode()
                self.may_answer.wait()
                request = Request(path, dict(parse_qsl(query)), headers, dict(parse_qsl(form)))
                fault = self.faults.get(path.removeprefix(self.prefix))
                self.requests.append(request)
                answer = self._answer(request) if fault is None else fault
                if answer is SILENCE:
                    continue
                peer.sendall(answer)
                if not answer.startswith(b"HTTP/1.1") or b"\r\nConnection: close\r\n" in answer:
                    return

    def _store(self, realm: str, table: str, fields: Row) -> str:
        row = {"id": f"event-{next(self._numbers)}", "time": now_ms()} | fields
        self._rows[realm, table].append(row)
        return str(row["id"])

    def _answer(self, request: Request) -> bytes:
        if request.path == f"{self.prefix}/realms/{self.auth_realm}/protocol/openid-connect/token":
            return self._grant(request.form)
        parts = re.fullmatch(f"{self.prefix}{REALMS}(?:/([^/]+)/(.+))?", request.path)
        if not parts or (parts[1] and unquote(parts[1]) not in self.realms):
            return reply(404, {"error": "Realm not found."})
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return reply(401, {"error": "HTTP 401 Unauthorized"})
        if not parts[1]:
            return self._ok([{"realm": name} for name in self.realms])
        if parts[2] == "events/config":
            return self._ok(self.realms[unquote(parts[1])])
        return self._page(self._rows[unquote(parts[1]), parts[2]], request.query)

    def _grant(self, form: dict[str, str]) -> bytes:
        right = {"client_id": self.client_id, "client_secret": SECRET}
        if form != {"grant_type": "client_credentials"} | right:
            words = "Invalid client or Invalid client credentials"
            return reply(401, {"error": "unauthorized_client", "error_description": words})
        token = f"token-{next(self._numbers)}"
        self.tokens.append(token)
        return self._ok({"access_token": token, "expires_in": self.token_life_s})

    def _page(self, stored: list[Row], query: dict[str, str]) -> bytes:
        """Rows of one millisecond come in another order each time."""
        if int(query["dateFrom"]) < 0:
            return reply(400, {"error": "Invalid value for 'dateFrom'"})
        rows = [row for row in stored if row["time"] >= int(query["dateFrom"])]
        self._random.shuffle(rows)
        rows.sort(key=lambda row: row["time"], reverse=query.get("direction") != "asc")
        return self._ok(rows[int(query["first"]) :][: int(query["max"])])

    def _ok(self, value: Any) -> bytes:
        return self.frame(json.dumps(value).encode())
