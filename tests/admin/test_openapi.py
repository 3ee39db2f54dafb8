"""docs/openapi.yaml against a running broker."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import pytest
import yaml

from tests.harness.admin_api import Api, at
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

Node = dict[str, Any]

OWNERS = ("/api/vhosts/{vhost}", "/api/users/{user}")
USES = ("explain", "publish", "get", "redrive")
PLACEHOLDER = re.compile(r"{(\w+)}")
TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    bool: "boolean",
    type(None): "null",
}


@dataclass
class Operation:
    method: str
    path: str
    node: Node

    def turn(self) -> tuple[int, int]:
        """Owners come first, and messages last."""
        action = self.path.rpartition("/")[2]
        depth = 0 if self.path in OWNERS else self.path.count("/")
        return USES.index(action) if action in USES else -1, depth


class Description:
    """It checks types, enums and members, and knows which members no answer has had yet."""

    def __init__(self) -> None:
        self.root: Node = yaml.safe_load((REPOSITORY / "docs" / "openapi.yaml").read_text())
        self.operations = [
            Operation(method.upper(), path, node)
            for path, item in self.root["paths"].items()
            for method, node in item.items()
            if method != "parameters"
        ]
        self._promised: dict[tuple[int, str], str] = {}
        self._kept: set[tuple[int, str]] = set()
        for operation in self.operations:
            for response in operation.node["responses"].values():
                self._promise(self.schema_of(response) or {}, operation.path)

    def with_method(self, method: str) -> list[Operation]:
        return sorted((it for it in self.operations if it.method == method), key=Operation.turn)

    def follow(self, node: Node) -> Node:
        if "$ref" not in node:
            return node
        _, section, kind, name = node["$ref"].split("/")
        return self.root[section][kind][name]  # type: ignore[no-any-return]

    def schema_of(self, holder: Node) -> Node | None:
        content = self.follow(holder).get("content")
        return content["application/json"]["schema"] if content else None

    def check(self, value: Any, schema: Node, where: str) -> None:
        if "$ref" in schema:
            self.check(value, self.follow(schema), where)
        if "oneOf" in schema:
            as_list, as_page = schema["oneOf"]
            self.check(value, as_list if isinstance(value, list) else as_page, where)
        allowed = schema.get("type", list(TYPES.values()))
        assert TYPES[type(value)] in ([allowed] if isinstance(allowed, str) else allowed), where
        assert value in schema.get("enum", [value]), where
        assert all(name in value for name in schema.get("required", [])), where
        if isinstance(value, list):
            assert len(value) <= schema.get("maxItems", len(value)), where
            for item in value:
                self.check(item, schema.get("items", {}), f"{where}[]")
        for name, part in schema.get("properties", {}).items():
            if name in value:
                self._kept.add((id(schema), name))
                self.check(value[name], part, f"{where}.{name}")

    def _promise(self, schema: Node, where: str) -> None:
        parts = [*schema.get("oneOf", []), *filter(None, [schema.get("items")])]
        for part in [self.follow(schema)] * ("$ref" in schema) + parts:
            self._promise(part, where)
        for name, part in schema.get("properties", {}).items():
            self._promised.setdefault((id(schema), name), f"{where}.{name}")
            self._promise(part, f"{where}.{name}")

    def unkept(self) -> list[str]:
        return [where for key, where in self._promised.items() if key not in self._kept]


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
    assert description.unkept() == []
