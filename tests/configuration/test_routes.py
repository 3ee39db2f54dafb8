"""Routes as KETE's users have them, in each spelling, through `stoatmq config show`."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.configuration.steps import Run
from tests.harness.certificates import Authority
from tests.harness.paths import REPOSITORY

pytestmark = pytest.mark.stoatmq_only

Keys = dict[str, str]

BASE = {"kind": "stomp", "host": "mq.example.com", "destination": "/queue/keycloak-events"}
LOGIN = {"username": "admin", "password": "hunter2"}
TLS = {"port": "61614", "tls.enabled": "true"}
# The keys of `destination` in each kind of example that KETE documents.
EXAMPLES: dict[str, Keys] = {
    "activemq": {"port": "61613"} | LOGIN,
    "amazonmq": {"host": "b-xxxx.mq.us-east-1.amazonaws.com"} | TLS | LOGIN,
    "rabbitmq-stomp": {"virtual-host": "/"} | LOGIN,
    "reliable": {"receipt-enabled": "true"},
    "stomp": {"host": "activemq", "port": "61613"},
    "secure-stomp": {"tls.trust-store.path": "ca.pem"} | TLS | LOGIN,
    "heartbeat": {"heart-beat-outgoing-seconds": "10", "heart-beat-incoming-seconds": "10"},
    "by-realm": {"destination": "/queue/keycloak/${realmLowerCase}/events"},
    "by-type": {"destination": "/topic/keycloak/${eventTypeLowerCase}"},
    "headers": {"headers.X-Source": "keycloak", "headers.X-Environment": "production"},
    "pool": {"pool.min-idle": "5", "pool.max-idle": "20", "pool.max-total": "50"},
    "patient": {"read-timeout-seconds": "60"},
}


def route(name: str, destination: Keys) -> Keys:
    keys = {f"destination.{key}": value for key, value in (BASE | destination).items()}
    keys["realm-matchers.realm"] = "list:master"
    return {f"kete.routes.{name}.{key}": value for key, value in keys.items()}


SAMPLE = route("Audit", LOGIN | TLS | EXAMPLES["by-type"] | {"headers.X-Site": "Zürich"})


def lines_of(keys: Keys, form: str = "{}={}\n") -> str:
    return "".join(form.format(key, value) for key, value in keys.items())


def nested(keys: Keys) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in keys.items():
        *outer, last = key.split(".")
        section = root
        for part in outer:
            section = section.setdefault(part, {})
        section[last] = value
    return root


def values_of(result: tuple[int, str, str]) -> Keys:
    status, output, errors = result
    assert (status, errors) == (0, "")
    assert LOGIN["password"] not in output
    return dict(re.findall(r"^(\S+) = (.*)  # ", output, re.MULTILINE))


@pytest.fixture
def show(config: Run, tmp_path: Path) -> Callable[[str, bytes], Keys]:
    def run(name: str, content: bytes) -> Keys:
        (tmp_path / name).write_bytes(content)
        return values_of(config("show", "--config", name))

    return run


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads(
    show: Callable[[str, bytes], Keys], tmp_path: Path, authority: Authority, name: str
) -> None:
    shutil.copy(authority.cert, tmp_path / "ca.pem")
    values = show("kete.properties", lines_of(route(name, EXAMPLES[name])).encode())
    for key, value in (BASE | EXAMPLES[name]).items():
        ours = key if key.startswith("headers.") else key.replace("-", "_")
        shown = values[f"routes.{name}.destination.{ours}"].strip('"')
        assert shown == ("(hidden)" if key == "password" else value)


def test_the_defaults_are_those_of_kete(show: Callable[[str, bytes], Keys]) -> None:
    values = show("kete.properties", lines_of(route("a", {})).encode())
    defaults = {
        "port": "61613",
        "receipt_enabled": "true",
        "heart_beat_outgoing_seconds": "30",
        "heart_beat_incoming_seconds": "30",
        "read_timeout_seconds": "30",
        "pool.min_idle": "1",
        "pool.max_idle": "10",
        "pool.max_total": "20",
        "tls.enabled": "false",
    }
    assert {key: values[f"routes.a.destination.{key}"] for key in defaults} == defaults


CLEAN = lines_of(SAMPLE)
FILES = {
    "crlf.properties": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr.properties": CLEAN.replace("\n", "\r").encode(),
    "utf-16.properties": CLEAN.encode("utf-16"),
    "latin-1.properties": CLEAN.encode("latin-1"),
    "escaped.properties": CLEAN.replace("ü", "\\u00fc").replace(":", "\\:").encode(),
    "colons.properties": lines_of(SAMPLE, "  {} : {}  \n\n# a comment\n").encode(),
    "spaces.properties": lines_of(SAMPLE, "{}\t{}\n").rstrip().encode(),
    "pasted.properties": lines_of(SAMPLE, "\xa0{}\xa0=\xa0{}\xa0\n").encode(),
    "continued.properties": lines_of(SAMPLE, "{}=\\\n    {}\n").encode(),
    "NATIVE.PROPERTIES": CLEAN.replace("kete.", "").replace("realm-m", "Realm_M").encode(),
    "kete.yaml": json.dumps(nested(SAMPLE)).encode(),
    "native.yaml": json.dumps(nested(SAMPLE)["kete"]).encode(),
    "kete.toml": lines_of(SAMPLE, "{} = '{}'\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_reads_alike(show: Callable[[str, bytes], Keys], name: str) -> None:
    assert show(name, FILES[name]) == show("clean.properties", CLEAN.encode())


def test_so_do_variables_and_flags(show: Callable[[str, bytes], Keys], config: Run) -> None:
    clean = show("clean.properties", CLEAN.encode())
    assert clean["routes.Audit.destination.headers.X-Site"] == '"Zürich"'
    assert values_of(config("show", **SAMPLE)) == clean
    flags = [word for line in CLEAN.splitlines() for word in ("--set", line)]
    assert values_of(config("show", *flags)) == clean


def test_the_two_routes_of_the_manual_are_the_same(show: Callable[[str, bytes], Keys]) -> None:
    page = (REPOSITORY / "docs/routes.md").read_text(encoding="utf-8")
    (properties,) = re.findall(r"```properties\n(.*?)```", page, re.DOTALL)
    (yaml,) = re.findall(r"```yaml\n(routes:\n  audit:.*?)```", page, re.DOTALL)
    routes = [
        {key: value for key, value in show(name, text.encode()).items() if "routes." in key}
        for name, text in (("a.properties", properties), ("a.yaml", yaml))
    ]
    assert routes[0]
    assert routes[0] == routes[1]
