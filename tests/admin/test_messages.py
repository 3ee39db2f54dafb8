"""Publishing and getting messages through the API."""

import base64
import http.client
import signal
from typing import Any

import pytest

from tests.admin.message_steps import (
    Item,
    Start,
    body_of,
    dead_lettered_to,
    payloads,
    post_without_reading,
    start_with_rights,
)
from tests.harness.admin_api import Api, Reply, at
from tests.harness.bodies import KIB, MIB, check_body, numbered, sized_body
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.stoatmq import StoatMQ
from tests.store.steps import consume_all, store

PROPERTIES = {
    "content_type": "text/plain",
    "content_encoding": "identity",
    "headers": {"text": "é", "number": -7, "flag": True, "list": [1, "a"], "table": {"a": 1.5}},
    "delivery_mode": PERSISTENT,
    "priority": 3,
    "correlation_id": "c",
    "reply_to": "r",
    "expiration": "600000",
    "message_id": "m",
    "timestamp": 1700000000,
    "type": "t",
    "user_id": "guest",
    "app_id": "a",
}
STORED = {"delivery_mode": PERSISTENT}


def publish(api: Api, key: str, exchange: str = "amq.default", **members: Any) -> Reply:
    usual = {"routing_key": key, "properties": {}, "payload": "hi", "payload_encoding": "string"}
    body = {name: value for name, value in (usual | members).items() if value is not None}
    return api.request("POST", at("exchanges", "/", exchange, "publish"), body)


def getting(ackmode: str = "ack_requeue_false", **members: Any) -> dict[str, Any]:
    body = {"ackmode": ackmode, "count": 1, "encoding": "auto"} | members
    return {name: value for name, value in body.items() if value is not None}


def get(api: Api, queue: str, ackmode: str = "ack_requeue_false", **members: Any) -> list[Item]:
    return list(api.post(at("queues", "/", queue, "get"), getting(ackmode, **members)))


def test_a_message_passes_through_with_all_properties(api: Api, channel: Channel) -> None:
    exchange = channel.declare_exchange("topic")
    queue, other = (channel.bound_queue(exchange, "a.*") for _ in range(2))
    text = 'q"\\\n\0\u2028😀'
    assert publish(api, "b", exchange).json == {"routed": False}
    reply = publish(api, "a.b", exchange, properties=PROPERTIES, payload=text)
    assert (reply.status, reply.json) == (200, {"routed": True})
    message = channel.take(other)
    assert (message.body, message.properties) == (text.encode(), PROPERTIES)
    assert get(api, queue) == [
        {
            "exchange": exchange,
            "routing_key": "a.b",
            "redelivered": False,
            "message_count": 0,
            "properties": PROPERTIES,
            "payload": text,
            "payload_bytes": len(text.encode()),
            "payload_encoding": "string",
        }
    ]
    assert get(api, queue) == []


def test_encodings_and_truncation(api: Api, channel: Channel, queue: str) -> None:
    binary = sized_body(255, 300 * KIB)
    encoded = base64.b64encode(binary).decode()
    assert publish(api, queue, payload=encoded, payload_encoding="base64").json["routed"]
    bodies = [binary, b"", "é".encode() * 9999, b"a" * 9999 + b"\xff"]
    channel.fill(queue, bodies[1:])
    channel.wait_for_ready(queue, 4)
    for members, encodings in (
        ({}, "base64 string string base64"),
        ({"encoding": "base64"}, "base64 base64 base64 base64"),
        ({"truncate": 10}, "base64 string string string"),
        ({"truncate": "9"}, "base64 string base64 string"),
        ({"truncate": 0}, "string string string string"),
    ):
        items = get(api, queue, "ack_requeue_true", count="5", **members)
        assert payloads(items) == [body[: int(members.get("truncate", MIB))] for body in bodies]
        assert [item["payload_encoding"] for item in items] == encodings.split()
        assert [item["payload_bytes"] for item in items] == list(map(len, bodies))
        channel.wait_for_ready(queue, 4)


