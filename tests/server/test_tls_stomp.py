"""STOMP's TLS port, and the server-wide certificate."""

import contextlib
import os
import socket
import ssl
from collections.abc import Callable

import pytest

from tests.harness.bodies import KIB
from tests.harness.certificates import Authority
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.stomp_frames import encode_frame
from tests.server.test_startup import refusal_of

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture(scope="module")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("tls"))


def dial(server: StoatMQ, context: ssl.SSLContext) -> StompClient:
    return StompClient(server.host, server.stomp_tls_port, tls=context)


def test_data_wins_over_filename(
    start_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> None:
    files = {"cert": authority.server.cert, "key": authority.server.key}
    security = {key: {"data": path.read_text(), "filename": "none"} for key, path in files.items()}
    server = start_stoatmq(stomp={"enable": True}, security=security)
    assert f"stomp+ssl://{server.host}:{server.stomp_tls_port}" in server.wait_for_log("ready")
    client = dial(server, authority.client_context())
    client.handshake()
    client.disconnect()


def test_a_bad_key_is_named_but_not_shown(
    make_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> None:
    key = authority.issue("another").key.read_text()
    security = authority.security_settings() | {"key": {"data": key}}
    refusal = refusal_of(make_stoatmq(stomp={"enable": True}, security=security), os.EX_CONFIG)
    assert refusal.endswith("security.key.data: the key doesn't match the certificate\n")


def test_an_authority_makes_certificates_necessary(
    start_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> None:
    security = authority.security_settings(verify_clients=True)
    server = start_stoatmq(stomp={"enable": True}, security=security)
    client = dial(server, authority.client_context(authority.issue("guest")))
    client.handshake(login=None, passcode=None)
    client.disconnect()
    with pytest.raises(ssl.SSLError, match="certificate required"):
        dial(server, authority.client_context()).read_frame()


def test_a_refusal_at_accept_follows_the_handshake(
    start_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> None:
    security = authority.security_settings()
    server = start_stoatmq(stomp={"enable": True, "max_connections": 1}, security=security)
    with socket.create_connection((server.host, server.stomp_tls_port)):
        client = dial(server, authority.client_context())
        with client.refused("too many connections"):
            pass
        client.drop()


def test_all_that_precedes_close_notify_is_handled(
    start_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> None:
    count = 2000
    server = start_stoatmq(stomp={"enable": True}, security=authority.security_settings())
    client = dial(server, authority.client_context())
    client.handshake()
    client.write(encode_frame("SEND", {"destination": "/queue/work"}, b"x" * 20 * KIB) * count)
    assert isinstance(client.socket, ssl.SSLSocket)
    with contextlib.closing(client.socket.unwrap()):
        server.connect().channel().wait_for_ready("work", count)
