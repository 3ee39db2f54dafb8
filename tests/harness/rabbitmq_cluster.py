"""Runs private RabbitMQ nodes as one cluster, on loopback."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .rabbitmq import RabbitMQ


@contextmanager
def rabbitmq_cluster(
    directory: Path, size: int, kind: type[RabbitMQ] = RabbitMQ
) -> Iterator[list[RabbitMQ]]:
    """Yields the nodes, once all have joined."""
    with ExitStack() as stack:
        nodes = [first := stack.enter_context(kind(directory=directory / "0"))]
        for number in range(1, size):
            node = stack.enter_context(kind(directory=directory / str(number), beside=first))
            node.run_tool("rabbitmqctl", "join_cluster", first.node_name)
            nodes.append(node)
        yield nodes


def quorum_voters(node: RabbitMQ, queue: str) -> dict[str, str]:
    """The Raft state, such as leader, of each voting member of a quorum queue, by node name."""
    members = json.loads(
        node.run_tool("rabbitmq-queues", "quorum_status", queue, "--formatter=json")
    )
    return {
        member["Node Name"]: member["Raft State"]
        for member in members
        if member["Membership"] == "voter"
    }
