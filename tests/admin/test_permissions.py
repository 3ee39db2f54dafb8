"""Permissions and topic permissions."""

import pytest

from tests.admin.accounts import ALL, add_user, add_vhost, connect, may_connect
from tests.configuration.steps import PASSWORD
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.errors import channel_error, connection_error


def test_permissions(broker: Broker, api: Api) -> None:
    vhost, user = add_vhost(api), add_user(api)
    path = at("permissions", vhost, user)
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert not may_connect(broker, user, vhost)

    rights = {"configure": "^own", "write": "", "read": ".*"}
    assert api.status("PUT", path, ALL) == 201
    assert api.status("PUT", path, rights) == 204
    shown = rights | {"user": user, "vhost": vhost}
    assert api.get(path) == shown
    assert api.get(at("users", user, "permissions")) == [shown]
    assert api.get("/api/permissions").count(shown) == 1
    of_creator = ALL | {"user": "guest", "vhost": vhost}
    in_vhost = api.get(at("vhosts", vhost, "permissions"))
    assert sorted(in_vhost, key=lambda entry: entry["user"]) == [of_creator, shown]

    channel = connect(broker, user, vhost).channel()
    channel.declare_queue("own", durable=True)
    with channel_error(403):
        channel.declare_queue("other", durable=True)

    for bad in {"configure": ".*", "write": ".*"}, ALL | {"read": "("}:
        assert api.status("PUT", path, bad) == 400
    assert api.status("PUT", at("permissions", "missing", user), ALL) == 400
    assert api.status("PUT", at("permissions", vhost, "missing"), ALL) == 400
    assert api.status("GET", "/api/users/missing/permissions") == 404
    assert api.status("GET", "/api/vhosts/missing/permissions") == 404
    assert api.get(path) == shown

    for name in user, "guest":
        assert api.status("DELETE", at("permissions", vhost, name)) == 204
    assert api.get(at("vhosts", vhost, "permissions")) == []
    assert not may_connect(broker, user, vhost)
    assert not may_connect(broker, "guest", vhost, "guest")
    assert may_connect(broker, "guest", "/", "guest")


def test_topic_permissions(broker: Broker, api: Api) -> None:
    vhost = add_vhost(api)
    user = add_user(api, vhost)
    path = at("topic-permissions", vhost, user)
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    entries = [
        {"exchange": exchange, "write": "^{username}\\.", "read": "^a"}
        for exchange in ("amq.topic", "second", "third")
    ]
    assert [api.status("PUT", path, entry) for entry in entries] == [201, 204, 204]
    assert api.status("PUT", path, {"write": "", "read": ""}) == 400

    shown = [entry | {"user": user, "vhost": vhost} for entry in entries]
    for listing in (
        path,
        at("users", user, "topic-permissions"),
        at("vhosts", vhost, "topic-permissions"),
        "/api/topic-permissions",
    ):
        own = [entry for entry in api.get(listing) if entry["user"] == user]
        assert sorted(own, key=lambda entry: entry["exchange"]) == shown

    channel = connect(broker, user, vhost).channel(confirm=True)
    assert channel.offer("amq.topic", f"{user}.x")
    with channel_error(403):
        channel.offer("amq.topic", "other")

    assert api.status("DELETE", f"{path}/amq.topic") == 204
    assert len(api.get(path)) == 2
    assert connect(broker, user, vhost).channel(confirm=True).offer("amq.topic", "other")
    assert api.status("DELETE", path) == 204
    assert api.status("GET", path) == 404
    assert may_connect(broker, user, vhost)


@pytest.mark.differs("RabbitMQ lets open connections and consumers go on")
def test_a_change_applies_to_open_connections(broker: Broker, api: Api) -> None:
    vhost = add_vhost(api)
    user = add_user(api, vhost, "/")
    path = at("permissions", vhost, user)
    elsewhere = connect(broker, user).channel()
    connection = connect(broker, user, vhost)
    stomp = broker.connect_stomp(login=user, passcode=PASSWORD, host=vhost)
    channel = connection.channel(confirm=True)
    channel.consume(channel.declare_queue())
    assert channel.offer("amq.topic", "key")

    api.put(path, ALL | {"read": ""})
    channel.receive("basic.cancel")
    api.put(
        at("topic-permissions", vhost, user), {"exchange": "amq.topic", "write": "", "read": ""}
    )
    with channel_error(403, text="topic 'key'"):
        channel.offer("amq.topic", "key")

    with stomp.refused(cause=f"access to vhost '{vhost}' refused"):
        api.delete(path)
    with connection_error(320):
        connection.wait_for_close()
    elsewhere.round_trip()
