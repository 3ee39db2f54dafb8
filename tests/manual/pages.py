"""The manual's pages, and the examples in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.harness.paths import REPOSITORY

README = REPOSITORY / "README.md"
DOCS = sorted((REPOSITORY / "docs").glob("*.md"))
PAGES = [README, *DOCS, REPOSITORY / "examples/README.md", REPOSITORY / "tests/README.md"]

FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
_INDENTED_COMMANDS = re.compile(
    r"(?<=\n\n)    (?:stoatmq |\./dev |curl |sudo |\w+=).*\n(?:    .*\n)*"
)


@dataclass(frozen=True)
class Example:
    page: str
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page}: {self.text.splitlines()[0][:40].strip()}"


def name_of(page: Path) -> str:
    return str(page.relative_to(REPOSITORY)).removeprefix("docs/")


def examples(*languages: str) -> list[Example]:
    found = []
    for page in PAGES:
        text = page.read_text()
        blocks = FENCED.findall(text)
        blocks += [("sh", textwrap.dedent(each)) for each in _INDENTED_COMMANDS.findall(text)]
        found += [Example(name_of(page), *block) for block in blocks if block[0] in languages]
    return found


def example(page: str, language: str, words: str = "") -> str:
    """The only one of that page and language that has `words` in it."""
    texts = [each.text for each in examples(language) if each.page == page and words in each.text]
    assert len(texts) == 1, f"{page} has {len(texts)} {language} examples with {words!r}"
    return texts[0]
