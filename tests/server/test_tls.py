"""TLS, under AMQP: certificates, failed handshakes, slow peers and the close."""

import contextlib
import os
import socket
import ssl
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pika
import pytest

from tests.harness import frames
from tests.harness.bodies import KIB, MIB, check_body, sized_body
from tests.harness.certificates import Authority
from tests.harness.client import Connection
from tests.harness.errors import Disconnected, connection_error
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import PATIENCE_S
from tests.server.test_startup import refusal_of

pytestmark = pytest.mark.stoatmq_only

MakeSecured = Callable[..., "Secured"]


class TlsConnection(Connection):
    """An end without close_notify raises `ssl.SSLError`."""

    def __init__(self, host: str, port: int, context: ssl.SSLContext) -> None:
        super().__init__(host, port)
        self._input.close()
        self.socket = context.wrap_socket(
            self.socket, server_hostname=host, suppress_ragged_eofs=False
        )
        self._input = self.socket.makefile("rb")


class Secured:
    """A broker with a TLS listener beside its plain one."""

    def __init__(self, server: StoatMQ, authority: Authority, keys: dict[str, Any]) -> None:
        self.server = server
        self.authority = authority
        self.address = (server.host, server.reserve_port())
        self.cleanup = contextlib.ExitStack()
        listener = {"name": "secure", "host": server.host, "port": self.address[1]}
        server.settings["listeners"].append(listener | keys)

    def dial(self, context: ssl.SSLContext | None = None) -> Connection:
        connection = TlsConnection(*self.address, context or self.authority.client_context())
        self.cleanup.callback(connection.drop)
        return connection

    def connect(self, context: ssl.SSLContext | None = None, **handshake: Any) -> Connection:
        connection = self.dial(context)
        connection.handshake(**handshake)
        return connection

    def open_socket(self) -> socket.socket:
        return self.cleanup.enter_context(socket.create_connection(self.address, PATIENCE_S))


class ManualClient:
    """Lets a test choose how records are cut, joined or spoilt."""

    def __init__(self, secured: Secured) -> None:
        self.socket = secured.open_socket()
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = secured.authority.client_context()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_hostname="localhost")

    def run(self, step: Callable[[], Any]) -> Any:
        """Sends a byte at a time."""
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return step()
            for byte in self.outgoing.read():
                self.socket.sendall(bytes([byte]))
            data = self.socket.recv(64 * KIB)
            assert data
            self.incoming.write(data)


@pytest.fixture(scope="module")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def make_secured(
    make_stoatmq: Callable[..., StoatMQ], authority: Authority
) -> Iterator[MakeSecured]:
    """Keywords are paths for the listener."""
    with contextlib.ExitStack() as cleanup:

        def make(*, start: bool = True, **paths: Path) -> Secured:
            keys = authority.listener_settings() | {key: str(path) for key, path in paths.items()}
            made = Secured(make_stoatmq(), authority, keys)
            cleanup.enter_context(made.cleanup)
            if start:
                made.server.start()
            return made

        yield make


@pytest.fixture
def secured(make_secured: MakeSecured) -> Secured:
    return make_secured()


def test_pika(secured: Secured, authority: Authority) -> None:
    options = pika.SSLOptions(authority.client_context(), "localhost")
    parameters = pika.ConnectionParameters(*secured.address, ssl_options=options)
    with pika.BlockingConnection(parameters) as connection:
        channel = connection.channel()
        channel.queue_declare("work")
        channel.confirm_delivery()
        channel.basic_publish("", "work", b"secret")
        assert channel.basic_get("work", auto_ack=True)[2] == b"secret"
    assert "amqps://{}:{}".format(*secured.address) in secured.server.wait_for_log("ready")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_bodies_of_any_size_and_an_orderly_close(
    secured: Secured, authority: Authority, version: ssl.TLSVersion
) -> None:
    context = authority.client_context()
    context.minimum_version = context.maximum_version = version
    channel = secured.connect(context).channel()
    queue = channel.declare_queue()
    sizes = [100, 16 * KIB - 1, 16 * KIB, 16 * KIB + 1, 300 * KIB, 9 * MIB, 100]
    channel.fill(queue, (sized_body(number, size) for number, size in enumerate(sizes)))
    channel.consume(queue, no_ack=True)
    for number, size in enumerate(sizes):
        check_body(channel.delivery().body, number, size)
    channel.connection.control.call("connection.close", reply_code=200)
    assert channel.connection.read_to_end() == b""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_1_is_refused(secured: Secured, authority: Authority) -> None:
    context = authority.client_context()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="alert protocol version"):
        secured.dial(context)
    secured.server.wait_for_log("the TLS handshake failed: unsupported protocol")


@pytest.mark.parametrize("greeting", [frames.PROTOCOL_HEADER, b"GET / HTTP/1.1\r\n\r\n"])
def test_a_client_that_forgot_tls(secured: Secured, greeting: bytes) -> None:
    plain = secured.open_socket()
    plain.sendall(greeting)
    assert b"AMQP" not in plain.makefile("rb").read()
    secured.server.wait_for_log("the client doesn't speak TLS")


