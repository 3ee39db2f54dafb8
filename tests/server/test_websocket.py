"""STOMP inside a WebSocket, with websocket-client as the peer."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import pytest
import websocket
from websocket import ABNF, WebSocket

from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_frames import encode_frame
from tests.harness.waiting import PATIENCE_S

pytestmark = pytest.mark.stoatmq_only

Dial = Callable[..., WebSocket]
LISTED_ORIGIN = "https://app.example"
BODY_MAX_BYTES = 4 * MIB
SUBSCRIBE = encode_frame("SUBSCRIBE", {"id": 1, "destination": "/queue/work", "receipt": "on"})


@pytest.fixture
def server(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    settings = {"ws_origins": [LISTED_ORIGIN], "heartbeat_ms": 500, "max_body_size": BODY_MAX_BYTES}
    return start_stoatmq(stomp={"enable": True, **settings})


@pytest.fixture
def dial(server: StoatMQ) -> Iterator[Dial]:
    with contextlib.ExitStack() as cleanup:

        def open_websocket(**options: Any) -> WebSocket:
            url = f"ws://{server.host}:{server.http_port}/ws"
            client: WebSocket = websocket.create_connection(
                url, PATIENCE_S, http_no_proxy=["*"], skip_utf8_validation=True, **options
            )
            cleanup.callback(client.shutdown)
            return client

        yield open_websocket


def connect(client: WebSocket, heart_beat: str = "0,0") -> WebSocket:
    client.send(encode_frame("CONNECT", {"accept-version": "1.2", "heart-beat": heart_beat}))
    assert client.recv_data()[1].startswith(b"CONNECTED\n")
    return client


def subscribe(client: WebSocket) -> WebSocket:
    client.send(SUBSCRIBE)
    assert client.recv_data()[1].startswith(b"RECEIPT\n")
    return client


def send_frame(body: bytes, **headers: str) -> bytes:
    known = {"destination": "/queue/work", "content-length": len(body), "persistent": False}
    return encode_frame("SEND", known | headers, body)


def body_of(message: bytes) -> bytes:
    assert message.startswith(b"MESSAGE\n")
    assert message.endswith(b"\0")
    return message[:-1].partition(b"\n\n")[2]


def next_frame(client: Any) -> Any:
    """Leaves a ping unanswered."""
    return client.recv_frame()


def close_status(client: WebSocket) -> int:
    """Also requires that the broker then hangs up."""
    while (frame := next_frame(client)).opcode == ABNF.OPCODE_PING:
        pass
    assert frame.opcode == ABNF.OPCODE_CLOSE, frame
    assert client.sock
    assert client.sock.recv(1) == b""
    return int.from_bytes(frame.data[:2])


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [(["v10.stomp", "v12.stomp"], "v12.stomp"), (["mqtt", "v11.stomp"], "v11.stomp"), (None, None)],
)
def test_subprotocols(dial: Dial, offered: list[str] | None, chosen: str | None) -> None:
    assert connect(dial(subprotocols=offered)).subprotocol == chosen


def test_each_frame_is_a_message_that_is_text_if_it_can_be(dial: Dial) -> None:
    texts = [b"", b"a\0b", "žluťoučký".encode(), "€".encode() * (MIB // 3)]
    binaries = [b"\xff", b"\xed\xa0\x80", b"a" * MIB + b"\xc3"]
    client = subscribe(connect(dial()))
    client.send_binary(b"".join(map(send_frame, texts + binaries)))
    for body in texts + binaries:
        opcode, message = client.recv_data()
        assert body_of(message) == body
        assert opcode == (ABNF.OPCODE_TEXT if body in texts else ABNF.OPCODE_BINARY)


def test_a_frame_may_be_split_among_messages_and_fragments(dial: Dial) -> None:
    client = subscribe(connect(dial()))
    for byte in send_frame(b"messages"):
        client.send(bytes([byte]))
    frame = send_frame("€".encode())
    client.send_frame(ABNF.create_frame(frame[:-2], ABNF.OPCODE_TEXT, fin=0))
    client.ping("in between")
    client.send_frame(ABNF.create_frame(frame[-2:], ABNF.OPCODE_CONT))
    assert [body_of(client.recv_data()[1]) for _ in range(2)] == [b"messages", "€".encode()]


def test_pongs_keep_a_silent_page_connected(dial: Dial) -> None:
    client = connect(dial(), heart_beat="500,0")
    until = time.monotonic() + 3
    while time.monotonic() < until:
        assert client.recv_data(control_frame=True)[0] == ABNF.OPCODE_PING
    subscribe(client)


def test_a_page_that_answers_no_ping_is_closed(dial: Dial) -> None:
    client = connect(dial(), heart_beat="500,500")
    seen = []
    while (frame := next_frame(client)).opcode != ABNF.OPCODE_CLOSE:
        seen.append((frame.opcode, frame.data))
    assert {(ABNF.OPCODE_PING, b""), (ABNF.OPCODE_TEXT, b"\n")} <= set(seen)


def test_what_precedes_a_close_is_handled(dial: Dial) -> None:
    sender = connect(dial())
    assert sender.sock
    sender.sock.sendall(
        ABNF.create_frame(send_frame(b"last"), ABNF.OPCODE_TEXT).format()
        + ABNF.create_frame((4000).to_bytes(2), ABNF.OPCODE_CLOSE).format()
    )
    assert close_status(sender) == 4000
    receiver = connect(dial())
    receiver.send(encode_frame("SUBSCRIBE", {"id": 1, "destination": "/queue/work"}))
    assert body_of(receiver.recv_data()[1]) == b"last"


def test_a_body_over_the_limit_gets_an_error_frame(dial: Dial) -> None:
    client = connect(dial())
    client.send_binary(send_frame(bytes(2 * BODY_MAX_BYTES)))
    assert b"message:frame too large\n" in client.recv_data()[1]
    assert close_status(client) == 1000


def test_text_that_is_not_utf8_is_refused(server: StoatMQ, dial: Dial) -> None:
    client = connect(dial())
    client.send(send_frame(b"\xff"))
    assert close_status(client) == 1007
    server.wait_for_log("send it as binary")


def test_a_stop_says_going_away(server: StoatMQ, dial: Dial) -> None:
    client = connect(dial())
    server.stop()
    assert client.recv_data()[1].startswith(b"ERROR\n")
    assert close_status(client) == 1001


def test_a_stalled_page_is_passed_over_and_then_served(server: StoatMQ, dial: Dial) -> None:
    count, size = 500, 100 * KIB
    stalled = subscribe(connect(dial()))
    publisher = server.connect().channel(confirm=True)
    publisher.fill("work", (sized_body(number, size) for number in range(count)))
    publisher.wait_for_confirms()
    assert publisher.inspect("work").message_count > count // 2
    for number in range(count):
        check_body(body_of(stalled.recv_data()[1]), number, size)


def test_only_trusted_pages_can_be_guest(dial: Dial) -> None:
    connect(dial(suppress_origin=True))
    connect(dial(origin="http://localhost:3000"))
    connect(dial(origin=LISTED_ORIGIN))
    foreign = dial(origin="https://elsewhere.example")
    foreign.send(encode_frame("CONNECT", {"login": "guest", "passcode": "guest"}))
    assert foreign.recv_data()[1].startswith(b"ERROR\n")
