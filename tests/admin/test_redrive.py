"""Sending dead letters back to the queues that they died in."""

import shutil
from contextlib import closing
from typing import Any

import pytest

from tests.admin.message_steps import (
    Item,
    Start,
    dead_lettered_to,
    peek,
    post_without_reading,
    reject_all,
    start_with_rights,
)
from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB, MIB, bodies_of, numbered, sized_body
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stoatmq import StoatMQ
from tests.keycloak import steps as routes
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.store.steps import consume_all

pytestmark = pytest.mark.stoatmq_only

PATH = at("queues", "/", "dead", "redrive")
ALL = {"all": True}


def open_queues(server: StoatMQ, *names: str, **arguments: Any) -> Channel:
    """They dead-letter to "dead". Keywords are more arguments, with _ for -."""
    channel = server.connect().channel(confirm=True)
    more = {name.replace("_", "-"): value for name, value in arguments.items()}
    channel.declare_queue("dead", durable=True)
    for name in names:
        channel.declare_queue(name, durable=True, arguments=dead_lettered_to("dead") | more)
    return channel


def bury(channel: Channel, queue: str, bodies: list[bytes], **properties: Any) -> None:
    channel.fill(queue, bodies, **({"delivery_mode": PERSISTENT} | properties))
    channel.wait_for_confirms()
    reject_all(channel, queue, len(bodies), "dead")


def forge(channel: Channel, body: bytes, history: Any, **properties: Any) -> None:
    assert channel.offer("", "dead", body, headers={"x-death": history}, **properties)


def ids_of(items: list[Item]) -> dict[str, list[str]]:
    return {"ids": [item["id"] for item in items]}


def count_both(server: StoatMQ) -> tuple[int, int]:
    channel = server.connect().channel()
    return channel.inspect("work").message_count, channel.inspect("dead").message_count


def test_letters_go_back_to_their_own_queues_only(stoatmq: StoatMQ, api: Api) -> None:
    channel = open_queues(stoatmq, "a", "b", "bystander")
    for queue in ("a", "b", "bystander"):
        channel.bind(queue, "amq.fanout")
    for number, body in enumerate(numbered(4)):
        options = {"headers": {"mine": number}, "expiration": "600000"}
        channel.offer("amq.fanout", "key", body, delivery_mode=1 + number % 2, **options)
    reject_all(channel, "a", 4, "dead")
    reject_all(channel, "b", 4, "dead")
    items = peek(api, "dead")
    assert all(item["dead_lettered"] for item in items)

    chosen = ids_of([items[6], items[1], items[2], items[1]])
    assert api.post(PATH, chosen) == {"redriven": 3, "skipped": 0, "causes": {}, "reasons": []}
    again = api.post(PATH, chosen)
    assert (again["redriven"], again["causes"]) == (0, {"not_found": 3})
    assert {reason["id"] for reason in again["reasons"]} == set(chosen["ids"])
    assert ids_of(peek(api, "dead")) == ids_of([items[i] for i in (0, 3, 4, 5, 7)])
    assert api.post(PATH, ALL)["redriven"] == 5

    assert channel.drain_bodies("bystander") == numbered(4)
    assert channel.drain_bodies("b") == [b"2", b"0", b"1", b"3"]
    message = channel.get("a")
    assert (message.body, message.exchange, message.routing_key) == (b"1", "amq.fanout", "key")
    assert (message.redelivered, message.properties["headers"]["mine"]) == (False, 1)
    assert (message.properties["delivery_mode"], "expiration" in message.properties) == (2, False)
    channel.reject(message.delivery_tag)
    (death,) = channel.take("dead").properties["headers"]["x-death"]
    assert (death["queue"], death["count"]) == ("a", 2)


