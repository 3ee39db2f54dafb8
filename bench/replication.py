"""Three nodes of either broker, and proof that a run's messages go to all of them."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.harness.cluster import Cluster
from tests.harness.rabbitmq import RabbitMQ
from tests.harness.rabbitmq_cluster import quorum_voters, rabbitmq_cluster

from .lab import DisposableRabbitMQ, Lab
from .load import LoadFailed
from .results import STOATMQ
from .scenarios import REPLICAS

NAME = "replicated"
QUEUE = f"bench-{NAME}-0"

# Prepares one run, and returns the options that aim the load tool at the leader.
Aim = Callable[[], tuple[object, ...]]


@contextmanager
def new_cluster(lab: Lab) -> Iterator[Aim]:
    """The subject, started, on the disk that is measured."""
    with tempfile.TemporaryDirectory(dir=lab.plan.directory) as name:
        if lab.subject == STOATMQ:
            # With the default, a leader that has dropped a follower would go on with two copies.
            settings = {"cluster": {"min_in_sync": REPLICAS}}
            names = [f"node{number}" for number in range(REPLICAS)]
            with Cluster(lab.plan.binary, settings, names=names, directory=Path(name)) as cluster:
                yield partial(_aim_at_stoatmq, cluster)
        else:
            with rabbitmq_cluster(Path(name), REPLICAS, DisposableRabbitMQ) as nodes:
                yield partial(aim_at_rabbitmq, nodes[0])


def _aim_at_stoatmq(cluster: Cluster) -> tuple[object, ...]:
    """A change of leader ends the tool's connections, and so fails the run."""
    return "--url", cluster.wait_until_whole(*cluster).url


def aim_at_rabbitmq(node: RabbitMQ) -> tuple[object, ...]:
    """Makes the queue that the tool will use and delete, in order to count its members first."""
    arguments = {"x-queue-type": "quorum"}
    node.connect().channel().declare_queue(QUEUE, durable=True, arguments=arguments)
    node.drop_connections()
    voters = quorum_voters(node, QUEUE)
    if voters.pop(node.node_name, None) != "leader":
        raise LoadFailed(f"{node.node_name} does not lead its quorum queue")
    if list(voters.values()) != ["follower"] * (REPLICAS - 1):
        raise LoadFailed(f"the quorum queue needs {REPLICAS - 1} followers, but has {voters}")
    return "--url", node.url, "--name", NAME, "--queue-type", "quorum"