def test_the_four_ackmodes(api: Api, channel: Channel) -> None:
    dead = channel.declare_queue()
    queue = channel.declare_queue(arguments=dead_lettered_to(dead))
    channel.fill(queue, numbered(6))
    channel.wait_for_ready(queue, 6)
    for ackmode, count, wanted, left in (
        ("ack_requeue_true", 0, [], 6),
        ("ack_requeue_true", 1, [("0", False, 5)], 6),
        ("reject_requeue_true", 2, [("0", True, 5), ("1", False, 4)], 6),
        ("ack_requeue_false", 1, [("0", True, 5)], 5),
        ("reject_requeue_false", 2, [("1", True, 4), ("2", False, 3)], 3),
    ):
        items = get(api, queue, ackmode, count=count)
        assert [(i["payload"], i["redelivered"], i["message_count"]) for i in items] == wanted
        channel.wait_for_ready(queue, left)
    channel.wait_for_ready(dead, 2)
    letters = get(api, dead, count=9)
    assert payloads(letters) == numbered(2, 1)
    (death,) = letters[0]["properties"]["headers"]["x-death"]
    assert (death["queue"], death["reason"], death["routing-keys"]) == (queue, "rejected", [queue])
    assert channel.drain_bodies(queue) == numbered(3, 3)


