"""Exporting and importing definitions."""

import base64
import hashlib
import json
import socket
from typing import Any

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import Channel, unique_name
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

from .definitions_sample import EVERYTHING, PASSWORD, contents, sample

DEFINITIONS = at("definitions")
FILE_MAX_BYTES = 32 * 1024 * 1024


def open_channel(api: Api, name: str) -> Channel:
    return api.broker.connect(vhost=name, response=f"\0{name}\0{PASSWORD}".encode()).channel()


def test_what_is_imported_works_and_is_exported(api: Api) -> None:
    name = unique_name("shop")
    file = sample(name)
    for _ in range(2):
        assert api.status("POST", DEFINITIONS, file) == 204
    assert contents(api.get(DEFINITIONS), name) == contents(file, name)

    channel = open_channel(api, name)
    channel.publish("events", "order.new")
    channel.wait_for_ready("orders", 1)
    api.wait_for_fields(at("queues", name, "orders"), policy="limits", operator_policy="ceiling")


def test_one_virtual_host_is_copied_to_another(api: Api) -> None:
    name, copy = unique_name("shop"), unique_name("copy")
    api.post(DEFINITIONS, sample(name))
    channel = open_channel(api, name)
    channel.bind(channel.declare_queue(exclusive=True), "events", "order.#")
    file = api.get(at("definitions", name))
    assert "users" not in file
    assert sorted(queue["name"] for queue in file["queues"]) == ["audit", "log", "orders"]
    assert not any("vhost" in item for item in file["queues"] + file["bindings"])

    assert api.status("POST", at("definitions", copy), file) == 404
    api.put(at("vhosts", copy))
    assert api.status("POST", at("definitions", copy), file) == 204
    everything = api.get(DEFINITIONS)
    original, copied = contents(everything, name), contents(everything, copy)
    for part in ("queues", "exchanges", "bindings", "policies", "parameters"):
        assert [item.replace(copy, name) for item in copied[part]] == original[part]

    manager = Api(api.broker, name, PASSWORD)
    for path in (DEFINITIONS, at("definitions", name)):
        assert manager.status("GET", path) == manager.status("POST", path, {}) == 401


def test_each_broker_takes_the_other_ones_export(
    api: Api, stoatmq: StoatMQ, on_rabbitmq: bool
) -> None:
    if not on_rabbitmq:
        pytest.skip("needs both brokers: use --broker rabbitmq")
    for origin, target in ((api, Api(stoatmq)), (Api(stoatmq), api)):
        name = unique_name("shop")
        origin.post(DEFINITIONS, sample(name))
        origin.put(at("users", f"{name}-plain"), {"password": "plain", "tags": "monitoring"})
        assert target.post(DEFINITIONS, origin.request("GET", DEFINITIONS).body) is None
        assert contents(target.get(DEFINITIONS), name) == contents(sample(name), name)
        assert target.get(at("users", f"{name}-plain"))["tags"] == ["monitoring"]
        # RabbitMQ can't check the bcrypt hashes that we make, so there that user is locked out.
        logins = [Api(target.broker, f"{name}-plain", password) for password in ("plain", "")]
        statuses = [login.status("GET", at("whoami")) for login in logins]
        assert statuses == [200 if origin is api else 401, 401]
        channel = open_channel(target, name)
        channel.publish("events", "order.new")
        channel.wait_for_ready("orders", 1)


@pytest.mark.stoatmq_only
def test_an_export_restores_a_bcrypt_password(api: Api) -> None:
    api.put(at("users", "ann"), {"password": PASSWORD, "tags": "management"})
    file = api.get(DEFINITIONS)
    (user,) = (user for user in file["users"] if user["name"] == "ann")
    assert (user["password_hash"], user["bcrypt_hash"][:4]) == ("", "$2b$")
    api.delete(at("users", "ann"))
    assert api.status("POST", DEFINITIONS, file) == 204
    assert Api(api.broker, "ann", PASSWORD).get(at("whoami"))["tags"] == ["management"]


