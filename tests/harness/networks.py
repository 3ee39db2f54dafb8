"""Where the servers of a cluster run, and how they reach each other."""

from dataclasses import dataclass
from typing import Protocol

from .broker import Server
from .ports import LOOPBACK


@dataclass(frozen=True)
class Host:
    """`wrapper` runs a command there."""

    address: str = LOOPBACK
    wrapper: tuple[str, ...] = ()


class Network(Protocol):
    def add_host(self, name: str, /) -> Host: ...

    def attach(self, name: str, server: Server, port: int, /) -> int:
        """Returns the port that others must dial to reach `port` of the server on that host."""

    def close(self) -> None: ...


class CuttableNetwork(Network, Protocol):
    def cut(self, name: str, *others: str) -> None:
        """Nothing passes between that host and those, and neither side is told."""

    def heal(self) -> None: ...


class Loopback:
    """Nothing stands between the servers."""

    def add_host(self, _name: str, /) -> Host:
        return Host()

    def attach(self, _name: str, _server: Server, port: int, /) -> int:
        return port

    def close(self) -> None:
        pass
