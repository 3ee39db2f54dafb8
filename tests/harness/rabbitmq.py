"""Runs a private RabbitMQ, with listeners, epmd and Erlang distribution on free loopback ports."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .accounts import Account
from .broker import START_TIMEOUT_S, Broker
from .certificates import Authority
from .installing import install_once, run_tool
from .paths import BUILD
from .ports import is_listening
from .stomp_client import StompClient
from .waiting import wait_until

VERSION = "4.2.5"
STOMP_PLUGIN = "rabbitmq_stomp"
WEB_STOMP_PLUGIN = "rabbitmq_web_stomp"
MANAGEMENT_PLUGIN = "rabbitmq_management"
# What StoatMQ has built in, and needs no listener.
STANDING_PLUGINS = ("rabbitmq_consistent_hash_exchange",)


def find_or_install() -> Path:
    """Returns the conda prefix that holds RabbitMQ."""
    if given := os.environ.get("RABBITMQ_PREFIX"):
        if not _server_script(Path(given)).exists():
            raise RuntimeError(
                f"RABBITMQ_PREFIX is set, but {_server_script(Path(given))} is missing"
            )
        return Path(given).resolve()
    prefix = BUILD / "rabbitmq"
    install_once(prefix, VERSION, lambda: _install(prefix))
    return prefix


def _install(prefix: Path) -> None:
    if shutil.which("micromamba") is None:
        raise RuntimeError(
            f"RabbitMQ {VERSION} is installed with micromamba, which is not on PATH. Install it, "
            f"or set RABBITMQ_PREFIX to a conda environment with rabbitmq-server={VERSION}."
        )
    package = f"rabbitmq-server={VERSION}"
    run_tool(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", package])


def _server_script(prefix: Path) -> Path:
    return prefix / "lib/rabbitmq/sbin/rabbitmq-server"


class RabbitMQ(Broker):
    """`settings` are lines of rabbitmq.conf. guest may use each of `vhosts`, and `accounts` "/".

    Among `plugins`, STOMP_PLUGIN listens on `stomp_port` and either WEB_STOMP_PLUGIN or
    MANAGEMENT_PLUGIN on `http_port`.

    A node can join only the one that it is `beside`, which must be running whenever it starts.
    """

    product = "RabbitMQ"

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        vhosts: Sequence[str] = ("/",),
        plugins: Sequence[str] = (),
        accounts: Sequence[Account] = (),
        directory: Path | None = None,
        beside: "RabbitMQ | None" = None,
    ) -> None:
        self.prefix = find_or_install()
        super().__init__(directory)
        self._epmd: subprocess.Popen[bytes] | None = None
        self._owns_epmd = beside is None
        self.epmd_port: int = beside.epmd_port if beside else self.reserve_port()
        # Erlang keeps its cookie there.
        self.home: Path = beside.home if beside else self.directory
        self.node_name = f"rabbit{self.port}@localhost"
        self._distribution_port = self.reserve_port()
        self._tool_port = self.reserve_port()
        self.stomp_tls_port = self.reserve_port()
        self._vhosts = vhosts
        self._accounts = accounts
        self._plugins = [*STANDING_PLUGINS, *plugins]
        self.settings = {
            "listeners.tcp.1": f"{self.host}:{self.port}",
            "distribution.listener.interface": self.host,
            "definitions.import_backend": "local_filesystem",
            "definitions.local.path": self.directory / "definitions.json",
            **self._plugin_listeners(),
            **(settings or {}),
        }

    def serve_amqp_over_tls(self, authority: Authority) -> int:
        """On the port that it returns, from the next start."""
        port = self.reserve_port()
        self.settings |= {
            "listeners.ssl.1": f"{self.host}:{port}",
            "ssl_options.cacertfile": authority.cert,
            "ssl_options.certfile": authority.server.cert,
            "ssl_options.keyfile": authority.server.key,
            "ssl_options.verify": "verify_none",
            "ssl_options.fail_if_no_peer_cert": "false",
        }
        return port

    def serve_stomp_over_mutual_tls(self, authority: Authority) -> None:
        """On `stomp_tls_port`, from the next start."""
        self.settings |= {
            "stomp.listeners.ssl.1": f"{self.host}:{self.stomp_tls_port}",
            "ssl_options.cacertfile": authority.cert,
            "ssl_options.certfile": authority.server.cert,
            "ssl_options.keyfile": authority.server.key,
            "ssl_options.verify": "verify_peer",
            "ssl_options.fail_if_no_peer_cert": "true",
        }

    def start(self) -> None:
        self._write_configuration()
        self._start_epmd()
        self._spawn([_server_script(self.prefix)], self._environment())
        wait_until(self._is_ready, "RabbitMQ to be ready", START_TIMEOUT_S)

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._epmd is not None:
                self._epmd.kill()
                self._epmd.wait()

    def dial_stomp(self) -> StompClient:
        client = super().dial_stomp()
        client.expects_close_after_error = False
        return client

    def run_tool(self, name: str, *arguments: str) -> str:
        """One of RabbitMQ's commands, such as rabbitmqctl, on this node."""
        script = _server_script(self.prefix).with_name(name)
        return run_tool([script, *arguments], environment=self._environment())

    def _plugin_listeners(self) -> dict[str, object]:
        listeners: dict[str, object] = {}
        # The plugin for WebSocket starts the other one too.
        if {STOMP_PLUGIN, WEB_STOMP_PLUGIN} & set(self._plugins):
            listeners["stomp.listeners.tcp.1"] = f"{self.host}:{self.stomp_port}"
        if WEB_STOMP_PLUGIN in self._plugins:
            listeners |= {"web_stomp.tcp.ip": self.host, "web_stomp.tcp.port": self.http_port}
        if MANAGEMENT_PLUGIN in self._plugins:
            listeners |= {"management.tcp.ip": self.host, "management.tcp.port": self.http_port}
            listeners |= {"collect_statistics_interval": 100}
        return listeners

    def _is_ready(self) -> bool:
        self.require_running()
        return "Server startup complete" in self.log

    def _start_epmd(self) -> None:
        """Erlang would start one as a daemon, which nobody would stop."""
        if self._owns_epmd and self._epmd is None:
            port = str(self.epmd_port)
            command = [str(self.prefix / "bin/epmd"), "-address", self.host, "-port", port]
            self._epmd = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            wait_until(lambda: is_listening(self.epmd_port), "epmd to listen")

    def _write_configuration(self) -> None:
        everything = {"configure": ".*", "write": ".*", "read": ".*"}
        definitions: dict[str, list[dict[str, object]]] = {
            "users": [{"name": "guest", "password": "guest", "tags": ["administrator"]}],
            "vhosts": [{"name": name} for name in self._vhosts],
            "permissions": [{"user": "guest", "vhost": v, **everything} for v in self._vhosts],
        }
        for account in self._accounts:
            names = rf"^{account.segment}\." if account.segment else ".*"
            rights = everything | {"configure": names, "read": names}
            user = {"name": account.name, "password": account.password}
            definitions["users"].append({**user, "tags": []})
            definitions["permissions"].append({"user": account.name, "vhost": "/", **rights})
        (self.directory / "definitions.json").write_text(json.dumps(definitions))
        lines = [f"{key} = {value}\n" for key, value in self.settings.items()]
        (self.directory / "rabbitmq.conf").write_text("".join(lines))
        (self.directory / "enabled_plugins").write_text(f"[{','.join(self._plugins)}].\n")

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": f"{self.prefix / 'bin'}:{os.defpath}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": self.host,
            "ERL_EPMD_PORT": str(self.epmd_port),
            # For the tools too.
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            # Makes the script exec Erlang, so that our child is the broker and not a shell.
            "RABBITMQ_ALLOW_INPUT": "1",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-noinput +Bd",
            "RABBITMQ_CTL_DIST_PORT_MIN": str(self._tool_port),
            "RABBITMQ_CTL_DIST_PORT_MAX": str(self._tool_port),
            "RABBITMQ_NODENAME": self.node_name,
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_CONFIG_FILE": str(self.directory / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.directory / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.directory / "data"),
            "RABBITMQ_LOG_BASE": str(self.directory / "log"),
            "RABBITMQ_LOGS": "-",
        }
