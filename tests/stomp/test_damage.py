"""Random damage to a conversation ends that connection at worst."""

import contextlib
import random
import socket

import pytest

from tests.harness.errors import Disconnected
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient, StompError
from tests.harness.stomp_frames import encode_frame
from tests.stomp.steps import END

pytestmark = [pytest.mark.stoatmq_only, pytest.mark.threads]

SPLINTERS = [b"\0", b"\n", b"\r\n", b":", b"\\", b"/", b"%", b"#", b"\xff", b"-", b"9" * 25]
CONVERSATION: list[tuple[str, dict[str, object]]] = [
    ("SUBSCRIBE", {"destination": "/queue/a", "id": 1, "ack": "client", "prefetch-count": 3}),
    ("SUBSCRIBE", {"destination": "/topic/a/>", "id": 2, "selector": "n > 1 OR s LIKE 'a%'"}),
    ("SUBSCRIBE", {"destination": "/store/a", "id": 3, "group": "g", "start-from": "sequence:2"}),
    ("SUBSCRIBE", {"destination": "/topic/a.b", "id": 4, "durable": True, "auto-delete": False}),
    ("SUBSCRIBE", {"destination": "/query/a", "id": 5, "ack": "client-individual"}),
    ("SUBSCRIBE", {"destination": "/reply/a", "id": 6}),
    ("SEND", {"destination": "/queue/a", "priority": 3, "timestamp": 17, "receipt": "a:b"}),
    ("SEND", {"destination": "/exchange/amq.topic/a.b", "n": 2, "content-length": 4}),
    ("BEGIN", {"transaction": "t"}),
    ("SEND", {"destination": "/store/a", "transaction": "t"}),
    ("SEND", {"destination": "/query/a", "reply-to": "/reply/a", "timeout": 1}),
    ("SEND", {"destination": "/command/a", "reply-to": "/temp-queue/a", "transaction": "t"}),
    ("COMMIT", {"transaction": "t", "receipt": 2}),
    ("UNSUBSCRIBE", {"id": 4, "durable": True, "auto-delete": False}),
    ("UNSUBSCRIBE", {"id": 6}),
    ("DISCONNECT", {"receipt": 3}),
]
HEADERS = [header for _, headers in CONVERSATION for header in headers.items()]


def encode(frames: list[tuple[str, dict[str, object]]]) -> bytes:
    return b"".join(
        encode_frame(command, headers, b"body" if command == "SEND" else b"")
        for command, headers in frames
    )


def damage_bytes(rng: random.Random) -> bytes:
    data = bytearray(encode(CONVERSATION))
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 1, 10])] = rng.choice(
            [*SPLINTERS, rng.randbytes(2), b""]
        )
    return bytes(data[: rng.choice([None, rng.randrange(len(data))])])


def damage_frames(rng: random.Random) -> bytes:
    frames = [(command, dict(headers)) for command, headers in CONVERSATION if rng.random() < 0.95]
    for _ in range(rng.randint(1, 4)):
        rng.choice(frames)[1].update([rng.choice(HEADERS)])
    frames.insert(rng.randrange(len(frames)), frames.pop(rng.randrange(len(frames))))
    return encode(frames)


def play(client: StompClient, data: bytes) -> StompError | None:
    """Every frame that comes back must be well formed, and the broker must hang up."""
    client.write(data)
    client.socket.shutdown(socket.SHUT_WR)
    try:
        with contextlib.suppress(Disconnected):
            client.wait_for_close()
    except StompError as error:
        return error
    finally:
        client.drop()
    return None


def test_damaged_conversations(stoatmq: StoatMQ, seed: int, version: str) -> None:
    rng = random.Random(f"{seed} {version}")
    bystander = stoatmq.connect_stomp()
    bystander.subscribe("/queue/bystander")
    assert play(stoatmq.connect_stomp(), encode(CONVERSATION)) is None
    for _ in range(200):
        play(stoatmq.connect_stomp(version), rng.choice([damage_bytes, damage_frames])(rng))
    bystander.send("/queue/bystander", END)
    assert bystander.message().body == END
    stoatmq.restart(kill=True)
    stoatmq.connect_stomp().round_trip()


def test_noise_instead_of_connect(stoatmq: StoatMQ, seed: int) -> None:
    rng = random.Random(seed)
    others = [b"AMQP\0\0\x09\x01", b"GET / HTTP/1.1\r\nHost: a\r\n\r\n", b"\x16\x03\x01\x02\0\x01"]
    for data in others + [rng.randbytes(rng.randrange(20_000)) for _ in range(100)]:
        play(stoatmq.dial_stomp(), data)
    stoatmq.connect_stomp().round_trip()
