"""A cluster as the destination."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.steps import HASTY
from tests.conftest import SMALL_SEGMENTS
from tests.harness.bodies import KIB, sized_body
from tests.harness.cluster import Cluster
from tests.harness.waiting import PATIENCE_S
from tests.migrate.scene import Scene

pytestmark = pytest.mark.stoatmq_only

BACKLOG = [sized_body(number, KIB) for number in range(2000)]


@pytest.fixture
def cluster(binary: Path) -> Iterator[Cluster]:
    settings = SMALL_SEGMENTS | {"cluster": HASTY | {"min_in_sync": 3}}
    with closing(Cluster(binary, settings, names="abc")) as made:
        made.start()
        yield made


def test_what_is_on_too_few_nodes_stays_at_the_source(scene: Scene, cluster: Cluster) -> None:
    a, _, c = cluster
    scene = Scene(scene.there.server, a, scene.vhost)
    scene.there.fill("jobs", BACKLOG)
    with scene.midway(1000 * KIB, "--timeout", "10") as (process, valve):
        moved = scene.here.count("jobs")
        c.kill()
        valve.open()
        process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 4
    scene.there.wait_for_count("jobs", len(BACKLOG) - moved)

    a.wait_for_alarm("in_sync")
    report = scene.migrate("--only", "messages", "--timeout", "1", status=4)
    assert "the destination takes no messages" in report["errors"]
    assert scene.there.count("jobs") == len(BACKLOG) - moved

    c.start()
    cluster.wait_until_whole()
    scene.migrate()
    assert list(dict.fromkeys(scene.here.bodies("jobs"))) == BACKLOG
