"""The HTTP ports, and which ports STOMP's settings open."""

import http.client
import socket
from collections.abc import Callable

import pytest

from tests.harness.bodies import KIB
from tests.harness.ports import is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.server.test_startup import refusal_of

pytestmark = pytest.mark.stoatmq_only

GET = b"GET / HTTP/1.1\r\nHost: here\r\n"


@pytest.fixture
def server(start_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stoatmq(stomp={"enable": True})


def dial(server: StoatMQ) -> socket.socket:
    return socket.create_connection((server.host, server.http_port), PATIENCE_S)


def all_answers_to(server: StoatMQ, request: bytes) -> bytes:
    with dial(server) as client:
        client.sendall(request)
        return client.makefile("rb").read()


def test_one_connection_serves_many_requests(server: StoatMQ) -> None:
    h2c = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    client = http.client.HTTPConnection(server.host, server.http_port, PATIENCE_S)
    client.connect()
    first_socket = client.sock
    for method, path, body, headers, status in [
        ("GET", "/", None, {}, 200),
        ("HEAD", "/", None, {}, 200),
        ("HEAD", "/none", None, {}, 404),
        ("GET", "/ws/more", None, h2c, 404),
        ("POST", "/none", b"sized", h2c, 404),
        ("POST", "/ws", iter([b"in", b"chunks"]), {}, 405),
        ("GET", "/ws?token=1", None, h2c, 426),
    ]:
        client.request(method, path, body, headers)
        response = client.getresponse()
        assert (response.version, response.status) == (11, status)
        assert bool(response.read()) == (method != "HEAD")
        assert client.sock is first_socket
    client.close()


def test_a_refusal_can_be_read_although_more_was_sent(server: StoatMQ) -> None:
    answer = all_answers_to(server, GET + b"Cookie: " + b"x" * (900 * KIB))
    assert answer.startswith(b"HTTP/1.1 431 ")
    server.wait_for_log("HTTP 431")


def test_a_client_that_does_not_read_is_not_read_from(server: StoatMQ) -> None:
    def flood(client: socket.socket) -> None:
        for _ in range(10_000):
            client.sendall((GET + b"\r\n") * 1000)

    with dial(server) as client:
        client.settimeout(1)
        with pytest.raises(TimeoutError):
            flood(client)
    assert all_answers_to(server, b"GET /none HTTP/1.0\r\n\r\n").startswith(b"HTTP/1.1 404 ")


def test_the_ready_line_has_every_address(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq(stomp={"enable": True})
    ws_port = server.settings["stomp"]["ws_port"] = server.reserve_port()
    server.start()
    host = server.host
    assert (
        f"amqp://{host}:{server.port}, stomp://{host}:{server.stomp_port}, "
        f"ws://{host}:{ws_port}/ws, ws://{host}:{server.http_port}/ws "
    ) in server.wait_for_log("ready")
    assert is_listening(ws_port)
    assert not is_listening(server.stomp_tls_port)
    server.wait_for_log("needs security.cert and security.key")


def test_nothing_serves_stomp_while_it_is_off(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq(stomp={"enable": True})
    ws_port = server.reserve_port()
    server.settings["stomp"] |= {"enable": False, "ws_port": ws_port}
    server.start()
    ports = [server.stomp_port, server.stomp_tls_port, ws_port]
    assert not any(map(is_listening, ports))
    assert "/ws" not in server.wait_for_log("ready")


def test_a_port_in_use_is_named_by_its_setting(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq(stomp={"enable": True})
    with socket.create_server((server.host, server.http_port)):
        assert "admin.port: can't listen on" in refusal_of(server)
