"""docs/openapi.yaml, and whether an answer fits it."""

from dataclasses import dataclass
from typing import Any

import yaml

from tests.harness.paths import REPOSITORY

Node = dict[str, Any]

OWNERS = ("/api/vhosts/{vhost}", "/api/users/{user}")
# What only a cluster answers, as it starts in `unkept`. tests/cluster/ checks these.
OF_A_CLUSTER = ("/api/cluster.", "/api/cluster/")
USES = ("explain", "publish", "get", "redrive")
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
        content = self.follow(holder).get("content", {}).get("application/json")
        return content["schema"] if content else None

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
