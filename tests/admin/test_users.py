"""Users: those that the API makes, guest, and those of the settings."""

import base64
import hashlib
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

from tests.admin.accounts import (
    ALL,
    WITH_PASSWORD,
    add_user,
    add_vhost,
    connect,
    may_connect,
    names,
)
from tests.configuration.steps import HASH, PASSWORD, acl_text, user
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.errors import connection_error
from tests.harness.stoatmq import StoatMQ

Start = Callable[..., StoatMQ]

SHA256 = "rabbit_password_hashing_sha256"
SHA512 = "rabbit_password_hashing_sha512"
HASH_512 = base64.b64encode(b"salt" + hashlib.sha512(b"saltother").digest()).decode()


def test_the_life_of_a_user(broker: Broker, api: Api) -> None:
    name = unique_name("é/user")
    path = at("users", name)
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert api.status("PUT", path, {"password": "first", "tags": "monitoring, own"}) == 201
    assert api.get(path)["tags"] == ["monitoring", "own"]
    assert Api(broker, name, "first").get("/api/whoami")["name"] == name
    assert name in names(api, "/api/users")
    assert name in names(api, "/api/users/without-permissions")
    api.put(at("permissions", "/", name), ALL)
    assert name not in names(api, "/api/users/without-permissions")
    connection = connect(broker, name, password="first")

    changed = {"password_hash": HASH_512, "hashing_algorithm": SHA512, "tags": ["management"]}
    assert api.status("PUT", path, changed) == 204
    assert api.get(path) == changed | {"name": name, "limits": {}}
    assert may_connect(broker, name, password="other")
    assert not may_connect(broker, name, password="first")
    connection.channel().round_trip()

    assert api.status("DELETE", path) == 204
    with connection_error(320):
        connection.wait_for_close()
    assert not may_connect(broker, name, password="other")
    api.put(path, WITH_PASSWORD)
    assert api.get(at("users", name, "permissions")) == []


def test_passwords_of_any_length_or_none(broker: Broker, api: Api) -> None:
    name = add_user(api, "/")
    path = at("users", name)
    assert api.get(path)["hashing_algorithm"] == SHA256
    api.put(path, {"password": "x" * 100, "tags": ""})
    assert may_connect(broker, name, password="x" * 100)
    assert not may_connect(broker, name, password="x" * 99 + "y")
    api.put(path, {"tags": ""})
    assert api.get(path)["password_hash"] == ""
    assert not may_connect(broker, name, password="")


def test_only_administrators_see_or_change_accounts(broker: Broker, api: Api) -> None:
    name = add_user(api, "/", tags="monitoring,policymaker")
    other = Api(broker, name, PASSWORD)
    for method, path, body in [
        ("GET", "/api/users", None),
        ("GET", "/api/users/without-permissions", None),
        ("GET", at("users", name), None),
        ("PUT", at("users", name), {"tags": "administrator"}),
        ("DELETE", at("users", name), None),
        ("POST", "/api/users/bulk-delete", {"users": [name]}),
        ("GET", "/api/permissions", None),
        ("GET", "/api/topic-permissions", None),
        ("PUT", at("permissions", "/", name), ALL),
        ("PUT", at("vhosts", unique_name()), {}),
        ("DELETE", at("vhosts", add_vhost(api)), None),
        ("PUT", at("vhost-limits", "/", "max-queues"), {"value": -1}),
        ("PUT", "/api/cluster-name", {"name": "mine"}),
    ]:
        assert other.status(method, path, body) == 401, path


def test_bulk_delete(api: Api) -> None:
    first, second, kept = (add_user(api) for _ in range(3))
    assert api.status("POST", "/api/users/bulk-delete", {}) == 400
    assert api.status("POST", "/api/users/bulk-delete", {"users": [first, second]}) == 204
    assert {first, second, kept} & set(names(api, "/api/users")) == {kept}


