"""TLS on every kind of port, its renewal, and the ports for administration and metrics."""

import base64
import http.client
import shutil
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import pytest
import websocket

from tests.configuration.steps import NO_MEMORY, REFUSED, Make, hang_up, reload
from tests.harness.certificates import Authority, Identity
from tests.harness.ports import LOOPBACK, is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import PATIENCE_S
from tests.server.test_tls import TlsConnection

pytestmark = pytest.mark.stoatmq_only

GUEST = {"Authorization": "Basic " + base64.b64encode(b"guest:guest").decode()}

# Each client opens a connection, and returns a function that uses it.
Use = Callable[[], object]


def open_amqp(port: int, context: ssl.SSLContext, cleanup: ExitStack) -> Use:
    connection = TlsConnection(LOOPBACK, port, context)
    cleanup.callback(connection.drop)
    connection.handshake()
    return connection.channel


def open_stomp(port: int, context: ssl.SSLContext, cleanup: ExitStack) -> Use:
    client = StompClient(LOOPBACK, port, tls=context)
    cleanup.callback(client.drop)
    client.handshake()
    return client.round_trip


def open_websocket(port: int, context: ssl.SSLContext, cleanup: ExitStack) -> Use:
    plain = cleanup.enter_context(socket.create_connection((LOOPBACK, port), PATIENCE_S))
    secure = cleanup.enter_context(context.wrap_socket(plain, server_hostname=LOOPBACK))
    web = websocket.create_connection(f"wss://{LOOPBACK}:{port}/ws", socket=secure)
    web.send("CONNECT\nlogin:guest\npasscode:guest\n\n\0")
    assert web.recv_data()[1].startswith(b"CONNECTED")

    def use() -> None:
        web.send("SEND\ndestination:/topic/news\nreceipt:1\n\n\0")
        assert web.recv_data()[1].startswith(b"RECEIPT")

    return use


def get(client: http.client.HTTPConnection, path: str) -> tuple[int, str]:
    client.request("GET", path, headers=GUEST)
    response = client.getresponse()
    return response.status, response.read().decode()


def open_http(path: str) -> Callable[[int, ssl.SSLContext, ExitStack], Use]:
    def open_client(port: int, context: ssl.SSLContext, cleanup: ExitStack) -> Use:
        client = http.client.HTTPSConnection(LOOPBACK, port, timeout=PATIENCE_S, context=context)
        cleanup.callback(client.close)

        def use() -> None:
            assert get(client, path)[0] == 200

        use()
        return use

    return open_client


CLIENTS = {
    "listener": open_amqp,
    "stomp": open_stomp,
    "websocket": open_websocket,
    "admin": open_http("/api/whoami"),
    "admin's websocket": open_websocket,
    "metrics": open_http("/metrics"),
}


class Fortress:
    """A broker with TLS on every kind of port, all from the same two files."""

    def __init__(self, server: StoatMQ, cleanup: ExitStack) -> None:
        self.server = server
        self.cleanup = cleanup
        self.files = Identity(server.directory / "cert.pem", server.directory / "key.pem")
        self.ports = {kind: server.reserve_port() for kind in ("listener", "websocket", "metrics")}
        self.ports["stomp"] = server.stomp_tls_port
        self.ports["admin"] = self.ports["admin's websocket"] = server.http_port
        paths = {"cert_path": "cert.pem", "key_path": "key.pem"}
        secure = {"name": "secure", "host": LOOPBACK, "port": self.ports["listener"], "tls": True}
        server.configure(
            listeners=[*server.settings["listeners"], secure | paths],
            stomp={"ws_port": self.ports["websocket"], "ws_tls": True},
            admin={"tls": True},
            metrics={"prometheus_listen": f"{LOOPBACK}:{self.ports['metrics']}", "tls": True},
            security={"cert": {"filename": "cert.pem"}, "key": {"filename": "key.pem"}},
        )

    def install(self, identity: Identity) -> None:
        shutil.copy(identity.cert, self.files.cert)
        shutil.copy(identity.key, self.files.key)

    def open(self, kind: str, context: ssl.SSLContext) -> Use:
        return CLIENTS[kind](self.ports[kind], context, self.cleanup)

    def open_all(self, context: ssl.SSLContext) -> list[Use]:
        return [self.open(kind, context) for kind in CLIENTS]

    def expect_alert(self, kind: str, context: ssl.SSLContext, alert: str) -> None:
        """Sends nothing after the handshake, so that no reset overtakes the alert."""
        with (
            socket.create_connection((LOOPBACK, self.ports[kind]), PATIENCE_S) as plain,
            pytest.raises(ssl.SSLError, match=alert),
            context.wrap_socket(plain, server_hostname=LOOPBACK) as secure,
        ):
            secure.recv(1)


