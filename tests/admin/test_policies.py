"""Policies and operator policies, and what they do to queues and exchanges."""

from typing import Any

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import Channel, unique_name

KINDS = ("policies", "operator-policies")


@pytest.mark.parametrize("kind", KINDS)
def test_a_policy_is_set_replaced_and_deleted(api: Api, channel: Channel, kind: str) -> None:
    queue, name = channel.declare_queue(), unique_name("policy")
    path = at(kind, "/", name)
    body: dict[str, Any] = {"pattern": f"^{queue}$", "definition": {"max-length": 2}}
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert api.status("PUT", path, body) == 201
    assert api.get(path) == {"vhost": "/", "name": name, "apply-to": "all", "priority": 0, **body}
    body |= {"apply-to": "queues", "priority": -3, "definition": {"max-length": 1}}
    assert api.status("PUT", path, body) == 204
    shown = {"vhost": "/", "name": name, **body}
    assert shown in api.get(at(kind))
    assert shown in api.get(at(kind, "/"))
    assert shown not in api.get(at(kind, "other"))
    assert shown not in api.get(at(KINDS[kind == KINDS[0]]))

    api.wait_for_fields(at("queues", "/", queue), effective_policy_definition={"max-length": 1})
    channel.fill(queue, [b"1", b"2", b"3"])
    channel.wait_for_ready(queue, 1)
    assert api.status("DELETE", path) == 204
    assert api.status("GET", path) == 404
    api.wait_for(at("queues", "/", queue), lambda got: not got["effective_policy_definition"])
    channel.fill(queue, [b"4"])
    channel.wait_for_ready(queue, 2)


def test_which_policies_apply(api: Api, channel: Channel) -> None:
    name = unique_name("thing")
    channel.declare_queue(name)
    channel.declare_exchange("direct", name)
    spare = channel.declare_exchange("fanout")
    caught = channel.bound_queue(spare)

    def put(kind: str, suffix: str, target: str, priority: int, definition: Any) -> None:
        body = {"pattern": name, "apply-to": target, "priority": priority, "definition": definition}
        api.put(at(kind, "/", name + suffix), body)

    put("policies", "-low", "all", 1, {"max-length": 1})
    put("policies", "-q", "queues", 2, {"max-length": 10, "message-ttl": 9000, "expires": 900000})
    put("policies", "-x", "exchanges", 3, {"alternate-exchange": spare})
    limits = {"max-length": 20, "message-ttl": 5000, "max-length-bytes": 99}
    put("operator-policies", "-op", "queues", 0, limits)
    api.wait_for_fields(
        at("queues", "/", name),
        policy=f"{name}-q",
        operator_policy=f"{name}-op",
        effective_policy_definition=limits | {"max-length": 10, "expires": 900000},
    )
    api.wait_for_fields(at("exchanges", "/", name), policy=f"{name}-x")
    assert "policy" not in api.get(at("exchanges", "/", spare))
    channel.publish(name, "nowhere")
    channel.wait_for_ready(caught, 1)


def test_a_bad_policy_changes_nothing(api: Api) -> None:
    good = {"pattern": "^nothing$", "definition": {"max-length": 1}}
    path = at("policies", "/", unique_name("policy"))
    api.put(path, good)
    before = api.get(path)
    faults: list[tuple[dict[str, Any], str]] = [
        ({"definition": good["definition"]}, "pattern"),
        ({"pattern": "x"}, "definition"),
        (good | {"pattern": "("}, "pattern"),
        (good | {"apply-to": "cats"}, "cats"),
        (good | {"priority": "high"}, "priority"),
        (good | {"definition": {"odd-key": 1}}, "odd-key"),
        (good | {"definition": {"max-length": -1}}, "-1"),
        (good | {"definition": {}}, ""),
    ]
    for body, cause in faults:
        reply = api.request("PUT", path, body)
        assert reply.status == 400, body
        assert cause in reply.reason
    assert api.get(path) == before
    not_for_operators = good | {"definition": {"dead-letter-exchange": "x"}}
    assert api.status("PUT", at("operator-policies", "/", "p"), not_for_operators) == 400
    assert api.status("PUT", at("policies", "missing", "p"), good) == 404


def test_who_may_set_policies(api: Api) -> None:
    body = {"pattern": "^nothing$", "definition": {"max-length": 1}}
    for tags, status in (("management", 401), ("policymaker,monitoring", 201)):
        user = Api(api.broker, unique_name("user"), "secret")
        api.put(at("users", user.user), {"password": user.password, "tags": tags})
        api.put(at("permissions", "/", user.user), {"configure": "", "write": "", "read": ""})
        assert user.status("GET", at("policies", "/")) == 200
        assert user.status("PUT", at("policies", "/", user.user), body) == status
        assert user.status("PUT", at("policies", "other", user.user), body) == 401
        assert user.status("PUT", at("operator-policies", "/", user.user), body) == 401


@pytest.mark.stoatmq_only
def test_the_answer_waits_until_every_queue_has_its_terms(api: Api, channel: Channel) -> None:
    """They are more than one turn takes. A second change comes while the first is under way."""
    names = [f"q{number}" for number in range(1500)]

    def dead_letters_to(exchange: str) -> dict[str, Any]:
        definition = {"max-length": 0, "dead-letter-exchange": exchange}
        return {"name": "p", "pattern": "^q", "definition": definition}

    bindings = [
        {"source": "amq.fanout", "destination": name, "destination_type": "queue"} for name in names
    ]
    queues = [{"name": name, "durable": False} for name in names]
    api.post(at("definitions", "/"), {"queues": queues, "bindings": bindings})
    dead = channel.declare_queue("dead")
    channel.bind(dead, "amq.topic", "#")
    api.put(at("policies", "/", "p"), dead_letters_to("amq.direct"))
    changes = [dead_letters_to(exchange) for exchange in ("amq.match", "amq.direct", "amq.topic")]
    api.post(at("definitions", "/"), {"policies": changes})
    channel.publish("amq.fanout", "k")
    channel.wait_for_ready(dead, len(names))

    api.delete(at("policies", "/", "p"))
    channel.publish("amq.fanout", "k")
    channel.round_trip()
    counts = api.get(at("queues", "/") + "?name=^q\\d&use_regex=true&columns=messages")
    assert counts == [{"messages": 1}] * len(names)


@pytest.mark.stoatmq_only
def test_a_change_that_takes_turns_is_audited_at_once(api: Api) -> None:
    """It stays in effect if the client goes before the answer."""
    queues = [{"name": f"q{number}", "durable": False} for number in range(300)]
    api.post(at("definitions", "/"), {"queues": queues})
    path = at("policies", "/", "p")
    api.put(path, {"pattern": "", "definition": {"max-length": 0}})
    events = [(event["user"], event["message"]) for event in api.get("/api/audit?name=policies")]
    assert events == [("guest", f"PUT {path}"), ("guest", f"begins to apply PUT {path}")]
