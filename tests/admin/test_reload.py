"""POST /api/reload."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.admin.accounts import add_user, may_connect, names
from tests.configuration.steps import PASSWORD, user
from tests.harness.admin_api import Api
from tests.harness.stoatmq import StoatMQ
from tests.keycloak.steps import route

pytestmark = pytest.mark.stoatmq_only


@pytest.mark.threads
def test_the_answer_has_the_outcome(stoatmq: StoatMQ, api: Api) -> None:
    monitor = Api(stoatmq, add_user(api, tags="monitoring"), PASSWORD)
    assert monitor.status("POST", "/api/reload") == 401
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(api.post, ["/api/reload"] * 4))
    assert answers == [{"warnings": [], "needs_restart": []}] * 4

    users = {"users": [user("new", tags=["managment"])]}
    stoatmq.configure(security=users, logs={"level": "loud"}, x_death_max_entries="many")
    stoatmq.write_config()
    reply = api.request("POST", "/api/reload")
    assert (reply.status, len(reply.json["problems"])) == (400, 2)
    assert "logs.level" in " ".join(reply.json["problems"])
    assert not may_connect(stoatmq, "new")

    # This one ends guest, who still gets the answer.
    stoatmq.configure(logs={"level": "info"}, x_death_max_entries=3, streams={"max_age": "1h"})
    stoatmq.write_config()
    answer = api.post("/api/reload")
    assert sorted(answer["needs_restart"]) == ["streams.max_age", "x_death_max_entries"]
    assert "did you mean management" in answer["warnings"][0]
    assert may_connect(stoatmq, "new")
    assert api.status("GET", "/api/whoami") == 401


def test_the_vhost_of_a_new_route_cannot_be_deleted(start_stomp: Callable[..., StoatMQ]) -> None:
    server = start_stomp()
    api = Api(server)
    api.put("/api/vhosts/new")
    source = {"source": {"queue": "orders", "vhost": "new"}}
    vhosts = [*server.settings["vhosts"], {"name": "new"}]
    server.configure(vhosts=vhosts, routes={"r": route(server.reserve_port(), source)})
    server.write_config()
    api.post("/api/reload")
    assert api.status("DELETE", "/api/vhosts/new") == 412
    assert names(api, "/api/routes", "vhost") == ["new"]