@pytest.mark.stoatmq_only
def test_a_bad_user_is_refused_with_the_cause(api: Api) -> None:
    before = api.get("/api/users")
    md5 = {"password_hash": "A" * 27 + "=", "hashing_algorithm": "rabbit_password_hashing_md5"}
    bad: list[tuple[str, dict[str, Any], str]] = [
        ("a", {"tags": None}, "'tags' is missing"),
        ("a", {"tags": [1]}, "'tags' must be"),
        ("a", {"tags": list("t" * 65)}, "up to 64"),
        ("a", {"password": 1}, "'password' must be a string"),
        ("a", {"password": "a\0b"}, "NUL"),
        ("a", {"password": "a", "password_hash": HASH}, "not both"),
        ("a", {"password_hash": "plain"}, "neither bcrypt"),
        ("a", {"password_hash": HASH, "hashing_algorithm": SHA512}, SHA256),
        ("a", md5, "MD5"),
        ("a", {"limits": {"max-channels": 1}}, "no limits of their own"),
        ("a" * 256, {}, "longer than 255"),
        ("a\0", {}, "NUL"),
        ("(owner)", {}, "local socket"),
    ]
    for name, body, cause in bad:
        reply = api.request("PUT", at("users", name), {"tags": ""} | body)
        assert (reply.status, cause in reply.reason) == (400, True), reply.reason
    assert "UTF-8" in api.request("PUT", "/api/users/%FF", {"tags": ""}).reason
    for users in ["guest", 1], "guest", ["guest"] * 1001:
        assert api.status("POST", "/api/users/bulk-delete", {"users": users}) == 400
    assert api.get("/api/users") == before


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_passwords_are_hashed_aside_and_never_shown(stoatmq: StoatMQ, api: Api) -> None:
    body = {"password": "a secret", "tags": ""}
    with ThreadPoolExecutor(3) as pool:
        statuses = pool.map(lambda _: api.status("PUT", "/api/users/a", body), range(3))
    assert sorted(statuses) == [201, 204, 204]
    shown = api.get("/api/users/a")
    assert (shown["hashing_algorithm"], shown["password_hash"][:7]) == ("bcrypt", "$2b$10$")
    api.put("/api/users/copy", shown)
    api.put(at("permissions", "/", "copy"), ALL)
    assert may_connect(stoatmq, "copy", password="a secret")

    # The broker stops while it hashes for a client that has left.
    with socket.create_connection((stoatmq.host, stoatmq.http_port)) as client:
        client.sendall(
            b"PUT /api/users/b HTTP/1.1\r\nHost: localhost\r\nContent-Length: 26\r\n"
            b'Authorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n{"password":"b","tags":""}'
        )
    api.get("/api/whoami")
    stoatmq.stop()
    assert "a secret" not in stoatmq.log
    assert shown["password_hash"] not in stoatmq.log
    assert not any(b"a secret" in segment.read_bytes() for segment in stoatmq.segments())


@pytest.mark.stoatmq_only
def test_guest_stays_deleted(stoatmq: StoatMQ, api: Api) -> None:
    admin = Api(stoatmq, add_user(api, tags="administrator"), PASSWORD)
    nameless = stoatmq.connect_stomp(login=None, passcode=None)
    with nameless.refused(cause="user 'guest' is deleted"):
        assert api.status("DELETE", "/api/users/guest") == 204
    for step in lambda: admin.post("/api/reload"), lambda: stoatmq.restart(kill=True):
        step()
        assert api.status("GET", "/api/whoami") == 401
        assert names(admin, "/api/users") == [admin.user]

    admin.put("/api/users/guest", {"password": "guest", "tags": "management"})
    stoatmq.restart()
    assert api.get("/api/whoami")["tags"] == ["management"]
    assert not may_connect(stoatmq, "guest", password="guest")


