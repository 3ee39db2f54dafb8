"""Reads StoatMQ's admin port as guest."""

import base64
import http.client
import json
from contextlib import closing
from typing import Any

from .stoatmq import StoatMQ
from .waiting import PATIENCE_S

_GUEST = {"Authorization": "Basic " + base64.b64encode(b"guest:guest").decode()}


def get_json(server: StoatMQ, path: str) -> Any:
    server.require_running()
    client = http.client.HTTPConnection(server.host, server.http_port, timeout=PATIENCE_S)
    with closing(client):
        client.request("GET", path, headers=_GUEST)
        response = client.getresponse()
        body = response.read()
    assert response.status == 200, f"GET {path}: {response.status} {body!r}"
    return json.loads(body)


def route_status(server: StoatMQ, name: str) -> dict[str, Any]:
    (status,) = (route for route in get_json(server, "/api/routes") if route["name"] == name)
    return dict(status)
