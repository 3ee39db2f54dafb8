"""The manual's shell and Python examples, against real brokers. Other hosts become localhost."""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pika
import pytest

from tests.harness.certificates import Authority
from tests.harness.etcd import Etcd, etcd_program
from tests.harness.isolation import can_isolate
from tests.harness.paths import EXAMPLES, REPOSITORY
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until
from tests.manual.pages import Example, example, examples
from tests.manual.terminal import Background, Terminal

# Words of the examples that are not run here, and why. Only their spelling is checked.
NOT_RUN = {
    "./dev ": "it builds, or runs the tests",
    "sudo ": "./dev clean-install does the same",
    "docker ": "it needs a container engine",
    "kcadm.sh ": "./dev interop gives a real Keycloak such commands",
    "pip install": "clients/test_examples.py runs the programs",
    "npm ci": "clients/test_stompjs.py runs the page",
    "stoatmq migrate": "migrate/ runs the command",
}
RUN: set[str] = set()


def runs(page: str, *words: str) -> pytest.MarkDecorator:
    """Gives a test the `scripts` of that page which have these words, and notes them as run."""
    scripts = [example(page, "sh", each) for each in words]
    RUN.update(scripts)
    return pytest.mark.parametrize("scripts", [scripts], ids=[page])


@pytest.fixture
def terminal(binary: Path, tmp_path: Path) -> Iterator[Terminal]:
    if not can_isolate():
        pytest.skip("this system allows no namespaces")
    with Terminal(binary, tmp_path) as made:
        yield made


@pytest.fixture
def local(terminal: Terminal) -> Background:
    """What `./dev run` starts."""
    terminal.write("stoatmq.yaml", (EXAMPLES / "local.yaml").read_text())
    return terminal.start_broker("stoatmq")


def put(terminal: Terminal, path: str, body: object, method: str = "PUT") -> None:
    url = f"http://127.0.0.1:15672/api/{path}"
    terminal.run(f"curl -fsS -u guest:guest -X {method} -d '{json.dumps(body)}' {url}")


@runs("README.md", "stoatmq send")
@pytest.mark.usefixtures("local")
def test_the_first_message(terminal: Terminal, scripts: list[str]) -> None:
    assert terminal.run(*scripts) == "hello\n"


@runs("stomp.md", "stoatmq send")
@pytest.mark.usefixtures("local")
def test_send_and_tail(terminal: Terminal, scripts: list[str]) -> None:
    assert terminal.run(*scripts) == "opened\npaid\n"


@runs("api.md", "curl")
@pytest.mark.usefixtures("local")
def test_the_api(terminal: Terminal, scripts: list[str]) -> None:
    queue = json.loads(terminal.run(*scripts))
    assert (queue["name"], queue["durable"]) == ("orders", True)


@runs("command-line.md", "stoatmq redrive", "jq")
@pytest.mark.usefixtures("local")
def test_looking_after_queues(terminal: Terminal, scripts: list[str]) -> None:
    to_dead = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "jobs.dead"}
    put(terminal, "queues/%2F/jobs", {"durable": True, "arguments": to_dead})
    put(terminal, "queues/%2F/jobs.dead", {"durable": True})
    put(terminal, "exchanges/%2F/orders", {"type": "topic"})
    put(terminal, "bindings/%2F/e/orders/q/jobs", {"routing_key": "eu.*"}, "POST")
    terminal.run("stoatmq send /queue/jobs resize")
    rejection = {"count": 1, "ackmode": "reject_requeue_false", "encoding": "auto"}
    put(terminal, "queues/%2F/jobs/get", rejection, "POST")
    wait_until(lambda: terminal.run(scripts[1]) == "jobs.dead\n", "the dead letter")

    output = terminal.run(scripts[0])
    assert [
        text for text in ("jobs.dead", "rejected", "| resize", "eu.*") if text not in output
    ] == []
    assert terminal.run(scripts[1]) == "jobs\n"


