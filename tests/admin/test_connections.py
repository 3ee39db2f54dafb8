"""Connections, channels and consumers of both protocols."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.channel import PERSISTENT, unique_name
from tests.harness.client import Connection
from tests.harness.errors import connection_error
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.websocket_client import WebSocketStompClient
from tests.security.accounts import PASSWORD, connect, connect_stomp

Start = Callable[..., StoatMQ]


def name_of(client: Connection | StompClient) -> str:
    ends = (client.socket.getsockname(), client.socket.getpeername())
    return " -> ".join(f"{host}:{port}" for host, port in ends)


def names(api: Api, path: str) -> list[str]:
    return [item["name"] for item in api.get(path)]


def has(item: dict[str, Any], **wanted: Any) -> None:
    assert {name: item[name] for name in wanted} == wanted


def add_user(api: Api, tags: str) -> Api:
    name = unique_name("user")
    api.put(at("users", name), {"password": PASSWORD, "tags": tags})
    api.put(at("permissions", "/", name), {"configure": ".*", "write": ".*", "read": ".*"})
    return Api(api.broker, name, PASSWORD)


def test_a_connection(broker: Broker, api: Api) -> None:
    properties = {"product": "<b>tests</b>", "connection_name": "till", "nested": {"on": True}}
    before_ms = int(time.time() * 1000)
    connection = broker.connect(
        vhost="other", heartbeat=40, channel_max=9, frame_max=8192, client_properties=properties
    )
    channel = connection.channel()
    channel.publish("", "nowhere", bytes(100 * KIB))
    channel.round_trip()
    name = name_of(connection)
    shown = api.wait_for(at("connections", name), lambda got: got["recv_oct"] > 100 * KIB)
    has(shown, name=name, vhost="other", user="guest", protocol="AMQP 0-9-1", type="network")
    has(shown, state="running", auth_mechanism="PLAIN", channels=1, ssl=False, ssl_cipher="")
    has(shown, timeout=40, channel_max=9, frame_max=8192, host=broker.host, port=broker.port)
    has(shown, client_properties=properties, user_provided_name="till")
    assert (shown["peer_host"], shown["peer_port"]) == connection.socket.getsockname()
    assert 0 < shown["send_oct"] < 10 * KIB
    assert shown["connected_at"] >= before_ms
    assert "@" in shown["node"]

    assert name in names(api, "/api/connections")
    assert name in names(api, at("vhosts", "other", "connections"))
    assert name not in names(api, at("vhosts", "/", "connections"))
    assert name in names(api, at("connections", "username", "guest"))
    assert names(api, at("connections", "username", "nobody")) == []
    assert api.status("GET", at("vhosts", "none", "connections")) == 404

    connection.close()
    api.wait_for("/api/connections", lambda got: name not in [item["name"] for item in got])
    assert api.status("GET", at("connections", name)) == 404
    assert api.status("DELETE", at("connections", name)) == 404


def test_channels_and_consumers(broker: Broker, api: Api) -> None:
    connection = broker.connect(vhost="other")
    name = name_of(connection)
    taker = connection.channel(confirm=True)
    queue = taker.declare_queue(arguments={"x-single-active-consumer": True})
    taker.qos(3)
    taker.consume(queue, consumer_tag="first", arguments={"x-priority": 5})
    taker.consume(queue, consumer_tag="second", no_ack=True)
    taker.fill(queue, [b"m"] * 5)
    taker.wait_for_confirms()
    taker.ack(taker.deliveries(3)[0].delivery_tag)
    taker.delivery()
    trader = connection.channel(7)
    trader.call("tx.select")
    trader.fill(queue, [b"t"] * 2)

    shown = api.wait_for(
        at("channels", f"{name} (1)"),
        lambda got: got["message_stats"]["deliver_get"] == 4 and len(got["consumer_details"]) == 2,
    )
    has(shown, number=1, vhost="other", user="guest", state="running", consumer_count=2)
    has(shown, confirm=True, transactional=False, prefetch_count=3)
    has(shown, messages_unacknowledged=3, messages_unconfirmed=0)
    has(shown["message_stats"], publish=5, ack=1)
    has(shown["connection_details"], name=name, peer_port=connection.socket.getsockname()[1])
    api.wait_for_fields(
        at("channels", f"{name} (7)"), transactional=True, confirm=False, messages_uncommitted=2
    )
    both = [f"{name} (1)", f"{name} (7)"]
    assert names(api, at("connections", name, "channels")) == both
    assert set(both) <= set(names(api, "/api/channels"))
    assert set(both) <= set(names(api, at("vhosts", "other", "channels")))
    assert not set(both) & set(names(api, at("vhosts", "/", "channels")))
    for wrong in (f"{name} (2)", f"{name} (", name, "(1)"):
        assert api.status("GET", at("channels", wrong)) == 404

    def consumers(path: str) -> dict[str, Any]:
        return {c["consumer_tag"]: c for c in api.get(path) if c["queue"]["name"] == queue}

    listed = consumers(at("consumers", "other"))
    has(listed["first"], ack_required=True, prefetch_count=3, arguments={"x-priority": 5})
    has(listed["first"], active=True, activity_status="single_active", exclusive=False)
    has(listed["second"], ack_required=False, active=False, activity_status="waiting")
    has(listed["first"]["channel_details"], name=both[0], connection_name=name, user="guest")
    assert consumers("/api/consumers").keys() == {"first", "second"}
    assert consumers(at("consumers", "/")) == {}
    assert api.status("GET", at("consumers", "none")) == 404
    details = api.get(at("queues", "other", queue))["consumer_details"]
    assert {consumer["consumer_tag"] for consumer in details} == {"first", "second"}

    taker.cancel("second")
    trader.close()
    api.wait_for_fields(at("channels", both[0]), consumer_count=1)
    api.wait_for_fields(at("connections", name), channels=1)


def test_closing_tells_the_client_why(broker: Broker, api: Api) -> None:
    for headers, reason in [({}, "Closed via management plugin"), ({"X-Reason": "move"}, "move")]:
        connection = broker.connect()
        path = at("connections", name_of(connection))
        api.wait_for_fields(path, user="guest")
        with connection_error(320, text=reason):
            assert api.request("DELETE", path, headers=headers).status == 204
            connection.wait_for_close()


def test_users_see_and_close_their_own(broker: Broker, api: Api) -> None:
    owner, stranger, monitor = (
        add_user(api, t) for t in ("management", "management", "monitoring")
    )
    first, second = connect(broker, owner.user), connect(broker, owner.user)
    channel = first.channel()
    tag = channel.consume(channel.declare_queue())
    name = name_of(first)
    of_owner = at("connections", "username", owner.user)
    api.wait_for_fields(at("channels", f"{name} (1)"), consumer_count=1)
    api.wait_for_fields(at("connections", name_of(second)), user=owner.user)

    singles = [at("connections", name), at("connections", name, "channels"), of_owner]
    for path in [*singles, at("channels", f"{name} (1)")]:
        assert [who.status("GET", path) for who in (owner, monitor, stranger)] == [200, 200, 401]
    for path in ("connections", "channels", "consumers", "vhosts/%2F/channels", "consumers/%2F"):
        assert stranger.get(f"/api/{path}") == []
        assert owner.get(f"/api/{path}")
    assert tag in [consumer["consumer_tag"] for consumer in monitor.get("/api/consumers")]
    assert stranger.status("GET", at("vhosts", "other", "connections")) == 401
    for path in (at("connections", name), of_owner):
        assert [who.status("DELETE", path) for who in (monitor, stranger)] == [401, 401]
    channel.round_trip()

    with connection_error(320):
        owner.delete(at("connections", name))
        first.wait_for_close()
    with connection_error(320, text="all out"):
        assert api.request("DELETE", of_owner, headers={"X-Reason": "all out"}).status == 204
        second.wait_for_close()


@pytest.mark.stoatmq_only
def test_stomp_on_every_transport(start_stomp: Start, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    server = start_stomp({"security": authority.security_settings(verify_clients=True)})
    api = Api(server)
    plain = server.connect_stomp("1.1", client_id="till", heart_beat="0,20000", token="secret")
    context = authority.client_context(authority.issue("guest"))
    secure = StompClient(server.host, server.stomp_tls_port, tls=context)
    secure.handshake(login=None, passcode=None)
    web = WebSocketStompClient(server.websocket_url)
    web.handshake()
    server.dial_stomp()
    assert names(api, "/api/connections") == sorted(map(name_of, (plain, secure, web)))

    shown = api.get(at("connections", name_of(plain)))
    has(shown, protocol="STOMP 1.1", user_provided_name="till", timeout=20, ssl=False, channels=1)
    assert "secret" not in str(shown)
    shown = api.get(at("connections", name_of(secure)))
    has(shown, protocol="STOMP 1.2", auth_mechanism="EXTERNAL", ssl=True, ssl_protocol="tlsv1.3")
    has(shown, peer_cert_subject="CN=guest", peer_cert_issuer="CN=Test CA", ssl_key_exchange="any")
    has(shown, ssl_cipher="aes_256_gcm", ssl_hash="sha384")
    assert shown["peer_cert_validity"].count("Z") == 2
    has(api.get(at("connections", name_of(web))), protocol="Web STOMP 1.2", port=server.http_port)

    for number, client in enumerate((plain, secure, web)):
        path = at("connections", name_of(client))
        client.subscribe(f"/queue/q{number}", {"prefetch-count": 2}, id="s", ack="client")
        before = api.get(path)
        client.send(f"/queue/q{number}", bytes(50 * KIB))
        client.message()
        after = api.get(path)
        for total in ("recv_oct", "send_oct"):
            assert 50 * KIB < after[total] - before[total] < 52 * KIB
        (consumer,) = api.get(f"/api/consumers?name=q{number}")
        has(consumer, consumer_tag="s", destination=f"/queue/q{number}", protocol=after["protocol"])
        has(consumer, ack_required=True, prefetch_count=2, messages_unacknowledged=1)
        with client.refused("connection_forced", "enough"):
            assert api.request("DELETE", path, headers={"X-Reason": "enough"}).status == 204
        client.drop()
        assert server.connect().channel().inspect(f"q{number}").message_count == 1
    assert api.get("/api/consumers") == []


@pytest.mark.stoatmq_only
def test_subscriptions_of_every_kind(stoatmq: StoatMQ, api: Api) -> None:
    client = stoatmq.connect_stomp()
    client.subscribe("/store/ledger", id="stream", selector="kind = 'a'")
    client.subscribe("/topic/a.*", id="events")
    client.subscribe("/queue/work", id="work", ack="client-individual")
    client.fill("/queue/work", [b"1", b"2"])
    client.post("BEGIN", transaction="t")
    client.ack(client.message(), transaction="t")
    client.post("SEND", destination="/queue/work", transaction="t")
    client.send("/queue/work", transaction="t")
    channel = stoatmq.connect().channel()
    channel.consume("amq.rabbitmq.reply-to", no_ack=True)

    path = at("channels", f"{name_of(client)} (1)")
    has(api.get(path), consumer_count=3, messages_uncommitted=2, acks_uncommitted=1)
    client.call("COMMIT", transaction="t")
    has(api.get(path), messages_uncommitted=0, acks_uncommitted=0, transactional=False)
    has(api.get(path)["message_stats"], publish=4, ack=1)

    by_tag = {c["consumer_tag"]: c for c in api.get("/api/consumers?protocol=stomp")}
    assert by_tag.keys() == {"stream", "events", "work"}
    has(by_tag["events"], destination="/topic/a.*", ack_required=False)
    has(by_tag["stream"], arguments={"selector": "kind = 'a'"})
    stream = by_tag["stream"]["queue"]["name"]
    assert api.get(at("queues", "/", stream))["consumer_details"] == [by_tag["stream"]]
    (replies,) = api.get("/api/consumers?protocol=amqp")
    has(replies, queue={"name": "amq.rabbitmq.reply-to", "vhost": "/"}, destination=None)
    assert "use amqp or stomp" in api.request("GET", "/api/consumers?protocol=mqtt").reason


@pytest.mark.stoatmq_only
def test_an_alarm_shows_whom_it_blocks(start_stomp: Start) -> None:
    server = start_stomp({"flow": {"bytes_high_wm": 1}})
    server.wait_for_alarm("memory")
    api = Api(server)
    idle, publisher, sender = server.connect(), server.connect(), server.connect_stomp()
    publisher.channel().publish("", "queue", b"m")
    sender.post("SEND", destination="/queue/q")
    for client in (publisher, sender):
        shown = api.wait_for_fields(at("connections", name_of(client)), state="blocked")
        assert "memory" in shown["blocked_reason"]
    has(api.get(at("connections", name_of(idle))), state="blocking", blocked_reason=None)
    with connection_error(320):
        api.delete(at("connections", name_of(publisher)))
        publisher.wait_for_close()


@pytest.mark.stoatmq_only
def test_withheld_confirms_show_until_the_vhost_goes(start_stomp: Start) -> None:
    server = start_stomp({"durable": {"quota_bytes": 4 * KIB}})
    api = Api(server)
    api.put(at("vhosts", "brief"))
    api.put(at("permissions", "brief", "guest"), {"configure": ".*", "write": ".*", "read": ".*"})
    channel = server.connect(vhost="brief").channel(confirm=True)
    channel.fill(
        channel.declare_queue("q", durable=True),
        [bytes(4 * KIB), b"1", b"2", b"3"],
        delivery_mode=PERSISTENT,
    )
    channel.wait_for_confirms(1)
    api.wait_for_fields(
        at("channels", f"{name_of(channel.connection)} (1)"), messages_unconfirmed=3
    )
    client = server.connect_stomp(host="brief")
    client.subscribe("/topic/a")
    client.post("SEND", None, b"over", destination="/queue/q", receipt="held")
    api.wait_for_fields(at("connections", name_of(client)), blocked_reason="over the backlog quota")
    has(api.get("/api/overview")["object_totals"], connections=2, channels=2, consumers=1)

    api.delete(at("vhosts", "brief"))
    assert [api.get(at(what)) for what in ("connections", "channels", "consumers")] == [[], [], []]
    has(api.get("/api/overview")["object_totals"], connections=0, channels=0, consumers=0)


@pytest.mark.stoatmq_only
def test_what_a_client_can_grow_is_bounded(stoatmq: StoatMQ, api: Api) -> None:
    table = {"long": "x" * 8 * KIB, "short": "kept"}
    connection = stoatmq.connect(client_properties=table)
    channel = connection.channel()
    queue = channel.declare_queue()
    channel.consume(queue, arguments=table)
    path = at("connections", name_of(connection))
    assert api.get(path)["client_properties"] == {"short": "kept"}
    assert api.get("/api/consumers")[0]["arguments"] == {"short": "kept"}
    refusal = api.request("DELETE", path, headers={"X-Reason": "x" * 201})
    assert (refusal.status, refusal.reason) == (400, "X-Reason is longer than 200 bytes")

    for number in range(2999):
        channel.send("basic.consume", queue=queue, consumer_tag=str(number), no_wait=True)
    channel.round_trip()
    assert len({c["consumer_tag"] for c in api.get("/api/consumers?columns=consumer_tag")}) == 3000
    for path in (at("queues", "/", queue), at("channels", f"{name_of(connection)} (1)")):
        assert len(api.get(path)["consumer_details"]) == 200


@pytest.mark.stoatmq_only
def test_closing_more_than_fit_into_a_turn(stoatmq: StoatMQ, api: Api) -> None:
    user = add_user(api, "").user
    clients = [connect_stomp(stoatmq, user) for _ in range(250)]
    bystander = stoatmq.connect()
    page = api.get("/api/connections?page=3&page_size=100")
    has(page, total_count=251, item_count=51)
    api.delete(at("connections", "username", user))
    assert names(api, "/api/connections") == [name_of(bystander)]
    for client in clients:
        with client.refused("connection_forced"):
            pass
