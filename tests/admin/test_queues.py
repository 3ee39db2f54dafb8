"""The queue resource, and its figures."""

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.stoatmq import StoatMQ


def user_with(api: Api, tags: str, **patterns: str) -> Api:
    """A new user who may do in "/" what the patterns say, and nothing elsewhere."""
    name = unique_name("user")
    api.put(at("users", name), {"password": name, "tags": tags})
    rights = {"configure": "^$", "write": "^$", "read": "^$"} | patterns
    api.put(at("permissions", "/", name), rights)
    return Api(api.broker, name, name)


def test_declaring_and_deleting(api: Api, channel: Channel) -> None:
    name = unique_name('a/b "c" <d>')
    path = at("queues", "/", name)
    body = {"durable": True, "arguments": {"x-max-length": 5}}
    assert api.status("GET", path) == api.status("DELETE", path) == 404
    assert [api.status("PUT", path, body) for _ in range(2)] == [201, 204]
    queue = api.get(path)
    wanted = {"name": name, "vhost": "/", "type": "classic", "durable": True}
    assert queue | wanted | {"auto_delete": False, "exclusive": False} == queue
    assert queue["arguments"]["x-max-length"] == 5
    assert queue["node"] == api.get("/api/overview")["node"]
    channel.declare_queue(name, durable=True, arguments={"x-max-length": 5})

    changed = api.request("PUT", path, body | {"arguments": {"x-max-length": 6}})
    assert (changed.status, "inequivalent arg 'x-max-length'" in changed.reason) == (400, True)

    channel.fill(name, [b"one"])
    channel.wait_for_ready(name, 1)
    assert api.status("DELETE", path + "?if-empty=true") == 400
    assert api.status("DELETE", path + "/contents") == 204
    assert channel.inspect(name).message_count == 0
    consumer = channel.consume(name)
    assert api.status("DELETE", path + "?if-unused=true") == 400
    channel.cancel(consumer)
    assert api.status("DELETE", path + "?if-unused=true&if-empty=true") == 204
    assert not channel.has_queue(name)
    assert api.status("DELETE", path + "/contents") == 404


def test_refusals_change_nothing(api: Api, channel: Channel) -> None:
    name = unique_name()
    path = at("queues", "/", name)
    for body in (
        b"{",
        {"durable": "maybe"},
        {"durable": True, "arguments": {"x-max-length": "many"}},
        {"durable": True, "arguments": {"x-queue-type": "heap"}},
        {"durable": False, "arguments": {"x-queue-type": "quorum"}},
    ):
        assert api.status("PUT", path, body) == 400, body
    assert not channel.has_queue(name)
    assert api.status("PUT", at("queues", "/", "n" * 256), {}) == 400
    assert api.status("PUT", at("queues", "/", "amq.mine"), {}) == 401
    assert api.status("PUT", at("queues", "nowhere", name), {}) == 404
    assert api.status("GET", at("queues", "nowhere")) == 404

    owned = at("queues", "/", channel.declare_queue(exclusive=True))
    assert api.get(owned)["exclusive"] is True
    assert api.status("DELETE", owned) == api.status("DELETE", owned + "/contents") == 400


def test_figures_follow_the_messages(api: Api, channel: Channel) -> None:
    name = channel.declare_queue(durable=True)
    path = at("queues", "/", name)
    channel.fill(name, [b"12345"] * 10, delivery_mode=PERSISTENT)
    channel.wait_for_ready(name, 10)
    channel.get(name, no_ack=True)
    channel.ack(channel.get(name).delivery_tag)
    channel.reject(channel.get(name).delivery_tag, requeue=True)
    channel.qos(3)
    consumer = channel.consume(name)
    first, *_ = channel.deliveries(3)
    channel.ack(first.delivery_tag)
    channel.delivery()
    api.wait_for_fields(
        path,
        messages=7,
        messages_ready=4,
        messages_unacknowledged=3,
        message_bytes=35,
        message_bytes_ready=20,
        message_bytes_unacknowledged=15,
        consumers=1,
    )
    api.wait_for(path, lambda queue: queue["consumer_details"][0]["consumer_tag"] == consumer)

    channel.consume(name, no_ack=True)
    channel.deliveries(4)
    assert channel.try_get(name) is None
    stats = {"publish": 10, "get": 2, "get_no_ack": 1, "get_empty": 1, "deliver": 4}
    stats |= {"deliver_no_ack": 4, "deliver_get": 11, "redeliver": 1, "ack": 2}
    api.wait_for(path, lambda queue: stats.items() <= queue["message_stats"].items())
    channel.close()
    api.wait_for_fields(path, messages_ready=3, message_bytes_unacknowledged=0, consumers=0)


