"""What the tests of the dashboard do in Chromium, through Playwright."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, expect, sync_playwright

from tests.harness.chromium import write_launcher
from tests.harness.isolation import can_isolate
from tests.harness.ports import LOOPBACK
from tests.harness.waiting import PATIENCE_S


@contextmanager
def open_browser(port: int, config: pytest.Config, directory: Path) -> Iterator[Browser]:
    if config.getoption("sanitized") and not config.getoption("dashboard"):
        pytest.skip("a sanitizer finds nothing in a browser; see --dashboard")
    if config.getoption("broker") != "stoatmq" or not can_isolate():
        pytest.skip("this needs StoatMQ, and a network namespace")
    launcher = write_launcher(directory, port)
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=launcher)


@contextmanager
def open_page(browser: Browser, port: int, refusals: str = "40[014]") -> Iterator[Page]:
    """Fails the test for an exception, an error on the console, or a breach of the CSP."""
    # The browser reports each of these answers on its console, whatever the page makes of it.
    refused_call = re.compile(f"Failed to load resource: .*(status of ({refusals})|net::ERR_)")
    faults: list[str] = []

    def note(message: ConsoleMessage) -> None:
        is_of_api = "/api/" in message.location["url"]
        if message.type == "error" and not (is_of_api and refused_call.match(message.text)):
            faults.append(message.text)

    with browser.new_context(base_url=f"http://{LOOPBACK}:{port}") as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        tab = context.new_page()
        tab.on("console", note)
        tab.on("pageerror", lambda error: faults.append(str(error.stack)))
        yield tab
    assert not faults, faults


def log_in(page: Page, name: str = "guest", password: str = "guest") -> None:
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def enter(page: Page, address: str = "") -> None:
    page.goto(f"/#/{address}")
    log_in(page)
    expect(page.get_by_role("navigation")).to_be_visible()


def visit(page: Page, *segments: str) -> Locator:
    page.goto("/#/" + "/".join(quote(segment, safe="") for segment in segments))
    return page.get_by_role("main")


def card(page: Page, title: str) -> Locator:
    return page.get_by_role("region", name=title, exact=True)


def rows(scope: Page | Locator) -> Locator:
    return scope.locator("tbody tr:not(.detail)")


def press(scope: Page | Locator, label: str) -> None:
    scope.get_by_role("button", name=label, exact=True).click()


def answer(page: Page, verb: str, fields: dict[str, str] | None = None) -> None:
    """Fills in the dialog, and requires that it succeeds."""
    dialog = page.get_by_role("dialog")
    for label, text in (fields or {}).items():
        dialog.get_by_label(label).fill(text)
    press(dialog, verb)
    expect(dialog).to_be_hidden()
