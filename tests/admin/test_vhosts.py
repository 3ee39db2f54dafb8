"""Virtual hosts and their limits, and the cluster's name."""

import pytest

from tests.admin.accounts import ALL, add_user, add_vhost, may_connect, names
from tests.configuration.steps import PASSWORD
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, unique_name
from tests.harness.errors import channel_error, connection_error
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.test_verify import verify


def test_the_life_of_a_vhost(broker: Broker, api: Api) -> None:
    name = unique_name("a/vhost")
    path = at("vhosts", name)
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert api.status("PUT", path, b"") == 201
    assert api.status("PUT", path, {"description": "words", "tags": "a, b"}) == 204
    traits = {"description": "words", "tags": ["a", "b"], "default_queue_type": "classic"}
    shown = api.wait_for_fields(path, name=name, tracing=False, metadata=traits, **traits)
    assert list(shown["cluster_state"].values()) == ["running"]

    user = add_user(api, name, tags="management")
    assert names(Api(broker, user, PASSWORD), "/api/vhosts") == [name]
    assert {"/", name} <= set(names(api, "/api/vhosts"))
    connection = broker.connect(vhost=name)
    queue = connection.channel().declare_queue(durable=True)

    assert api.status("POST", f"{path}/deletion/protection") == 204
    assert api.get(path)["protected_from_deletion"]
    assert api.status("DELETE", path) == 412
    assert api.status("DELETE", f"{path}/deletion/protection") == 204
    assert api.status("DELETE", path) == 204
    with connection_error(320):
        connection.wait_for_close()
    assert api.status("GET", path) == 404
    assert api.get(at("users", user, "permissions")) == []

    api.put(path)
    assert api.get(path)["description"] == ""
    assert not may_connect(broker, user, name)
    channel = broker.connect(vhost=name).channel()
    assert channel.has_exchange("amq.topic")
    assert not channel.has_queue(queue)


def test_the_default_queue_type(broker: Broker, api: Api) -> None:
    vhost = add_vhost(api, default_queue_type="quorum")
    assert api.get(at("vhosts", vhost))["default_queue_type"] == "quorum"
    connection = broker.connect(vhost=vhost)
    for kind, fields in [
        ("quorum", {"durable": True}),
        ("classic", {"durable": True, "arguments": {"x-queue-type": "classic"}}),
        ("classic", {"durable": True, "auto_delete": True}),
        ("classic", {"durable": True, "exclusive": True}),
    ]:
        channel = connection.channel()
        queue = channel.declare_queue(**fields)
        channel.declare_queue(queue, **fields)
        channel.declare_queue(queue, **fields | {"arguments": {"x-queue-type": kind}})


@pytest.mark.differs("RabbitMQ refuses to declare a queue again after the default has changed")
def test_a_new_default_type_leaves_queues_as_they_are(broker: Broker, api: Api) -> None:
    vhost = add_vhost(api)
    channel = broker.connect(vhost=vhost).channel()
    channel.declare_queue("old", durable=True)
    api.put(at("vhosts", vhost), {"default_queue_type": "stream"})
    api.put(at("vhosts", vhost), {"description": "the type stays"})
    channel.declare_queue("old", durable=True)

    stomp = broker.connect_stomp(host=vhost)
    stomp.subscribe("/queue/new", ack="client")
    stomp.subscribe("/topic/t", {"durable": "true", "auto-delete": "false"}, id="d", ack="client")
    for destination in "/queue/new", "/topic/t":
        stomp.send(destination, b"body")
        assert stomp.bodies(1) == [b"body"]
    channel.declare_queue("new", durable=True, arguments={"x-queue-type": "stream"})


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("kind", ["quorum", "stream"])
def test_a_durable_subscription_collects_whatever_the_default_type(
    stoatmq: StoatMQ, api: Api, kind: str
) -> None:
    vhost = add_vhost(api, default_queue_type=kind)
    durable = {"durable": "true", "auto-delete": "false"}
    stomp = stoatmq.connect_stomp(host=vhost)
    stomp.subscribe("/topic/t", durable, id="d", ack="client")
    stomp.disconnect()
    stomp = stoatmq.connect_stomp(host=vhost)
    stomp.fill("/topic/t", [b"meanwhile"])
    stomp.subscribe("/topic/t", durable, id="d", ack="client")
    stomp.send("/topic/t", b"later")
    assert stomp.bodies(1) == [b"meanwhile"]


def test_limits(broker: Broker, api: Api) -> None:
    vhost = add_vhost(api)
    path = at("vhost-limits", vhost)
    assert api.get(path) == []
    assert api.status("PUT", f"{path}/max-connections", {"value": 2}) == 204
    assert api.status("PUT", f"{path}/max-queues", {"value": 1}) == 204
    for name, body in ("max-queues", {}), ("max-queues", {"value": "x"}), ("other", {"value": 1}):
        assert api.status("PUT", f"{path}/{name}", body) == 400
    assert api.status("PUT", "/api/vhost-limits/missing/max-queues", {"value": 1}) == 404
    shown = {"vhost": vhost, "value": {"max-connections": 2, "max-queues": 1}}
    assert api.get(path) == [shown]
    assert shown in api.get("/api/vhost-limits")

    connection = broker.connect(vhost=vhost)
    channel = connection.channel()
    channel.declare_queue("only", durable=True)
    channel.declare_queue("only", durable=True)
    with channel_error(406, text=f"queue limit in vhost '{vhost}' (1) is reached"):
        channel.declare_queue(durable=True)
    broker.connect(vhost=vhost)
    with connection_error(530, text="connection limit (2) is reached"):
        broker.connect(vhost=vhost)

    assert api.status("DELETE", f"{path}/max-queues") == 204
    connection.channel().declare_queue(durable=True)
    connection.close()
    wait_until(lambda: may_connect(broker, "guest", vhost, "guest"), "room for a connection")


