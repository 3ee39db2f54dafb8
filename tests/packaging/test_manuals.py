"""The man page and bash's completion have every command and option of the help."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.stoatmq_only

# Outside a completion compopt fails, so this one says that bash would offer files.
COMPLETE = """source "$0"; compopt() { echo FILES; }
COMP_WORDS=(stoatmq "$@"); COMP_CWORD=$#; _stoatmq; echo "${COMPREPLY[@]}"
"""


def complete(build: Path, *words: str) -> set[str]:
    command = ["bash", "-c", COMPLETE, build / "manuals/stoatmq.bash", *words]
    return set(subprocess.check_output(command, text=True).split())


def options_in(text: str) -> set[str]:
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


@pytest.fixture(scope="module")
def helps(build: Path) -> dict[str, str]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([build / "stoatmq", *words, "--help"], text=True)

    names = re.findall(r"^  (\S+)", help_of().split("Commands:")[1], re.MULTILINE)
    assert {"status", "send", "bench"} < set(names)
    return {name: help_of(name) for name in names}


def test_every_command_and_option_is_completed(build: Path, helps: dict[str, str]) -> None:
    assert complete(build, "") == helps.keys()
    for name, text in helps.items():
        assert complete(build, name, "--") == options_in(text) > set(), name


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("qu", "queues"),
        ("--v", "--version"),
        ("queues ", "list show purge delete"),
        ("queues -p show p", "purge"),
        ("queues delete jobs --if", "--if-empty --if-unused"),
        ("users set-p", "set-password set-permissions"),
        ("config ", "check show reference"),
        ("store ", "verify repair"),
        ("cluster promote --f", "--force"),
        ("status --config ", "FILES"),
        ("status --config = st", "FILES"),
        ("definitions import ", "FILES"),
        ("peek jobs -n ", ""),
    ],
)
def test_completion_follows_the_line(build: Path, line: str, expected: str) -> None:
    assert complete(build, *line.split(" ")) == set(expected.split())


def test_the_man_page_has_every_command_and_option(build: Path, helps: dict[str, str]) -> None:
    page = (build / "manuals/stoatmq.1").read_text().replace(r"\-", "-")
    sections = dict(
        re.findall(r'\.SS "stoatmq (.*?)"\n(.*?)(?=^\.S[SH])', page, re.DOTALL | re.MULTILINE)
    )
    assert sections.keys() >= helps.keys() | {"cluster promote"}
    for name, text in helps.items():
        shared = re.findall(r"as for \\fBstoatmq (.*)\\fR", sections[name])
        section = "".join(sections[topic] for topic in [name, *shared])
        terms = set(re.findall(r"^\.TP\n\\fB(?:-\w, )?(--[\w-]+)", section, re.MULTILINE))
        assert terms >= options_in(text), name
