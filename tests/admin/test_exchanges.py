"""Exchanges and bindings, as resources."""

from typing import Any
from urllib.parse import urljoin

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import Channel, unique_name
from tests.harness.stoatmq import StoatMQ


def ends(bindings: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    return sorted((b["source"], b["destination"], b["routing_key"]) for b in bindings)


def test_an_exchange_is_declared_shown_and_deleted(api: Api, channel: Channel) -> None:
    name = unique_name("ex/change +")
    path = at("exchanges", "/", name)
    body = {"type": "topic", "durable": True, "internal": True, "arguments": {"a": [1, {"b": 2.5}]}}
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert [api.status("PUT", path, body) for _ in range(2)] == [201, 204]
    wanted = {"name": name, "vhost": "/", "auto_delete": False, **body}
    assert wanted.items() <= api.get(path).items()
    for listing in (at("exchanges"), at("exchanges", "/")):
        assert any(wanted.items() <= shown.items() for shown in api.get(listing))
    assert name not in [shown["name"] for shown in api.get(at("exchanges", "other"))]

    refusal = api.request("PUT", path, body | {"type": "fanout"})
    assert refusal.status == 400
    assert "inequivalent arg 'type'" in refusal.reason

    channel.bound_queue(name)
    refusal = api.request("DELETE", path + "?if-unused=true")
    assert refusal.status == 400
    assert "in use" in refusal.reason
    assert api.status("DELETE", path) == 204
    assert not channel.has_exchange(name)

    api.put(path, {})
    api.wait_for_fields(path, type="direct", durable=False, internal=False, arguments={})
    assert api.status("DELETE", path + "?if-unused=true") == 204


def test_the_default_exchange_and_the_reserved_ones(api: Api) -> None:
    default = at("exchanges", "/", "amq.default")
    api.wait_for_fields(default, name="", vhost="/", type="direct", durable=True)
    assert api.get(at("exchanges", "other"))[0]["name"] == ""
    assert {"/", "other"} <= {x["vhost"] for x in api.get(at("exchanges")) if x["name"] == ""}
    for path in (default, at("exchanges", "/", "amq.mine")):
        assert api.status("PUT", path, {"type": "direct"}) == 401
    for path in (default, at("exchanges", "/", "amq.direct")):
        assert api.status("DELETE", path) == 401
    assert api.status("PUT", at("exchanges", "/", unique_name()), {"type": "odd"}) == 400
    assert api.status("PUT", at("exchanges", "missing", "x"), {"type": "direct"}) == 404
    assert api.status("GET", at("exchanges", "missing")) == 404


def test_bindings_to_a_queue(api: Api, channel: Channel, queue: str) -> None:
    source = channel.declare_exchange("headers")
    between = at("bindings", "/", "e", source, "q", queue)
    cases: list[tuple[str, dict[str, Any], str]] = [
        ("", {}, "~"),
        ("a.b", {}, "a.b"),
        ("a b/~+%#é", {}, "a+b%2F%7E%2B%25%23%C3%A9"),
        ("", {"x-match": "any", "b": 1, "a": "x"}, "~"),
        ("a.b", {"a": "x"}, "a.b~"),
        ("a.b", {"a": "y"}, "a.b~"),
    ]
    paths = []
    for key, arguments, properties_key in cases:
        reply = api.request("POST", between, {"routing_key": key, "arguments": arguments})
        assert reply.status == 201
        binding = {"vhost": "/", "source": source, "destination": queue}
        binding |= {"destination_type": "queue", "routing_key": key}
        (shown,) = (
            b for b in api.get(between) if (b["routing_key"], b["arguments"]) == (key, arguments)
        )
        paths.append(at("bindings", "/", "e", source, "q", queue, shown["properties_key"]))
        assert api.get(paths[-1]) == shown
        assert binding.items() <= shown.items()
        assert shown["properties_key"].startswith(properties_key)
        assert (shown["properties_key"] == properties_key) == (not arguments)
        if key != cases[2][0] and "x-match" not in arguments:
            assert api.get(urljoin(between, reply.headers["Location"])) == shown

    declared = sorted((source, queue, key) for key, _, _ in cases)
    implicit = [("", queue, queue)]
    assert ends(api.get(at("exchanges", "/", source, "bindings", "source"))) == declared
    assert ends(api.get(at("queues", "/", queue, "bindings"))) == implicit + declared
    for listing in (at("bindings"), at("bindings", "/")):
        assert [b for b in ends(api.get(listing)) if b[1] == queue] == implicit + declared
    channel.publish(source, "", b"routed")
    channel.wait_for_ready(queue, 1)

    for left, path in reversed(list(enumerate(paths))):
        assert api.status("DELETE", path) == 204
        assert api.status("DELETE", path) == api.status("GET", path) == 404
        assert len(api.get(between)) == left


def test_bindings_between_exchanges(api: Api, channel: Channel, queue: str) -> None:
    source, target = channel.declare_exchange("topic"), channel.declare_exchange("fanout")
    channel.bind(queue, target)
    between = at("bindings", "/", "e", source, "e", target)
    reply = api.request("POST", between, {"routing_key": "a.#"})
    assert (reply.status, reply.headers["Location"]) == (201, f"{target}/a.%2523")
    path = urljoin(between, reply.headers["Location"])
    assert api.get(path)["destination_type"] == "exchange"
    assert api.get(between) == [api.get(path)]
    assert api.get(at("exchanges", "/", target, "bindings", "destination")) == [api.get(path)]
    assert api.get(at("exchanges", "/", source, "bindings", "destination")) == []
    channel.publish(source, "a.b")
    channel.wait_for_ready(queue, 1)
    api.delete(path)
    assert api.get(between) == []


def test_bindings_that_cannot_be_changed(api: Api, queue: str) -> None:
    implicit = at("bindings", "/", "e", "amq.default", "q", queue)
    assert ends(api.get(implicit)) == [("", queue, queue)]
    from_default = api.get(at("exchanges", "/", "amq.default", "bindings", "source"))
    assert ("", queue, queue) in ends(from_default)
    assert api.status("POST", implicit, {}) == 401
    for source, target in (("amq.direct", "missing"), ("missing", queue)):
        between = at("bindings", "/", "e", source, "q", target)
        assert api.status("POST", between, {}) == 404
        assert api.get(between) == []
    between = at("bindings", "/", "e", "amq.headers", "q", queue)
    assert api.status("POST", between, {"arguments": {"x-match": "some"}}) == 400
    assert api.get(between) == []


def test_a_destination_with_many_bindings(api: Api, channel: Channel, queue: str) -> None:
    one, other, target = (channel.declare_exchange("direct") for _ in range(3))
    keys = [f"{number:03}" for number in range(120)]
    channel.bound_queue(one, "elsewhere")
    for key in keys:
        channel.bind(queue, one, key)
        channel.bind_exchange(target, one, key)
    channel.bind(queue, other, "k")
    from_one = [(one, queue, key) for key in keys]
    everything = sorted([("", queue, queue), (other, queue, "k"), *from_one])
    assert ends(api.get(at("queues", "/", queue, "bindings"))) == everything
    assert ends(api.get(at("bindings", "/", "e", one, "q", queue))) == from_one
    incoming = api.get(at("exchanges", "/", target, "bindings", "destination"))
    assert [binding["routing_key"] for binding in incoming] == keys


def test_changes_need_the_rights_that_amqp_asks_for(api: Api, queue: str) -> None:
    user = Api(api.broker, unique_name("user"), "secret")
    api.put(at("users", user.user), {"password": user.password, "tags": "management"})
    api.put(at("permissions", "/", user.user), {"configure": "^my", "write": "^my", "read": ".*"})
    assert user.status("PUT", at("exchanges", "/", unique_name("my")), {"type": "direct"}) == 201
    assert user.status("PUT", at("exchanges", "/", unique_name("their")), {"type": "direct"}) == 401
    assert user.status("POST", at("bindings", "/", "e", "amq.direct", "q", queue), {}) == 401
    for resource in ("exchanges", "bindings"):
        assert {shown["vhost"] for shown in user.get(at(resource))} == {"/"}
        assert user.status("GET", at(resource, "other")) == 401


@pytest.mark.stoatmq_only
def test_what_was_answered_survives_a_kill(api: Api, stoatmq: StoatMQ) -> None:
    api.put(at("exchanges", "/", "kept"), {"type": "topic", "durable": True})
    between = at("bindings", "/", "e", "kept", "e", "amq.direct")
    api.post(between, {"routing_key": "k", "arguments": {"a": 1}})
    api.put(
        at("policies", "/", "p"), {"pattern": "kept", "definition": {"alternate-exchange": "x"}}
    )
    before = api.get(between)
    stoatmq.restart(kill=True)
    assert api.get(between) == before
    assert api.get(at("exchanges", "/", "kept"))["policy"] == "p"
