"""A virtual host in a source, and the StoatMQ that it moves to."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tests.admin.command_line import Command
from tests.harness.admin_api import Api, at
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.frames import Method
from tests.harness.stoatmq import StoatMQ
from tests.migrate.valve import Valve

Terms = dict[str, Any]

EVERYTHING = {"configure": ".*", "write": ".*", "read": ".*"}
QUORUM = {"x-queue-type": "quorum"}
STREAM = {"x-queue-type": "stream"}


def api_url(server: Broker, login: str = "guest:guest@") -> str:
    return f"http://{login}{server.host}:{server.http_port}"


def add_vhost(server: Broker, name: str) -> None:
    Api(server).put(at("vhosts", name))
    Api(server).put(at("permissions", name, "guest"), EVERYTHING)


@dataclass
class Side:
    server: Broker
    vhost: str

    @property
    def api(self) -> Api:
        return Api(self.server)

    @contextmanager
    def channel(self) -> Iterator[Channel]:
        connection = self.server.connect(vhost=self.vhost)
        channel = connection.channel(confirm=True)
        yield channel
        channel.wait_for_confirms()
        connection.close()

    def fill(
        self, queue: str, bodies: Iterable[bytes] = (), arguments: Any = None, **flags: bool
    ) -> None:
        with self.channel() as channel:
            channel.declare_queue(queue, arguments=arguments or {}, **{"durable": True, **flags})
            channel.fill(queue, bodies, delivery_mode=2)

    def count(self, queue: str) -> int:
        with self.channel() as channel:
            return int(channel.inspect(queue).message_count)

    def wait_for_count(self, queue: str, count: int) -> None:
        with self.channel() as channel:
            channel.wait_for_ready(queue, count)

    def take_all(self, queue: str) -> list[Method]:
        with self.channel() as channel:
            count = channel.inspect(queue).message_count
            channel.consume(queue, no_ack=True)
            return channel.deliveries(count)

    def bodies(self, queue: str) -> list[bytes]:
        return [message.body for message in self.take_all(queue)]

    def read_stream(self, queue: str) -> list[Method]:
        with self.channel() as channel:
            count = channel.inspect(queue).message_count
            channel.qos(65535)
            channel.consume(queue, arguments={"x-stream-offset": "first"})
            return channel.deliveries(count)


class Scene:
    def __init__(self, source: Broker, destination: StoatMQ, vhost: str) -> None:
        self.vhost = vhost
        self.destination = destination
        self.there = Side(source, vhost)
        self.here = Side(destination, vhost)
        self.command = Command(destination.binary, destination.directory).at(
            "--data-dir", destination.data_dir
        )
        self.words = ["migrate", "--from", api_url(source), "-p", vhost]

    def migrate(self, *words: str, status: int = 0) -> Any:
        """Returns the report, with standard error as `errors`."""
        result = self.command.run(*self.words, "--json", *words)
        assert result.returncode == status, result
        return json.loads(result.stdout) | {"errors": result.stderr}

    @contextmanager
    def midway(
        self, after_bytes: int, *words: str
    ) -> Iterator[tuple[subprocess.Popen[str], Valve]]:
        """A migration that has read so much from the source, and waits at the valve."""
        source = self.there.server
        valve = Valve(source.port, after_bytes)
        line = self.command.line(
            *self.words, "--from", f"amqp://{source.host}:{valve.port}", *words
        )
        pipe = subprocess.PIPE
        with subprocess.Popen(line, stdout=pipe, stderr=pipe, text=True) as process:
            try:
                valve.wait_until_closed()
                yield process, valve
            finally:
                process.kill()
                valve.remove()
