"""The load tool and the benchmark runner do what they say. Nothing here depends on speed."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from bench.plan import Plan
from bench.results import Bound, Results, Row, Target, per_second
from bench.runner import Runner
from bench.scenarios import FORWARD
from bench.studies import ALL_ROWS, DEFAULT_SCENARIOS
from tests.harness import frames
from tests.harness.activemq import ActiveMQ
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.channel import Channel, unique_name
from tests.harness.paths import REPOSITORY
from tests.harness.ports import LOOPBACK, ReservedPort
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

Outcome = subprocess.CompletedProcess[str]
Bench = Callable[[str], Outcome]
# Maps a delivery's number to the numbers of those to pass on in its place.
Script = dict[int, list[int]]


@pytest.fixture
def bench(binary: Path) -> Bench:
    def run(line: str) -> Outcome:
        command = [str(binary), "bench", *line.split()]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def stomp_url(request: pytest.FixtureRequest, on_rabbitmq: bool) -> str:
    fixture = request.getfixturevalue
    server: Broker = fixture("rabbitmq") if on_rabbitmq else fixture("start_stomp")()
    return f"stomp://{server.host}:{server.stomp_port}"


def report_of(outcome: Outcome) -> Any:
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return json.loads(outcome.stdout)


def failure_of(outcome: Outcome) -> str:
    assert (outcome.returncode, outcome.stdout) == (1, ""), outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1, outcome.stderr
    return outcome.stderr


def pass_on_requests(client: socket.socket, server: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := client.recv(65536):
            server.sendall(data)
    with contextlib.suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)


def pass_on_replies(client: socket.socket, server: socket.socket, script: Script) -> None:
    """Each delivery must have exactly one body frame."""
    deliveries: list[bytes] = []
    held = b""
    with contextlib.suppress(OSError), server.makefile("rb") as replies:
        while start := replies.read(frames.FRAME_START.size):
            kind, _, size = frames.FRAME_START.unpack(start)
            rest = replies.read(size + 1)
            held += start + rest
            if kind == frames.BODY:
                number = len(deliveries)
                deliveries.append(held)
                held = b"".join(deliveries[i] for i in script.get(number, [number]))
            elif kind == frames.HEADER or frames.decode_method(rest[:-1]).name == "basic.deliver":
                continue
            client.sendall(held)
            held = b""


@contextlib.contextmanager
def unreliable(broker: Broker, script: Script) -> Iterator[str]:
    """Yields the URL of a proxy that tampers with the broker's deliveries."""
    threads: list[threading.Thread] = []

    def spawn(target: Callable[..., None], *arguments: object) -> None:
        threads.append(threading.Thread(target=target, args=arguments))
        threads[-1].start()

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                client = sockets.enter_context(listener.accept()[0])
                server = sockets.enter_context(socket.create_connection((broker.host, broker.port)))
                spawn(pass_on_requests, client, server)
                spawn(pass_on_replies, client, server, script)

    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server((LOOPBACK, 0)))
        spawn(accept)
        try:
            yield f"amqp://{LOOPBACK}:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for thread in threads:
                thread.join()


every_kind_of_run = pytest.mark.parametrize(
    ("options", "confirmed", "received"),
    [
        ("", 0, 200),
        ("--in-flight 1", 0, 200),
        ("--rate 5000", 0, 200),
        ("--size 300000", 0, 200),
        ("--prefetch 10 --ack-every 7", 0, 200),
        ("--consumers 3 --queues 2 --publishers 4 --prefetch 5", 0, 200),
        ("--fanout --queues 3 --publishers 2", 0, 600),
        ("--persistent --confirms 50 --prefetch 20", 200, 200),
        ("--persistent --confirms 1 --publishers 7 --queues 3", 200, 200),
    ],
)


@every_kind_of_run
def test_a_run_accounts_for_every_message_and_leaves_no_queue(
    bench: Bench, broker: Broker, channel: Channel, options: str, confirmed: int, received: int
) -> None:
    name = unique_name()
    report = report_of(bench(f"--url {broker.url} --name {name} --count 200 --json {options}"))
    assert (report["sent"], report["confirmed"]) == (200, confirmed)
    assert report["received"] == report["counted"] == received
    assert 0 <= report["latency_us"]["p50"] <= report["latency_us"]["max"]
    assert not channel.has_queue(f"bench-{name}-0")
    assert not channel.has_exchange(f"bench-{name}")