@pytest.mark.stoatmq_only
def test_a_changed_guest_keeps_its_rights_and_its_limits(stoatmq: StoatMQ, api: Api) -> None:
    vhost = add_vhost(api)
    rights = api.get("/api/users/guest/permissions")
    assert [right["vhost"] for right in rights] == names(api, "/api/vhosts")
    nameless = stoatmq.connect_stomp(login=None, passcode=None)
    with nameless.refused(cause="can no longer log in without a name"):
        api.put("/api/users/guest", WITH_PASSWORD | {"tags": "administrator"})
    stoatmq.restart(kill=True)

    api = Api(stoatmq, password=PASSWORD)
    assert api.get("/api/users/guest/permissions") == rights
    assert may_connect(stoatmq, "guest", vhost)
    assert may_connect(stoatmq, "guest", add_vhost(api))
    assert not may_connect(stoatmq, "guest", password="guest")
    foreign_page = {"Origin": "http://mq.example", "Host": "mq.example"}
    assert api.request("POST", "/api/session", headers=foreign_page).status == 401

    stoatmq.configure(security={"users": [user("boss")]})
    stoatmq.restart()
    boss = Api(stoatmq, "boss", PASSWORD)
    assert names(boss, "/api/users") == ["boss"]
    assert "security.users" in boss.request("PUT", "/api/users/guest", WITH_PASSWORD).reason


@pytest.mark.stoatmq_only
def test_users_of_the_settings_are_shown_and_not_changed(
    start_stomp: Start, tmp_path: Path
) -> None:
    (acl := tmp_path / "acl.yaml").write_text(acl_text("filed"))
    topics = [{"vhost": "/", "write": "^a", "read": ""}]
    listed = user("listed", permissions=[{"vhost": "/|new", "read": "q"}], topic_permissions=topics)
    server = start_stomp({"security": {"users": [listed]}, "acl": {"file_path": str(acl)}})
    api = Api(server, "filed", PASSWORD)
    stored = add_user(api)
    api.put("/api/vhosts/new")

    for name, setting in ("listed", "security.users"), ("filed", "acl.file_path"):
        assert api.get(at("users", name))["defined_by"] == setting
        for method, path, body in [
            ("PUT", at("users", name), {"password": "new", "tags": ""}),
            ("DELETE", at("users", name), None),
            ("POST", "/api/users/bulk-delete", {"users": [stored, name]}),
            ("PUT", at("permissions", "/", name), ALL),
            ("DELETE", at("permissions", "/", name), None),
        ]:
            reply = api.request(method, path, body)
            assert (reply.status, setting in reply.reason) == (400, True)
    assert names(api, "/api/users") == ["filed", "listed", stored]
    entry = {"user": "listed", "configure": "", "write": "", "read": "q"}
    rights = [entry | {"vhost": "/"}, entry | {"vhost": "new"}]
    assert api.get("/api/users/listed/permissions") == rights
    assert api.get("/api/permissions?name=listed") == rights
    assert api.get("/api/topic-permissions") == [
        topics[0] | {"user": "listed", "exchange": "amq.topic"}
    ]


@pytest.mark.stoatmq_only
def test_the_settings_hide_a_stored_user(start_stomp: Start) -> None:
    server = start_stomp({"security": {"users": [user("boss")]}})
    api = Api(server, "boss", PASSWORD)
    name = add_user(api, "/")
    connection = connect(server, name)

    def reload_with(*users: dict[str, Any]) -> None:
        server.configure(security={"users": [user("boss"), *users]})
        server.write_config()
        api.post("/api/reload")

    reload_with()
    reload_with(user(name, tags=["monitoring"]))
    server.wait_for_log(f"the settings hide the stored user '{name}'")
    assert api.get(at("users", name))["tags"] == ["monitoring"]
    connection.channel().round_trip()
    reload_with()
    assert api.get(at("users", name))["tags"] == []
    with connection_error(320, text="is deleted"):
        connection.wait_for_close()
