"""A large body is stored in chunks, ahead of its message."""

import pytest

from tests.harness.bodies import MIB, check_body, sized_body
from tests.harness.channel import PERSISTENT
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.store.steps import Start, consume_all, open_publisher, segment_bytes, store
from tests.store.test_verify import verify
from tests.store.tracing import Trace

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

SIZE = 20 * MIB
WAYS = ["amqp", "stomp", "transaction"]


@pytest.mark.parametrize("way", WAYS)
def test_it_keeps_its_place_across_a_kill(start_stomp: Start, way: str) -> None:
    server = start_stomp()
    sizes = [8, SIZE, 8, MIB, 8]
    bodies = [sized_body(number, size) for number, size in enumerate(sizes)]
    channel, client = open_publisher(server, "queue"), server.connect_stomp()
    if way == "amqp":
        channel.fill("queue", bodies, delivery_mode=PERSISTENT)
        channel.wait_for_confirms()
    elif way == "stomp":
        client.fill("/queue/queue", bodies)
    else:
        client.call("BEGIN", transaction="t")
        client.fill("/queue/queue", bodies, transaction="t")
        client.call("COMMIT", transaction="t")
    server.restart(kill=True)

    client = server.connect_stomp()
    client.subscribe("/queue/queue", ack="client")
    for number, size in enumerate(sizes):
        check_body(client.message().body, number, size)
    client.disconnect()
    channel = server.connect().channel()
    for number, size in enumerate(sizes):
        check_body(channel.get("queue").body, number, size)


def test_a_body_that_only_a_transient_message_held_for_a_while(start_stomp: Start) -> None:
    """It is durable in the quorum queue alone, and too large to wait in memory in the other."""
    server = start_stomp()
    channel = open_publisher(server)
    for queue, target, kind in ("work", "retry", "quorum"), ("retry", "work", "classic"):
        route = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": target}
        channel.declare_queue(queue, durable=True, arguments=route | {"x-queue-type": kind})
    assert channel.offer("", "work", sized_body(0, SIZE))
    for queue, target in ("work", "retry"), ("retry", "work"):
        channel.reject(channel.get(queue).delivery_tag)
        channel.wait_for_ready(target, 1)
    store(server, "other", [0], 8)
    server.kill()
    verify(server)
    server.start()
    consume_all(server, "work", [0], SIZE)


def send_without_waiting(server: StoatMQ, way: str) -> None:
    body = sized_body(0, SIZE)
    if way == "amqp":
        open_publisher(server).publish("", "queue", body, delivery_mode=PERSISTENT)
        return
    client = server.connect_stomp()
    client.call("BEGIN", transaction="t")
    transaction = "t" if way == "transaction" else None
    client.post("SEND", None, body, destination="/queue/queue", transaction=transaction)
    client.post("COMMIT", transaction="t")


@pytest.mark.parametrize(
    ("way", "ending"), [("amqp", "reset"), ("transaction", "reset"), ("stomp", "kill")]
)
def test_an_interrupted_body_leaves_nothing_for_good(
    make_stoatmq: Start, way: str, ending: str
) -> None:
    server = make_stoatmq(stomp={"enable": True}, database={"wal_segment_size": "1MiB"})
    # Slow syncs keep the body on its way for long enough.
    Trace(server, "delay_enter=10ms", writes=False)
    open_publisher(server, "queue")
    send_without_waiting(server, way)
    wait_until(lambda: segment_bytes(server) > 6 * MIB, "a part of the body to be stored")
    if ending == "kill":
        server.restart(kill=True)
    else:
        server.reset_connections()

    # On a busy machine the message may get in all the same, and then it is whole.
    def is_gone() -> bool:
        for message in channel.drain("queue"):
            check_body(message.body, 0, SIZE)
        return segment_bytes(server) <= 3 * MIB

    channel = server.connect().channel()
    wait_until(is_gone, "the chunks to be deleted")
    store(server, "queue", [1], MIB)
    server.restart(kill=True)
    consume_all(server, "queue", [1], MIB)
