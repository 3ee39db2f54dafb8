"""Puts three nodes and an etcd, in network namespaces, through seeded faults under traffic."""

import argparse
import base64
import hashlib
import random
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tests.cluster.faults import FAULTS, HANDOVERS, Scene
from tests.cluster.steps import stop_in_order, stored_messages
from tests.cluster.traffic import WORK, Traffic
from tests.configuration.steps import user
from tests.harness.cluster import ETCD, Cluster
from tests.harness.etcd import Etcd
from tests.harness.namespaces import Namespaces
from tests.harness.networks import CuttableNetwork
from tests.harness.paths import BUILD, RELEASE_BINARY

DEFAULT_LEASE_S = 3
ETCD_DEFAULT_ELECTION_MS = 1000
PROBLEMS_SHOWN = 20
LOGGED = {"copies": "the copy is whole", "logs cut": "cutting ", "compactions": "compacted "}
# The built-in guest can't log in from another host.
GUEST_HASH = base64.b64encode(b"salt" + hashlib.sha256(b"saltguest").digest()).decode()
SETTINGS = {
    "database": {"wal_segment_size": "1MiB"},
    "durable": {"partial_compaction_interval_secs": 1},
    # So little that a node which was away must sometimes copy, and sometimes need not.
    "cluster": {"keep_bytes": "4MiB"},
    "security": {"users": [user("guest", password_hash=GUEST_HASH)]},
}


@dataclass
class Outcome:
    pauses_s: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    resumptions_s: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    totals: str = ""
    problems: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield f"{'Fault':32}{'Count':>5}  Longest pause in confirms"
        for kind in filter(self.pauses_s.get, FAULTS):
            yield f"{kind:32}{len(self.pauses_s[kind]):5}  {_spread(self.pauses_s[kind])}"
        for kind, times_s in sorted(self.resumptions_s.items()):
            yield f"From '{kind}' to the new leader's first confirm: {_spread(times_s)}"
        yield self.totals
        yield from self.problems[:PROBLEMS_SHOWN]
        yield f"{len(self.problems)} problems"


def _spread(times_s: list[float]) -> str:
    return f"median {statistics.median(times_s):.2f} s, worst {max(times_s):.2f} s"


def schedule(dice: random.Random) -> Iterator[str]:
    """Rounds that have each kind once."""
    while True:
        yield from dice.sample(list(FAULTS), k=len(FAULTS))


def run(
    cluster: Cluster,
    network: CuttableNetwork,
    fault_count: int,
    seed: int,
    say: Callable[[str], None] = print,
) -> Outcome:
    """Takes a cluster that is whole, and leaves its nodes stopped."""
    outcome = Outcome()
    lease_s = cluster.nodes[0].settings["cluster"].get("lease_seconds", DEFAULT_LEASE_S)
    with Traffic(cluster, seed) as traffic:
        traffic.wait_for_confirms()
        for number, kind in enumerate(islice(schedule(random.Random(seed)), fault_count), start=1):
            scene = Scene(cluster, network, traffic, random.Random(f"{seed} {number}"), lease_s)
            scene.linger(0.3)
            traffic.phase = f"fault {number}, {kind}"
            say(f"{time.strftime('%T', time.gmtime())} {traffic.phase} ({scene.leader.name} leads)")
            start_s = time.monotonic()
            FAULTS[kind](scene)
            cluster.wait_until_whole()
            traffic.wait_for_confirms()
            outcome.pauses_s[kind].append(traffic.longest_pause_s(start_s))
            if kind in HANDOVERS:
                outcome.resumptions_s[kind].append(traffic.resumed_after_s(start_s))
        outcome.problems = traffic.finish()

    series = traffic.history.series.values()
    confirmed = sum(each.confirmed for each in series)
    outcome.totals = (
        f"{fault_count} faults, {confirmed} messages confirmed, "
        f"{sum(each.sent for each in series) - confirmed} left in doubt, "
        f"{traffic.deliveries.repeats} delivered again"
    )
    logs = "".join(node.whole_log for node in cluster)
    outcome.totals += "".join(f", {logs.count(text)} {what}" for what, text in LOGGED.items())
    kept = sum(each.confirmed for each in series if each.destination != WORK)
    outcome.problems += _check_stores(cluster, kept)
    return outcome


def _check_stores(cluster: Cluster, least_messages: int) -> Iterator[str]:
    cluster.wait_until_whole()
    stop_in_order(cluster)
    for node in cluster:
        if (count := stored_messages(node)) < least_messages:
            yield f"{node} holds {count} messages, but {least_messages} were confirmed and kept"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev failover", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, metavar="N", help="default: 200")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="default: 1")
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY, help="the stoatmq to test")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults takes a number above 0")

    try:
        network = Namespaces()
    except RuntimeError as error:
        parser.exit(1, f"{error}\n")
    directory = BUILD / "failover"
    shutil.rmtree(directory, ignore_errors=True)
    print(f"Seed {options.seed}. The nodes' logs and data stay in {directory}", flush=True)
    host = network.add_host(ETCD)
    etcd = Etcd(directory / ETCD, host=host, election_ms=ETCD_DEFAULT_ELECTION_MS)
    cluster = Cluster(options.binary, SETTINGS, network=network, etcd=etcd, directory=directory)
    with closing(cluster):
        cluster.start()
        outcome = run(
            cluster, network, options.faults, options.seed, lambda line: print(line, flush=True)
        )
    print("", *outcome.lines(), sep="\n")
    return 1 if outcome.problems else 0


if __name__ == "__main__":
    sys.exit(main())
