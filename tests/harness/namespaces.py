"""A network of hosts, each in a namespace of its own, that nftables can cut.

This process moves into a new namespace for good, and is the router between the hosts. So nothing
here touches the machine's own network, and all of it goes away with the process.
"""

import ctypes
import os
import subprocess
from pathlib import Path

from .broker import Server
from .installing import require_tool, run_tool
from .networks import Host

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
RULES = """
add table ip cuts
add chain ip cuts forward { type filter hook forward priority 0; }
"""


class Namespaces:
    """Make it before any thread or socket. A cut leaves this process its way to every host."""

    def __init__(self) -> None:
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        for tool in ("ip", "nft", "nsenter", "unshare"):
            require_tool(tool)
        _leave_the_machines_network()
        self._addresses: dict[str, str] = {}
        self._holders: list[subprocess.Popen[bytes]] = []
        run_tool(["ip", "link", "set", "lo", "up"])
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        run_tool(["nft", RULES])

    def add_host(self, name: str, /) -> Host:
        # It keeps the namespace until its input ends, and its echo says that it is in there.
        holder = subprocess.Popen(
            ["unshare", "--net", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._holders.append(holder)
        assert holder.stdin
        assert holder.stdout
        holder.stdin.write(b".")
        assert holder.stdout.read(1) == b".", f"no namespace could be made for {name}"

        number = len(self._holders)
        link, router, address = f"host{number}", f"10.0.{number}.1", f"10.0.{number}.2"
        inside = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        for wrapper, words in [
            ((), f"link add {link} type veth peer name uplink netns {holder.pid}"),
            ((), f"address add {router}/24 dev {link}"),
            ((), f"link set {link} up"),
            (inside, f"address add {address}/24 dev uplink"),
            (inside, "link set uplink up"),
            (inside, "link set lo up"),
            (inside, f"route add default via {router}"),
        ]:
            run_tool([*wrapper, "ip", *words.split()])
        self._addresses[name] = address
        return Host(address, inside)

    def attach(self, _name: str, _server: Server, port: int, /) -> int:
        return port

    def cut(self, name: str, *others: str) -> None:
        here, there = self._addresses[name], ", ".join(self._addresses[each] for each in others)
        rules = (
            f"add rule ip cuts forward ip {near} {here} ip {far} {{ {there} }} drop"
            for near, far in [("saddr", "daddr"), ("daddr", "saddr")]
        )
        run_tool(["nft", "\n".join(rules)])

    def heal(self) -> None:
        run_tool(["nft", "flush chain ip cuts forward"])

    def close(self) -> None:
        while self._holders:
            self._holders.pop().communicate()


def _leave_the_machines_network() -> None:
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        cause = os.strerror(ctypes.get_errno())
        raise RuntimeError(f"this system allows no network namespace: {cause}")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