def test_a_client_that_distrusts_us(secured: Secured) -> None:
    with pytest.raises(ssl.SSLCertVerificationError):
        secured.dial(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    secured.server.wait_for_log("the TLS handshake failed: tlsv1 alert unknown ca")


def test_an_unfinished_handshake_is_logged_but_a_probe_is_not(secured: Secured) -> None:
    secured.open_socket().close()
    with secured.open_socket() as quitter:
        quitter.sendall(b"\x16\x03\x01")
    secured.server.wait_for_log("left it unfinished")
    secured.server.stop()
    assert secured.server.log.count("TLS") == 1


def test_a_stalled_handshake_times_out(secured: Secured) -> None:
    stalled = secured.open_socket()
    stalled.sendall(b"\x16\x03\x01")
    assert stalled.recv(1) == b""
    secured.server.wait_for_log("no handshake within")


def test_records_that_come_byte_by_byte(secured: Secured) -> None:
    client = ManualClient(secured)
    client.run(client.tls.do_handshake)
    client.tls.write(frames.PROTOCOL_HEADER)
    assert b"StoatMQ" in client.run(lambda: client.tls.read(64 * KIB))


def test_a_damaged_record_ends_the_connection(secured: Secured) -> None:
    client = ManualClient(secured)
    client.run(client.tls.do_handshake)
    client.tls.write(frames.PROTOCOL_HEADER)
    records = bytearray(client.outgoing.read())
    records[-1] ^= 1
    client.socket.sendall(records)
    with pytest.raises(ssl.SSLError, match="bad record mac"):
        client.run(client.tls.read)
    secured.server.wait_for_log("TLS failed: decryption failed")


def test_a_stop_says_goodbye(secured: Secured) -> None:
    connection = secured.connect()
    secured.open_socket().sendall(b"\x16\x03\x01")
    secured.server.stop()
    with connection_error(320):
        connection.wait_for_close()


def test_heartbeats_go_out(secured: Secured) -> None:
    connection = secured.connect(heartbeat=1)
    assert connection.read_frame()[0] == frames.HEARTBEAT


def test_a_stalled_consumer_is_passed_over_and_then_served(secured: Secured) -> None:
    count, size = 500, 100 * KIB
    stalled, publisher = secured.connect().channel(), secured.connect().channel(confirm=True)
    queue = stalled.declare_queue()
    stalled.consume(queue, no_ack=True)
    publisher.fill(queue, (sized_body(number, size) for number in range(count)))
    publisher.wait_for_confirms()
    assert publisher.inspect(queue).message_count > count // 2
    for number in range(count):
        check_body(stalled.delivery().body, number, size)


@pytest.mark.measures_memory
def test_idle_connections_keep_no_buffers(secured: Secured, authority: Authority) -> None:
    count = 200
    context = authority.client_context()
    queue = secured.connect(context).channel().declare_queue()
    before = secured.server.rss_bytes()
    for _ in range(count):
        channel = secured.connect(context).channel()
        channel.publish("", queue, bytes(200 * KIB))
        channel.get(queue, no_ack=True)
    assert (secured.server.rss_bytes() - before) / count < 40 * KIB


def test_client_certificates(
    make_secured: MakeSecured, authority: Authority, tmp_path: Path
) -> None:
    secured = make_secured(client_ca_path=authority.cert)
    secured.connect(authority.client_context(authority.issue("alice"))).channel().round_trip()
    for identity, cause in [
        (None, "peer did not return a certificate"),
        (Authority(tmp_path, "Other").issue("alice"), "certificate is refused: unable to get"),
    ]:
        with pytest.raises((ssl.SSLError, Disconnected)):
            secured.connect(authority.client_context(identity))
        secured.server.wait_for_log(cause)


def test_intermediate_authorities(
    make_secured: MakeSecured, authority: Authority, tmp_path: Path
) -> None:
    branch = Authority(tmp_path, "Branch", parent=authority)
    chain = tmp_path / "chain.pem"
    chain.write_text(branch.server.cert.read_text() + branch.cert.read_text())
    secured = make_secured(cert_path=chain, key_path=branch.server.key, client_ca_path=branch.cert)
    secured.connect(authority.client_context(branch.issue("alice")))
    with pytest.raises((ssl.SSLError, Disconnected)):
        secured.connect(authority.client_context(authority.issue("bob")))


def test_one_file_from_windows_holds_both_certificate_and_key(
    make_secured: MakeSecured, authority: Authority, tmp_path: Path
) -> None:
    both = tmp_path / "both.pem"
    text = authority.server.cert.read_text() + authority.server.key.read_text()
    both.write_text(text, encoding="utf-8-sig", newline="\r\n")
    make_secured(cert_path=both, key_path=both).connect()


@pytest.fixture(scope="module")
def bad_files(authority: Authority, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("bad")
    good = authority.server.cert.read_text()
    (folder / "empty").touch()
    (folder / "folder").mkdir()
    (folder / "huge").write_bytes(bytes(5 * MIB))
    (folder / "cut").write_text(good + good[:200])
    (folder / "another").write_text(authority.issue("another").key.read_text())
    encrypt = ["openssl", "pkey", "-aes128", "-passout", "pass:secret", "-in"]
    subprocess.run([*encrypt, authority.server.key, "-out", folder / "encrypted"], check=True)
    return folder


@pytest.mark.parametrize(
    ("setting", "name", "cause"),
    [
        ("cert_path", "missing", "no such file"),
        ("cert_path", "folder", "directory"),
        ("cert_path", "empty", "no certificate"),
        ("cert_path", "huge", "larger than"),
        ("cert_path", "cut", "certificate 2 is damaged"),
        ("key_path", "cut", "no private key"),
        ("key_path", "another", "doesn't match"),
        ("key_path", "encrypted", "passphrase"),
        ("client_ca_path", "another", "no certificate"),
    ],
)
def test_a_bad_file_stops_the_start(
    make_secured: MakeSecured, bad_files: Path, setting: str, name: str, cause: str
) -> None:
    server = make_secured(start=False, **{setting: bad_files / name}).server
    refusal = refusal_of(server, os.EX_CONFIG)
    assert f"listener 'secure': {setting} ({bad_files / name})" in refusal
    assert cause in refusal.lower()
    assert not server.data_dir.exists()