@pytest.mark.differs("RabbitMQ stops at the first fault, and keeps what it has applied")
def test_a_malformed_file_changes_nothing(api: Api) -> None:
    before = api.get(DEFINITIONS)
    good = sample("shop")
    text = json.dumps(good, indent=1).encode()
    queue = {"vhost": "/", "name": "q"}
    faults: list[tuple[Any, str]] = [
        (b"", "'{' expected"),
        (b"[]", "'{' expected"),
        (text[:-1], f"line {len(text.splitlines())}: ',' or '}}' expected"),
        (text[:-300], "no JSON object"),
        (text + b"{}", "the end expected"),
        (b'{"queues": [{"vhost": "/", "name": "q"},]}', "item 2 of 'queues'"),
        (b'{"queues" []}', "':' expected"),
        (b"{1: 2}", "a name"),
        (good | {"queues": {}}, "'queues' must be a list"),
        (good | {"queues": [queue, 7]}, "item 2 of 'queues': it must be an object"),
        (good | {"queues": [{"name": "q"}]}, "'vhost' is missing"),
        (good | {"queues": [queue | {"name": ""}]}, "'name' is empty"),
        (good | {"queues": [queue | {"durable": 3}]}, "'durable' must be"),
        (good | {"queues": [queue | {"arguments": {"a": "a" * 70000}}]}, "larger than 65536"),
        (good | {"bindings": [good["bindings"][0] | {"destination_type": "cat"}]}, "queue or"),
        (good | {"policies": [queue]}, "'pattern' is missing"),
        (good | {"parameters": [queue | {"component": "operator_policy"}]}, "'pattern' is"),
        (good | {"users": [{"password": "p"}]}, "'name' is missing"),
    ]
    for body, cause in faults:
        reply = api.request("POST", DEFINITIONS, body)
        assert reply.status == 400, cause
        assert cause in reply.reason
    too_long = {"Content-Length": str(FILE_MAX_BYTES + 1)}
    assert api.request("POST", DEFINITIONS, b"", too_long).status == 413
    assert api.get(DEFINITIONS) == before
    assert api.status("POST", DEFINITIONS, b"\xef\xbb\xbf" + text + b"\r\n") == 204


@pytest.mark.stoatmq_only
def test_what_is_not_honoured_is_listed_and_the_rest_applied(api: Api) -> None:
    here = {"vhost": "/"}
    api.post(DEFINITIONS, {"queues": [here | {"name": "taken", "durable": False}]})
    md5 = base64.b64encode(b"salt" + hashlib.md5(b"saltsecret").digest()).decode()
    old = {"name": "old", "password_hash": md5, "tags": []}
    mirrored = {"pattern": "", "definition": {"ha-mode": "all", "max-length": 5}}
    file = {
        "users": [old | {"hashing_algorithm": "rabbit_password_hashing_md5"}],
        "permissions": [here | {"user": "nobody", **EVERYTHING}],
        "global_parameters": [
            {"name": "internal_cluster_id", "value": "rabbitmq-cluster-id-x"},
            {"name": "cluster_name", "value": "north"},
            {"name": "mqtt_port_to_vhost_mapping", "value": {"1883": "/"}},
        ],
        "parameters": [here | {"component": "shovel", "name": "move", "value": {}}],
        "policies": [here | {"name": "mirrored", **mirrored}],
        "exchanges": [here | {"name": "dice", "type": "x-random"}],
        "queues": [
            here | {"name": "taken"},
            here | {"name": "fine"},
            {"vhost": "v", "name": "far"},
        ],
        "bindings": [here | {"source": "dice", "destination": "fine", "destination_type": "queue"}],
        "novelties": [{}],
    }
    reply = api.request("POST", DEFINITIONS, file)
    assert reply.status == 200
    expected = [
        ("the list 'novelties'", "doesn't know"),
        ("user 'old'", "md5"),
        ("permission of user 'nobody'", "left out"),
        ("global parameter 'mqtt_port_to_vhost_mapping'", "left out"),
        ("policy 'mirrored' in vhost '/'", "'ha-mode'"),
        ("exchange 'dice'", "unknown exchange type 'x-random'"),
        ("queue 'taken'", "inequivalent arg 'durable'"),
        ("queue 'far' in vhost 'v'", "no such virtual host"),
        ("binding from 'dice' to 'fine'", "no exchange 'dice'"),
        ("parameter 'move' of component 'shovel'", "left out"),
    ]
    for line, (subject, cause) in zip(reply.json["not_honoured"], expected, strict=True):
        assert line.startswith(subject)
        assert cause in line.replace("MD5", "md5")
    assert api.get(at("queues", "/", "fine"))["effective_policy_definition"] == {"max-length": 5}
    assert {"name": "cluster_name", "value": "north"} in api.get(DEFINITIONS)["global_parameters"]

    (line,) = api.post(at("definitions", "/"), {"users": [old]})["not_honoured"]
    assert "no part of a virtual host" in line
    lines = api.post(DEFINITIONS, {"exchanges": file["exchanges"] * 1005})["not_honoured"]
    assert lines[1000:] == ["and 5 more"]


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_a_large_file_that_replaces_its_importer(api: Api, stoatmq: StoatMQ) -> None:
    api.put(at("users", "boss"), {"password": "old", "tags": "administrator"})
    names = sorted(f"queue-{number}" for number in range(3000))
    file = {
        "users": [{"name": "boss", "password": "new", "tags": "administrator"}],
        "queues": [{"vhost": "/", "name": name, "arguments": {"a": "a" * 400}} for name in names],
    }
    assert Api(stoatmq, "boss", "old").status("POST", DEFINITIONS, file) == 204
    stoatmq.restart(kill=True)
    assert Api(stoatmq, "boss", "old").status("GET", DEFINITIONS) == 401
    exported = Api(stoatmq, "boss", "new").get(DEFINITIONS)
    assert sorted(queue["name"] for queue in exported["queues"]) == names


