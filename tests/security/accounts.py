"""Users for the settings, and the steps that the tests take in their names."""

import base64
import hashlib
import http.client
import json
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.harness.broker import Broker
from tests.harness.client import Connection
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import PATIENCE_S, wait_until

Start = Callable[..., StoatMQ]
Entry = dict[str, Any]

PASSWORD = "open sesame"


def salted_hash(password: str) -> str:
    """RabbitMQ's default form, which both brokers take."""
    salt = b"salt"
    return base64.b64encode(salt + hashlib.sha256(salt + password.encode()).digest()).decode()


def bcrypt_hash(binary: Path, cost: int = 4) -> str:
    command: list[str | Path] = [binary, "hash-password", f"--cost={cost}", PASSWORD]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def rights(vhost: str = "/", **patterns: str) -> Entry:
    """A right that is not named is granted for every name."""
    return {"vhost": vhost, "configure": ".*", "write": ".*", "read": ".*"} | patterns


def user(name: str, *permissions: Entry, **keys: Any) -> Entry:
    """With no `permissions`, it may do anything in "/"."""
    entry = {"username": name, "password_hash": salted_hash(PASSWORD)}
    return entry | {"permissions": list(permissions or [rights()])} | keys


# Without one, the log would begin with a warning.
ADMINISTRATOR = user("administrator of the tests", tags=["administrator"])


def start_with(start: Start, *users: Entry, **settings: Any) -> StoatMQ:
    """With STOMP on. Keywords are sections of the settings."""
    security = {"users": [ADMINISTRATOR, *users]} | settings.pop("security", {})
    return start(stomp={"enable": True}, security=security, **settings)


def plain(name: str, password: str = PASSWORD) -> bytes:
    return f"\0{name}\0{password}".encode()


def connect(server: Broker, name: str, password: str = PASSWORD, **handshake: Any) -> Connection:
    return server.connect(response=plain(name, password), **handshake)


def connect_stomp(server: Broker, name: str, **headers: Any) -> StompClient:
    return server.connect_stomp(login=name, passcode=PASSWORD, **headers)


def basic(name: str, password: str = PASSWORD) -> str:
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


def whoami(server: Broker, authorization: str | None) -> tuple[int, str]:
    """The status and the body."""
    client = http.client.HTTPConnection(server.host, server.http_port, timeout=PATIENCE_S)
    try:
        headers = {} if authorization is None else {"Authorization": authorization}
        client.request("GET", "/api/whoami", headers=headers)
        response = client.getresponse()
        return response.status, response.read().decode()
    finally:
        client.close()


def entries(server: StoatMQ) -> list[Entry]:
    """The whole lines of a JSON log."""
    return [json.loads(line) for line in server.log.split("\n")[:-1]]


def events(server: StoatMQ, name: str, **fields: str) -> list[Entry]:
    wanted = {"audit": name, **fields}.items()
    return [entry for entry in entries(server) if wanted <= entry.items()]


def wait_for_event(server: StoatMQ, name: str, **fields: str) -> Entry:
    return wait_until(lambda: events(server, name, **fields), f"the event {name} with {fields}")[0]


def reload_with(server: StoatMQ, *users: Entry, **settings: Any) -> None:
    """Replaces the users, and returns once the new ones are in force."""
    server.configure(security={"users": [ADMINISTRATOR, *users]})
    server.configure(**settings)
    server.config_path.write_text(json.dumps(server.settings))
    reload_count = len(events(server, "reload"))
    server.send_signal(signal.SIGHUP)
    wait_until(lambda: len(events(server, "reload")) > reload_count, "the reload")
