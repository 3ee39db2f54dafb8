"""Who gets in: by password, by certificate and without a name, in each protocol."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
from pathlib import Path
from typing import Any

import pika
import pytest

import stomp  # type: ignore[import-untyped]
from tests.harness.certificates import Authority
from tests.harness.errors import connection_error
from tests.harness.fields import encode_entries
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import wait_until
from tests.harness.websocket_client import WebSocketStompClient
from tests.server.test_tls import Secured

from .accounts import (
    PASSWORD,
    Start,
    basic,
    bcrypt_hash,
    connect,
    connect_stomp,
    events,
    plain,
    rights,
    start_with,
    user,
    wait_for_event,
    whoami,
)

pytestmark = pytest.mark.stoatmq_only

NO_LOGIN: dict[str, Any] = {"login": None, "passcode": None}
REFUSED = "Login was refused using authentication mechanism"
ACCENTED = "open sésame"
# Of ACCENTED. The last two are what RabbitMQ 4.2.5 stored for new users.
HASHES = {
    **{
        f"2{minor}": f"$2{minor}$04$abcdefghijklmnopqrstuuwaixMYNwI874/PoNNBe18s4jVjBOZni"
        for minor in "aby"
    },
    "sha256": "b9gwNHQQsjm3IG9nzB1L3as8E1CbI2Z7nVw+LsJhDm//EHyh",
    "sha512": "hAeYQElx1aIVSQQAj/bgYeGKL2tyxxj3iA0ThN9LYKzHlsKRmAP2vvrhv+H4A/ybcHgaMN8uYMtGxG0z"
    "utvs6SRRqpY=",
}


def hash_password(binary: Path, *arguments: str, given: bytes = b"") -> tuple[int, str, str]:
    command: list[str | Path] = [binary, "hash-password", *arguments]
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_each_form_of_hash_in_each_protocol(start_stoatmq: Start) -> None:
    users = [user(name, password_hash=HASHES[name], tags=["management"]) for name in HASHES]
    server = start_with(start_stoatmq, *users)
    for name, stored in HASHES.items():
        connect(server, name, ACCENTED)
        server.connect_stomp(login=name, passcode=ACCENTED)
        assert whoami(server, basic(name, ACCENTED))[0] == 200
        for wrong in ("", PASSWORD, ACCENTED + "x", ACCENTED[:-1], stored):
            with connection_error(403, text=REFUSED):
                connect(server, name, wrong)
            with (client := server.dial_stomp()).refused("Bad CONNECT", "Access refused for user"):
                client.handshake(login=name, passcode=wrong)
            assert whoami(server, basic(name, wrong))[0] == 401
    server.drop_connections()
    server.stop()
    assert not any(secret in server.log for secret in (ACCENTED, PASSWORD, *HASHES.values()))


def test_a_password_is_only_its_own_users(start_stoatmq: Start, binary: Path) -> None:
    """The hash that is checked for the other two, to take as long, is alice's."""
    alice = user("alice", password_hash=bcrypt_hash(binary))
    server = start_with(start_stoatmq, alice, user("keyless", password_hash=""))
    connect(server, "alice")
    causes = {"nobody": "there is no user", "Alice": "there is no user", "keyless": "no password"}
    for name, cause in causes.items():
        for password in (PASSWORD, ""):
            with connection_error(403, text=f"{REFUSED} PLAIN. For details see"):
                connect(server, name, password)
        assert cause in wait_for_event(server, "login_refused", user=name)["message"]
    with connection_error(403):
        connect(server, "alice", f"{PASSWORD}\0more")
    with connection_error(403):
        server.connect(response=b"keyless" + plain("alice"))
    table = encode_entries({"LOGIN": "alice", "PASSWORD": PASSWORD})
    server.connect(mechanism="AMQPLAIN", response=table)


def test_frames_wait_behind_a_login_even_if_the_client_has_said_all(
    start_stoatmq: Start, binary: Path
) -> None:
    users = [user(n, password_hash=bcrypt_hash(binary), tags=["management"]) for n in "ab"]
    server = start_with(start_stoatmq, *users)
    for passcode in ("wrong", PASSWORD):
        client = server.dial_stomp()
        client.write(
            client.encode("CONNECT", login="a", passcode=passcode)
            + client.encode("SEND", body=passcode.encode(), destination="/queue/q", receipt="r")
        )
        client.socket.shutdown(socket.SHUT_WR)
        assert (b"RECEIPT" in client.read_to_end()) == (passcode == PASSWORD)
    assert connect(server, "a").channel().drain_bodies("q") == [PASSWORD.encode()]

    request = "GET /api/whoami HTTP/1.1\r\nHost: h\r\nAuthorization: {}\r\n\r\n"
    with socket.create_connection((server.host, server.http_port)) as web:
        for password in ("wrong", PASSWORD, "wrong again"):
            web.sendall(request.format(basic("b", password)).encode())
        web.shutdown(socket.SHUT_WR)
        assert re.findall(rb"HTTP/1.1 (\d+)", web.makefile("rb").read()) == [b"401", b"200", b"401"]