def test_those_that_can_not_go_back_stay_in_order(stoatmq: StoatMQ, api: Api) -> None:
    channel = open_queues(stoatmq, "work", "gone")
    open_queues(stoatmq, "dropping", x_max_length=2)
    open_queues(stoatmq, "rejecting", x_max_length_bytes=5, x_overflow="reject-publish")
    channel.declare_queue("stream", durable=True, arguments={"x-queue-type": "stream"})
    channel.offer("", "dead", b"plain")
    histories: list[Any] = ["text", [], [7], [{"queue": 7}], [{"queue": "q" * 300}]]
    for history in histories:
        forge(channel, b"odd", history)
    bury(channel, "gone", [b"gone"])
    channel.call("queue.delete", queue="gone")
    bury(channel, "work", [b"fine"])
    forge(channel, b"self", [{"queue": "dead"}])
    forge(channel, b"stream", [{"queue": "stream"}])
    for body in (b"abc", b"def", b"g"):
        bury(channel, "rejecting", [body])
    channel.fill("dropping", numbered(4))
    channel.wait_for_ready("dead", 15)
    channel.get("dropping", no_ack=True)

    answer = api.post(PATH, ALL)
    causes = {"no_x_death": 6, "queue_gone": 1, "same_queue": 1, "stream": 1, "queue_full": 3}
    assert (answer["redriven"], answer["skipped"], answer["causes"]) == (3, 12, causes)
    assert [reason["id"] for reason in answer["reasons"]] == ids_of(peek(api, "dead"))["ids"]
    assert answer["reasons"][6]["queue"] == "gone"
    assert "no longer exists" in answer["reasons"][6]["reason"]
    left = channel.drain("dead")
    assert b" ".join(bodies_of(left)) == b"plain odd odd odd odd odd gone self stream def g 1"
    assert not any(message.redelivered for message in left)
    assert [channel.drain_bodies(queue) for queue in ("work", "rejecting", "dropping")] == [
        [b"fine"],
        [b"abc"],
        [b"3", b"0"],
    ]


def test_bad_requests_change_nothing(stoatmq: StoatMQ, api: Api) -> None:
    channel = open_queues(stoatmq, "work")
    bury(channel, "work", [sized_body(number, 3 * MIB) for number in range(3)])
    items = peek(api, "dead", truncate=0)
    good = items[0]["id"]
    for body, cause in (
        ({}, "either"),
        ({"all": False}, "either"),
        ({"all": True, "ids": [good]}, "either"),
        ({"all": 7}, "'all'"),
        ({"ids": good}, "list"),
        ({"ids": [good] * 1001}, "1000"),
        *(({"ids": [good, bad]}, "item 2") for bad in (7, "", "1-2", "1-2-3-4", "1-512-0")),
        (ids_of(items), "in one piece"),
    ):
        reply = api.request("POST", PATH, body)
        assert (reply.status, cause in reply.reason) == (400, True), body
    strangers = ["1-0-0", "1-0-99", "1-7-0", f"1-0-{10**30}"]
    assert api.post(PATH, {"ids": strangers})["causes"] == {"not_found": 4}
    channel.declare_queue("stream", durable=True, arguments={"x-queue-type": "stream"})
    for queue, status in (("stream", 400), ("missing", 404)):
        assert api.status("POST", at("queues", "/", queue, "redrive"), ALL) == status
    assert count_both(stoatmq) == (0, 3)

    stoatmq.restart()
    assert api.post(PATH, ids_of(items[:2]))["redriven"] == 2
    assert api.post(PATH, ALL)["redriven"] == 1
    stoatmq.restart(kill=True)
    assert count_both(stoatmq) == (3, 0)
    consume_all(stoatmq, "work", range(3), 3 * MIB)


def test_the_users_own_rights_decide(start_stoatmq: Start) -> None:
    server, api = start_with_rights(start_stoatmq, read="^dead$", write="^(mine|amq.direct)$")
    channel = open_queues(server, "mine", "theirs")
    bury(channel, "theirs", [b"theirs"])
    bury(channel, "mine", [b"real"])
    for queue, exchange in (
        ("theirs", "amq.direct"),
        ("missing", "amq.direct"),
        ("mine", "amq.topic"),
        ("mine", "amq.direct"),
    ):
        forge(channel, b"forged", [{"queue": queue, "exchange": exchange, "routing-keys": ["k"]}])
    assert api.status("POST", at("queues", "/", "theirs", "redrive"), ALL) == 401
    assert api.post(PATH, ALL)["causes"] == {"access_refused": 4}
    server.wait_for_log("write access refused for some dead letters")
    assert channel.drain("theirs") == []
    assert [(m.body, m.exchange) for m in channel.drain("mine")] == [
        (b"real", ""),
        (b"forged", "amq.direct"),
    ]


