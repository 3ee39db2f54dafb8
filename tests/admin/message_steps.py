"""Steps that the tests of publish, get, peek and redrive share."""

import base64
import json
import socket
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.security.accounts import PASSWORD, basic, rights, salted_hash, start_with, user

Item = dict[str, Any]
Start = Callable[..., StoatMQ]


def dead_lettered_to(queue: str) -> dict[str, Any]:
    return {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}


def peek(api: Api, queue: str, **query: int) -> list[Item]:
    return list(api.get(f"{at('queues', '/', queue, 'messages')}?{urlencode(query)}")["items"])


def body_of(item: Item) -> bytes:
    payload: str = item["payload"]
    return base64.b64decode(payload) if item["payload_encoding"] == "base64" else payload.encode()


def payloads(items: Iterable[Item]) -> list[bytes]:
    return [body_of(item) for item in items]


def reject_all(channel: Channel, queue: str, count: int, dead: str) -> None:
    """Returns when they have arrived in the queue `dead`."""
    before = channel.inspect(dead).message_count
    tag = channel.consume(queue)
    last = channel.deliveries(count)[-1]
    channel.cancel(tag)
    channel.nack(last.delivery_tag, multiple=True)
    channel.wait_for_ready(dead, before + count)


def start_with_rights(start: Start, **patterns: str) -> tuple[StoatMQ, Api]:
    """The client is a manager's with only these rights. guest has all."""
    guest = user("guest", tags=["administrator"], password_hash=salted_hash("guest"))
    server = start_with(start, guest, user("limited", rights(**patterns), tags=["management"]))
    return server, Api(server, "limited", PASSWORD)


def post_without_reading(broker: Broker, path: str, body: Any) -> socket.socket:
    data = json.dumps(body)
    client = socket.create_connection((broker.host, broker.http_port), PATIENCE_S)
    head = f"POST {path} HTTP/1.1\r\nHost: {broker.host}\r\nContent-Length: {len(data)}\r\n"
    client.sendall(f"{head}Authorization: {basic('guest', 'guest')}\r\n\r\n{data}".encode())
    return client