@every_kind_of_run
def test_a_stomp_run_accounts_for_every_message(
    bench: Bench, stomp_url: str, options: str, confirmed: int, received: int
) -> None:
    command = f"--url {stomp_url} --name {unique_name()} --count 200 --json {options}"
    for _ in range(2):  # the second would meet whatever the first had left
        report = report_of(bench(command))
        assert (report["sent"], report["confirmed"]) == (200, confirmed)
        assert report["received"] == report["counted"] == received


def test_a_stomp_backlog_is_filled_and_drained(bench: Bench, stomp_url: str) -> None:
    common = f"--url {stomp_url} --name {unique_name()} --json"
    assert report_of(bench(f"{common} --fill 3000 --persistent"))["confirmed"] == 3000
    assert "arrived, not of 17" in failure_of(bench(f"{common} --drain 1 --prefetch 1 --size 17"))
    assert report_of(bench(f"{common} --drain 3000 --prefetch 100"))["received"] == 3000


def test_a_stomp_run_notices_another_runs_messages(bench: Bench, stomp_url: str) -> None:
    common = f"--url {stomp_url} --name {unique_name()} --json"
    report_of(bench(f"{common} --fill 20"))
    assert "consumer 0: " in failure_of(bench(f"{common} --count 10"))


def test_a_timed_run_waits_for_what_is_still_in_flight(bench: Bench, broker: Broker) -> None:
    options = "--warmup 0.05 --duration 0.1 --in-flight 100 --json"
    report = report_of(bench(f"--url {broker.url} {options}"))
    assert report["counted"] <= report["received"] == report["sent"]
    assert report["seconds"] >= 0.1


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        pytest.param({4: []}, "message 5 of publisher 0: arrived before message 4", id="lost"),
        pytest.param({4: [4, 4]}, "message 4 of publisher 0: arrived again", id="repeated"),
        pytest.param({4: [], 5: [5, 4]}, "arrived before message 4", id="reordered"),
        pytest.param({9: [9, 9]}, "consumer 0: ", id="last repeated"),
    ],
)
def test_a_faulty_broker_fails_the_run(
    bench: Bench, broker: Broker, channel: Channel, script: Script, complaint: str
) -> None:
    name = unique_name()
    with unreliable(broker, script) as url:
        assert complaint in failure_of(bench(f"--url {url} --name {name} --count 10"))
    assert not channel.has_queue(f"bench-{name}-0")


def test_losing_the_last_message_fails_the_run(bench: Bench, broker: Broker) -> None:
    with unreliable(broker, {0: []}) as url:
        assert "deliveries missing: 1," in failure_of(bench(f"--url {url} --count 1 --timeout 3"))


def test_a_backlog_is_filled_and_drained(bench: Bench, broker: Broker, channel: Channel) -> None:
    name = unique_name()
    common = f"--url {broker.url} --name {name} --size 128 --json"
    assert report_of(bench(f"{common} --fill 3000 --persistent"))["confirmed"] == 3000
    channel.wait_for_ready(f"bench-{name}-0", 3000)

    assert "it is in use (messages: 3000" in failure_of(bench(f"{common} --fill 1"))
    assert report_of(bench(f"{common} --drain 3000 --prefetch 100"))["received"] == 3000
    assert not channel.has_queue(f"bench-{name}-0")


def test_a_drain_notices_a_hole_and_a_wrong_size(
    bench: Bench, broker: Broker, channel: Channel
) -> None:
    name = unique_name()
    common = f"--url {broker.url} --name {name}"
    report_of(bench(f"{common} --fill 10 --json"))
    channel.get(f"bench-{name}-0", no_ack=True)
    assert "before message 0" in failure_of(bench(f"{common} --drain 10 --prefetch 1"))
    complaint = failure_of(bench(f"{common} --drain 10 --prefetch 1 --size 17"))
    assert "a body of 16 bytes arrived, not of 17" in complaint


def test_an_interrupt_deletes_the_queues(binary: Path, broker: Broker, channel: Channel) -> None:
    name = unique_name()
    options = f"--url {broker.url} --name {name} --rate 100 --duration 100"
    with subprocess.Popen([str(binary), "bench", *options.split()]) as tool:
        try:
            wait_until(lambda: channel.has_queue(f"bench-{name}-0"), "the queue")
        finally:
            tool.terminate()
    assert tool.returncode == -signal.SIGTERM
    assert not channel.has_queue(f"bench-{name}-0")


