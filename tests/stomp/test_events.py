"""Topics: a copy to each subscriber, and what a slow one costs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.bodies import KIB, MIB, number_of, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import END, StartStomp

# Together far more than the sockets between the broker and a subscriber can hold.
FLOOD_COUNT = 3000
FLOOD_SIZE = 10 * KIB


def flood(server: StoatMQ, topic: str, count: int = FLOOD_COUNT) -> None:
    bodies = (sized_body(number, FLOOD_SIZE) for number in range(count))
    server.connect_stomp().fill(topic, bodies, persistent=False)


def read_flood(client: StompClient, count: int = FLOOD_COUNT) -> list[tuple[int, int]]:
    """Checks that each gap is announced, and returns each gap's start and end."""
    gaps = []
    expected = 0
    while expected < count:
        message = client.message()
        number = number_of(message.body)
        assert message.headers.get("x-dropped") == (
            str(number - expected) if number != expected else None
        )
        if number != expected:
            gaps.append((expected, number))
        expected = number + 1
    return gaps


def test_each_current_subscriber_gets_a_copy(
    broker: Broker, client: StompClient, topic: str
) -> None:
    client.send(topic, b"too early")
    subscribers = [broker.connect_stomp(version) for version in ("1.0", "1.1", "1.2")]
    for subscriber in subscribers:
        subscriber.subscribe(topic)
    client.fill(topic, numbered(20))
    for subscriber in subscribers:
        assert subscriber.bodies(20) == numbered(20)


def test_each_subscription_of_a_connection_gets_a_copy(client: StompClient, topic: str) -> None:
    client.subscribe(f"{topic}.a", id="exact")
    client.subscribe(f"{topic}.*", id="wild")
    client.send(f"{topic}.a")
    assert sorted(message["subscription"] for message in client.messages(2)) == ["exact", "wild"]


def test_nothing_is_kept_between_subscriptions(
    broker: Broker, client: StompClient, topic: str
) -> None:
    client.subscribe(topic, id="1", ack="client")
    broker.connect_stomp().send(topic, b"not acknowledged")
    client.message()
    client.call("UNSUBSCRIBE", id="1")
    broker.connect_stomp().fill(topic, [b"missed"])
    client.subscribe(topic, id="2")
    broker.connect_stomp().send(topic, END)
    assert client.bodies_before(END) == []


def test_an_event_can_be_refused_and_come_again(client: StompClient, topic: str) -> None:
    client.subscribe(topic, ack="client-individual")
    client.send(topic, b"body")
    client.nack(client.message())
    assert client.message()["redelivered"] == "true"


@pytest.mark.parametrize("protocol", ["stomp", "amqp"])
def test_a_burst_loses_nothing(broker: Broker, name: str, topic: str, protocol: str) -> None:
    count = 100_000
    subscriber = broker.connect_stomp()
    subscriber.subscribe(topic)
    if protocol == "stomp":
        client = broker.connect_stomp()
        frames = [client.encode("SEND", None, b, destination=topic) for b in numbered(count)]
        write = client.write
    else:
        channel = broker.connect().channel()
        frames = [channel.publish_frames("amq.topic", name, body) for body in numbered(count)]
        write = channel.connection.write
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(write, b"".join(frames))
        for body in numbered(count):
            assert subscriber.message().body == body
        sent.result()


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("kept", [None, 1, 700])
def test_a_stalled_subscriber_keeps_the_newest(start_stomp: StartStomp, kept: int | None) -> None:
    server = start_stomp(sub_buff_size=kept) if kept else start_stomp()
    stalled = server.connect_stomp()
    stalled.subscribe("/topic/a")
    flood(server, "/topic/a")
    gaps = read_flood(stalled)
    assert gaps[-1][1] == FLOOD_COUNT - (kept or 100)

    stalled.send("/topic/a", END)
    assert "x-dropped" not in stalled.message()


@pytest.mark.stoatmq_only
def test_a_stalled_subscriber_costs_the_others_nothing(stoatmq: StoatMQ) -> None:
    stalled, lively = stoatmq.connect_stomp(), stoatmq.connect_stomp()
    for subscriber in (stalled, lively):
        subscriber.subscribe("/topic/a")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(flood, stoatmq, "/topic/a")
        assert read_flood(lively) == []
        sent.result()
    assert read_flood(stalled) != []


@pytest.mark.stoatmq_only
def test_a_subscriber_that_caught_up_loses_nothing_again(
    stoatmq: StoatMQ, client: StompClient
) -> None:
    client.subscribe("/topic/a")
    flood(stoatmq, "/topic/a")
    assert read_flood(client) != []
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(flood, stoatmq, "/topic/a")
        assert read_flood(client) == []
        sent.result()


@pytest.mark.stoatmq_only
def test_a_publisher_goes_on_when_the_stalled_subscriber_leaves(
    stoatmq: StoatMQ, client: StompClient
) -> None:
    client.subscribe("/topic/a")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(flood, stoatmq, "/topic/a")
        client.messages(10)
        client.drop()
        sent.result()


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(
    "headers",
    [{"ack": "client"}, {"ack": "client-individual"}, {"durable": True, "auto-delete": False}],
    ids=str,
)
def test_other_subscriptions_never_drop(
    stoatmq: StoatMQ, client: StompClient, headers: dict[str, object]
) -> None:
    client.subscribe("/topic/a", headers)
    flood(stoatmq, "/topic/a")
    assert read_flood(client) == []


@pytest.mark.stoatmq_only
@pytest.mark.measures_memory
@pytest.mark.parametrize("ack", ["auto", "client"])
def test_a_stalled_subscriber_costs_bounded_memory(start_stomp: StartStomp, ack: str) -> None:
    server = start_stomp({"database": {"wal_segment_size": "32MiB"}})
    server.connect_stomp().subscribe("/topic/a", ack=ack)
    flood(server, "/topic/a", 400 * MIB // FLOOD_SIZE)
    assert server.peak_rss_bytes() < 200 * MIB
