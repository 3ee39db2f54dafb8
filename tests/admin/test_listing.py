"""What all lists share: paging, filters, order and columns. And bodies that are wrong."""

import http.client
import json
import re
import socket
from contextlib import closing
from typing import Any
from urllib.parse import urlencode

import pytest

from tests.harness.admin_api import Api, at
from tests.harness.channel import Channel, unique_name
from tests.harness.waiting import PATIENCE_S

BODY_MAX_BYTES = 64 * 1024
GUEST = "Basic Z3Vlc3Q6Z3Vlc3Q="


def ask(api: Api, **query: Any) -> Any:
    return api.get(f"{at('exchanges', '/')}?{urlencode(query)}")


def names_in(page: dict[str, Any]) -> list[str]:
    return [item["name"] for item in page["items"]]


def test_pages_filters_order_and_columns(api: Api, channel: Channel) -> None:
    stem = unique_name("x")
    names = [f"{stem}.{letter}" for letter in "abcde"]
    kinds = dict(zip(names, ["topic", "direct", "headers", "fanout", "topic"], strict=True))
    for rank, name in reversed(list(enumerate(names))):
        arguments = {"rank": [10, -2, 9, 100, 0][rank], "other": 'a,"}'}
        channel.declare_exchange(kinds[name], name, arguments=arguments)

    page = ask(api, name=stem, page=2, page_size=2)
    assert names_in(page) == names[2:4]
    counts = {"page": 2, "page_size": 2, "page_count": 3, "item_count": 2, "filtered_count": 5}
    assert counts.items() <= page.items()
    assert page["total_count"] == len(ask(api))
    assert names_in(ask(api, name=stem, page=3, page_size=2)) == names[4:]
    assert ask(api, name=stem, page=1)["page_size"] == 100
    nothing = ask(api, name=stem + "-nothing", page=1)
    assert (nothing["items"], nothing["page_count"]) == ([], 0)

    assert names_in(ask(api, name=f"{stem}.B".upper(), page=1)) == [names[1]]
    assert names_in(ask(api, name=f"{stem}.[ae]$", page=1)) == []
    assert names_in(ask(api, name=f"{stem}.[ae]$", use_regex="true", page=1)) == names[::4]

    assert names_in(ask(api, name=stem, page=1, sort="name", sort_reverse="true")) == names[::-1]
    by_type = ask(api, name=stem, page=1, sort="type")["items"]
    assert [item["type"] for item in by_type] == sorted(kinds.values())
    by_rank = ask(api, name=stem, page=1, sort="arguments.rank")["items"]
    assert [item["arguments"]["rank"] for item in by_rank] == [-2, 0, 9, 10, 100]

    chosen = {"name": names[0], "type": "topic"}
    assert chosen in ask(api, columns="name,type,unknown")
    assert ask(api, name=stem, page=1, columns="type,name")["items"][0] == chosen
    assert api.get(at("exchanges", "/", names[0]) + "?columns=type") == {"type": "topic"}

    for query in ("page=0", "page=x", "page=1&page_size=501", f"page=4&page_size=2&name={stem}"):
        assert api.status("GET", f"{at('exchanges')}?{query}") == 400, query


@pytest.mark.differs("RabbitMQ chooses no columns within arguments")
def test_a_column_within_a_column(api: Api, channel: Channel) -> None:
    name = channel.declare_exchange("direct", arguments={"a": {"b": 1, "c": 2}, "d": 3})
    assert ask(api, name=name, columns="arguments.a.c") == [{"arguments": {"a": {"c": 2}}}]


def test_a_body_that_is_not_json_changes_nothing(api: Api) -> None:
    path = at("exchanges", "/", unique_name())
    for body in (b"{", b'{"type": "direct",}', b"\xff", b"[" * 5000):
        reply = api.request("PUT", path, body)
        assert (reply.status, reply.json["error"]) == (400, "bad_request"), body
    assert api.status("GET", path) == 404


