"""A file of definitions that both brokers take, and a way to compare files."""

import base64
import hashlib
import json
from typing import Any

PASSWORD = "sécret"
EVERYTHING = {"configure": ".*", "write": ".*", "read": ".*"}
PARTS = ("permissions", "topic_permissions", "parameters", "policies")
PARTS_OF_ROUTING = ("queues", "exchanges", "bindings")


def sample(name: str) -> dict[str, Any]:
    """One of everything, for a user and a virtual host of that name."""
    here = {"vhost": name}
    lasting = here | {"durable": True, "auto_delete": False}
    digest = hashlib.sha256(b"salt" + PASSWORD.encode()).digest()
    user = {"name": name, "password_hash": base64.b64encode(b"salt" + digest).decode()}
    rule = {"pattern": "^orders$", "apply-to": "queues", "priority": 2}
    ceiling = rule | {"definition": {"max-length": 1000}}

    def queue(queue_name: str, kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return lasting | {"name": queue_name, "arguments": {"x-queue-type": kind, **arguments}}

    def exchange(exchange_name: str, kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
        own = {"name": exchange_name, "type": kind, "arguments": arguments}
        return lasting | own | {"internal": kind == "headers"}

    def binding(source: str, kind: str, target: str, key: str, **arguments: Any) -> dict[str, Any]:
        ends = {"source": source, "destination_type": kind, "destination": target}
        return here | ends | {"routing_key": key, "arguments": arguments}

    return {
        "users": [
            user | {"hashing_algorithm": "rabbit_password_hashing_sha256", "tags": ["management"]}
        ],
        "vhosts": [{"name": name, "metadata": {"description": "The shop", "tags": ["eu"]}}],
        "permissions": [here | {"user": name, **EVERYTHING}],
        "topic_permissions": [
            here | {"user": name, "exchange": "events", "write": "^o", "read": "^o"}
        ],
        "parameters": [
            here | {"component": "vhost-limits", "name": "limits", "value": {"max-queues": 50}},
            here | {"component": "operator_policy", "name": "ceiling", "value": ceiling},
        ],
        "policies": [here | rule | {"name": "limits", "definition": {"message-ttl": 600000}}],
        "queues": [
            queue("orders", "classic", {"x-max-priority": 5, "note": {"é": [1, 2.5, True]}}),
            queue("audit", "quorum", {"x-dead-letter-exchange": "events"}),
            queue("log", "stream", {"x-max-age": "7D"}),
        ],
        "exchanges": [
            exchange("events", "topic", {"alternate-exchange": "amq.fanout"}),
            exchange("sorter", "headers", {}),
        ],
        "bindings": [
            binding("events", "queue", "orders", "order.*"),
            binding("events", "exchange", "sorter", "#"),
            binding("sorter", "queue", "audit", "", region="eu", level=3),
            binding("amq.fanout", "queue", "log", ""),
        ],
    }


def contents(file: dict[str, Any], name: str) -> dict[str, list[str]]:
    """What `file` has for the user and the virtual host of that name, in a fixed order."""
    parts = {
        part: [item for item in file[part] if item["vhost"] == item.get("user", name) == name]
        for part in PARTS + PARTS_OF_ROUTING
    }
    parts["users"] = [
        [user["password_hash"], user["hashing_algorithm"], user["tags"]]
        for user in file["users"]
        if user["name"] == name
    ]
    parts["vhosts"] = [
        [vhost["metadata"]["description"], vhost["metadata"]["tags"]]
        for vhost in file["vhosts"]
        if vhost["name"] == name
    ]
    return {
        part: sorted(json.dumps(item, sort_keys=True) for item in items)
        for part, items in parts.items()
    }
