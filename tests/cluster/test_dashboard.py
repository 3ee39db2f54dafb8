"""The dashboard of a node, in Chromium."""

import re
from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Page, expect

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
from tests.harness.admin_api import Api
from tests.harness.cluster import Cluster

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    """Not yet started, in case there is no browser."""
    return make_cluster(cluster={"lease_seconds": 2})


@pytest.fixture
def page(
    cluster: Cluster, pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Page]:
    """Of the follower b."""
    port = cluster["b"].http_port
    with (
        open_browser(port, pytestconfig, tmp_path_factory.mktemp("chromium")) as browser,
        open_page(browser, port, refusals="401|503") as tab,
    ):
        cluster.start()
        yield tab


def test_through_a_lost_node_a_step_down_and_an_outage(cluster: Cluster, page: Page) -> None:
    a, b, c = cluster
    main, nodes = page.get_by_role("main"), rows(card(page, "Nodes"))
    Api(a).put("/api/users/watcher", {"password": "p", "tags": "management"})
    enter(page)
    page.get_by_role("link", name="Cluster").click()
    expect(nodes).to_contain_text(["aLeadingYes", "bthis nodeFollowingYes", "cFollowingYes"])
    expect(main.locator(".notice")).to_have_count(0)

    c.kill()
    cluster.wait_until_whole(a, b)
    page.keyboard.press("r")
    expect(nodes.last).to_contain_text("cAbsentNo")
    expect(visit(page)).to_contain_text("Node c is out of sync")
    expect(main).to_contain_text("There is no node to spare.")

    epoch = a.view()["epoch"]
    visit(page, "cluster")
    press(page, "Step down")
    answer(page, "Step down")
    assert cluster.leader(after_epoch=epoch) is b
    cluster.wait_until_whole(a, b)
    page.keyboard.press("r")
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    log_in(page, "watcher", "p")
    expect(nodes).to_contain_text(["aFollowingYes", "bthis nodeLeadingYes"])
    expect(page.get_by_role("button", name="Step down")).to_have_count(0)

    a.kill()
    expect(page.get_by_role("alert")).to_contain_text(
        "publishers of persistent messages are blocked"
    )

    cluster.etcd.kill()
    expect(page.get_by_role("alert")).to_have_text(re.compile("^Node b has no service: .*etcd"))
    expect(page).to_have_title("(!) Cluster · StoatMQ")
    expect(visit(page, "queues").locator(".notice")).to_have_count(1)
    page.reload()
    log_in(page)
    expect(page.get_by_role("alert")).to_contain_text("etcd is unreachable")
