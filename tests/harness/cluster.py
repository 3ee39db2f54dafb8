"""Runs a cluster: real nodes and a real etcd, on free ports.

with Cluster(binary, {"cluster": {"lease_seconds": 2}}) as cluster:
    cluster.followers()[0].connect()
    new_leader = cluster.kill_leader()
"""

import contextlib
import http.client
import json
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .admin_api import Api
from .broker import START_TIMEOUT_S
from .etcd import Etcd
from .networks import Host, Loopback, Network
from .paths import RELEASE_BINARY
from .stoatmq import SANITIZER_REPORT, StoatMQ, merge_settings
from .waiting import PATIENCE_S, wait_until

ETCD = "etcd"
SECRET = "known to the nodes alone"
LOG_TAIL_CHARACTERS = 8000

View = dict[str, Any]


class Node(StoatMQ):
    """It always serves STOMP and the admin port. `start` waits for its ports, not for a leader."""

    def __init__(
        self, name: str, host: Host, binary: Path, settings: Mapping[str, Any], **options: Any
    ) -> None:
        self.name = name
        self.host = host.address
        self.is_paused = False
        usual = {"stomp": {"enable": True}}
        super().__init__(binary, merge_settings(usual, settings), wrapper=host.wrapper, **options)
        self.product = f"Node {name}"
        self.cluster_port = self.reserve_port()
        self.configure(cluster={"node": name, "listen": f"{self.host}:{self.cluster_port}"})

    def __repr__(self) -> str:
        return self.product

    def view(self) -> View:
        """Its own answer to GET /api/cluster."""
        try:
            return self._ask_for_view()
        except ConnectionError:
            # A node that stops leading closes every connection.
            return self._ask_for_view()

    def _ask_for_view(self) -> View:
        self.require_running()
        client = http.client.HTTPConnection(self.host, self.http_port, timeout=PATIENCE_S)
        with contextlib.closing(client):
            client.request("GET", "/api/cluster")
            response = client.getresponse()
            body = response.read()
        assert response.status == 200, f"{self}: {response.status} {body!r}"
        return dict(json.loads(body))

    def wait_for_view(self, is_right: Callable[[View], object] = bool, /, **wanted: Any) -> View:
        view: View = {}

        def has_come() -> bool:
            view.update(self.view())
            return all(view[key] == value for key, value in wanted.items()) and bool(is_right(view))

        try:
            wait_until(has_come, f"{self} to show {wanted or 'a change'}")
        except TimeoutError as error:
            raise AssertionError(f"{error}; it shows {view}") from None
        return view

    def command(self, *words: str | Path, status: int = 0) -> str:
        """Runs a subcommand on its host and with its settings, and returns all that it printed."""
        result = subprocess.run(
            [*self.wrapper, self.binary, *words, "--config", self.write_config()],
            cwd=self.directory,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=START_TIMEOUT_S,
            check=False,
        )
        assert result.returncode == status, f"{self}: {words}: {result.returncode} {result.stdout}"
        assert not SANITIZER_REPORT.search(result.stdout), result.stdout
        return result.stdout

    def wipe(self) -> None:
        assert not self.is_started
        shutil.rmtree(self.data_dir)

    def pause(self) -> None:
        self.send_signal(signal.SIGSTOP)
        self.is_paused = True

    def resume(self) -> None:
        self.send_signal(signal.SIGCONT)
        self.is_paused = False

    def kill(self) -> None:
        super().kill()
        self.is_paused = False

    def close(self) -> None:
        if self.is_started and self.is_paused:
            self.process.send_signal(signal.SIGCONT)
        super().close()


