"""The dashboard in Chromium, through Playwright. The tests share one browser and one port."""

import http.client
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import (
    Browser,
    Page,
    Route,
    expect,
)

from tests.admin.browsing import (
    answer,
    card,
    enter,
    log_in,
    open_browser,
    open_page,
    press,
    rows,
    visit,
)
from tests.harness.admin_api import Api, at
from tests.harness.certificates import Authority
from tests.harness.channel import Channel
from tests.harness.ports import LOOPBACK, ReservedPort
from tests.harness.stoatmq import StoatMQ, merge_settings
from tests.keycloak.mock_keycloak import MockKeycloak
from tests.keycloak.steps import polling, route, wait_for_feed, wait_for_route

pytestmark = pytest.mark.stoatmq_only

Start = Callable[..., StoatMQ]

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;/?#%2F"


@pytest.fixture(scope="module")
def port() -> Iterator[int]:
    reserved = ReservedPort()
    yield reserved.number
    reserved.release()


@pytest.fixture(scope="module")
def browser(
    port: int, pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Browser]:
    with open_browser(port, pytestconfig, tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture
def start(start_stomp: Start, port: int) -> Start:
    def start_on_port(**sections: Any) -> StoatMQ:
        server = start_stomp(merge_settings({"admin": {"port": port}}, sections))
        server.http_port = port
        return server

    return start_on_port


@pytest.fixture
def stoatmq(start: Start) -> StoatMQ:
    return start()


@pytest.fixture
def page(browser: Browser, port: int, request: pytest.FixtureRequest) -> Iterator[Page]:
    request.getfixturevalue("start")  # Now, so that the broker outlasts the page.
    with open_page(browser, port) as tab:
        yield tab


def kill_messages(channel: Channel, queue: str, grave: str, bodies: list[bytes]) -> None:
    channel.declare_queue(grave)
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": grave}
    channel.declare_queue(queue, arguments=arguments)
    channel.fill(queue, bodies)
    for _ in bodies:
        channel.reject(channel.get(queue).delivery_tag)
    channel.wait_for_ready(grave, len(bodies))


def test_finding_a_stuck_queue_peeking_and_redriving(page: Page, channel: Channel) -> None:
    bodies = [b'{"order":%d,"big":9007199254740993}' % number for number in range(1, 26)]
    kill_messages(channel, "orders", "orders.dead", bodies)
    enter(page)
    expect(rows(card(page, "Not draining"))).to_have_text(
        [re.compile("orders.dead.*No consumer25")]
    )
    page.get_by_role("link", name="orders.dead").click()
    expect(page.get_by_text("Not draining: no consumer.")).to_be_visible()

    messages = card(page, "Messages")
    messages.get_by_label("Go to message number").fill("21")
    page.keyboard.press("Enter")
    expect(messages).to_contain_text("21–25 of 25")  # noqa: RUF001
    messages.get_by_role("button", name='"order":22').click()
    expect(messages.get_by_label("Body")).to_have_js_property(
        "textContent", '{\n  "order": 22,\n  "big": 9007199254740993\n}'
    )
    page.keyboard.type("xjjx")
    press(messages, "Redrive 2 selected")
    answer(page, "Redrive")
    expect(page.get_by_role("status")).to_have_text("Sent 2 messages back.")
    assert channel.drain_bodies("orders") == [bodies[21], bodies[23]]

    press(messages, "Redrive all")
    answer(page, "Redrive")
    expect(messages).to_contain_text("No message is ready.")
    assert channel.inspect("orders.dead").message_count == 0

    channel.qos(3)
    tag = channel.consume("orders")
    visit(page, "queues", "/", "orders")
    expect(page.get_by_text("Not draining: prefetch full.")).to_be_visible()
    expect(rows(card(page, "Consumers"))).to_contain_text([tag])
    press(page, "Purge")
    answer(page, "Purge")
    assert channel.inspect("orders").message_count == 0
    press(page, "Publish")
    answer(page, "Publish", {"Body": "by hand"})
    expect(rows(messages)).to_contain_text(["by hand"])
    press(page, "Delete")
    answer(page, "Delete")
    expect(rows(page)).to_contain_text(["orders.dead"])
    assert not channel.has_queue("orders")


@pytest.fixture
def hostile(start: Start, seed: int) -> Iterator[str]:
    """Puts markup wherever a client or a user can, and yields that client's connection."""
    with closing(MockKeycloak(seed)) as keycloak:
        keycloak.start()
        nowhere = ReservedPort()
        server = start(
            keycloak=polling(keycloak, poll_interval="1s"), routes={"r": route(nowhere.number)}
        )
        wait_for_route(server, failing=True)
        wait_for_feed(server)
        api = Api(server)
        api.put(at("users", HOSTILE), {"password": "secret", "tags": ""})
        api.put(at("permissions", "/", HOSTILE), {"configure": HOSTILE, "write": "", "read": ""})
        api.put(at("policies", "/", HOSTILE), {"pattern": "img", "definition": {"max-length": 9}})
        channel = server.connect(client_properties={"connection_name": HOSTILE}).channel()
        channel.declare_exchange("topic", HOSTILE)
        channel.declare_queue(HOSTILE, arguments={HOSTILE: HOSTILE})
        channel.declare_queue("gpj.\u202eexe")
        channel.bind(HOSTILE, HOSTILE, HOSTILE)
        channel.consume("gpj.\u202eexe", consumer_tag=HOSTILE)
        channel.publish(HOSTILE, HOSTILE, HOSTILE.encode(), headers={"x-death": [HOSTILE]})
        channel.publish(HOSTILE, HOSTILE, b"\xff\x00<b>")
        server.connect_stomp().subscribe("/topic/news", id="feed")
        connection = next(c for c in api.get("/api/connections") if "AMQP" in c["protocol"])
        yield connection["name"]
        nowhere.release()


def test_every_page_shows_hostile_text_as_text(page: Page, hostile: str) -> None:
    def check(*segments: str, wanted: str = HOSTILE) -> None:
        last_title = page.title()
        main = visit(page, *segments)
        expect(page).not_to_have_title(last_title)
        expect(main).to_contain_text(wanted)
        expect(main.locator("img")).to_have_count(0)

    enter(page, "audit")
    check(wanted="Route r fails:")
    check("queues", wanted="gpj.\\u202eexe")
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    press(page, HOSTILE)
    press(page, "binary")
    expect(page.get_by_label("Body")).to_have_text([HOSTILE, "000000 ff 00 3c 62 3e ..<b>"])
    check("routes", wanted="shop")
    check("exchanges")
    check("consumers", wanted="/topic/news")
    page.get_by_label("STOMP subscriptions").check()
    expect(rows(page)).to_contain_text(["feed"])
    expect(rows(page)).to_have_count(1)
    check("exchanges", "/", HOSTILE)
    check("connections")
    check("connections", hostile)
    expect(card(page, "Consumers")).to_contain_text(HOSTILE)
    press(page, "Close")
    answer(page, "Close")
    expect(rows(page)).to_have_text([re.compile("STOMP 1.2")])
    for name in "policies", "users", "audit":
        check(name)
    check("queues", "/", "missing", wanted="doesn't exist")
    check("queues", "/", "..", wanted="A browser can't ask for")
    check("cluster", wanted="This broker is not in a cluster.")
    check("nonsense", wanted="no page at this address")


def test_routing_and_policies_are_changed(page: Page, api: Api, channel: Channel) -> None:
    enter(page, "queues")
    press(page, "Add a queue")
    page.get_by_role("dialog").get_by_label("Name").fill("eu")
    page.get_by_label("Arguments").fill('{"x-max-length": -1}')
    press(page, "Add")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("x-max-length")
    answer(page, "Add", {"Arguments": ""})
    visit(page, "exchanges")
    press(page, "Add an exchange")
    page.get_by_role("dialog").get_by_label("Type").select_option("topic")
    answer(page, "Add", {"Name": "sales"})
    page.get_by_role("link", name="sales").click()
    press(page, "Bind")
    answer(page, "Bind", {"Name": "eu", "Binding key": "eu.#"})

    page.get_by_label("Routing key").fill("us.paid")
    page.keyboard.press("Enter")
    expect(card(page, "Where it goes")).to_contain_text("No queue gets it.")
    page.get_by_label("Routing key").fill("eu.paid")
    press(page, "Explain")
    expect(card(page, "Where it goes")).to_contain_text("It goes to 1 queue: eu")
    page.get_by_label("Headers").fill('{"id": 9007199254740993}')
    page.get_by_label("Body").fill("héllo")
    press(page, "Publish")
    expect(page.get_by_role("status")).to_have_text("Published the message.")
    (message,) = channel.drain("eu")
    assert (message.body.decode(), message.properties["headers"]) == ("héllo", {"id": 2**53 + 1})
    press(page, "Unbind eu from sales")
    answer(page, "Unbind")
    assert api.get("/api/exchanges/%2F/sales/bindings/source") == []
    press(page, "Delete")
    answer(page, "Delete")
    expect(page).to_have_title("Exchanges · StoatMQ")
    assert not channel.has_exchange("sales")

    visit(page, "policies")
    press(page, "New policy")
    answer(page, "Save", {"Name": "cap", "Pattern": "^eu", "Definition": '{"max-length": 5}'})
    press(page, "Edit cap")
    answer(page, "Save", {"Priority": "7"})
    policy = api.get("/api/policies/%2F/cap")
    assert (policy["priority"], policy["definition"]) == (7, {"max-length": 5})
    press(page, "Delete cap")
    answer(page, "Delete")
    assert api.get("/api/policies") == []


def test_a_new_user_sees_what_the_tags_allow(page: Page, api: Api) -> None:
    enter(page, "users")
    press(page, "New user")
    answer(page, "Save", {"Name": "zoë", "Password": "pässword"})
    press(page, "Edit zoë")
    page.get_by_label("management").check()
    answer(page, "Save")
    press(page, "Grant permissions to zoë")
    answer(page, "Save", {"Write": "^eu"})
    assert api.get(at("permissions", "/", "zoë"))["write"] == "^eu"

    ticket = page.evaluate("sessionStorage.getItem('stoatmq.ticket')")
    with page.expect_response("**/api/session"):
        press(page, "Log out")
    assert (
        api.request("GET", "/api/whoami", headers={"Authorization": f"Bearer {ticket}"}).status
        == 401
    )
    log_in(page, "zoë", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong")
    log_in(page, "zoë", "pässword")
    expect(page.get_by_role("main")).to_contain_text("This page needs the tag administrator.")
    expect(page.get_by_role("navigation").get_by_role("link")).to_contain_text(
        ["Overview", "Queues", "Exchanges", "Connections", "Consumers"]
    )
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(5)
    expect(visit(page)).to_contain_text("Every queue is empty or draining.")

    press(page, "Log out")
    log_in(page)
    page.get_by_role("link", name="Users").click()
    press(page, "Revoke zoë in /")
    answer(page, "Revoke")
    assert api.get(at("users", "zoë", "permissions")) == []
    press(page, "Delete zoë")
    answer(page, "Delete")
    assert api.status("GET", at("users", "zoë")) == 404


def test_a_monitor_is_told_of_stuck_queues_that_it_cannot_see(
    page: Page, api: Api, channel: Channel
) -> None:
    channel.fill(channel.declare_queue(), [b"waits"])
    api.put(at("users", "watch"), {"password": "watch", "tags": "monitoring"})
    page.goto("/")
    log_in(page, "watch", "watch")
    expect(card(page, "Not draining")).to_contain_text("1 queue in virtual hosts where you have no")
    expect(card(page, "Not draining")).not_to_contain_text("Every queue")


def test_what_is_new_replaces_nothing(page: Page, api: Api) -> None:
    api.put(at("users", "ops"), {"password_hash": "", "tags": "administrator"})
    api.put(at("policies", "/", "cap"), {"pattern": "^a", "definition": {"max-length": 1}})
    before = api.get("/api/definitions")
    enter(page)
    dialog = page.get_by_role("dialog")
    for section, noun, fields in (
        ("users", "user", {"Name": "ops", "Password": "other"}),
        ("policies", "policy", {"Name": "cap", "Pattern": "b", "Definition": '{"max-length": 2}'}),
    ):
        visit(page, section)
        press(page, f"New {noun}")
        for label, text in fields.items():
            dialog.get_by_label(label).fill(text)
        press(dialog, "Save")
        expect(dialog.get_by_role("alert")).to_contain_text(f"That {noun} exists already.")
    assert api.get("/api/definitions") == before
    answer(page, "Save", {"Name": "cap\u202e"})
    expect(page.get_by_text("Saved the policy cap\\u202e.")).to_be_visible()


def test_a_long_list_by_keyboard(page: Page, channel: Channel) -> None:
    for number in range(120):
        channel.declare_queue(f"q{number:03}")
    enter(page)
    page.keyboard.type("gq")
    expect(rows(page)).to_have_count(50)
    page.keyboard.press("]")
    expect(rows(page).first).to_contain_text("q050")
    page.keyboard.type("//^q.0[12]$/")
    expect(rows(page).get_by_role("link")).to_have_text(["q001", "q002", "q101", "q102"])
    press(page, "Ready")
    expect(page).to_have_url(re.compile("sort="))
    page.reload()
    expect(rows(page).get_by_role("link")).to_have_text(["q102", "q101", "q002", "q001"])

    # The row with the focus and the selection moves up, and keeps both.
    page.keyboard.type("jjj")
    page.evaluate("getSelection().selectAllChildren(document.activeElement)")
    channel.fill("q002", [b"one"])
    channel.round_trip()
    page.keyboard.press("r")
    expect(rows(page).get_by_role("link")).to_have_text(["q002", "q102", "q101", "q001"])
    assert page.evaluate("String(getSelection()).trim()") == "q002"
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("q002")

    page.keyboard.type("tt?")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_label("Use these shortcuts").uncheck()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.keyboard.press("t")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_hidden_tab_rests_and_trouble_shows(page: Page, stoatmq: StoatMQ) -> None:
    def set_hidden(is_hidden: bool) -> None:
        page.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )

    page.clock.install()
    enter(page)
    expect(card(page, "Resources")).to_contain_text("Memory")
    set_hidden(True)
    page.evaluate(
        "{ const f = fetch; window.calls = 0; window.fetch = (...a) => (calls++, f(...a)); 0 }"
    )
    page.clock.run_for(60_000)
    assert page.evaluate("calls") == 0

    stoatmq.stop()
    set_hidden(False)
    expect(page.get_by_role("alert")).to_contain_text("The broker doesn't answer.")
    expect(card(page, "Resources")).to_be_visible()
    stoatmq.configure(flow={"disk_free_limit_bytes": "1000TiB"})
    stoatmq.start()
    page.clock.run_for(30_000)
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    log_in(page)
    expect(page.get_by_role("button", name="Live")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The disk alarm is on:")
    expect(page).to_have_title("(!) Overview · StoatMQ")


def test_a_client_certificate_needs_no_form(page: Page, start: Start, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    users = [{"username": "ops", "tags": ["monitoring"]}]
    server = start(
        admin=authority.listener_settings(verify_clients=True), security={"users": users}
    )
    context = authority.client_context(authority.issue("ops"))

    def relay(call: Route) -> None:
        """Playwright presents a certificate through a proxy, which the namespace can't reach."""
        request, url = call.request, urlsplit(call.request.url)
        with closing(http.client.HTTPSConnection(url.netloc, context=context)) as client:
            client.request(request.method, f"{url.path}?{url.query}", headers=request.headers)
            reply = client.getresponse()
            call.fulfill(status=reply.status, headers=dict(reply.headers), body=reply.read())

    page.route("**/*", relay)
    page.goto(f"https://{LOOPBACK}:{server.http_port}/")
    expect(card(page, "Resources")).to_contain_text("Memory")
    expect(page.locator(".account")).to_have_text("ops")
    page.unroute_all(behavior="ignoreErrors")
