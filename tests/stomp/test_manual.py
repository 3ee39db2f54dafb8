"""The conversations in docs/stomp.md."""

import re
import shlex

import pytest

from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient

pytestmark = pytest.mark.stoatmq_only

MANUAL = (REPOSITORY / "docs" / "stomp.md").read_text()
CONVERSATIONS = re.findall(r"^```stomp\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


def send(client: StompClient, command: str, headers: dict[str, str], body: bytes) -> None:
    """Where the page shows no answer, a receipt keeps the clients in step."""
    is_answered = command == "CONNECT" or "receipt" in headers
    (client.post if is_answered else client.call)(command, headers, body)


@pytest.mark.parametrize("conversation", CONVERSATIONS, ids=range(len(CONVERSATIONS)))
def test_a_conversation(stoatmq: StoatMQ, conversation: str) -> None:
    clients: dict[str, StompClient] = {}
    chosen: dict[str, str] = {}
    for line in conversation.splitlines():
        head, _, body = line.partition(" | ")
        who, direction, command, *words = shlex.split(head)
        headers = dict(word.split(":", 1) for word in words)
        if who not in clients:
            clients[who] = stoatmq.dial_stomp() if command == "CONNECT" else stoatmq.connect_stomp()
        client = clients[who]
        if direction == ">":
            send(client, command, {k: chosen.get(v, v) for k, v in headers.items()}, body.encode())
            continue
        frame = client.inbox.popleft() if client.inbox else client.read_frame()
        assert (frame.command, frame.body) == (command, body.encode()), line
        for name, value in headers.items():
            wanted = chosen.setdefault(value, frame[name]) if value.startswith("$") else value
            assert frame[name] == wanted, line


def test_the_manual_has_conversations() -> None:
    assert CONVERSATIONS
