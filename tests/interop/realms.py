"""Realms of a real Keycloak, things that happen in them, and the events that should come of it."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tests.harness.channel import unique_name
from tests.harness.keycloak import Keycloak

Event = dict[str, Any]

PASSWORD = "open sesame"
SECRET = "a secret & more"
STORING_EVENTS = dict.fromkeys(
    ("eventsEnabled", "adminEventsEnabled", "adminEventsDetailsEnabled"), True
)
# What `Realm.act` causes, in this order.
ACT_TYPES = ("LOGIN", "LOGIN_ERROR", "LOGIN_ERROR", "USER_CREATE", "USER_UPDATE", "USER_DELETE")
_USER_FIELDS = "id time type realmId clientId userId sessionId ipAddress error details"
_ADMIN_FIELDS = (
    "id time realmId authDetails resourceType operationType resourcePath representation error "
    "details"
)
_BUSY_ACTS_MAX = 1000
_BUSY_PAUSE_S = 0.1


class Realm:
    """A new realm with the user `ann`. It has no events yet."""

    def __init__(self, keycloak: Keycloak, settings: dict[str, bool] = STORING_EVENTS) -> None:
        self.keycloak = keycloak
        self.name = unique_name("Shop")
        self.acts = 0
        ann = {
            "username": "ann",
            "enabled": True,
            "email": "ann@example.com",
            "firstName": "Ann",
            "lastName": "Other",
            "credentials": [{"type": "password", "value": PASSWORD}],
        }
        realm = {"realm": self.name, "enabled": True, "users": [ann], **settings}
        keycloak.admin("POST", "", realm)
        self.admin("DELETE", "/admin-events")

    def admin(self, method: str, path: str, body: object = None) -> Any:
        return self.keycloak.admin(method, f"/{self.name}{path}", body)

    def act(self) -> None:
        assert self.keycloak.log_in(self.name, "ann", PASSWORD).status == 200
        assert self.keycloak.log_in(self.name, "ann", "a guess").status != 200
        assert self.keycloak.log_in(self.name, 'zoë "\\" 鼬', PASSWORD).status != 200
        user = self.admin("POST", "/users", {"username": unique_name("user")})
        self.admin("PUT", f"/users/{user}", {"firstName": "Zoë"})
        self.admin("DELETE", f"/users/{user}")
        self.acts += 1

    def events(self) -> list[Event]:
        """The bodies that a route should send for every act so far."""
        events = [self._user_event(row) for row in self._rows("events")]
        events += [self._admin_event(row) for row in self._rows("admin-events")]
        assert sorted(map(type_of, events)) == sorted(ACT_TYPES * self.acts)
        return events

    def _rows(self, kind: str) -> list[Event]:
        rows = self.admin("GET", f"/{kind}?direction=asc&max=100000")
        return [row for row in rows if row.get("type") != "CLIENT_LOGIN"]

    def _user_event(self, row: Event) -> Event:
        return dict.fromkeys(_USER_FIELDS.split()) | row | {"realmName": self.name}

    def _admin_event(self, row: Event) -> Event:
        added = {
            "realmName": self.name,
            "authDetails": {"realmName": None, **row["authDetails"]},
            "resourceTypeAsString": row["resourceType"],
            "resourceId": row["resourcePath"].removeprefix("users/"),
        }
        return dict.fromkeys(_ADMIN_FIELDS.split()) | row | added


def type_of(event: Event) -> str:
    return str(event.get("type") or f"{event['resourceType']}_{event['operationType']}")


def polling(*realms: Realm) -> dict[str, Any]:
    """Makes a client in master with only view-events on `realms`. Returns settings that use it."""
    keycloak, name = realms[0].keycloak, unique_name("stoatmq")
    client = {"clientId": name, "secret": SECRET, "serviceAccountsEnabled": True}
    client_id = keycloak.admin("POST", "/master/clients", client)
    account = keycloak.admin("GET", f"/master/clients/{client_id}/service-account-user")["id"]
    for realm in realms:
        (owner,) = keycloak.admin("GET", f"/master/clients?clientId={realm.name}-realm")
        role = keycloak.admin("GET", f"/master/clients/{owner['id']}/roles/view-events")
        mappings = f"/master/users/{account}/role-mappings/clients/{owner['id']}"
        keycloak.admin("POST", mappings, [role])
    return {
        "url": keycloak.url,
        "client_id": name,
        "client_secret": SECRET,
        "auth_realm": "master",
        "realms": [realm.name for realm in realms],
        "poll_interval": "250ms",
        "page_size": 5,
    }


def events_of(realms: Sequence[Realm]) -> list[Event]:
    return [event for realm in realms for event in realm.events()]


@contextmanager
def busy(realms: Sequence[Realm]) -> Iterator[None]:
    """Keeps things happening in `realms` until the block ends."""
    is_over = threading.Event()

    def keep_acting() -> None:
        for number in range(_BUSY_ACTS_MAX):
            realms[number % len(realms)].act()
            if is_over.wait(_BUSY_PAUSE_S):
                return

    with ThreadPoolExecutor(1) as pool:
        acting = pool.submit(keep_acting)
        try:
            yield
        finally:
            is_over.set()
        acting.result()
