"""Reading and writing frames: escapes, line ends, lengths, and text that tries to be a frame."""

import random

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import encode_frame
from tests.stomp.steps import END, drain, drain_bodies

FORGERIES = [
    "x\nforged:true",
    "x\r\nforged:true",
    "x\n\nbody\0MESSAGE\nforged:true\n\n",
    "x\0MESSAGE\nforged:true\n\n",
    "x\\nforged:true",
    "x\\",
    "\n",
]


def send_raw(client: StompClient, queue: str, rest: bytes) -> None:
    client.write(f"SEND\ndestination:{queue}\nreceipt:raw\n".encode() + rest)
    assert client.receipt() == "raw"


@pytest.mark.parametrize(
    ("version", "wire", "value"),
    [
        ("1.1", rb"a\cb\nc\\d", "a:b\nc\\d"),
        ("1.2", rb"a\cb\nc\\d\re", "a:b\nc\\d\re"),
        ("1.2", rb"\\n", "\\n"),
        ("1.2", b" padded ", " padded "),
        ("1.2", b"", ""),
        ("1.2", "größe 日本".encode(), "größe 日本"),
        ("1.0", b"http://host:80", "http://host:80"),
        ("1.2", b"http://host:80", "http://host:80"),
        pytest.param(
            "1.0", rb"C:\new\table", "C:\\new\\table",
            marks=pytest.mark.differs(reason="RabbitMQ escapes in 1.0 too"),
        ),
        pytest.param(
            "1.1", b"a\r", "a\r",
            marks=pytest.mark.differs(reason="RabbitMQ takes CRLF in every version"),
        ),
    ],
)  # fmt: skip
def test_a_value_is_read_by_its_version(
    broker: Broker, queue: str, version: str, wire: bytes, value: str
) -> None:
    send_raw(broker.connect_stomp(version), queue, b"tag:" + wire + b"\n\n\0")
    assert drain(broker, queue)[0]["tag"] == value


