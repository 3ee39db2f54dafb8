"""`stoatmq send` and `stoatmq tail`, as someone at a shell uses them."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.harness.broker import Broker
from tests.harness.channel import unique_name
from tests.harness.ports import LOOPBACK, ReservedPort
from tests.harness.stoatmq import StoatMQ
from tests.harness.stomp_client import StompClient
from tests.harness.waiting import PATIENCE_S

Outcome = subprocess.CompletedProcess[bytes]
Process = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Shell:
    """Runs the commands against one address."""

    binary: Path
    port: int
    login: str = ""

    def run(self, command: str, *words: str, stdin: bytes = b"") -> Outcome:
        line = self._line(command, *words)
        return subprocess.run(
            line, input=stdin, capture_output=True, timeout=PATIENCE_S, check=False
        )

    def output(self, command: str, *words: str, stdin: bytes = b"") -> bytes:
        outcome = self.run(command, *words, stdin=stdin)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    @contextlib.contextmanager
    def start(self, command: str, *words: str, **streams: Any) -> Iterator[Process]:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        with subprocess.Popen(self._line(command, *words), **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def _line(self, command: str, *words: str) -> list[str]:
        url = f"stomp://{self.login}{LOOPBACK}:{self.port}"
        return [str(self.binary), command, "--url", url, *words]


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def shell(binary: Path, broker: Broker) -> Shell:
    return Shell(binary, broker.stomp_port)


@pytest.fixture
def nowhere(binary: Path) -> Iterator[Shell]:
    port = ReservedPort()
    yield Shell(binary, port.number)
    port.release()


@pytest.fixture
def client(broker: Broker) -> StompClient:
    return broker.connect_stomp()


@pytest.fixture
def queue() -> str:
    return f"/queue/{unique_name()}"


def complaint_of(outcome: Outcome, status: int) -> str:
    assert (outcome.returncode, outcome.stdout) == (status, b""), outcome.stderr
    return outcome.stderr.decode()


def await_subscription(tail: Process) -> None:
    assert tail.stderr is not None
    assert tail.stderr.readline().startswith(b"Subscribed to ")


def left_in(queue: str, client: StompClient) -> list[bytes]:
    client.send(queue, b"end")
    client.subscribe(queue)
    return client.bodies_before(b"end")


def test_what_is_sent_is_printed(shell: Shell, queue: str) -> None:
    sent = shell.run("send", queue, "hello, wörld")
    assert (sent.returncode, sent.stdout, sent.stderr) == (0, b"", b"")
    printed = shell.run("tail", queue, "--count", "1", "--quiet")
    assert (printed.returncode, printed.stderr) == (0, b"")
    assert printed.stdout.decode() == "hello, wörld\n"


@pytest.mark.parametrize("body", [b"", b"two\nlines\n", bytes(range(256)) * 4000], ids=len)
def test_standard_input_comes_out_unchanged(shell: Shell, queue: str, body: bytes) -> None:
    shell.output("send", queue, stdin=body)
    assert shell.output("tail", queue, "-n1", "--raw") == body


def test_each_line_is_a_message(shell: Shell, queue: str) -> None:
    lines = [b"", *(b"%d" % number * 40 for number in range(1000))]
    shell.output("send", queue, "--lines", stdin=b"\n".join(lines))
    assert shell.output("tail", queue, "-n", str(len(lines))).splitlines() == lines


def test_a_line_is_sent_before_the_input_ends(
    shell: Shell, client: StompClient, queue: str
) -> None:
    client.subscribe(queue)
    with shell.start("send", queue, "--lines", bufsize=0) as send:
        assert send.stdin is not None
        send.stdin.write(b"first\nsec")
        assert client.message().body == b"first"
        send.communicate(b"ond\n")
    assert send.returncode == 0
    client.send(queue, b"end")
    assert client.bodies_before(b"end") == [b"second"]


def test_headers_are_sent_and_shown(shell: Shell, queue: str) -> None:
    shell.output("send", queue, "body", "-H", "link:http://a\\b", "--header=note:one\nforged:two")
    head, body = shell.output("tail", queue, "-n1", "--verbose").split(b"\n\n", 1)
    assert {b"link:http://a\\b", b"note:one\\x0aforged:two"} <= set(head.splitlines())
    assert body == b"body\n\n"


def test_a_count_leaves_the_rest_in_the_queue(
    shell: Shell, client: StompClient, queue: str
) -> None:
    client.fill(queue, [b"1", b"2", b"3", b"4", b"5"])
    assert shell.output("tail", queue, "-n2") == b"1\n2\n"
    assert left_in(queue, client) == [b"3", b"4", b"5"]


def test_what_could_not_be_printed_stays_in_the_queue(
    shell: Shell, client: StompClient, queue: str
) -> None:
    client.send(queue, b"precious")
    with Path("/dev/full").open("wb") as full, shell.start("tail", queue, stdout=full) as tail:
        assert b"cannot print the message: No space left" in tail.communicate()[1]
    assert tail.returncode == 1
    assert left_in(queue, client) == [b"precious"]


def test_a_closed_output_is_a_failure(shell: Shell, client: StompClient, queue: str) -> None:
    client.send(queue, b"precious")
    with shell.start("tail", queue, "-n1", preexec_fn=lambda: os.close(1)) as tail:
        assert b"cannot print the message" in tail.communicate()[1]
    assert left_in(queue, client) == [b"precious"]


def test_a_closed_input_is_not_an_empty_message(
    shell: Shell, client: StompClient, queue: str
) -> None:
    with shell.start("send", queue, stdin=None, preexec_fn=lambda: os.close(0)) as send:
        assert b"Bad file descriptor" in send.communicate()[1]
    assert left_in(queue, client) == []


def test_a_closed_pipe_ends_it_quietly(shell: Shell, client: StompClient, queue: str) -> None:
    with shell.start("tail", queue) as tail:
        assert tail.stdout is not None
        assert tail.stderr is not None
        await_subscription(tail)
        tail.stdout.close()
        client.send(queue, b"unread")
        assert tail.wait() == -signal.SIGPIPE
        assert tail.stderr.read() == b""
    assert left_in(queue, client) == [b"unread"]


def test_a_signal_ends_it_even_while_its_reader_stalls(
    shell: Shell, client: StompClient, queue: str
) -> None:
    larger_than_a_pipe = b"x" * 2_000_000
    client.fill(queue, [b"printed", larger_than_a_pipe])
    with shell.start("tail", queue) as tail:
        assert tail.stdout is not None
        assert tail.stdout.read(9) == b"printed\nx"
        tail.terminate()
        assert tail.wait() == -signal.SIGTERM
    assert left_in(queue, client) == [larger_than_a_pipe]


def test_events_are_printed_as_they_come(shell: Shell) -> None:
    name = unique_name()
    with shell.start("tail", f"/topic/{name}.*") as tail:
        assert tail.stdout is not None
        await_subscription(tail)
        for word in ("one", "two"):
            shell.output("send", f"/topic/{name}.{word}", word)
            assert tail.stdout.readline().decode() == f"{word}\n"


def test_a_terminal_gets_no_control_characters(
    shell: Shell, client: StompClient, queue: str
) -> None:
    client.send(queue, "\x1b[2J\té\r\x9b\n".encode() + b"\xff")
    screen, terminal = pty.openpty()
    with shell.start("tail", queue, "-n1", stdout=terminal) as tail:
        assert tail.wait() == 0
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while data := os.read(screen, 1000):
            shown += data
    os.close(screen)
    assert shown.decode().splitlines() == ["\\x1b[2J\té\\x0d\\x9b", "\\xff"]


@pytest.mark.stoatmq_only
def test_a_store_is_replayed(shell: Shell) -> None:
    shell.output("send", "/store/log", "--lines", stdin=b"a\nb\nc\n")
    assert shell.output("tail", "/store/log", "-H", "start-from:first", "-n3") == b"a\nb\nc\n"
    assert shell.output("tail", "/store/log", "-H", "start-from:sequence:2", "-n1") == b"b\n"


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(
    ("destination", "headers", "expected"),
    [
        ("/query/price", {}, (0, b"12\n", b"")),
        ("/command/ship", {}, (0, b"executed\n", b"")),
        (
            "/command/ship",
            {"rpc-error": "sold out"},
            (4, b"", b"stoatmq send: the command failed: sold out\n"),
        ),
    ],
)
def test_an_answer_is_printed(
    shell: Shell,
    client: StompClient,
    destination: str,
    headers: dict[str, str],
    expected: tuple[int, bytes, bytes],
) -> None:
    client.subscribe(destination)
    with shell.start("send", destination, "apples") as send:
        request = client.message()
        assert request.body == b"apples"
        client.send(request["reply-to"], b"12", headers)
        output, complaint = send.communicate()
    assert (send.returncode, output, complaint) == expected


@pytest.mark.stoatmq_only
def test_a_query_without_a_responder_fails(shell: Shell) -> None:
    assert "the query failed: no responder" in complaint_of(shell.run("send", "/query/q", "?"), 4)


@pytest.mark.parametrize("command", ["send", "tail"])
def test_the_brokers_error_is_quoted(shell: Shell, command: str) -> None:
    complaint = complaint_of(shell.run(command, "/nonsense/x"), 1)
    assert complaint.startswith(f'stoatmq {command}: the broker sent ERROR "')
    assert "destination" in complaint


@pytest.mark.stoatmq_only
def test_a_refused_line_is_located(binary: Path, start_stomp: Callable[..., StoatMQ]) -> None:
    shell = Shell(binary, start_stomp(max_body_size=1024).stomp_port)
    outcome = shell.run("send", "/queue/q", "-l", stdin=b"a\nb\n" + b"x" * 20_000_000)
    complaint = complaint_of(outcome, 1)
    assert 'after 2 confirmed lines: the broker sent ERROR "frame too large"' in complaint


@pytest.mark.stoatmq_only
def test_a_broker_that_goes_away_is_a_failure(shell: Shell, broker: Broker, queue: str) -> None:
    with shell.start("tail", queue) as tail:
        await_subscription(tail)
        broker.kill()
        assert tail.wait() == 1


def test_a_refused_login_does_not_show_the_password(binary: Path, broker: Broker) -> None:
    shell = Shell(binary, broker.stomp_port, "guest:hunter2@")
    complaint = complaint_of(shell.run("send", "/queue/q", "x"), 1)
    assert 'as "guest": the broker sent ERROR' in complaint
    assert "hunter2" not in complaint


def test_the_amqp_port_is_told_apart(binary: Path, broker: Broker) -> None:
    assert "not STOMP" in complaint_of(Shell(binary, broker.port).run("tail", "/queue/q"), 1)


@pytest.mark.parametrize("command", ["send", "tail"])
def test_an_absent_broker_brings_a_hint(nowhere: Shell, command: str) -> None:
    complaint = complaint_of(nowhere.run(command, "/queue/q"), 3)
    assert f"port {nowhere.port}: Connection refused" in complaint
    assert "stomp.enable" in complaint


@pytest.mark.parametrize(
    ("version", "mode"), [(b"", b"client"), (b"version:1.1\n", b"client-individual")]
)
def test_an_older_broker_is_acknowledged_in_its_own_way(
    binary: Path, version: bytes, mode: bytes
) -> None:
    with (
        socket.create_server((LOOPBACK, 0)) as server,
        Shell(binary, server.getsockname()[1]).start("tail", "q", "-n1") as tail,
        server.accept()[0] as peer,
        peer.makefile("rb") as heard,
    ):
        peer.sendall(
            b"CONNECTED\n" + version + b"\n\0"
            b"MESSAGE\nsubscription:tail\nmessage-id:7\n\nbody\0"
            b"RECEIPT\nreceipt-id:goodbye\n\n\0"
        )
        assert tail.communicate()[0] == b"body\n"
        _, subscribe, ack, *_ = heard.read().split(b"\0")
    assert b"\nack:" + mode + b"\n" in subscribe
    assert ack == b"ACK\nmessage-id:7\nsubscription:tail\n\n"


def test_a_silent_server_times_out(binary: Path) -> None:
    with socket.create_server((LOOPBACK, 0)) as server:
        outcome = Shell(binary, server.getsockname()[1]).run("tail", "q", "--timeout", "0.05")
    assert "no answer in 0.05 s" in complaint_of(outcome, 1)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("send", "the destination is missing"),
        ("send q one two", 'unexpected argument "two"'),
        ("send q body --lines", "doesn't go with a BODY"),
        ("send q -H colour", "use NAME:VALUE"),
        ("send q -H receipt:1", "-H cannot set receipt"),
        ("send q -H", "-H needs a value"),
        ("send q --lines=2", "--lines takes no value"),
        ("send q --uri=secret", 'unknown option "--uri"'),
        ("tail q -x", 'unknown option "-x"'),
        ("tail q --count 0", "use a whole number from 1"),
        ("tail q --timeout soon", "use a number of seconds"),
        ("tail q --url amqp://", "must look like stomp://"),
    ],
)
def test_bad_options_are_named(nowhere: Shell, line: str, complaint: str) -> None:
    assert complaint in complaint_of(nowhere.run(*line.split()), 2)


@pytest.mark.parametrize("command", ["send", "tail"])
def test_help_names_the_default_address(nowhere: Shell, command: str) -> None:
    text = nowhere.output(command, "--help").decode()
    assert text.startswith(f"Usage: stoatmq {command} ")
    assert "stomp://guest:guest@127.0.0.1:61613" in text