def test_hash_password(start_stoatmq: Start, binary: Path) -> None:
    hashes = [
        hash_password(binary, PASSWORD)[1],
        hash_password(binary, "--cost=4", given=PASSWORD.encode())[1],
        hash_password(binary, "--cost=4", given=f"\ufeff{PASSWORD}\r\n".encode())[1],
    ]
    assert [each[:7] for each in hashes] == ["$2b$10$", "$2b$04$", "$2b$04$"]
    assert len(set(hashes)) == 3
    users = [user(str(n), password_hash=each.rstrip("\n")) for n, each in enumerate(hashes)]
    server = start_with(start_stoatmq, *users)
    for each in users:
        connect(server, each["username"])


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 1, "1 to 72 bytes"),
        (["x" * 73], 1, "1 to 72 bytes"),
        (["--cost=3", "x"], 64, "use 4 to 15"),
        (["--cost=16", "x"], 64, "use 4 to 15"),
        (["two", "words"], 64, "give one password"),
    ],
)
def test_hash_password_refuses(binary: Path, arguments: list[str], status: int, cause: str) -> None:
    result = hash_password(binary, *arguments)
    assert result[:2] == (status, "")
    assert cause in result[2]


def test_guest_is_an_administrator_until_there_are_users(start_stomp: Start) -> None:
    server = start_stomp()
    status, body = whoami(server, basic("guest", "guest"))
    assert (status, json.loads(body)) == (200, {"name": "guest", "tags": ["administrator"]})
    server.connect(vhost="other")

    server.configure(security={"users": []})
    server.drop_connections()
    server.restart()
    with connection_error(403):
        server.connect()
    with (client := server.dial_stomp()).refused("Bad CONNECT", "security.anonymous_user"):
        client.handshake(**NO_LOGIN)
    assert whoami(server, basic("guest", "guest"))[0] == 401


def test_a_configured_guest_is_like_any_user(start_stoatmq: Start) -> None:
    server = start_with(start_stoatmq, user("guest"))
    connect(server, "guest")
    with connection_error(403):
        server.connect()
    with (client := server.dial_stomp()).refused("Bad CONNECT", "nobody may connect"):
        client.handshake(**NO_LOGIN)


def test_the_anonymous_user(start_stoatmq: Start) -> None:
    visitor = user("visitor", rights(write=""), password_hash="", tags=["management"])
    server = start_with(start_stoatmq, visitor, user("bob"), security={"anonymous_user": "visitor"})
    assert server.dial().greet().mechanisms == "PLAIN AMQPLAIN ANONYMOUS"
    server.connect(mechanism="ANONYMOUS", response=b"bob").channel().declare_queue()
    assert wait_for_event(server, "login", protocol="AMQP")["user"] == "visitor"
    client = server.connect_stomp(**NO_LOGIN)
    with client.refused("access_refused", "for user 'visitor'"):
        client.send("/topic/t")
    with (client := server.dial_stomp()).refused("Bad CONNECT"):
        client.handshake(login="bob", passcode="wrong")
    assert whoami(server, None)[0] == 401

    for login in (NO_LOGIN, {"login": "bob", "passcode": PASSWORD}):
        page = WebSocketStompClient(server.websocket_url, origin="https://elsewhere.example")
        refusal = page.refused("Bad CONNECT", "stomp.ws_origins")
        with page.socket, refusal if login is NO_LOGIN else contextlib.nullcontext():
            page.handshake(**login)


