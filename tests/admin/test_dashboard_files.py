"""How the dashboard's files are served."""

import pytest

from tests.harness.admin_api import Api
from tests.harness.paths import REPOSITORY
from tests.harness.stoatmq import StoatMQ

pytestmark = pytest.mark.stoatmq_only

WEB = REPOSITORY / "web"
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def test_anyone_gets_each_file_once_and_under_a_strict_policy(stoatmq: StoatMQ) -> None:
    api = Api(stoatmq, password="wrong")
    files = {
        f"/web/{path.relative_to(WEB)}": path for path in WEB.rglob("*") if path.suffix in TYPES
    }
    tags = set()
    for target, path in (files | {"/": WEB / "index.html"}).items():
        reply = api.request("GET", target)
        assert (reply.status, reply.body) == (200, path.read_bytes()), target
        assert reply.headers.get_content_type() == TYPES[path.suffix]
        assert reply.headers["Cache-Control"] == "no-cache"
        policy = dict(
            part.split(" ", 1) for part in reply.headers["Content-Security-Policy"].split("; ")
        )
        assert set(policy.values()) == {"'none'", "'self'", "'script'"}
        assert (
            policy["default-src"]
            == policy["frame-ancestors"]
            == policy["trusted-types"]
            == "'none'"
        )
        tags.add(tag := reply.headers["ETag"])
        again = api.request("GET", target, headers={"If-None-Match": f'"old", {tag}'})
        assert (again.status, again.body, again.headers["ETag"]) == (304, b"", tag)
    assert len(tags) == len(files)

    assert api.request("GET", "/", headers={"If-None-Match": '"old"'}).status == 200
    assert api.status("POST", "/") == 405
    for target in "/web/", "/web/pages", "/web/embed.cmake", "/web/../README.md", "/main.js":
        assert api.status("GET", target) == 404, target