@pytest.mark.stoatmq_only
@pytest.mark.threads
def test_a_stop_during_an_import(api: Api, stoatmq: StoatMQ) -> None:
    """Each password takes a while to hash, so the file is still being read."""
    users = [{"name": f"user{number}", "password": "secret", "tags": ""} for number in range(5000)]
    body = json.dumps({"users": users})
    head = f"POST {DEFINITIONS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection((stoatmq.host, stoatmq.http_port)) as client:
        client.sendall(f"{head}Authorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n{body}".encode())
        for _ in range(5):
            api.get(at("whoami"))
        stoatmq.restart()
    assert api.status("GET", at("users", "user0")) == 404


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("name", ["a\nb", "a\r"])
@pytest.mark.parametrize("kind", ["queue", "exchange"])
def test_a_name_with_a_line_break_is_left_out(api: Api, kind: str, name: str) -> None:
    file = {f"{kind}s": [{"name": name}, {"name": "b"}]}
    forecast = api.post(at("definitions", "/") + "?dry_run=true", file)
    answer = api.post(at("definitions", "/"), file)
    assert forecast == answer
    reason = "a name can't have a line break, since AMQP's clients couldn't use it"
    assert answer["not_honoured"] == [f"{kind} '{name}' in vhost '/' is left out: {reason}"]
    names = {item["name"] for item in api.get(at(f"{kind}s"))}
    assert names & {name, "b"} == {"b"}


@pytest.mark.stoatmq_only
def test_an_import_is_audited_though_its_client_goes(api: Api, stoatmq: StoatMQ) -> None:
    queues = [{"vhost": "/", "name": f"q{number}", "durable": False} for number in range(50_000)]
    body = json.dumps({"queues": queues})
    head = f"POST {DEFINITIONS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection((stoatmq.host, stoatmq.http_port)) as client:
        client.sendall(f"{head}Authorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n{body}".encode())
        wait_until(lambda: api.status("GET", at("queues", "/", "q0")) == 200, "the first queue")
    events = [(event["user"], event["message"]) for event in api.get("/api/audit?name=begins")]
    assert events == [("guest", f"begins to apply POST {DEFINITIONS}")]