@runs("command-line.md", "vhosts add")
@pytest.mark.usefixtures("local")
def test_a_new_application(terminal: Terminal, scripts: list[str]) -> None:
    terminal.write("password.txt", "secret\n")
    terminal.run(*scripts)
    terminal.run("stoatmq send --url stomp://shop-app:secret@127.0.0.1/shop /queue/jobs.eu resize")
    assert json.loads(terminal.run("stoatmq queues --json"))[0]["policy"] == "capped"


@runs("command-line.md", "--url")
def test_from_elsewhere(terminal: Terminal, authority: Authority, scripts: list[str]) -> None:
    files = {"cert_path": str(authority.server.cert), "key_path": str(authority.server.key)}
    terminal.write("stoatmq.yaml", json.dumps({"admin": {"tls": True, **files}}))
    terminal.start_broker("stoatmq")
    terminal.write(".ops-password", "secret\n")
    terminal.run("stoatmq users add ops monitoring < .ops-password")
    terminal.environment["SSL_CERT_FILE"] = str(authority.cert)
    assert "15672" in terminal.run(scripts[0].replace("mq.example", "localhost"))


@runs("configuration.md", "--set", "STOATMQ_")
def test_sources_of_settings(terminal: Terminal, scripts: list[str]) -> None:
    terminal.write("base.yaml", "stomp: {enable: true, port: 1000}")
    terminal.write("site.yaml", "stomp: {port: 61613}")
    for line in scripts:
        broker = terminal.start_broker(line)
        terminal.run("stoatmq send /queue/jobs resize")
        broker.wait_for_log('"level":"debug"')
        broker.stop()


@runs("maintenance.md", "stoatmq backup", "store verify")
def test_maintenance(terminal: Terminal, local: Background, scripts: list[str]) -> None:
    terminal.run("stoatmq send /queue/jobs resize")
    terminal.run(scripts[0].replace("/backups/", ""))
    local.stop()
    assert "1 queue, 1 message" in terminal.run(scripts[1])
    terminal.start_broker("stoatmq --set database.data_dir=monday")
    assert terminal.run("stoatmq tail /queue/jobs --count 1") == "resize\n"


@runs("tls.md", "openssl req")
def test_a_self_signed_certificate(terminal: Terminal, scripts: list[str]) -> None:
    terminal.run(*scripts)
    settings = re.sub(".*# optional\n", "", example("tls.md", "yaml"))
    terminal.write("stoatmq.yaml", settings.replace("/etc/stoatmq/", ""))
    terminal.start_broker("stoatmq")
    assert "5671" in terminal.run("stoatmq status --url https://localhost:15672 --ca cert.pem")


@runs("load-tool.md", "stoatmq bench")
def test_the_load_tool(terminal: Terminal, authority: Authority, scripts: list[str]) -> None:
    secure = {"name": "secure", "port": 5671, **authority.listener_settings()}
    settings = {"listeners": [{"name": "plain", "port": 5672}, secure], "stomp": {"enable": True}}
    terminal.write("stoatmq.yaml", json.dumps(settings))
    terminal.write("ca.pem", authority.cert.read_text())
    terminal.start_broker("stoatmq")
    # Fewer messages and consumers keep it short.
    for line in scripts[0].replace("--consumers 1000", "--consumers 10").splitlines():
        assert json.loads(terminal.run(f"{line} --count 200 --json"))["received"] >= 200


