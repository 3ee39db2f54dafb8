"""Prometheus's page. tests/interop has promtool's verdict on it."""

import random
from collections.abc import Callable
from contextlib import closing

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.bodies import KIB
from tests.harness.channel import PERSISTENT
from tests.harness.metrics import request_metrics, scrape, start_with_metrics
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.keycloak.scripted_broker import ScriptedBroker, Send
from tests.keycloak.steps import QUEUE, fill, route, wait_for_route
from tests.store.steps import store
from tests.store.test_compaction import INTERVAL, finish_busy

pytestmark = pytest.mark.stoatmq_only

Make = Callable[..., StoatMQ]


def test_series_follow_the_messages(make_stoatmq: Make) -> None:
    server = start_with_metrics(make_stoatmq)
    before = scrape(server)
    name = 'a "b" \\ é'
    channel = server.connect().channel(confirm=True)
    channel.declare_queue(name, durable=True)
    for _ in range(5):
        channel.offer("", name, b"abc", delivery_mode=PERSISTENT)
    channel.offer("", "nowhere")
    channel.ack(channel.get(name).delivery_tag)
    channel.get(name)
    stomp = server.connect_stomp()
    stomp.subscribe("/queue/other")
    stomp.subscribe("/queue/new\nline\x01")

    page = scrape(server)
    for series, value in {
        "rabbitmq_queue_messages": 4,
        "rabbitmq_queue_messages_ready": 3,
        "rabbitmq_queue_messages_unacked": 1,
        "rabbitmq_queue_messages_ready_bytes": 9,
        "rabbitmq_queue_messages_published_total": 5,
        "rabbitmq_queue_messages_acked_total": 1,
    }.items():
        assert page.value(series, vhost="/", queue=name) == page.total(series) == value, series
    assert set(page.by("rabbitmq_queue_messages", "queue")) == {name, "other", "new\nline\\x01"}
    assert page.value("stoatmq_queue_stuck", vhost="/", queue=name, reason="no_consumer") == 1
    assert page.value("stoatmq_stuck_queues", reason="no_consumer") == 1
    assert (
        0
        < page.total("stoatmq_queue_oldest_message_age_seconds")
        < page.value("stoatmq_uptime_seconds")
    )
    for series, value in {
        "rabbitmq_connections": 2,
        "rabbitmq_consumers": 2,
        "rabbitmq_queues": 3,
        "rabbitmq_global_messages_received_total": 6,
        "rabbitmq_global_messages_confirmed_total": 6,
        "rabbitmq_global_messages_routed_total": 5,
        "rabbitmq_global_messages_unroutable_dropped_total": 1,
        "rabbitmq_global_messages_delivered_get_manual_ack_total": 2,
        "rabbitmq_global_messages_acknowledged_total": 1,
        "stoatmq_stomp_connections": 1,
        "stoatmq_backlog_bytes": 12,
    }.items():
        assert (before.value(series), page.value(series)) == (0, value), series

    syncs = "stoatmq_sync_duration_seconds"
    buckets = list(page.by(f"{syncs}_bucket", "le").values())
    assert buckets == sorted(buckets)
    assert buckets[-1] == page.value(f"{syncs}_count") >= before.value(f"{syncs}_count") + 5
    assert page.value(f"{syncs}_sum") > before.value(f"{syncs}_sum")
    assert page.value("stoatmq_disk_used_bytes") > before.value("stoatmq_disk_used_bytes")


def test_only_the_fullest_queues_have_series(make_stoatmq: Make, seed: int) -> None:
    server = start_with_metrics(make_stoatmq)
    channel = server.connect().channel(confirm=True)
    depths = random.Random(seed).sample(range(1, 31), 30)
    for number in range(1100):
        channel.send("queue.declare", queue=f"idle-{number}", no_wait=True)
    for depth in depths:
        channel.fill(channel.declare_queue(f"deep-{depth}"), [b""] * depth)
    channel.fill(channel.declare_queue(exclusive=True), [b""] * 50)
    channel.wait_for_confirms()

    def named(query: str) -> set[str]:
        page = scrape(server, query)
        assert page.total("rabbitmq_queue_messages_ready") == sum(depths) + 50
        assert page.value("rabbitmq_queues") == 1131
        return set(page.by("rabbitmq_queue_messages_ready", "queue"))

    assert named("?queues=0") == set()
    assert named("?queues=7") == {f"deep-{depth}" for depth in range(24, 31)}
    assert named("") == {f"deep-{n}" for n in depths} | {f"idle-{n}" for n in range(970)}
    for query in ("?queues=10001", "?queues=all"):
        assert request_metrics(server, query)[0] == 400


def test_routes(make_stoatmq: Make) -> None:
    with closing(ScriptedBroker()) as remote:
        remote.start()
        server = start_with_metrics(make_stoatmq, routes={"r": route(remote.port, max_in_flight=2)})
        fill(server, [b"taken"])
        wait_for_route(server, forwarded=1)
        remote.on_send = Send.ignore
        fill(server, [b"waits"] * 3)
        wait_for_route(server, in_flight=2)
        page = scrape(server)
        for series, value in {
            "connections": 1,
            "failing": 0,
            "forwarded_total": 1,
            "backlog_messages": 3,
            "in_flight_messages": 2,
        }.items():
            assert page.value(f"stoatmq_route_{series}", route="r") == value, series
    Api(server).wait_for_fields(at("queues", "/", QUEUE), stuck_reason="route_down")
    wait_until(lambda: scrape(server).total("stoatmq_route_failing"), "the route to fail")


def test_compaction(make_stoatmq: Make) -> None:
    server = start_with_metrics(
        make_stoatmq, database={"wal_segment_size": "1MiB"}, durable={INTERVAL: 1}
    )
    store(server, "stuck", [0], 16 * KIB)
    store(server, "busy", range(600), 16 * KIB)
    assert scrape(server).value("stoatmq_compactions_total") == 0
    finish_busy(server)
    server.wait_for_log("compacted segments")
    page = scrape(server)
    assert page.value("stoatmq_compactions_total") >= 1
    assert page.value("stoatmq_compaction_reclaimed_bytes_total") > 512 * KIB
    assert page.value("stoatmq_log_written_bytes_total") > 600 * 16 * KIB
