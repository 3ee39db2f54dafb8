"""Users and virtual hosts for the tests of this folder."""

from typing import Any

from tests.configuration.steps import HASH, PASSWORD, plain_login
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.client import Connection
from tests.harness.errors import ConnectionClosed

ALL = {"configure": ".*", "write": ".*", "read": ".*"}
WITH_PASSWORD = {"password_hash": HASH, "tags": ""}


def add_vhost(api: Api, **traits: Any) -> str:
    name = unique_name("vhost")
    assert api.status("PUT", at("vhosts", name), traits) == 201
    return name


def add_user(api: Api, *vhosts: str, tags: str = "") -> str:
    """With PASSWORD, and every right in those virtual hosts."""
    name = unique_name("user")
    assert api.status("PUT", at("users", name), WITH_PASSWORD | {"tags": tags}) == 201
    for vhost in vhosts:
        api.put(at("permissions", vhost, name), ALL)
    return name


def connect(broker: Broker, user: str, vhost: str = "/", password: str = PASSWORD) -> Connection:
    return broker.connect(vhost=vhost, response=plain_login(user, password))


def may_connect(broker: Broker, user: str, vhost: str = "/", password: str = PASSWORD) -> bool:
    try:
        connect(broker, user, vhost, password).close()
    except ConnectionClosed:
        return False
    return True


def names(api: Api, path: str, key: str = "name") -> list[str]:
    return [item[key] for item in api.get(path)]
