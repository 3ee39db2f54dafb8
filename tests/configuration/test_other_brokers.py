"""Settings in the shapes of CometMQ's and KubeMQ's manuals start a broker that works."""

import subprocess
import urllib.request
from contextlib import closing
from string import Template

import pytest

from tests.configuration.steps import PASSWORD, Make, log_in, plain_login
from tests.harness.certificates import Authority
from tests.harness.client import Connection
from tests.harness.ports import LOOPBACK, is_listening
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import PATIENCE_S
from tests.server.test_tls import TlsConnection

pytestmark = pytest.mark.stoatmq_only

# Its listener has no host, and the test mustn't listen on every address.
COMETMQ_SHORT = """
database:
  data_dir: "$directory/comet"
listeners:
  - name: "plain"
    port: $port
admin:
  bind: "127.0.0.1"
  port: $http_port
acl:
  default_policy: "allow"
"""

COMETMQ_FULL = """
database:
  data_dir: "$directory/comet"
  wal_segment_size: 4194304
  wal_segment_count: 64
  auto_snapshot_after_ops: 10000
listeners:
  - name: "plain"
    host: "127.0.0.1"
    port: $port
  - name: "tls"
    host: "127.0.0.1"
    port: $tls_port
    tls: true
    cert_path: "$cert"
    key_path: "$key"
admin:
  bind: "127.0.0.1"
  port: $http_port
heartbeat:
  server_interval: "30s"
  timeout: "60s"
acl:
  default_policy: "allow"
  file_path: "$directory/acl.yaml"
quota:
  policy: "warn"
  limit_bytes: 10737418240
flow:
  memory_high_watermark_bytes: 2147483648
  disk_free_limit_bytes: 1048576
metrics:
  prometheus_listen: "127.0.0.1:$metrics_port"
"""

COMETMQ_WITH_USERS = """
network:
  bind: 127.0.0.1
  port: $port
admin:
  bind: 127.0.0.1
  port: $http_port
security:
  users:
    - username: admin
      password_hash: "$hash"
      permissions:
        - vhost: "/"
          configure: ".*"
          write: ".*"
          read: ".*"
vhosts:
  - name: "/"
logs:
  level: $level
  format: $format
"""

KUBEMQ_KEYS = {
    ("Enable", "ENABLE"): "true",
    ("Port", "PORT"): '"$stomp_port"',
    ("TlsPort", "TLS_PORT"): '"$tls_port"',
    ("DefaultPattern", "DEFAULT_PATTERN"): '"events"',
    ("SubBuffSize", "SUB_BUFF_SIZE"): "100",
    ("MaxConnections", "MAX_CONNECTIONS"): "1000",
    ("MaxBodySize", "MAX_BODY_SIZE"): "104857600",
    ("HeartbeatMs", "HEARTBEAT_MS"): "12000",
    ("QueueAckTimeoutSeconds", "QUEUE_ACK_TIMEOUT_SECONDS"): "30",
    ("RpcTimeoutSeconds", "RPC_TIMEOUT_SECONDS"): "30",
    ("RpcMaxPending", "RPC_MAX_PENDING"): "1024",
}


@pytest.fixture
def server(make_stoatmq: Make) -> StoatMQ:
    return make_stoatmq()


def fill_in(server: StoatMQ, text: str, **values: object) -> str:
    return Template(text).substitute(vars(server), tls_port=server.stomp_tls_port, **values)


def start_as_cometmq(server: StoatMQ, text: str, *options: str, **values: object) -> None:
    """The file is found by its name. The one that the harness writes is removed."""
    (server.directory / "cometmq.yaml").write_text(fill_in(server, text, **values))
    server.configure(admin={"port": server.http_port})  # or the harness would close that port
    server.wrapper = ["sh", "-c", f'rm stoatmq.yaml && exec "$1" {" ".join(options)}', "sh"]
    server.start()


def prepare_for_kubemq(server: StoatMQ) -> None:
    """KubeMQ has no settings for these, which keep the broker on free loopback ports."""
    server.configure(stomp={"bind": LOOPBACK}, admin={"bind": LOOPBACK, "port": server.http_port})


