from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from tests.harness.cluster import Cluster
from tests.harness.etcd import Etcd
from tests.harness.networks import Network
from tests.harness.relays import Relays
from tests.harness.stoatmq import merge_settings

SMALL_SEGMENTS = {"database": {"wal_segment_size": "1MiB"}}


@pytest.fixture
def make_cluster(binary: Path) -> Iterator[Callable[..., Cluster]]:
    """Makes clusters of which nothing is started yet. Other keywords are sections of the file."""
    with ExitStack() as cleanup:

        def make(
            names: Sequence[str] = "abc",
            *,
            through: Network | None = None,
            etcd: Etcd | None = None,
            **sections: Any,
        ) -> Cluster:
            settings = merge_settings(SMALL_SEGMENTS, sections)
            made = Cluster(binary, settings, names=names, network=through, etcd=etcd)
            cleanup.callback(made.close)
            # pytest shows this only if the test fails.
            cleanup.callback(lambda: print(made.logs()))
            return made

        yield make


@pytest.fixture
def start_cluster(make_cluster: Callable[..., Cluster]) -> Callable[..., Cluster]:
    def start(*names: Sequence[str], **options: Any) -> Cluster:
        made = make_cluster(*names, **options)
        made.start()
        return made

    return start


@pytest.fixture
def cluster(start_cluster: Callable[..., Cluster]) -> Cluster:
    """The nodes a, b and c, all in sync. a leads."""
    return start_cluster()


@pytest.fixture
def relays() -> Relays:
    """For a cluster's `through`."""
    return Relays()