@pytest.mark.stoatmq_only
def test_limits_count_stomp_too(stoatmq: StoatMQ, api: Api) -> None:
    vhost = add_vhost(api)
    path = at("vhost-limits", vhost)
    api.put(f"{path}/max-connections", {"value": 1})
    api.put(f"{path}/max-queues", {"value": 0})
    first, second = stoatmq.connect_stomp(host=vhost), stoatmq.dial_stomp()
    assert api.get(at("vhosts", vhost))["connection_count"] == 1
    assert not may_connect(stoatmq, "guest", vhost, "guest")
    with second.refused(cause="connection limit (1) is reached"):
        second.handshake(host=vhost)
    with first.refused(cause="queue limit"):
        first.subscribe("/queue/q")
    stoatmq.connect_stomp(host=vhost)
    api.put(f"{path}/max-connections", {"value": -1})
    assert api.get(path)[0]["value"] == {"max-queues": 0}
    stoatmq.connect_stomp(host=vhost)


@pytest.mark.stoatmq_only
def test_what_a_vhost_refuses(api: Api) -> None:
    before = api.get("/api/vhosts")
    for name, body, cause in [
        ("a", {"default_queue_type": "fast"}, "use classic, quorum or stream"),
        ("a", {"tracing": True}, "no tracing"),
        ("a", {"description": "x" * 4097}, "longer than 4096"),
        ("a", {"tags": {}}, "'tags' must be"),
        ("a" * 256, {}, "longer than 255"),
    ]:
        reply = api.request("PUT", at("vhosts", name), body)
        assert (reply.status, cause in reply.reason) == (400, True), reply.reason
    reply = api.request("DELETE", at("vhosts", "/"))
    assert (reply.status, "the setting vhosts" in reply.reason) == (412, True)
    assert api.get("/api/vhosts") == before


def fill_with_everything(server: StoatMQ, vhost: str) -> None:
    """Leaves connections open that hold deliveries, transactions and requests."""
    connection = server.connect(vhost=vhost)
    channel = connection.channel(confirm=True)
    kinds = {
        "plain": {},
        "stream": {"x-queue-type": "stream"},
        "dying": {"x-max-length": 1, "x-dead-letter-exchange": "", "x-message-ttl": 1},
        "unique": {"x-message-deduplication": True, "x-max-priority": 3, "x-expires": 60_000},
    }
    delayed = {"x-delayed-type": "fanout"}
    exchange = channel.declare_exchange("x-delayed-message", durable=True, arguments=delayed)
    channel.bind_exchange(channel.declare_exchange("topic", auto_delete=True), exchange)
    for name, arguments in kinds.items():
        channel.bind(channel.declare_queue(name, durable=True, arguments=arguments), exchange)
    for delay_ms in 0, 0, 60_000:
        headers = {"x-delay": delay_ms, "x-deduplication-header": "key"}
        channel.publish(exchange, "", bytes(300_000), headers=headers, delivery_mode=PERSISTENT)
    channel.publish("", "plain", b"later", headers={"x-delay": 60_000}, delivery_mode=PERSISTENT)
    for number in range(600):
        channel.send("queue.declare", queue=f"many-{number}", durable=True, no_wait=True)
    channel.wait_for_confirms()
    channel.get("plain")
    channel.consume(channel.declare_queue(exclusive=True))

    stomp = server.connect_stomp(host=vhost)
    stomp.subscribe("/topic/t", {"durable": "true", "auto-delete": "false"}, id="d")
    stomp.subscribe("/queue/stream", {"x-stream-offset": "first"}, ack="client")
    stomp.call("BEGIN", transaction="t")
    stomp.send("/queue/plain", b"pending", transaction="t")


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("kills", [False, True])
def test_deleting_takes_everything_along(stoatmq: StoatMQ, api: Api, kills: bool) -> None:
    vhost = add_vhost(api, description="doomed")
    user = add_user(api, vhost)
    api.put(at("topic-permissions", vhost, user), ALL | {"exchange": "amq.topic"})
    fill_with_everything(stoatmq, vhost)
    other = stoatmq.connect().channel()

    api.delete(at("vhosts", vhost))
    api.put(at("vhosts", vhost))
    other.declare_queue("kept", durable=True)
    if kills:
        stoatmq.restart(kill=True)
    wait_until(lambda: f"vhost '{vhost}' is emptied" in stoatmq.whole_log, "the last removal")
    stoatmq.restart()

    api.wait_for_fields(at("vhosts", vhost), description="", queue_count=0)
    assert api.get(at("users", user, "topic-permissions")) == []
    assert stoatmq.connect().channel().has_queue("kept")
    stoatmq.stop()
    assert " 1 queue," in verify(stoatmq)


def test_the_cluster_name(broker: Broker, api: Api) -> None:
    manager = Api(broker, add_user(api, tags="management"), PASSWORD)
    before = manager.get("/api/cluster-name")["name"]
    assert "@" in before
    assert api.status("PUT", "/api/cluster-name", {}) == 400
    for name in "über", before:
        assert api.status("PUT", "/api/cluster-name", {"name": name}) == 204
        assert manager.get("/api/cluster-name") == {"name": name}
