"""What the API has stored comes back: after a restart, from a backup, and in every later release.

`format-1-accounts.tar.xz` is never made again: it is what `fill` left with 3,000 queues. The vhost
`doomed` is deleted, and 2,232 of those are still there.
"""

import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.admin.accounts import ALL, WITH_PASSWORD, may_connect, names
from tests.configuration.steps import PASSWORD
from tests.harness.admin_api import Api
from tests.harness.stoatmq import StoatMQ
from tests.store.test_damage import flip_byte
from tests.store.test_repair import find, repair
from tests.store.test_verify import tool, verify

pytestmark = pytest.mark.stoatmq_only

ARCHIVE = Path(__file__).with_name("format-1-accounts.tar.xz")
TRAITS = {"description": "the shop", "tags": ["a", "b"], "default_queue_type": "quorum"}
RIGHTS = {"configure": "^c", "write": "^w", "read": ""}
TOPICS = {"exchange": "amq.topic", "write": "^t", "read": "^r"}
LIMITS = {"max-connections": 7, "max-queues": 0}


@pytest.fixture
def stoatmq(make_stoatmq: Callable[..., StoatMQ]) -> StoatMQ:
    return make_stoatmq(stomp={"enable": True}, database={"wal_segment_size": "1MiB"})


def fill(server: StoatMQ, doomed_queue_count: int = 0) -> None:
    server.start()
    Api(server).put("/api/users/boss", WITH_PASSWORD | {"tags": "administrator,own"})
    server.restart()
    api = Api(server, "boss", PASSWORD)
    api.put("/api/users/clerk", {"password": "of the clerk", "tags": ""})
    api.put("/api/vhosts/shop", TRAITS | {"protected_from_deletion": True})
    api.put("/api/permissions/shop/clerk", RIGHTS)
    api.put("/api/topic-permissions/shop/clerk", TOPICS)
    for name, value in LIMITS.items():
        api.put(f"/api/vhost-limits/shop/{name}", {"value": value})
    api.put("/api/cluster-name", {"name": "the cluster"})
    api.put("/api/vhosts/doomed", TRAITS)
    api.put("/api/permissions/doomed/clerk", ALL)
    channel = server.connect(vhost="doomed").channel()
    for number in range(doomed_queue_count):
        channel.send("queue.declare", queue=str(number), durable=True, no_wait=True)
    channel.round_trip()
    api.delete("/api/users/guest")
    api.delete("/api/vhosts/doomed")
    server.kill()


def check(server: StoatMQ) -> None:
    api = Api(server, "boss", PASSWORD)
    users = [(user["name"], user["tags"]) for user in api.get("/api/users")]
    assert users == [("boss", ["administrator", "own"]), ("clerk", [])]
    assert names(api, "/api/vhosts") == ["/", "shop"]
    api.wait_for_fields("/api/vhosts/shop", protected_from_deletion=True, **TRAITS)
    clerk = {"user": "clerk", "vhost": "shop"}
    assert api.get("/api/permissions") == [ALL | clerk | {"user": "boss"}, RIGHTS | clerk]
    assert api.get("/api/topic-permissions") == [TOPICS | clerk]
    assert api.get("/api/vhost-limits") == [{"vhost": "shop", "value": LIMITS}]
    assert api.get("/api/cluster-name") == {"name": "the cluster"}
    assert may_connect(server, "clerk", "shop", "of the clerk")


def test_after_a_kill_a_stop_and_a_backup(stoatmq: StoatMQ, tmp_path: Path) -> None:
    fill(stoatmq)
    verify(stoatmq)
    stoatmq.start()
    check(stoatmq)
    tool(stoatmq, "backup", str(tmp_path / "copy"))
    stoatmq.restart()
    check(stoatmq)
    stoatmq.stop()
    shutil.rmtree(stoatmq.data_dir)
    shutil.copytree(tmp_path / "copy", stoatmq.data_dir)
    stoatmq.start()
    check(stoatmq)


def unpack(server: StoatMQ) -> None:
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(server.data_dir)
    server.write_config()


def test_format_1_with_accounts(stoatmq: StoatMQ) -> None:
    unpack(stoatmq)
    assert "2232 queues" in verify(stoatmq)
    stoatmq.start()
    check(stoatmq)
    stoatmq.wait_for_log("the deleted vhost 'doomed' is emptied")
    stoatmq.stop()
    assert " 0 queues" in verify(stoatmq)


def test_repair_drops_the_permissions_of_a_lost_user(stoatmq: StoatMQ) -> None:
    fill(stoatmq)
    flip_byte(*find(stoatmq, b"clerk"))
    output = repair(stoatmq)
    assert "topic permission 'amq.topic' of lost definition" in output
    api = Api(stoatmq, "boss", PASSWORD)
    assert names(api, "/api/users") == names(api, "/api/permissions", "user") == ["boss"]
    assert names(api, "/api/vhosts") == ["/", "shop"]
