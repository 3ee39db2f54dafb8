"""A client of the management API, for both brokers."""

import base64
import http.client
import json
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import quote

from .broker import Broker
from .waiting import PATIENCE_S, wait_until


def at(*segments: str) -> str:
    """The path under /api with these segments, escaped."""
    return "/api/" + "/".join(quote(segment, safe="") for segment in segments)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None

    @property
    def reason(self) -> str:
        return str(self.json["reason"])


@dataclass
class Api:
    """`get`, `put`, `post` and `delete` require success, and return the answer's JSON."""

    broker: Broker
    user: str = "guest"
    password: str = "guest"

    def request(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """`body` is sent as JSON, unless it is bytes."""
        self.broker.require_running()
        pair = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        usual = {"Authorization": f"Basic {pair}", "Content-Type": "application/json"}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        address = (self.broker.host, self.broker.http_port)
        with closing(http.client.HTTPConnection(*address, timeout=PATIENCE_S)) as client:
            client.request(method, path, data, usual | dict(headers or {}))
            response = client.getresponse()
            return Reply(response.status, response.headers, response.read())

    def status(self, method: str, path: str, body: Any = None) -> int:
        return self.request(method, path, body).status

    def get(self, path: str) -> Any:
        return self._require("GET", path, None)

    def put(self, path: str, body: Any = None) -> Any:
        return self._require("PUT", path, {} if body is None else body)

    def post(self, path: str, body: Any = None) -> Any:
        return self._require("POST", path, {} if body is None else body)

    def delete(self, path: str) -> Any:
        return self._require("DELETE", path, None)

    def wait_for(self, path: str, is_right: Callable[[Any], object]) -> Any:
        """RabbitMQ samples its figures, so they come late, or are missing at first."""
        seen: list[Any] = [None]

        def has_come() -> bool:
            reply = self.request("GET", path)
            seen[0] = reply.json
            try:
                return reply.status == 200 and bool(is_right(reply.json))
            except LookupError:
                return False

        try:
            wait_until(has_come, f"GET {path}")
        except TimeoutError as error:
            raise AssertionError(f"{error}; it is {seen[0]}") from None
        return seen[0]

    def wait_for_fields(self, path: str, **wanted: Any) -> Any:
        return self.wait_for(path, lambda got: all(got[name] == wanted[name] for name in wanted))

    def _require(self, method: str, path: str, body: Any) -> Any:
        reply = self.request(method, path, body)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.body!r}"
        return reply.json


def get_json(server: Broker, path: str) -> Any:
    return Api(server).get(path)


def route_status(server: Broker, name: str) -> dict[str, Any]:
    (status,) = (route for route in get_json(server, "/api/routes") if route["name"] == name)
    return dict(status)
