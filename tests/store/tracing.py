"""Runs a broker under strace, and reads back its writes and syncs in the order they happened."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.harness.installing import require_tool
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

TRACED = "write,writev,pwrite64,pwritev,pwritev2,sendto,sendmsg,fdatasync"
CALL_START = re.compile(r"(\d+) +(\w+)\(\d+<(.*?)>")
CALL_END = re.compile(r"(\d+) .*\) += (-?\d+)")
STRING = re.compile(r'"((?:\\x..)*)"')


@dataclass
class Call:
    """`started` and `ended` are lines of the trace. A call that never returned has no result."""

    name: str
    target: str
    data: bytes
    started: int
    ended: int = 0
    result: int | None = None


class Trace:
    def __init__(
        self, server: StoatMQ, tampering: str | None = None, *, writes: bool = True
    ) -> None:
        """Starts `server`. `tampering` is done to its fdatasync calls, in strace's syntax."""
        require_tool("strace")
        self._path: Path = server.directory / "trace"
        server.wrapper = [
            *("strace", "--daemonize", "--follow-forks", f"--output={self._path}"),
            *("--decode-fds=path", "--strings-in-hex=all", "--string-limit=65536"),
            f"--trace={TRACED if writes else 'fdatasync'}",
            *([f"--inject=fdatasync:{tampering}"] if tampering else []),
        ]
        # LeakSanitizer is a tracer itself, and a process can have only one.
        server.environment["LSAN_OPTIONS"] = "detect_leaks=0"
        server.start()
        server.wrapper = []
        self._last_line = re.compile(rf"^{server.pid} +\+\+\+ ", re.MULTILINE)

    def calls(self) -> list[Call]:
        """For when the broker has exited."""
        wait_until(lambda: self._last_line.search(self._path.read_text()), "strace to finish")
        return self.calls_so_far()

    def calls_so_far(self) -> list[Call]:
        calls = []
        unfinished: dict[str, Call] = {}
        for index, line in enumerate(self._path.read_text().split("\n")[:-1]):
            if start := CALL_START.match(line):
                thread, name, target = start.groups()
                data = b"".join(map(_unescape, STRING.findall(line)))
                calls.append(Call(name, _unescape(target).decode(), data, index))
                unfinished[thread] = calls[-1]
            if (end := CALL_END.match(line)) and (call := unfinished.pop(end[1], None)):
                call.ended, call.result = index, int(end[2])
        return calls


def _unescape(text: str) -> bytes:
    return text.encode().decode("unicode_escape").encode("latin-1")