@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_names_and_values_are_escaped_on_the_way_out(
    broker: Broker, queue: str, version: str
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(queue, id="a:b\\c")
    client.send(queue, b"", {"a:b\nc\\d": "e:f\ng\\h"})
    message = client.message()
    assert (message["subscription"], message["a:b\nc\\d"]) == ("a:b\\c", "e:f\ng\\h")


@pytest.mark.differs(reason="RabbitMQ escapes in 1.0 too")
def test_1_0_gets_only_line_breaks_escaped(broker: Broker, client: StompClient, queue: str) -> None:
    client.send(queue, plain="C:\\temp", broken="a\r\nb")
    old = broker.connect_stomp("1.0")
    old.subscribe(queue)
    message = old.message()
    assert (message["plain"], message["broken"]) == ("C:\\temp", "a\\r\\nb")


def test_1_2_takes_crlf(broker: Broker, queue: str) -> None:
    client = broker.dial_stomp()
    client.write(b"CONNECT\r\naccept-version:1.2\r\nlogin:guest\r\npasscode:guest\r\n\r\n\0")
    assert client.connected()["version"] == "1.2"
    client.write(b"\r\nSEND\r\ndestination:%b\r\ntag:a\nreceipt:1\r\n\r\nb\r\n\0" % queue.encode())
    assert client.receipt() == "1"
    (message,) = drain(broker, queue)
    assert (message["tag"], message.body) == ("a", b"b\r\n")


def test_the_first_of_repeated_headers_counts(
    broker: Broker, client: StompClient, queue: str
) -> None:
    repeats = b"destination:/topic/x\nreceipt:other\ntag:first\ntag:second\n"
    send_raw(client, queue, repeats + b"content-length:3\ncontent-length:1\n\na\0b\0")
    (message,) = drain(broker, queue)
    assert [value for name, value in message.header_list if name == "tag"] == ["first"]
    assert message.body == b"a\0b"


def test_names_keep_their_case(broker: Broker, client: StompClient, queue: str) -> None:
    client.send(queue, b"", {"Tag": "upper", "tag": "lower", "Destination": "tag"})
    (message,) = drain(broker, queue)
    assert [message[name] for name in ("Tag", "tag", "Destination")] == ["upper", "lower", "tag"]


@pytest.mark.parametrize("body", [b"", b"\0", b"\n\n", bytes(range(256)) * 1000], ids=len)
def test_content_length_allows_any_body(
    broker: Broker, queue: str, version: str, body: bytes
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(queue)
    client.send(queue, body, content_length=len(body))
    assert client.message().body == body


def test_without_content_length_a_body_ends_at_nul(
    broker: Broker, client: StompClient, queue: str
) -> None:
    body = b"line\n\n" * 50_000
    send_raw(client, queue, b"\n" + body + b"\0")
    assert drain_bodies(broker, queue) == [body]


def test_content_length_on_ack_is_ignored(broker: Broker, client: StompClient, queue: str) -> None:
    client.subscribe(queue, ack="client")
    client.send(queue, b"body")
    client.ack(client.message(), content_length=4)
    client.disconnect()
    assert drain_bodies(broker, queue) == []


def test_frames_may_be_cut_anywhere(
    broker: Broker, client: StompClient, queue: str, seed: int
) -> None:
    rng = random.Random(seed)
    stream = b"".join(
        encode_frame(
            "SEND",
            {"destination": queue, "tag": "a:b"} | rng.choice([{}, {"content-length": len(body)}]),
            body,
        )
        + rng.choice([b"", b"\n", b"\r\n\n"])
        for body in numbered(40)
    )
    other = broker.connect_stomp()
    start = 0
    while start < len(stream):
        end = start + rng.randint(1, 20)
        client.write(stream[start:end])
        # Gives the broker a turn, so that it reads the pieces apart.
        other.round_trip()
        start = end
    client.send(queue, END)
    messages = drain(broker, queue)[:-1]
    assert [(m["tag"], m.body) for m in messages] == [("a:b", body) for body in numbered(40)]


@pytest.mark.parametrize("command", ["HELLO", "send", "MESSAGE", "CONNECTED", "SEND "])
def test_an_unknown_command_is_an_error(client: StompClient, queue: str, command: str) -> None:
    with client.refused():
        client.post(command, destination=queue)


@pytest.mark.differs(reason="RabbitMQ hangs up without an ERROR, or goes on")
@pytest.mark.parametrize(
    ("version", "rest"),
    [
        ("1.2", b"tag:a\\tb\n\n\0"),
        ("1.2", b"tag:a\\\n\n\0"),
        ("1.1", b"tag:a\\rb\n\n\0"),
        ("1.2", b"no colon\n\n\0"),
        ("1.2", b":no name\n\n\0"),
        ("1.2", b"tag:a\0b\n\n\0"),
        ("1.0", b"\0"),
        ("1.2", b"content-length:2\n\nlonger\0"),
        ("1.2", b"content-length:-1\n\n\0"),
        ("1.2", b"content-length:two\n\nab\0"),
        ("1.2", b"content-length:\n\n\0"),
    ],
)
def test_a_malformed_frame_is_an_error(
    broker: Broker, queue: str, version: str, rest: bytes
) -> None:
    client = broker.connect_stomp(version)
    with client.refused():
        client.write(f"SEND\ndestination:{queue}\n".encode() + rest)
    assert drain_bodies(broker, queue) == []


@pytest.mark.parametrize(
    ("command", "headers"),
    [
        ("SEND", {}),
        ("SUBSCRIBE", {"id": "1"}),
        ("UNSUBSCRIBE", {}),
        ("ACK", {}),
        ("NACK", {}),
        ("BEGIN", {}),
        ("COMMIT", {}),
        ("ABORT", {}),
    ],
)
def test_a_missing_header_is_an_error(
    client: StompClient, command: str, headers: dict[str, str]
) -> None:
    with client.refused():
        client.post(command, headers)


@pytest.mark.differs(reason="RabbitMQ stays open after some errors")
def test_nothing_after_an_error_is_acted_on(
    broker: Broker, client: StompClient, queue: str
) -> None:
    with client.refused():
        client.write(client.encode("HELLO") + client.encode("SEND", destination=queue))
    assert drain_bodies(broker, queue) == []


@pytest.mark.differs(reason="RabbitMQ writes a NUL as it is")
def test_no_text_from_amqp_forges_a_header_or_a_frame(
    broker: Broker, channel: Channel, queue: str, name: str, version: str
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe(queue)
    for text in FORGERIES:
        channel.publish("", name, b"value", headers={"tag": text})
        channel.publish("", name, b"name", headers={text: "true", "forged:true": "true"})
        channel.publish("", name, b"property", correlation_id=text, reply_to=text, type=text)
    channel.publish("", name, END)

    for body in [b"value", b"name", b"property"] * len(FORGERIES) + [END]:
        message = client.message()
        assert (message.body, "forged" in message) == (body, False), message


def test_no_routing_key_forges_a_header_or_a_frame(
    broker: Broker, channel: Channel, version: str
) -> None:
    client = broker.connect_stomp(version)
    client.subscribe("/topic/#")
    client.subscribe("/exchange/amq.topic/#")
    for text in FORGERIES:
        channel.publish("amq.topic", text, b"body")
        for message in client.messages(2):
            assert (message.body, "forged" in message) == (b"body", False), message


def test_no_text_from_stomp_forges_a_header(
    broker: Broker, client: StompClient, queue: str, version: str
) -> None:
    receiver = broker.connect_stomp(version)
    receiver.subscribe(queue)
    for text in (text for text in FORGERIES if "\0" not in text and "\r" not in text):
        client.send(queue, b"body", {"tag": text, text: "true"}, correlation_id=text)
        message = receiver.message()
        assert (message.body, "forged" in message) == (b"body", False), message


def test_no_receipt_or_error_is_forged(client: StompClient) -> None:
    text = "x\nforged:true"
    client.post("BEGIN", transaction="1", receipt=text)
    assert client.read_frame().header_list == [("receipt-id", text)]
    with client.refused() as error:
        client.post("SEND", destination=f"/{text}", receipt=text)
    assert "forged" not in error


@pytest.mark.differs(reason="RabbitMQ passes some of them on")
def test_amqp_headers_do_not_pose_as_frame_headers(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    names = ["destination", "subscription", "message-id", "ack", "content-length", "redelivered"]
    client.subscribe(queue, ack="client")
    channel.publish("", name, b"body", headers=dict.fromkeys([*names, "receipt"], "999"))
    message = client.message()
    assert [name for name, value in message.header_list if value == "999"] == []
    assert message.body == b"body"
    client.ack(message)


@pytest.mark.differs(reason="RabbitMQ writes a NUL as it is")
def test_nul_in_a_header_is_replaced(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    client.subscribe(queue)
    channel.publish("", name, headers={"tag": "a\0b"})
    assert client.message()["tag"] == "a\ufffdb"
