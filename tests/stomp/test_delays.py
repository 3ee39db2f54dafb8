"""Delays, retries and deduplication over STOMP. tests/unit has the exact times."""

import time

import pytest

from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import Restart, drain_bodies

pytestmark = pytest.mark.stoatmq_only

HOUR_MS = 3_600_000
DURABLE = {"durable": "true", "auto-delete": "false"}


def test_delays_outlast_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    subscriptions = {
        "/queue/jobs": {},
        "/topic/news": DURABLE,
        "/store/ledger": {"start-from": "first"},
    }
    client = stoatmq.connect_stomp()
    client.call("UNSUBSCRIBE", id=client.subscribe("/topic/news", DURABLE, id="/topic/news"))
    sent_at = time.time()
    for destination in subscriptions:
        client.send(destination, b"much later", x_delay=HOUR_MS)
        client.send(destination, b"later", x_delay=300)
    restart(stoatmq)

    client = stoatmq.connect_stomp()
    for destination, headers in subscriptions.items():
        client.subscribe(destination, headers, id=destination)
    for _ in subscriptions:
        assert client.message().body == b"later"
        assert time.time() >= sent_at + 0.3
    assert client.pending() == []


def test_each_subscriber_of_a_topic_gets_it_late(stoatmq: StoatMQ, topic: str) -> None:
    clients = [stoatmq.connect_stomp() for _ in range(2)]
    for client in clients:
        client.subscribe(topic)
    sent_at = time.time()
    clients[0].send(topic, b"much later", x_delay=HOUR_MS)
    clients[0].send(topic, b"later", x_delay=50)
    for client in clients:
        assert client.message().body == b"later"
        assert time.time() >= sent_at + 0.05


def test_in_a_transaction_the_delay_starts_at_the_commit(client: StompClient, queue: str) -> None:
    client.subscribe(queue)
    client.call("BEGIN", transaction="t")
    client.send(queue, b"committed", x_delay=100, transaction="t")
    client.send(queue, b"clock", x_delay=100)
    assert client.message().body == b"clock"
    committed_at = time.time()
    client.call("COMMIT", transaction="t")
    assert client.message().body == b"committed"
    assert time.time() >= committed_at + 0.1


def test_a_delay_must_be_a_number(client: StompClient, queue: str) -> None:
    with client.refused(cause="a whole number"):
        client.send(queue, x_delay="soon")


def test_retries_go_on_counting_after_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    arguments = {
        "x-retry-delay": 20,
        "x-retry-multiplier": 1.5,
        "x-delivery-limit": 3,
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": "dead",
    }
    client = stoatmq.connect_stomp()
    client.send("/queue/dead", b"first")
    client.send("/queue/jobs", b"poison", arguments)
    earliest = 0.0
    for count in range(4):
        subscription = client.subscribe("/queue/jobs", arguments, ack="client-individual")
        message = client.message()
        assert time.time() >= earliest
        assert int(message.headers.get("x-delivery-count", 0)) == count
        earliest = time.time() + 0.02 * 1.5**count
        client.write(
            client.encode("NACK", client.naming(message), receipt="nacked")
            + client.encode("UNSUBSCRIBE", id=subscription)
        )
        assert client.receipt() == "nacked"
        if count == 1:
            restart(stoatmq)
            client = stoatmq.connect_stomp()
    client.subscribe("/queue/dead")
    assert client.bodies(2) == [b"first", b"poison"]


def test_both_protocols_share_the_keys_across_a_restart(stoatmq: StoatMQ, restart: Restart) -> None:
    arguments = {"x-message-deduplication": "true", "x-deduplication-header": "order"}
    client = stoatmq.connect_stomp()
    client.send("/queue/orders", b"original", arguments, order=7)
    client.send("/queue/orders", b"duplicate", arguments, order=7)
    restart(stoatmq)
    channel = stoatmq.connect().channel(confirm=True)
    channel.publish("", "orders", b"duplicate", headers={"order": 7})
    channel.publish("", "orders", b"other", headers={"order": 8})
    channel.wait_for_confirms()
    assert drain_bodies(stoatmq, "/amq/queue/orders") == [b"original", b"other"]


def test_the_usual_header_is_a_key_and_no_argument(stoatmq: StoatMQ) -> None:
    arguments = {"x-message-deduplication": True}
    stoatmq.connect().channel().declare_queue("orders", durable=True, arguments=arguments)
    client = stoatmq.connect_stomp()
    for body in (b"original", b"duplicate"):
        client.send("/amq/queue/orders", body, x_deduplication_header="a")
        client.send("/amq/queue/orders", body, amqp_message_id="b")
    assert drain_bodies(stoatmq, "/amq/queue/orders") == [b"original", b"original"]