def test_certificates(make_stoatmq: Start, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    users = [user("device", rights(write=""), password_hash=""), user("bob")]
    security = authority.security_settings(verify_clients=True)
    server = start_with(make_stoatmq, *users, security=security)
    secured = Secured(server, authority, authority.listener_settings(verify_clients=True))
    device, stranger = (authority.client_context(authority.issue(n)) for n in ("device", "nobody"))
    server.start()

    with secured.cleanup:
        assert secured.dial(device).greet().mechanisms == "PLAIN AMQPLAIN EXTERNAL"
        secured.connect(device, mechanism="EXTERNAL", response=b"bob")
        assert wait_for_event(server, "login")["user"] == "device"
        secured.connect(device, response=plain("bob"))
        with connection_error(403, text=f"{REFUSED} EXTERNAL"):
            secured.connect(stranger, mechanism="EXTERNAL", response=b"device")
    with connection_error(403, text="'EXTERNAL' needs a client certificate"):
        server.connect(mechanism="EXTERNAL", response=b"device")

    credentials = pika.credentials.ExternalCredentials()
    options = pika.SSLOptions(device, "localhost")
    pika.BlockingConnection(
        pika.ConnectionParameters(*secured.address, credentials=credentials, ssl_options=options)
    ).close()

    client = StompClient(server.host, server.stomp_tls_port, tls=device)
    client.handshake(**NO_LOGIN)
    with client.socket, client.refused("access_refused", "for user 'device'"):
        client.send("/topic/t")
    client = StompClient(server.host, server.stomp_tls_port, tls=stranger)
    with client.socket, client.refused("Bad CONNECT", "user 'nobody'"):
        client.handshake(**NO_LOGIN)


def test_certificates_on_the_admin_port(start_stoatmq: Start, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    admin = authority.listener_settings(verify_clients=True)
    server = start_with(start_stoatmq, user("device", tags=["monitoring"]), admin=admin)
    for name, headers, status in [
        ("device", {}, 200),
        ("device", {"Authorization": basic("device", "wrong")}, 401),
        ("nobody", {}, 401),
    ]:
        context = authority.client_context(authority.issue(name))
        web = http.client.HTTPSConnection(server.host, server.http_port, context=context)
        with contextlib.closing(web):
            web.request("GET", "/api/whoami", headers=headers)
            assert web.getresponse().status == status


def test_whoami(start_stoatmq: Start) -> None:
    tags = ["management", "policymaker", "monitoring", "administrator"]
    users = [user(tag, tags=[tag, 'a "b"']) for tag in [*tags, "impersonator"]]
    server = start_with(start_stoatmq, *users)
    for tag in tags:
        status, body = whoami(server, basic(tag))
        assert (status, json.loads(body)) == (200, {"name": tag, "tags": [tag, 'a "b"']})
    assert whoami(server, basic(tags[0]).replace("Basic ", "basic  "))[0] == 200

    status, body = whoami(server, basic("impersonator"))
    assert (status, json.loads(body)["reason"]) == (401, "Not management user")
    for header in (None, "", "Basic", "Basic !!!!", "Basic YWJj", "Bearer abc", basic("nobody")):
        status, body = whoami(server, header)
        assert (status, json.loads(body)["error"]) == (401, "not_authorized")


def test_pika(start_stoatmq: Start, binary: Path) -> None:
    alice = user("alice", rights(configure="^own"), password_hash=bcrypt_hash(binary))
    server = start_with(start_stoatmq, alice, vhosts=[{"name": "/"}, {"name": "other"}])

    def dial(password: str = PASSWORD, vhost: str = "/") -> Any:
        credentials = pika.PlainCredentials("alice", password)
        parameters = pika.ConnectionParameters(server.host, server.port, vhost, credentials)
        return pika.BlockingConnection(parameters)

    with pytest.raises(pika.exceptions.ProbableAuthenticationError):
        dial("wrong")
    with pytest.raises(pika.exceptions.ProbableAccessDeniedError):
        dial(vhost="other")
    with dial() as connection:
        channel = connection.channel()
        channel.queue_declare("own")
        channel.basic_publish("", "own", b"hello")
        assert channel.basic_get("own")[2] == b"hello"
        with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="403"):
            channel.queue_declare("foreign")


def test_stomp_py(start_stoatmq: Start, binary: Path) -> None:
    alice = user("alice", rights(configure="^own"), password_hash=bcrypt_hash(binary))
    server = start_with(start_stoatmq, alice)
    connection = stomp.Connection12([(server.host, server.stomp_port)])
    connection.connect("alice", PASSWORD, wait=True)
    connection.send("/queue/own", "hello")
    connection.send("/queue/foreign", "hello")
    wait_until(lambda: events(server, "access_refused", user="alice"), "the refusal")
    wait_until(lambda: not connection.is_connected(), "stomp.py to notice")
    reader = connect_stomp(server, "alice")
    reader.subscribe("/queue/own")
    assert reader.message().body == b"hello"

    with pytest.raises(stomp.exception.ConnectFailedException):
        stomp.Connection12([(server.host, server.stomp_port)]).connect("alice", "no", wait=True)
