"""Receipts, refusals and the arguments of a new queue."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import drain, drain_bodies


@pytest.mark.parametrize(
    ("persistent", "is_persistent"),
    [
        (True, True),
        pytest.param(
            False, False, marks=pytest.mark.differs(reason="RabbitMQ makes the queue exclusive")
        ),
        pytest.param(None, True, marks=pytest.mark.differs(reason="RabbitMQ's default is false")),
    ],
)
def test_persistence(
    client: StompClient, channel: Channel, name: str, persistent: bool | None, is_persistent: bool
) -> None:
    client.send(f"/queue/{name}", persistent=persistent)
    assert (channel.get(name).properties.get("delivery_mode") == PERSISTENT) == is_persistent


def test_order_is_kept(broker: Broker, client: StompClient, queue: str) -> None:
    client.write_all(
        client.encode("SEND", body=body, destination=queue, persistent=int(body) % 3 == 0)
        for body in numbered(2000)
    )
    client.disconnect()
    consumer = broker.connect_stomp()
    consumer.subscribe(queue)
    assert consumer.bodies(2000) == numbered(2000)


def test_an_event_that_nobody_wants_is_receipted(client: StompClient, topic: str) -> None:
    client.send(topic)


@pytest.mark.differs(reason="RabbitMQ lets receipts overtake those that wait for the disk")
def test_receipts_leave_in_the_order_of_their_frames(client: StompClient, queue: str) -> None:
    kinds: list[tuple[str, dict[str, object]]] = [
        ("SEND", {"destination": queue}),
        ("SEND", {"destination": "/topic/a", "persistent": False}),
        ("BEGIN", {"transaction": "1"}),
        ("SEND", {"destination": queue, "transaction": "1"}),
        ("SUBSCRIBE", {"destination": "/topic/b", "id": "1"}),
        ("COMMIT", {"transaction": "1"}),
        ("UNSUBSCRIBE", {"id": "1"}),
    ]
    frames = [*kinds * 50, ("DISCONNECT", {})]
    client.write_all(client.encode(*frame, receipt=index) for index, frame in enumerate(frames))
    assert [int(client.receipt()) for _ in frames] == list(range(len(frames)))


def test_a_receipt_id_may_be_used_again(client: StompClient, queue: str) -> None:
    client.write(client.encode("SEND", destination=queue, receipt="same") * 3)
    assert [client.receipt() for _ in range(3)] == ["same"] * 3


@pytest.mark.differs(reason="RabbitMQ's ERROR can overtake receipts")
@pytest.mark.parametrize(
    "refused",
    [
        {"destination": "/nowhere/a"},
        {"destination": "/exchange/missing"},
        {"destination": "/amq/queue/missing"},
        {"destination": "/query/a"},
        {"destination": "/queue/a", "transaction": "missing"},
        {"destination": "/queue/a", "content-length": 2**40},
    ],
    ids=str,
)
def test_a_refusal_names_its_receipt_and_follows_earlier_ones(
    broker: Broker, client: StompClient, queue: str, refused: dict[str, object]
) -> None:
    good = [client.encode("SEND", None, b, destination=queue, receipt=int(b)) for b in numbered(20)]
    client.write_all([*good, client.encode("SEND", refused, receipt="refused")])
    assert [int(client.receipt()) for _ in good] == list(range(20))
    with client.refused() as error:
        client.receipt()
    assert error["receipt-id"] == "refused"
    assert drain_bodies(broker, queue) == numbered(20)


@pytest.mark.differs(reason="RabbitMQ passes them on")
def test_frame_headers_are_not_passed_on(broker: Broker, client: StompClient, queue: str) -> None:
    client.call("BEGIN", transaction="1")
    client.send(queue, transaction="1")
    client.call("COMMIT", transaction="1")
    (message,) = drain(broker, queue)
    assert not {"receipt", "transaction"} & message.headers.keys()


@pytest.mark.differs(reason="RabbitMQ fails without saying why, or cuts the number short")
@pytest.mark.parametrize(
    ("header", "value"),
    [("priority", "high"), ("priority", "256"), ("timestamp", "today"), ("timestamp", "-1")],
)
def test_a_property_that_is_no_number_is_refused(
    client: StompClient, queue: str, header: str, value: str
) -> None:
    with client.refused(cause=header):
        client.send(queue, b"", {header: value})


@pytest.mark.differs(reason="RabbitMQ declares the queue again, and objects to the difference")
def test_an_existing_queue_is_used_as_it_is(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    channel.declare_queue(name, durable=False)
    client.send(queue, b"body", x_max_length=1)
    client.subscribe(queue, x_message_ttl=1)
    assert client.message().body == b"body"
    channel.declare_queue(name, durable=False)