@runs("keycloak.md", "keycloak check", "stoatmq tail")
def test_the_first_event(terminal: Terminal, scripts: list[str]) -> None:
    """Keycloak is the mock, and the remote broker a second StoatMQ."""
    python = f"PYTHONPATH={REPOSITORY} {sys.executable}"
    terminal.launch(f"{python} -m tests.manual.keycloak_with_a_login").wait_for_log("listening")
    terminal.write("remote.yaml", "{database: {data_dir: remote}, stomp: {enable: true}}")
    terminal.start_broker("stoatmq -c remote.yaml --set network.port=5673 --set admin.port=15673")
    terminal.run(
        "echo admin | stoatmq users add admin -d remote\n"
        "stoatmq users set-permissions admin '.*' '.*' '.*' -d remote"
    )
    settings = example("keycloak.md", "properties").replace("broker.example.com", "localhost")
    terminal.write("events.properties", settings)
    check, start = scripts[0].splitlines()
    assert "FIX" not in terminal.run(check)
    broker = terminal.start_broker(start)
    assert json.loads(terminal.run("stoatmq tail /queue/keycloak-events -n 1"))["type"] == "LOGIN"

    broker.stop()
    terminal.start_broker(
        f"{start} --set stomp.enable=true --set stomp.port=61615 --set stomp.tls_port=61616"
    )
    tail = terminal.launch(f"{scripts[1].strip()} --url stomp://127.0.0.1:61615 --count 1")
    tail.wait_for_log("ubscribed")
    put(terminal, "keycloak/events", {"type": "LOGOUT", "realmName": "shop"}, "POST")
    assert tail.wait_for_exit() == 0
    assert '"LOGOUT"' in tail.log


@runs("cluster.md", "cluster bootstrap", "--force")
def test_founding_and_promoting(terminal: Terminal, scripts: list[str]) -> None:
    """With one node and one etcd; cluster/ has the rest."""
    etcd = terminal.launch(f"{etcd_program()} --heartbeat-interval 10 --election-timeout 100")
    etcd.clean_statuses = Etcd.clean_statuses
    etcd.wait_for_log("ready to serve client requests")
    settings = example("cluster.md", "yaml", "etcd:").replace("10.0.0.", "127.0.0.")
    terminal.write("stoatmq.yaml", settings.replace("/etc/stoatmq/", ""))
    terminal.write("cluster.secret", "0123456789abcdef" * 2)
    bootstrap, start, status = scripts[0].splitlines()
    terminal.run(bootstrap)
    node = terminal.start_broker(start)
    wait_until(lambda: "leading" in terminal.run(status), "the node to lead")
    node.stop()
    ask, force = scripts[1].splitlines()
    terminal.run(ask, status=1)
    terminal.run(force)
    terminal.start_broker(start)
    wait_until(lambda: "leading" in terminal.run(status), "the node to lead again")


def test_the_queue_with_rules(stoatmq: StoatMQ) -> None:
    with pika.BlockingConnection(pika.ConnectionParameters(stoatmq.host, stoatmq.port)) as client:
        channel = client.channel()
        channel.confirm_delivery()
        exec(example("queues.md", "python"), {"pika": pika, "channel": channel})
    command = [stoatmq.binary, "queues", "--json", "--data-dir", stoatmq.data_dir]
    (queue,) = json.loads(subprocess.check_output(command))
    assert (queue["name"], queue["messages"], queue["messages_delayed"]) == ("jobs", 0, 1)


# Last, since the decorators above fill RUN.
LEFT = [each for each in examples("sh") if each.text not in RUN]


def test_every_shell_example_is_run_or_has_a_reason() -> None:
    assert [str(each) for each in LEFT if not any(words in each.text for words in NOT_RUN)] == []


@pytest.mark.parametrize("script", LEFT, ids=str)
def test_the_rest_have_commands_and_options_that_exist(binary: Path, script: Example) -> None:
    subprocess.run(["bash", "-n"], input=script.text, text=True, check=True)
    for line in script.text.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["./dev"]:
            assert re.search(rf"^  {words[1]}\b", (REPOSITORY / "dev").read_text(), re.MULTILINE)
        elif call := re.search(r"(?:^|sudo |exec stoatmq )stoatmq (\w\S*)(.*)", shlex.join(words)):
            usage = subprocess.check_output([binary, call[1], "--help"], text=True)
            assert [each for each in re.findall(r" (--[\w-]+)", call[2]) if each not in usage] == []
