"""Runs a program in a network namespace from which only chosen loopback ports can be reached.

In the namespace this module is the main program: it listens on those ports, hands the sockets to
the test, which relays their connections, and then becomes the program.
"""

import contextlib
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from .installing import require_tool, run_tool
from .paths import REPOSITORY
from .ports import LOOPBACK

IN_NAMESPACE = ["unshare", "--map-root-user", "--net"]


def can_isolate() -> bool:
    require_tool("unshare")
    return subprocess.run([*IN_NAMESPACE, "true"], capture_output=True, check=False).returncode == 0


@contextlib.contextmanager
def isolated(
    command: Sequence[str], ports: Sequence[int], **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """`options` are those of Popen. The program is terminated at the end."""
    with contextlib.ExitStack() as cleanup:
        ours, theirs = map(cleanup.enter_context, socket.socketpair())
        arguments = [str(theirs.fileno()), ",".join(map(str, ports)), *command]
        process = subprocess.Popen(
            [*IN_NAMESPACE, sys.executable, "-m", __name__, *arguments],
            cwd=REPOSITORY,
            pass_fds=[theirs.fileno()],
            **options,
        )
        cleanup.enter_context(process)
        cleanup.callback(process.terminate)
        theirs.close()
        for descriptor in socket.recv_fds(ours, 1, len(ports))[1]:
            listener = cleanup.enter_context(socket.socket(fileno=descriptor))
            cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=_serve, args=[listener], daemon=True).start()
        yield process


def _serve(listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=_relay, args=[listener.accept()[0]], daemon=True).start()


def _relay(inside: socket.socket) -> None:
    with inside, socket.create_connection(inside.getsockname()) as outside:
        back = threading.Thread(target=_copy, args=[outside, inside], daemon=True)
        back.start()
        _copy(inside, outside)
        back.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _main(descriptor: str, ports: str, *command: str) -> None:
    run_tool(["ip", "link", "set", "lo", "up"])
    listeners = [socket.create_server((LOOPBACK, int(port))) for port in ports.split(",")]
    with socket.socket(fileno=int(descriptor)) as parent:
        socket.send_fds(parent, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)


if __name__ == "__main__":
    _main(*sys.argv[1:])