def test_counts_keys_and_ages_start_anew(stoatmq: StoatMQ, api: Api) -> None:
    channel = open_queues(stoatmq, "counting", x_queue_type="quorum", x_delivery_limit=1)
    channel.offer("", "counting", b"poison")
    for _ in range(2):
        first = channel.take("counting")
        assert "x-delivery-count" not in first.properties.get("headers", {})
        channel.reject(first.delivery_tag, requeue=True)
        channel.reject(channel.take("counting").delivery_tag, requeue=True)
        channel.wait_for_ready("dead", 1)
        assert api.post(PATH, ALL)["redriven"] == 1

    open_queues(stoatmq, "unique", x_message_deduplication=True, x_cache_size=10)
    bury(channel, "unique", [b"real"], message_id="same")
    channel.offer("", "unique", b"duplicate", message_id="same")
    forge(channel, b"forged", [{"queue": "unique"}], message_id="same")
    assert api.post(PATH, ALL)["redriven"] == 2
    assert channel.drain_bodies("unique") == [b"real", b"forged"]

    open_queues(stoatmq, "brief", x_message_ttl=0)
    channel.fill("brief", numbered(500))
    channel.wait_for_ready("dead", 500)
    assert api.post(PATH, ALL)["redriven"] == 500, "those that die again are not taken again"
    channel.wait_for_ready("dead", 500)
    channel.consume("brief", no_ack=True)
    assert api.post(PATH, ALL)["redriven"] == 500
    assert bodies_of(channel.deliveries(500)) == numbered(500)


def test_a_route_takes_its_parked_messages_again(start_stomp: Start) -> None:
    with closing(ScriptedBroker()) as remote:
        remote.start()
        remote.refuse_bodies(b"1")
        route = routes.route(remote.port, {"retry": {"enabled": False}})
        server = start_stomp({"routes": {"r": route}})
        routes.fill(server, numbered(3))
        routes.wait_for_route(server, forwarded=2, parked=1, backlog=0)
        remote.on_send = Send.accept
        answer = Api(server).post(at("queues", "/", "stoatmq.parked.r", "redrive"), ALL)
        assert answer["redriven"] == 1
        routes.wait_for_route(server, forwarded=3, backlog=0)
        assert remote.sends[-1].frame.body == b"1"
        assert "x-route-error" not in remote.sends[-1].frame


@pytest.mark.threads
def test_a_kill_finds_each_letter_in_one_queue(stoatmq: StoatMQ, api: Api) -> None:
    count, size = 3000, KIB
    channel = open_queues(stoatmq, "work", x_message_ttl=0)
    channel.fill("work", (sized_body(n, size) for n in range(count)), delivery_mode=PERSISTENT)
    channel.wait_for_ready("dead", count)
    channel.call("queue.delete", queue="work")
    open_queues(stoatmq, "work")
    stoatmq.restart()
    channel = stoatmq.connect().channel()
    channel.qos(1)
    channel.consume("work")
    with post_without_reading(stoatmq, PATH, ALL):
        channel.delivery()
        channel.declare_queue(durable=True)  # its answer waits for a sync
        stoatmq.restart(kill=True)
    moved, left = count_both(stoatmq)
    assert (moved + left, moved > 0) == (count, True)
    assert api.post(PATH, ALL)["redriven"] == left
    stoatmq.restart(kill=True)
    assert count_both(stoatmq) == (count, 0)
    consume_all(stoatmq, "work", range(count), size)


@pytest.mark.parametrize("is_selection", [True, False], ids=["selection", "all"])
def test_a_torn_write_parts_no_group(start_stomp: Start, is_selection: bool) -> None:
    """The store is put back as a power cut would leave it while the last letter is written."""
    count, size = 40, 50 * KIB
    server = start_stomp({"database": {"wal_segment_size": "8MiB"}})
    api = Api(server)
    bury(open_queues(server, "work"), "work", [sized_body(n, size) for n in range(count)])
    server.restart()
    chosen = ids_of(peek(api, "dead", count=count, truncate=0))
    meta = server.data_dir / "meta"
    earlier = shutil.copytree(meta, server.directory / "earlier")
    assert api.post(PATH, chosen if is_selection else ALL)["redriven"] == count
    server.kill()
    shutil.rmtree(meta)
    earlier.rename(meta)
    last = sized_body(count - 1, size)
    segment = [path for path in server.segments() if last in path.read_bytes()][-1]
    data = segment.read_bytes()
    segment.write_bytes(data[: data.rindex(last)].ljust(len(data), b"\0"))
    server.start()
    moved, _ = count_both(server)
    assert moved < (1 if is_selection else count)
    consume_all(server, "work", range(moved), size)
    consume_all(server, "dead", range(moved, count), size)
