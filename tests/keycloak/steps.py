"""What the tests of this folder do to a broker, and ask of it."""

import base64
import http.client
import json
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

from tests.harness.admin_api import get_json, route_status
from tests.harness.channel import PERSISTENT
from tests.harness.frames import Method
from tests.harness.ports import LOOPBACK
from tests.harness.stoatmq import StoatMQ, merge_settings
from tests.harness.waiting import PATIENCE_S, wait_until
from tests.keycloak.mock_keycloak import SECRET, MockKeycloak

Start = Callable[..., StoatMQ]
Status = dict[str, Any]

EXCHANGE = "stoatmq.keycloak"
WEBHOOK = "/api/keycloak/events"
TAP = "tap"
QUEUE = "stoatmq.route.r"
TAKEN = (200, '{"taken":true}')
REPEAT = (200, '{"taken":false}')
# A loopback address that the test certificates don't name.
OTHER_LOOPBACK = "127.0.0.2"


def compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def logged(server: StoatMQ, level: str | None = None) -> list[str]:
    """The messages of the latest run."""
    lines = [json.loads(line) for line in server.log.split("\n")[:-1]]
    return [line["message"] for line in lines if level in {None, line["level"]}]


def wait_for_errors(server: StoatMQ, *wanted: str) -> None:
    """Requires just these in the log, which is written a little after the events."""
    wait_until(lambda: len(logged(server, "error")) >= len(wanted), f"the log to have {wanted}")
    assert logged(server, "error") == list(wanted)


def wait_for_fields(read: Callable[[], Status], wanted: Status) -> Status:
    status: Status = {}

    def has_them() -> bool:
        status.update(read())
        return all(status.get(name) == value for name, value in wanted.items())

    try:
        wait_until(has_them, str(wanted))
    except TimeoutError as error:
        raise AssertionError(f"{error}, but it is {status}") from None
    return status


# The exchange


def add_tap(server: StoatMQ, queue: str = TAP, vhost: str = "/", **arguments: Any) -> None:
    """Binds a durable queue that gets every event."""
    channel = server.connect(vhost=vhost).channel()
    channel.declare_queue(queue, durable=True, arguments=arguments)
    channel.bind(queue, EXCHANGE, "#")
    channel.connection.close()


def drain(server: StoatMQ, queue: str = TAP, vhost: str = "/") -> list[Method]:
    channel = server.connect(vhost=vhost).channel()
    count = channel.inspect(queue).message_count
    channel.consume(queue, no_ack=True)
    messages = channel.deliveries(count)
    messages += [method for method in channel.inbox if method.name == "basic.deliver"]
    channel.connection.close()
    return messages


def ids_in(bodies: Iterable[bytes]) -> list[str]:
    return [json.loads(body)["id"] for body in bodies]


def drain_ids(server: StoatMQ, queue: str = TAP, vhost: str = "/") -> list[str]:
    return ids_in(message.body for message in drain(server, queue, vhost))


# Polling


def polling(keycloak: MockKeycloak, **settings: Any) -> dict[str, Any]:
    usual = {"url": keycloak.url, "client_secret": SECRET, "poll_interval": "10ms"}
    chosen = usual | {"realms": ["shop"]} | settings
    return {key: value for key, value in chosen.items() if value is not None}


def wait_for_keycloak(server: StoatMQ, **wanted: Any) -> Status:
    return wait_for_fields(lambda: get_json(server, "/api/keycloak"), wanted)


def wait_for_feed(
    server: StoatMQ, realm: str = "shop", kind: str = "USER_EVENT", **wanted: Any
) -> Status:
    def read() -> Status:
        feeds = get_json(server, "/api/keycloak")["feeds"]
        return next((feed for feed in feeds if (feed["realm"], feed["kind"]) == (realm, kind)), {})

    return wait_for_fields(read, {"realm": realm} | wanted)


# The admin port


def basic(name: str = "guest", password: str = "guest") -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def call(
    server: StoatMQ, target: str, body: bytes | None, headers: dict[str, str]
) -> tuple[int, str]:
    client = http.client.HTTPConnection(server.host, server.http_port, timeout=PATIENCE_S)
    with closing(client):
        client.request("GET" if body is None else "POST", target, body, headers)
        response = client.getresponse()
        return response.status, response.read().decode().removesuffix("\n")


def post(
    server: StoatMQ, body: Any, query: str = "", headers: dict[str, str] | None = None
) -> tuple[int, str]:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return call(server, WEBHOOK + query, data, basic() if headers is None else headers)


def event(name: str, realm: str = "shop", **fields: Any) -> dict[str, Any]:
    """`name` is its id."""
    return {"id": name, "type": "LOGIN", "realmName": realm} | fields


def post_all(server: StoatMQ, *events: dict[str, Any]) -> None:
    for each in events:
        assert post(server, each) == TAKEN


# Routes


def route(port: int, others: dict[str, Any] | None = None, **destination: Any) -> dict[str, Any]:
    """Keywords are keys of its `destination`, and `others` has the rest."""
    usual = {"kind": "stomp", "host": LOOPBACK, "port": port, "destination": "/queue/out"}
    return merge_settings({"destination": usual | destination}, others or {})


def fill(server: StoatMQ, bodies: Iterable[bytes], queue: str = QUEUE, **properties: Any) -> None:
    """A route's own queue takes publishes like any other."""
    channel = server.connect().channel(confirm=True)
    channel.fill(queue, bodies, **({"delivery_mode": PERSISTENT} | properties))
    channel.wait_for_confirms()
    channel.connection.close()


def wait_for_route(server: StoatMQ, route_name: str = "r", /, **wanted: Any) -> Status:
    return wait_for_fields(lambda: route_status(server, route_name), wanted)
