"""What the tests of this folder do to a broker."""

import base64
import hashlib
import json
import signal
from collections.abc import Callable
from typing import Any

from tests.harness.client import Connection
from tests.harness.errors import ConnectionClosed
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

Make = Callable[..., StoatMQ]
Run = Callable[..., tuple[int, str, str]]

PASSWORD = "open sesame"
EVERYTHING = {"vhost": ".*", "configure": ".*", "write": ".*", "read": ".*"}
RELOADED = "reloaded the configuration"
REFUSED = "the reload failed"
# Marks that no machine can meet.
NO_MEMORY = {"bytes_high_wm": 1}
NO_DISK = {"disk_free_limit_bytes": "8000PiB"}

# RabbitMQ's kind, which Python can make and the broker checks at once.
HASH = base64.b64encode(b"salt" + hashlib.sha256(b"salt" + PASSWORD.encode()).digest()).decode()


def user(name: str, **keys: Any) -> dict[str, Any]:
    usual = {"password_hash": HASH, "tags": ["administrator"], "permissions": [EVERYTHING]}
    return {"username": name} | usual | keys


def acl_text(*names: str) -> str:
    return json.dumps({"users": [user(name) for name in names]})


def plain_login(name: str, password: str = PASSWORD) -> bytes:
    return f"\0{name}\0{password}".encode()


def log_in(server: StoatMQ, name: str, password: str = PASSWORD) -> Connection:
    return server.connect(response=plain_login(name, password))


def may_log_in(server: StoatMQ, name: str, password: str = PASSWORD) -> bool:
    try:
        log_in(server, name, password).close()
    except ConnectionClosed:
        return False
    return True


def save(server: StoatMQ) -> None:
    """Replaces the settings' file in one step. JSON is YAML too."""
    draft = server.directory / "draft"
    draft.write_text(json.dumps(server.settings, indent=1))
    draft.replace(server.config_path)


def logged_until(server: StoatMQ, text: str, action: Callable[[], object]) -> str:
    """Returns what the log gains from `action` on, once that holds `text`."""
    start = len(server.log)
    action()
    wait_until(lambda: text in server.log[start:], f"a log line with {text!r}")
    return server.log[start:]


def hang_up(server: StoatMQ, verdict: str = RELOADED) -> str:
    return logged_until(server, verdict, lambda: server.send_signal(signal.SIGHUP))


def reload(server: StoatMQ, verdict: str = RELOADED, **sections: Any) -> str:
    server.configure(**sections)
    save(server)
    return hang_up(server, verdict)