@pytest.fixture
def fortress(make_stoatmq: Make, authority: Authority) -> Iterator[Fortress]:
    with ExitStack() as cleanup:
        made = Fortress(make_stoatmq(stomp={"enable": True}), cleanup)
        made.install(authority.server)
        made.server.start()
        yield made


def own_files(identity: Identity) -> dict[str, Any]:
    return {"cert_path": str(identity.cert), "key_path": str(identity.key)}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_port_needs_tls_1_2(fortress: Fortress, authority: Authority) -> None:
    context = authority.client_context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    fortress.open_all(context)
    context = authority.client_context()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    for kind in CLIENTS:
        fortress.expect_alert(kind, context, "alert protocol version")
    ready = fortress.server.wait_for_log("ready")
    assert [ready.count(f" {scheme}://") for scheme in ("amqps", "wss", "https")] == [1, 2, 1]


@pytest.mark.threads
def test_a_renewal_reaches_every_port_and_drops_nobody(
    fortress: Fortress, authority: Authority, successor: Authority
) -> None:
    uses = fortress.open_all(authority.client_context())
    shutil.copy(successor.server.cert, fortress.files.cert)
    assert "the key doesn't match" in hang_up(fortress.server, REFUSED)
    uses += fortress.open_all(authority.client_context())

    fortress.install(successor.server)
    assert "restart" not in hang_up(fortress.server)
    uses += fortress.open_all(successor.client_context())
    for use in uses:
        use()


def test_one_bad_certificate_keeps_the_good_ones_out(
    fortress: Fortress, authority: Authority, successor: Authority
) -> None:
    fortress.install(successor.server)
    log = reload(fortress.server, REFUSED, admin={"cert_path": "gone", "key_path": "key.pem"})
    assert "admin.tls: cert_path (gone)" in log
    fortress.open_all(authority.client_context())


def test_a_reload_can_ask_for_client_certificates(fortress: Fortress, authority: Authority) -> None:
    server = fortress.server
    server.settings["listeners"][1]["client_ca_path"] = str(authority.cert)
    reload(server, security={"ca": {"filename": str(authority.cert)}})
    for kind in CLIENTS:
        fortress.expect_alert(kind, authority.client_context(), "certificate required")
    fortress.open_all(authority.client_context(authority.issue("guest")))


def test_the_admin_port_may_have_files_of_its_own(
    fortress: Fortress, authority: Authority, successor: Authority
) -> None:
    reload(fortress.server, admin={"client_ca_path": str(successor.cert)})
    fortress.expect_alert("admin", authority.client_context(), "certificate required")
    fortress.open("admin", authority.client_context(successor.server))

    reload(fortress.server, admin=own_files(successor.server) | {"client_ca_path": ""})
    fortress.open("admin", successor.client_context())
    fortress.open("metrics", authority.client_context())


def test_certificates_from_kubemqs_variables(make_stoatmq: Make, authority: Authority) -> None:
    server = make_stoatmq(stomp={"enable": True})
    server.environment = {
        "SECURITY_CERT_FILENAME": str(authority.server.cert),
        "SECURITY_KEY_DATA": authority.server.key.read_text(),
        "SECURITY_CA_DATA": authority.cert.read_text(),
    }
    server.start()
    with ExitStack() as cleanup:
        open_stomp(server.stomp_tls_port, authority.client_context(authority.server), cleanup)
    with pytest.raises(ssl.SSLError, match="certificate required"):
        StompClient(LOOPBACK, server.stomp_tls_port, tls=authority.client_context()).read_frame()


