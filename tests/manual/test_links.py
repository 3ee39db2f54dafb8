import re
from pathlib import Path

import pytest

from tests.harness.paths import REPOSITORY
from tests.manual.pages import DOCS, FENCED, PAGES, README, name_of


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page: Path) -> None:
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_lists_every_page_once() -> None:
    listed = re.findall(r"^\| \[[^]]+\]\(docs/([\w-]+\.md)\)", README.read_text(), re.MULTILINE)
    assert sorted(listed) == [page.name for page in DOCS]


def test_the_architecture_names_files_that_exist() -> None:
    files = [f"/{path}" for top in ("src", "web") for path in (REPOSITORY / top).rglob("*.*")]
    named = re.findall(r"`([\w/]+\.(?:[ch]|js))`", prose(REPOSITORY / "docs/architecture.md"))
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_architecture_has_every_folder() -> None:
    page = prose(REPOSITORY / "docs/architecture.md")
    table = page.partition("## Folders")[2].partition("\n## ")[0]
    folders = [path.name for path in (REPOSITORY / "src").iterdir() if path.is_dir()]
    assert [name for name in folders if f"`{name}/`" not in table] == []
