"""A start that cannot work is one line on stderr and exit status 1."""

import os
import socket
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only


def refusal_of(server: StoatMQ, status: int = 1) -> str:
    result = server.run_to_exit()
    assert result.returncode == status, result
    assert len(result.stderr.splitlines()) == 1, result
    return result.stderr


def test_a_port_in_use(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    with socket.create_server((server.host, server.port)):
        refusal = refusal_of(server)
    assert str(server.port) in refusal
    assert "in use" in refusal
    server.start()


def test_an_unwritable_data_directory(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    server.data_dir.mkdir(mode=0o555)
    if os.geteuid() == 0:
        server.wrapper = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"]
    refusal = refusal_of(server)
    assert str(server.data_dir) in refusal
    assert "permission denied" in refusal.lower()


def test_a_file_where_the_data_directory_should_be(make_stoatmq: Callable[..., StoatMQ]) -> None:
    server = make_stoatmq()
    server.data_dir.write_text("not ours")
    assert str(server.data_dir) in refusal_of(server)
    assert server.data_dir.read_text() == "not ours"


def test_a_locked_data_directory(stoatmq: StoatMQ, make_stoatmq: Callable[..., StoatMQ]) -> None:
    queue = stoatmq.connect().channel().declare_queue(durable=True)
    rival = make_stoatmq(database={"data_dir": str(stoatmq.data_dir)})
    assert str(stoatmq.data_dir) in refusal_of(rival)

    assert stoatmq.connect().channel().has_queue(queue)
    stoatmq.kill()
    rival.start()
    assert rival.connect().channel().has_queue(queue)


def test_missing_parents_of_the_data_directory_are_made(
    make_stoatmq: Callable[..., StoatMQ],
) -> None:
    server = make_stoatmq()
    server.settings["database"]["data_dir"] = str(server.directory / "var" / "lib" / "stoatmq")
    server.start()
    server.connect().channel().declare_queue(durable=True)
    assert server.segments()


@pytest.mark.parametrize("redirection", ["<&-", "<&- >&-"])
def test_standard_descriptors_may_be_closed(
    make_stoatmq: Callable[..., StoatMQ], redirection: str
) -> None:
    server = make_stoatmq()
    server.wrapper = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    server.start()
    assert Path(f"/proc/{server.pid}/fd/0").readlink() == Path("/dev/null")
    server.stop()
