"""The audit trail in the API."""

from datetime import UTC, datetime

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.errors import connection_error
from tests.harness.stoatmq import StoatMQ
from tests.security.accounts import (
    ADMINISTRATOR,
    PASSWORD,
    Start,
    connect,
    connect_stomp,
    events,
    start_with,
    user,
)

pytestmark = pytest.mark.stoatmq_only

RECORDS_MAX = 1000


@pytest.fixture
def stoatmq(start_stoatmq: Start) -> StoatMQ:
    users = user("shop"), user("monitor", tags=["monitoring"])
    return start_with(start_stoatmq, *users, logs={"level": "error"})


@pytest.fixture
def api(stoatmq: StoatMQ) -> Api:
    return Api(stoatmq, ADMINISTRATOR["username"], PASSWORD)


def test_the_newest_comes_first_whatever_the_log_level(stoatmq: StoatMQ, api: Api) -> None:
    started = datetime.now(UTC).replace(microsecond=0)
    host, port = connect_stomp(stoatmq, "shop").socket.getsockname()
    with connection_error(403):
        connect(stoatmq, '<i>"\n')
    path = at("connections", "username", "shop")
    assert api.request("DELETE", path, headers={"X-Reason": "stocktaking"}).status == 204

    trail = api.get("/api/audit")
    change, logout, closed, refusal, login = trail
    assert [record["id"] for record in trail] == [5, 4, 3, 2, 1]
    assert started <= datetime.fromisoformat(login.pop("time")) <= datetime.now(UTC)
    assert login == {
        "id": 1,
        "level": "info",
        "event": "login",
        "protocol": "STOMP",
        "peer": f"{host}:{port}",
        "user": "shop",
        "vhost": "/",
        "message": "logged in with a password",
    }
    assert (refusal["level"], refusal["user"], refusal["vhost"]) == ("warn", '<i>"\n', None)
    assert closed["message"] == f"closed by '{api.user}': stocktaking"
    assert logout["event"] == "logout"
    assert (change["user"], change["message"]) == (api.user, f"DELETE {path}")
    assert events(stoatmq, "login") == []

    assert api.get("/api/audit?name=STOCKTAKING") == [closed]
    assert api.get("/api/audit?page=2&page_size=2")["items"] == [closed, refusal]
    assert api.get("/api/audit?sort=id&columns=id") == [{"id": n} for n in range(1, 6)]
    assert Api(stoatmq, "monitor", PASSWORD).status("GET", "/api/audit") == 401


def test_logins_push_out_no_refusal_and_no_change(stoatmq: StoatMQ, api: Api) -> None:
    with connection_error(403):
        connect(stoatmq, "nobody")
    api.delete(at("connections", "username", "nobody"))
    for _ in range(RECORDS_MAX // 2 + 10):
        connect_stomp(stoatmq, "shop").disconnect()
    *routine, change, refusal = api.get("/api/audit?columns=id,event")
    assert (change["event"], refusal["event"]) == ("api", "login_refused")
    assert [record["id"] for record in routine] == list(range(RECORDS_MAX + 22, 22, -1))


def test_a_probe_is_no_change(api: Api) -> None:
    for method in "GET", "HEAD":
        assert api.status(method, at("aliveness-test", "/")) == 200
    assert api.get("/api/audit") == []