def bcrypt_hash(server: StoatMQ) -> str:
    command = [str(server.binary), "hash-password", "--cost", "4"]
    return subprocess.check_output(command, input=PASSWORD, text=True).strip()


def pass_a_message(connection: Connection) -> None:
    channel = connection.channel()
    queue = channel.declare_queue()
    channel.publish("", queue, b"body")
    assert channel.get(queue).body == b"body"


def test_cometmqs_shortest_file(server: StoatMQ) -> None:
    start_as_cometmq(server, COMETMQ_SHORT, f"--set network.bind={LOOPBACK}")
    pass_a_message(server.connect())
    assert is_listening(server.http_port)
    assert (server.directory / "comet/wal").is_dir()
    assert "warning:" not in server.log


def test_cometmqs_full_file(server: StoatMQ, authority: Authority) -> None:
    acl = f"users:\n  - username: app\n    password_hash: {bcrypt_hash(server)}\n"
    (server.directory / "acl.yaml").write_text(acl)
    port = server.reserve_port()
    start_as_cometmq(server, COMETMQ_FULL, metrics_port=port, **vars(authority.server))
    pass_a_message(log_in(server, "app"))
    with closing(TlsConnection(LOOPBACK, server.stomp_tls_port, authority.client_context())) as tls:
        tls.handshake(response=plain_login("app"))
        pass_a_message(tls)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{LOOPBACK}:{port}/metrics", timeout=PATIENCE_S) as response:
        assert b"\nrabbitmq_queues " in response.read()


@pytest.mark.parametrize(("level", "form"), [("info", "json"), ("debug", "plain")])
def test_cometmqs_file_with_users(server: StoatMQ, level: str, form: str) -> None:
    server.environment["STOATMQ_DATABASE_WAL_SEGMENT_SIZE"] = "4MiB"
    start_as_cometmq(server, COMETMQ_WITH_USERS, hash=bcrypt_hash(server), level=level, format=form)
    pass_a_message(log_in(server, "admin"))
    assert server.wait_for_log("ready").startswith("{") == (form == "json")


@pytest.mark.parametrize("spelling", ["toml", "environment"])
def test_kubemqs_eleven_settings(server: StoatMQ, spelling: str) -> None:
    prepare_for_kubemq(server)
    values = {names: fill_in(server, value) for names, value in KUBEMQ_KEYS.items()}
    if spelling == "toml":
        lines = [f"{key} = {value}" for (key, _), value in values.items()]
        (server.directory / "kubemq.toml").write_text("\n".join(["[Connectors.Stomp]", *lines]))
        server.wrapper = ["sh", "-c", 'exec "$@" --config kubemq.toml', "sh"]
    else:
        server.environment = {
            f"CONNECTORS_STOMP_{name}": value.strip('"') for (_, name), value in values.items()
        }
    server.start()
    client = server.dial_stomp()
    assert client.handshake(login=None, passcode=None).headers["heart-beat"] == "12000,12000"
    client.subscribe("news")
    client.send("news", b"body")
    assert client.bodies(1) == [b"body"]
    assert "warning:" not in server.log
    assert f"TLS port {server.stomp_tls_port} is off" in server.log


def test_kubemqs_container_with_tls_only(server: StoatMQ, authority: Authority) -> None:
    prepare_for_kubemq(server)
    server.environment = {
        "KUBEMQ_TOKEN": "unused",
        "CONNECTORS_STOMP_ENABLE": "true",
        "CONNECTORS_STOMP_DEFAULT_PATTERN": "store",
        "CONNECTORS_STOMP_MAX_CONNECTIONS": "5000",
        "CONNECTORS_STOMP_PORT": "",
        "CONNECTORS_STOMP_TLS_PORT": str(server.stomp_tls_port),
        "SECURITY_CERT_DATA": authority.server.cert.read_text(),
        "SECURITY_KEY_FILENAME": str(authority.server.key),
    }
    server.start()
    client = StompClient(LOOPBACK, server.stomp_tls_port, tls=authority.client_context())
    client.handshake()
    client.subscribe("history")
    client.send("history", b"body")
    assert client.bodies(1) == [b"body"]
    client.disconnect()
    assert "stomp://" not in server.wait_for_log("ready")
    assert "warning:" not in server.log