class Cluster:
    """Nodes with the same `settings`. As a context manager it starts on entry, and cleans up.

    It closes the `network` and the `etcd` that it is given. Each node gets the `options` of
    `StoatMQ`, and a folder under `directory` if that is given.
    """

    def __init__(
        self,
        binary: Path = RELEASE_BINARY,
        settings: Mapping[str, Any] | None = None,
        *,
        names: Sequence[str] = "abc",
        network: Network | None = None,
        etcd: Etcd | None = None,
        directory: Path | None = None,
        **options: Any,
    ) -> None:
        self._binary, self._directory, self._options = binary, directory, options
        self._cleanup = contextlib.ExitStack()
        self.nodes: list[Node] = []
        self.network = network or Loopback()
        self._cleanup.callback(self.network.close)
        try:
            self.etcd = etcd or Etcd(self._folder(ETCD), host=self.network.add_host(ETCD))
            self._cleanup.callback(self.etcd.close)
            port = self.network.attach(ETCD, self.etcd, self.etcd.port)
            usual = {"etcd": [f"{self.etcd.scheme}://{self.etcd.host}:{port}"], "secret": SECRET}
            self._settings = merge_settings({"cluster": usual}, settings or {})
            for name in names:
                self.add_node(name)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __getitem__(self, name: str) -> Node:
        (node,) = (node for node in self if node.name == name)
        return node

    def add_node(self, name: str, **settings: Any) -> Node:
        """Leaves it to the caller to start it."""
        node = Node(
            name,
            self.network.add_host(name),
            self._binary,
            merge_settings(self._settings, settings),
            directory=self._folder(name),
            **self._options,
        )
        self.nodes.append(node)
        port = self.network.attach(name, node, node.cluster_port)
        if port != node.cluster_port:
            node.configure(cluster={"advertise": f"{node.host}:{port}"})
        return node

    def start(self) -> None:
        """Bootstraps the first node, which then leads, and waits until all are in sync."""
        if not self.etcd.is_started:
            self.etcd.start()
        self.nodes[0].command("cluster", "bootstrap")
        self.start_nodes(*self.nodes)
        self.wait_until_whole()

    def start_nodes(self, *nodes: Node) -> None:
        for node in nodes:
            node.launch()
        for node in nodes:
            node.wait_until_ready()
            node.require_running()

    def close(self) -> None:
        """Followers go first, so that nobody has to hand over."""
        with self._cleanup:
            leaders = []
            with contextlib.suppress(OSError, http.client.HTTPException, AssertionError):
                alive = (node for node in self.running() if node.process.poll() is None)
                leaders = [node for node in alive if node.view()["role"] == "leader"]
            for node in sorted(self, key=lambda node: node not in leaders):
                self._cleanup.callback(node.close)

    def running(self) -> list[Node]:
        return [node for node in self if node.is_started and not node.is_paused]

    def leader(self, *, after_epoch: int = 0) -> Node:
        """Waits for a node that leads and serves."""

        def find() -> Node | None:
            views = {node: node.view() for node in self.running()}
            newest = max([after_epoch + 1, *(view["epoch"] or 0 for view in views.values())])
            wanted = {"role": "leader", "in_service": True, "epoch": newest}
            return next((node for node in views if wanted.items() <= views[node].items()), None)

        return self._wait(find, f"a leader after epoch {after_epoch}")

    def followers(self) -> list[Node]:
        leader = self.leader()
        return [node for node in self.running() if node is not leader]

    def wait_until_whole(self, *nodes: Node) -> Node:
        """Waits until just these, or all that run, are in sync and serve. Returns the leader."""
        names = sorted(node.name for node in nodes or self.running())

        def find() -> Node | None:
            views = {name: self[name].view() for name in names}
            first = views[names[0]]
            wanted = {"in_service": True, "in_sync": names}
            wanted |= {key: first[key] for key in ("leader", "epoch")}
            if first["leader"] not in names or any(
                not wanted.items() <= view.items() for view in views.values()
            ):
                return None
            # A name in the set may still be that of a node's earlier life.
            members = views[first["leader"]]["members"]
            ready = {
                member["name"]
                for member in members
                if member["in_sync"] and member["state"] in {"leading", "following"}
            }
            return self[first["leader"]] if ready == set(names) else None

        return self._wait(find, f"{', '.join(names)} to be in sync")

    def step_down(self) -> Node:
        """Returns the new leader."""
        ending = Api(self.leader()).post("/api/cluster/step-down")
        return self.leader(after_epoch=ending["epoch"])

    def kill_leader(self) -> Node:
        """Returns the new leader."""
        old = self.leader()
        epoch = old.view()["epoch"]
        old.kill()
        return self.leader(after_epoch=epoch)

    def logs(self) -> str:
        return "\n".join(f"--- {node}\n{node.whole_log[-LOG_TAIL_CHARACTERS:]}" for node in self)

    def _wait(self, find: Callable[[], Node | None], what: str) -> Node:
        try:
            return wait_until(find, what)
        except TimeoutError as error:
            views = "".join(f"\n{node.view()}" for node in self.running())
            raise AssertionError(f"{error}; the nodes show:{views}") from None

    def _folder(self, name: str) -> Path | None:
        return self._directory / name if self._directory else None