def test_a_crowd_of_consumers_gets_each_message_once(bench: Bench, broker: Broker) -> None:
    options = "--consumers 200 --prefetch 10 --size 1024 --count 5000 --json"
    assert report_of(bench(f"--url {broker.url} {options}"))["received"] == 5000


def test_shuffled_acks_settle_every_message(bench: Bench, broker: Broker) -> None:
    """With so small a prefetch, an ack that was left out or wrong would end the run."""
    options = "--count 200 --fanout --queues 2 --consumers 2 --prefetch 7 --ack-shuffle 7 --json"
    assert report_of(bench(f"--url {broker.url} {options}"))["received"] == 400


@pytest.mark.stoatmq_only
def test_tls_carries_a_run_only_to_a_trusted_broker(
    bench: Bench, make_stoatmq: Callable[..., StoatMQ], tmp_path: Path
) -> None:
    authority = Authority(tmp_path)
    server = make_stoatmq(stomp={"enable": True}, security=authority.security_settings())
    amqp = f"amqps://{server.host}:{server.serve_amqp_over_tls(authority)}"
    server.start()
    trust = f"--ca {authority.cert} --json"
    for url in (amqp, f"stomp+ssl://{server.host}:{server.stomp_tls_port}"):
        for load in ("--prefetch 10 --confirms 5", "--size 600000"):
            assert report_of(bench(f"--url {url} {trust} --count 20 {load}"))["received"] == 20
        assert report_of(bench(f"--url {url} {trust} --churn --count 3"))["counted"] == 3

    refused = "the server's certificate is refused"
    assert refused in failure_of(bench(f"--url {amqp}"))
    assert refused in failure_of(bench(f"--url {amqp} --ca {Authority(tmp_path, 'Other').cert}"))
    # The same address, by a name that the certificate doesn't hold.
    assert "mismatch" in failure_of(bench(f"--url {amqp.replace(LOOPBACK, '0x7f000001')} {trust}"))
    assert "No such file" in failure_of(bench(f"--url {amqp} --ca {tmp_path}/absent"))
    assert "cannot secure" in failure_of(bench(f"--url amqps://{LOOPBACK}:{server.port} {trust}"))


def test_churn_logs_in_and_out(bench: Bench, broker: Broker) -> None:
    assert report_of(bench(f"--url {broker.url} --churn --count 20 --json"))["counted"] == 20


def test_idle_connections_are_opened(bench: Bench, broker: Broker) -> None:
    assert report_of(bench(f"--url {broker.url} --idle 20 --duration 0.01 --json"))["counted"] == 20


def test_a_refused_login_gives_the_reason_but_not_the_password(
    bench: Bench, broker: Broker
) -> None:
    complaint = failure_of(bench(f"--url amqp://guest:hunter2@{broker.host}:{broker.port}"))
    assert "403 ACCESS_REFUSED" in complaint
    assert "hunter2" not in complaint


def test_an_absent_broker_is_named(bench: Bench) -> None:
    port = ReservedPort()
    complaint = failure_of(bench(f"--url amqp://{LOOPBACK}:{port.number}"))
    port.release()
    assert f"cannot connect to {LOOPBACK} port {port.number}: Connection refused" in complaint


def test_a_silent_server_times_out(bench: Bench) -> None:
    with socket.create_server((LOOPBACK, 0)) as server:
        url = f"amqp://{LOOPBACK}:{server.getsockname()[1]}"
        assert "no answer in 0.05 s" in failure_of(bench(f"--url {url} --timeout 0.05"))


@pytest.mark.parametrize("size", [16, 1024, 300_000])
@pytest.mark.parametrize("protocol", ["amqp", "stomp"])
def test_the_relay_returns_every_message(bench: Bench, protocol: str, size: int) -> None:
    report = report_of(bench(f"--relay --protocol {protocol} --size {size} --count 500 --json"))
    assert report["sent"] == report["received"] == report["counted"] == 500