def test_bad_requests_change_nothing(
    api: Api, channel: Channel, queue: str, on_rabbitmq: bool
) -> None:
    bad_publishes: list[tuple[dict[str, Any], str]] = [
        ({"routing_key": None}, "routing_key"),
        ({"properties": None}, "properties"),
        ({"payload": None}, "payload"),
        ({"payload": 7}, "payload"),
        ({"payload_encoding": "morse"}, "morse"),
        ({"payload": "!", "payload_encoding": "base64"}, "base64"),
        ({"properties": {"priority": "high"}}, "priority"),
        ({"properties": {"message_id": 7}}, "message_id"),
        ({"properties": {"expiration": "soon"}}, "soon"),
        ({"properties": {"headers": {"CC": "x"}}}, "CC"),
    ]
    bad_gets: list[tuple[dict[str, Any], str]] = [
        (getting("eat"), "eat"),
        (getting(count=None), "count"),
        (getting(encoding="morse"), "encoding"),
    ]
    if not on_rabbitmq:
        bad_publishes += [
            ({"routing_key": "k" * 256}, "255"),
            ({"properties": {"colour": "red"}}, "colour"),
            ({"properties": {"priority": 256}}, "priority"),
            ({"properties": {"user_id": "other"}}, "user_id"),
            ({"properties": {"reply_to": "amq.rabbitmq.reply-to"}}, "direct reply"),
            ({"properties": {"headers": {"h": "x" * 64 * KIB}}}, "limit"),
        ]
        bad_gets += [(getting(count=-1), "count"), (getting(truncate=-1), "truncate")]
    assert publish(api, queue).status == 200
    for members, cause in bad_publishes:
        reply = publish(api, queue, **members)
        assert reply.status == 400, members
        assert on_rabbitmq or cause in reply.reason
    for body, cause in bad_gets:
        reply = api.request("POST", at("queues", "/", queue, "get"), body)
        assert reply.status == 400, body
        assert on_rabbitmq or cause in reply.reason

    hidden = channel.declare_exchange("fanout", internal=True)
    channel.bind(queue, hidden)
    full = channel.declare_queue(arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
    assert [publish(api, full).status for _ in range(2)] == [200, 400]
    assert [publish(api, queue, name).status for name in (hidden, unique_name())] == [400, 404]
    private = channel.declare_queue(exclusive=True)
    stream = channel.declare_queue(durable=True, arguments={"x-queue-type": "stream"})
    for name, status in ((unique_name(), 404), (private, 400), (stream, 400)):
        assert api.status("POST", at("queues", "/", name, "get"), getting()) == status
    (message,) = channel.drain(queue)
    assert not message.redelivered


@pytest.mark.stoatmq_only
def test_rights(start_stoatmq: Start) -> None:
    server, api = start_with_rights(start_stoatmq, write="^amq.direct$", read="^mine$")
    channel = server.connect().channel()
    for queue in ("mine", "theirs"):
        channel.bind(channel.declare_queue(queue), "amq.direct", "key")
    refusal = publish(api, "mine")
    assert (refusal.status, "write access to exchange" in refusal.reason) == (400, True)
    assert publish(api, "key", "amq.direct").json == {"routed": True}
    assert api.status("POST", at("queues", "/", "theirs", "get"), getting()) == 401
    assert api.status("GET", at("queues", "/", "theirs", "messages")) == 401
    assert api.get(at("queues", "/", "mine", "messages"))["total"] == 1
    assert payloads(get(api, "mine", count=2)) == channel.drain_bodies("theirs") == [b"hi"]


@pytest.mark.stoatmq_only
def test_what_is_answered_survives_a_kill(stoatmq: StoatMQ, api: Api) -> None:
    store(stoatmq, "queue", [0], KIB)
    assert publish(api, "queue", properties=STORED, payload="x" * 400 * KIB).json["routed"]
    check_body(body_of(get(api, "queue")[0]), 0, KIB)
    stoatmq.restart(kill=True)
    assert stoatmq.connect().channel().drain_bodies("queue") == [b"x" * 400 * KIB]


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(
    ("settings", "status", "cause", "taken"),
    [
        ({"flow": {"bytes_high_wm": 1}}, 503, "memory", 0),
        ({"flow": {"disk_free_limit_bytes": "8000PiB"}}, 503, "low on disk", 0),
        ({"durable": {"quota_bytes": 5, "quota_policy": "block"}}, 503, "backlog quota", 2),
        ({"durable": {"quota_bytes": 5, "quota_policy": "reject"}}, 400, "quota_bytes", 2),
    ],
    ids=["memory", "disk", "blocking quota", "rejecting quota"],
)
def test_alarms_and_quotas(
    start_stomp: Start, settings: dict[str, Any], status: int, cause: str, taken: int
) -> None:
    server = start_stomp(settings)
    api = Api(server)
    server.connect().channel().declare_queue("queue", durable=True)
    if not taken:
        server.wait_for_alarm(cause.rsplit(maxsplit=1)[-1])
    replies = [publish(api, "queue", properties=STORED) for _ in range(taken + 1)]
    assert [reply.status for reply in replies] == [200] * taken + [status]
    assert cause in replies[-1].reason
    assert len(get(api, "queue", count=9)) == taken


@pytest.mark.stoatmq_only
def test_a_cold_backlog_comes_in_bounded_answers(stoatmq: StoatMQ, api: Api) -> None:
    store(stoatmq, "many", range(1100), 16)
    store(stoatmq, "large", range(4), 3 * MIB)
    stoatmq.restart()
    items = get(api, "many", count=10**9)
    assert payloads(items) == [sized_body(number, 16) for number in range(1000)]
    assert items[-1]["message_count"] == 100
    items = get(api, "large", count=4, truncate=8)
    assert payloads(items) == [sized_body(number, 8) for number in range(3)]
    consume_all(stoatmq, "large", [3], 3 * MIB)


@pytest.mark.stoatmq_only
def test_nothing_is_lost_if_the_client_goes_away(stoatmq: StoatMQ, api: Api) -> None:
    store(stoatmq, "queue", range(2), 7 * MIB)
    path = at("queues", "/", "queue", "get")
    for is_stopped in (False, True):
        with post_without_reading(stoatmq, path, getting(count=2, encoding="base64")) as client:
            assert client.recv(12) == b"HTTP/1.1 200"
            assert stoatmq.connect().channel().inspect("queue").message_count == 0
            if is_stopped:
                stoatmq.restart()
        channel = stoatmq.connect().channel()
        channel.wait_for_ready("queue", 2)
    consume_all(stoatmq, "queue", range(2), 7 * MIB)

    store(stoatmq, "queue", range(1), KIB)
    stoatmq.send_signal(signal.SIGSTOP)
    post_without_reading(stoatmq, path, getting()).close()
    stoatmq.send_signal(signal.SIGCONT)
    for _ in range(5):  # each takes the broker as many turns as that one would
        get(api, "queue", count=0)
    channel.wait_for_ready("queue", 1)
    consume_all(stoatmq, "queue", range(1), KIB)


@pytest.mark.stoatmq_only
def test_the_virtual_host_may_go_during_an_answer(stoatmq: StoatMQ, api: Api) -> None:
    api.put(at("vhosts", "brief"))
    api.put(at("permissions", "brief", "guest"), {"configure": ".*", "write": ".*", "read": ".*"})
    channel = stoatmq.connect(vhost="brief").channel(confirm=True)
    channel.declare_queue("queue", durable=True, arguments=dead_lettered_to("dead"))
    channel.offer("", "queue", sized_body(0, 7 * MIB), **STORED)
    body = getting("reject_requeue_false", encoding="base64")
    with post_without_reading(stoatmq, at("queues", "brief", "queue", "get"), body) as client:
        response = http.client.HTTPResponse(client)
        response.begin()
        api.delete(at("vhosts", "brief"))
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    stoatmq.restart()
    assert api.status("GET", at("vhosts", "brief")) == 404