@pytest.mark.differs("RabbitMQ takes larger bodies, and answers some of these with 500")
def test_a_body_of_the_wrong_shape_or_size_changes_nothing(api: Api) -> None:
    path = at("exchanges", "/", "x")
    deep: dict[str, Any] = {}
    for _ in range(70):
        deep = {"a": deep}
    faults: list[tuple[Any, str]] = [
        ([], "must be a JSON object"),
        ({"type": 1}, "'type' must be a string"),
        ({"durable": "perhaps"}, "'durable' must be true or false"),
        ({"arguments": "a"}, "'arguments' must be an object"),
        ({"arguments": {"n" * 256: 1}}, "longer than 255"),
        ({"arguments": deep}, "nested"),
    ]
    for body, cause in faults:
        reply = api.request("PUT", path, body)
        assert reply.status == 400
        assert cause in reply.reason
    assert api.status("PUT", at("exchanges", "/", "n" * 256), {}) == 400
    assert api.status("PUT", at("exchanges", "/") + "/%FF", {}) == 400
    assert api.status("GET", at("exchanges") + "?name=(&use_regex=true") == 400
    assert api.status("PUT", path, b"{}".ljust(BODY_MAX_BYTES + 1)) == 413
    assert api.status("GET", path) == 404
    assert api.status("PUT", path, b"{}".ljust(BODY_MAX_BYTES)) == 201


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("resource", ["exchanges", "definitions"])
def test_a_long_answer_while_things_come_and_go(api: Api, channel: Channel, resource: str) -> None:
    """The answer is larger than the sockets hold, so the broker is amid it during the changes."""
    arguments = {"padding": "p" * 8000}
    names = [f"x{number:04}" for number in range(1500)]
    for name in names:
        channel.send(
            "exchange.declare", exchange=name, type="topic", arguments=arguments, no_wait=True
        )
    channel.round_trip()
    doomed = set(names[::2])

    with closing(http.client.HTTPConnection("localhost")) as client:
        client.sock = socket.socket()
        client.sock.settimeout(PATIENCE_S)
        client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        client.sock.connect((api.broker.host, api.broker.http_port))
        client.request("GET", at(resource, "/"), headers={"Authorization": GUEST})
        response = client.getresponse()
        assert response.headers["Transfer-Encoding"] == "chunked"
        start = response.read(100_000)
        for name in doomed:
            channel.send("exchange.delete", exchange=name, no_wait=True)
        for number in range(3000):
            channel.send("exchange.declare", exchange=f"new{number}", type="topic", no_wait=True)
        channel.bind_exchange("new0", names[1])
        answer = json.loads(start + response.read())

    if resource == "definitions":
        assert answer["bindings"] == []
        answer = sorted(answer["exchanges"], key=lambda exchange: exchange["name"])
    listed = [item["name"] for item in answer if item["name"].startswith("x")]
    assert listed == sorted(set(listed))
    assert set(names) - doomed <= set(listed) < set(names)


@pytest.mark.stoatmq_only
def test_no_answer_names_a_queue_of_direct_replies(api: Api, channel: Channel) -> None:
    """Whoever knows that name can forge a reply."""
    channel.consume("amq.rabbitmq.reply-to", no_ack=True)
    for route in api.get("/api"):
        if route["method"] == "GET":
            path = re.sub("{.*?}", "amq.default", route["path"].replace("{vhost}", "%2F"))
            assert b"amq.rabbitmq.reply-to." not in api.request("GET", path).body, path


@pytest.mark.stoatmq_only
def test_a_pattern_that_takes_too_long_is_refused(api: Api, channel: Channel) -> None:
    """It matches, so an empty list would be wrong."""
    name = channel.declare_exchange("direct", "a" * 60 + "!")
    query = urlencode({"name": "^(a+)+$|!", "use_regex": "true"})
    reply = api.request("GET", f"{at('exchanges')}?{query}")
    assert reply.status == 400
    assert "takes too long" in reply.reason
    assert ask(api, name="^a+$|!", use_regex="true", columns="name") == [{"name": name}]


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("resource", ["queues", "exchanges"])
def test_a_name_that_amqp_could_not_use(api: Api, resource: str) -> None:
    before = api.get(at(resource))
    for name, cause in ("a%FF", "UTF-8"), ("a%0D", "line break"), ("a%0Ab", "line break"):
        reply = api.request("PUT", f"{at(resource, '/')}/{name}", {})
        assert reply.status == 400, name
        assert cause in reply.reason
    assert api.get(at(resource)) == before
