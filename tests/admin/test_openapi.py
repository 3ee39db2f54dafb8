"""docs/openapi.yaml against a running broker."""

import re
from collections.abc import Callable
from urllib.parse import quote

import pytest

from tests.admin.description import OF_A_CLUSTER, Description, Node, Operation
from tests.harness.admin_api import Api, at
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

PLACEHOLDER = re.compile(r"{(\w+)}")


@pytest.fixture
def description() -> Description:
    return Description()


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    route = {
        "enabled": False,
        "destination": {
            "kind": "stomp",
            "host": "127.0.0.1",
            "port": 1,
            "destination": "/queue/out",
        },
    }
    return start_stomp({"routes": {"out": route}})


def test_it_has_every_route_and_no_other(api: Api, description: Description) -> None:
    def shape(method: str, path: str) -> str:
        return f"{method} {PLACEHOLDER.sub('{}', path)}"

    described = sorted(shape(it.method, it.path) for it in description.operations)
    assert described == sorted(shape(it["method"], it["path"]) for it in api.get("/api"))
    for path, item in description.root["paths"].items():
        names = [description.follow(it)["name"] for it in item.get("parameters", [])]
        assert names == PLACEHOLDER.findall(path)


def try_out(api: Api, description: Description, operation: Operation, names: Node) -> None:
    """With the description's own examples."""
    path = PLACEHOLDER.sub(lambda found: quote(str(names[found[1]]), safe=""), operation.path)
    where = f"{operation.method} {operation.path}"
    body = None
    if schema := description.schema_of(operation.node.get("requestBody", {})):
        (body,) = description.follow(schema)["examples"]
        description.check(body, schema, f"the example for {where}")
    parameters = [description.follow(it)["name"] for it in operation.node.get("parameters", [])]
    for query in ["", "?page=1"] if "page" in parameters else [""]:
        reply = api.request(operation.method, path + query, body)
        assert reply.status < 300, f"{where}: {reply.body!r}"
        assert str(reply.status) in operation.node["responses"], where
        schema = description.schema_of(operation.node["responses"][str(reply.status)])
        assert bool(schema) == bool(reply.body), where
        if schema:
            assert isinstance(reply.json, dict) or not query, f"{where} has no pages"
            description.check(reply.json, schema, where)


def test_every_operation_answers_as_described(
    api: Api, stoatmq: StoatMQ, description: Description
) -> None:
    parameters = description.root["components"]["parameters"]
    names = {name: parameter.get("example") for name, parameter in parameters.items()}

    for operation in description.with_method("PUT") + description.with_method("POST"):
        if not operation.path.startswith(OF_A_CLUSTER):
            try_out(api, description, operation, names)

    connection = stoatmq.connect(vhost=names["vhost"])
    channel = connection.channel()
    channel.consume(channel.declare_queue())
    (listed,) = api.get("/api/channels")
    names |= {"node": listed["node"], "port": stoatmq.port, "channel": listed["name"]}
    names["connection"] = listed["connection_details"]["name"]
    for operation in description.with_method("GET"):
        try_out(api, description, operation, names)

    for operation in reversed(description.with_method("DELETE")):
        if operation.path == "/api/topic-permissions/{vhost}/{user}":  # it is gone by now
            rights = {"exchange": "other", "write": "", "read": ""}
            api.put(at("topic-permissions", names["vhost"], names["user"]), rights)
        try_out(api, description, operation, names)

    schemas = description.root["components"]["schemas"]
    description.check(api.request("GET", at("users", "nobody")).json, schemas["Refusal"], "404")
    shovel = {"component": "shovel", "vhost": "/", "name": "spade", "value": {}}
    shortfalls = api.post("/api/definitions", {"parameters": [shovel]})
    description.check(shortfalls, schemas["Shortfalls"], "an import")
    stoatmq.configure(flow={"disk_free_limit_bytes": "1000TiB"})
    stoatmq.write_config()
    api.post("/api/reload")
    description.check(
        api.wait_for("/api/overview", lambda got: got["alarms"]), schemas["Overview"], "an alarm"
    )
    assert [it for it in description.unkept() if not it.startswith(OF_A_CLUSTER)] == []