def test_the_disk_limit_leaves_no_file(bench: Bench, tmp_path: Path) -> None:
    assert report_of(bench(f"--disk {tmp_path} --size 4096 --count 5 --json"))["counted"] == 5
    assert not list(tmp_path.iterdir())
    assert "No such file or directory" in failure_of(bench(f"--disk {tmp_path}/absent"))


def test_help_and_bad_options(bench: Bench) -> None:
    assert "--in-flight N" in bench("--help").stdout
    outcome = bench("--relay --size 3")
    assert outcome.returncode == 2
    assert outcome.stderr.startswith('stoatmq bench: --size is "3"; use a whole number from 16')


@pytest.mark.parametrize(
    ("target", "cells"),
    [
        (Target(Bound.AT_LEAST, 0.3, "relay"), ["40% of relay", "≥ 30% of relay", "yes"]),
        (Target(Bound.AT_MOST, 0.3, "relay"), ["40% of relay", "≤ 30% of relay", "NO"]),
        (Target(Bound.AT_LEAST, 6, "RabbitMQ"), ["", "≥ 6x RabbitMQ", ""]),
        (Target(Bound.AT_MOST, 50), ["", "≤ 50/s", "yes"]),
        (None, ["40% of relay", "", ""]),
    ],
)
def test_medians_are_judged_against_the_target(target: Target | None, cells: list[str]) -> None:
    row = Row("example", per_second, target)
    results = Results([row])
    for ours, limit in [(1, 100), (40, 90), (41, 900)]:
        results.add(row, "StoatMQ", ours)
        results.add(row, "relay", limit)
    assert [cell.strip() for cell in results.table().splitlines()[-1].split("|")[-4:-1]] == cells


def test_the_lead_is_over_the_best_peer() -> None:
    row = Row("example", per_second, Target(Bound.AT_LEAST, 1))
    results = Results([row])
    for subject, figure in {"StoatMQ": 60, "RabbitMQ": 10, "ActiveMQ": 20}.items():
        results.add(row, subject, figure)
    cells = [cell.strip() for cell in results.table().splitlines()[-1].split("|")]
    assert cells[2:6] == ["60/s", "10/s", "20/s", "3x"]


@pytest.mark.stoatmq_only
def test_failures_cost_only_their_own_figures(
    binary: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    refusing = tmp_path / "refusing"
    refusing.write_text(f'#!/bin/sh\ncase "$*" in *--fanout*) exit 1;; esac\nexec {binary} "$@"\n')
    refusing.chmod(0o755)
    monkeypatch.setattr(ActiveMQ, "start", ActiveMQ.require_running)
    scenarios = ["fanout", "stomp-receipts"]
    sizes = {"connections": 1, "backlog": 1, "queues": 1, "large_message_mib": 1, "finished_mib": 1}
    plan = Plan(scenarios, refusing, tmp_path, 2, 0.05, jvm_warmup_s=1, forwarded=1, **sizes)
    runner = Runner(plan)
    runner.measure_activemq()
    runner.measure_stoatmq()

    assert [failure.split(" failed")[0] for failure in runner.failures] == [
        "ActiveMQ",
        "fan-out to 50, deliveries: StoatMQ",
    ]
    fanout, receipts = runner.results.samples_by_title().values()
    assert (list(fanout), len(fanout["relay"]), len(receipts["StoatMQ"])) == (["relay"], 2, 2)


@pytest.mark.stoatmq_only
def test_the_runner_measures_every_scenario(binary: Path, tmp_path: Path) -> None:
    options = "--no-rabbitmq --no-activemq --runs 1 --duration 0.05 --connections 20 --backlog 2000"
    options += " --queues 1500 --large-message 1 --finished 2 --scale 0.002"
    paths = f"--binary {binary} --directory {tmp_path} --json {tmp_path}/figures.json"
    command = [sys.executable, "-m", "bench", *options.split(), *paths.split()]
    outcome = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stderr

    samples = json.loads((tmp_path / "figures.json").read_text())["samples"]
    needing_rabbitmq = [samples.pop(row.title) for row in FORWARD.values()]
    assert needing_rabbitmq == [{}, {}]
    assert len(samples) + len(FORWARD) == sum(len(ALL_ROWS[name]) for name in DEFAULT_SCENARIOS)
    for title, by_subject in samples.items():
        assert len(by_subject["StoatMQ"]) == 1
        assert title in outcome.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["figures.json"]