def test_messages_that_pass_straight_through_are_counted(
    api: Api, channel: Channel, on_rabbitmq: bool
) -> None:
    name = channel.declare_queue()
    channel.consume(name, no_ack=True)
    channel.fill(name, [b"x"] * 5)
    channel.deliveries(5)
    path = at("queues", "/", name)
    stats = {"publish": 5, "deliver": 0, "deliver_no_ack": 5, "deliver_get": 5, "ack": 0}
    if on_rabbitmq:  # whose figures come late
        api.wait_for(path, lambda queue: stats.items() <= queue["message_stats"].items())
        api.wait_for_fields(path, messages=0, message_bytes=0)
    queue = api.get(path)
    assert stats.items() <= queue["message_stats"].items()
    assert (queue["messages"], queue["message_bytes"]) == (0, 0)


def test_streams_quorum_queues_and_policies(api: Api, channel: Channel) -> None:
    stream, quorum = unique_name("stream"), unique_name("quorum")
    api.put(at("policies", "/", quorum), {"pattern": quorum, "definition": {"max-length": 9}})
    for name, kind in ((stream, "stream"), (quorum, "quorum")):
        api.put(at("queues", "/", name), {"durable": True, "arguments": {"x-queue-type": kind}})
        channel.fill(name, [b"x"] * 3)
        api.wait_for_fields(at("queues", "/", name), type=kind, messages=3, messages_ready=3)
    api.wait_for_fields(
        at("queues", "/", quorum), policy=quorum, effective_policy_definition={"max-length": 9}
    )
    assert api.status("DELETE", at("queues", "/", stream, "contents")) == 400
    api.delete(at("queues", "/", stream))
    assert not channel.has_queue(stream)


def test_lists_and_who_sees_them(api: Api, channel: Channel) -> None:
    stem = unique_name()
    for number, depth in enumerate((1, 3, 2)):
        channel.fill(channel.declare_queue(f"{stem}-{number}"), [b""] * depth)
    api.put(at("queues", "other", f"{stem}-3"), {"durable": True})

    def numbers(asker: Api, path: str) -> list[int]:
        names = [queue["name"] for queue in asker.get(path)]
        return [int(name[-1]) for name in names if name.startswith(stem)]

    assert numbers(api, "/api/queues") == numbers(api, "/api/queues/detailed") == [0, 1, 2, 3]
    assert numbers(api, at("queues", "other")) == [3]
    query = f"?name={stem}&sort=messages&sort_reverse=true&page=1&page_size=2&columns=name,messages"
    deepest = [{"name": f"{stem}-1", "messages": 3}, {"name": f"{stem}-2", "messages": 2}]
    api.wait_for_fields(at("queues", "/") + query, items=deepest, filtered_count=3, page_count=2)

    reader = user_with(api, "management", read=f"{stem}-0")
    assert numbers(reader, "/api/queues") == [0, 1, 2]
    assert reader.status("GET", at("queues", "other")) == 401
    assert reader.status("GET", at("queues", "other", f"{stem}-3")) == 401
    assert reader.status("PUT", at("queues", "/", f"{stem}-4"), {}) == 401
    assert reader.status("DELETE", at("queues", "/", f"{stem}-0")) == 401
    assert reader.status("DELETE", at("queues", "/", f"{stem}-1", "contents")) == 401
    assert reader.status("DELETE", at("queues", "/", f"{stem}-0", "contents")) == 204
    assert user_with(api, "").status("GET", "/api/queues") == 401


@pytest.mark.stoatmq_only
def test_changes_last_and_figures_are_current(api: Api, stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    for name in ("kept", "purged", "deleted"):
        api.put(at("queues", "/", name), {"durable": True})
        for count in (1, 2):
            channel.offer("", name, b"abc", delivery_mode=PERSISTENT)
            assert api.get(at("queues", "/", name))["messages"] == count
    for body in ({"exclusive": True}, {"node": "rabbit@elsewhere"}):
        assert api.status("PUT", at("queues", "/", "refused"), body) == 400
    channel.consume("amq.rabbitmq.reply-to", no_ack=True)
    assert len(api.get("/api/queues")) == 3
    api.delete(at("queues", "/", "purged", "contents"))
    api.delete(at("queues", "/", "deleted"))
    stoatmq.restart(kill=True)
    assert api.get("/api/queues?columns=name,messages,message_bytes") == [
        {"name": "kept", "messages": 2, "message_bytes": 6},
        {"name": "purged", "messages": 0, "message_bytes": 0},
    ]


def test_a_monitor_knows_of_a_virtual_host_but_does_not_see_into_it(api: Api) -> None:
    monitor, queue = Api(api.broker, unique_name("monitor"), "secret"), unique_name("queue")
    api.put(at("users", monitor.user), {"password": monitor.password, "tags": "monitoring"})
    api.put(at("queues", "other", queue), {"durable": True})
    assert "other" in [vhost["name"] for vhost in monitor.get("/api/vhosts")]
    for kind in ("connections", "channels"):
        assert monitor.status("GET", at("vhosts", "other", kind)) == 401
    for kind in ("queues", "exchanges", "bindings", "policies"):
        assert monitor.get(at(kind)) == []
        assert monitor.status("GET", at(kind, "other")) == 401
    assert monitor.status("GET", at("queues", "other", queue)) == 401