def test_the_network_form_of_a_listener(make_stoatmq: Make, authority: Authority) -> None:
    server = make_stoatmq()
    del server.settings["listeners"]
    port = server.reserve_port()
    tls = own_files(authority.server) | {"port": port, "client_ca_path": str(authority.cert)}
    server.configure(network={"bind": LOOPBACK, "port": server.port, "tls": tls})
    server.start()
    server.connect()
    with ExitStack() as cleanup:
        open_amqp(port, authority.client_context(authority.server), cleanup)
    with pytest.raises(ssl.SSLError, match="certificate required"):
        StompClient(LOOPBACK, port, tls=authority.client_context()).read_frame()


def listening_addresses(server: StoatMQ) -> set[tuple[str, int]]:
    """Of the broker's own sockets, as the kernel lists them."""
    links = set()
    for link in Path(f"/proc/{server.pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # the store opens and closes files meanwhile
            links.add(str(link.readlink()))
    rows = map(str.split, Path(f"/proc/{server.pid}/net/tcp").read_text().splitlines()[1:])
    bound = (row[1].split(":") for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links)
    return {(socket.inet_ntoa(bytes.fromhex(host)[::-1]), int(port, 16)) for host, port in bound}


def test_only_the_amqp_port_is_open_by_default(stoatmq: StoatMQ) -> None:
    assert listening_addresses(stoatmq) == {(LOOPBACK, stoatmq.port)}


def test_each_port_is_bound_to_its_address(fortress: Fortress) -> None:
    ports = {fortress.server.port, fortress.server.stomp_port, *fortress.ports.values()}
    assert listening_addresses(fortress.server) == {(LOOPBACK, port) for port in ports}


def test_the_admin_port_without_stomp(make_stoatmq: Make) -> None:
    server = make_stoatmq()
    server.configure(admin={"bind": LOOPBACK, "port": server.http_port})
    server.start()
    with closing(http.client.HTTPConnection(LOOPBACK, server.http_port, PATIENCE_S)) as client:
        assert get(client, "/api/whoami") == (200, '{"name":"guest","tags":["administrator"]}')
        assert get(client, "/ws")[0] == get(client, "/metrics")[0] == 404
    assert not is_listening(server.stomp_port)


def test_metrics(make_stoatmq: Make) -> None:
    server = make_stoatmq()
    server.configure(metrics={"prometheus_listen": f"{LOOPBACK}:{server.http_port}"})
    server.start()

    def gauges() -> dict[str, str]:
        with closing(http.client.HTTPConnection(LOOPBACK, server.http_port, PATIENCE_S)) as client:
            assert get(client, "/api/whoami")[0] == 404
            lines = get(client, "/metrics")[1].splitlines()
        wanted = ("rabbitmq_connections ", "rabbitmq_queues ", "rabbitmq_alarms_")
        return dict(line.split() for line in lines if line.startswith(wanted))

    assert set(gauges().values()) == {"0"}
    server.connect().channel().declare_queue()
    reload(server, flow=NO_MEMORY)
    server.wait_for_alarm("memory")
    assert gauges() == {
        "rabbitmq_connections": "1",
        "rabbitmq_queues": "1",
        "rabbitmq_alarms_memory_used_watermark": "1",
        "rabbitmq_alarms_free_disk_space_watermark": "0",
    }


def test_a_bad_file_is_reported_with_the_line_that_names_it(
    make_stoatmq: Make, authority: Authority, successor: Authority
) -> None:
    security = authority.security_settings() | {"key": successor.security_settings()["key"]}
    server = make_stoatmq(stomp={"enable": True}, security=security)
    refusal = server.run_to_exit().stderr
    lines = server.config_path.read_text().splitlines()
    number = next(i for i, line in enumerate(lines, 1) if str(successor.server.key) in line)
    assert refusal.startswith(f"{server.config_path}:{number}: stomp.tls_port: security.key")
