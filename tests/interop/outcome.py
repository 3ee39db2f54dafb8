"""What became of one test of a library's own suite."""

from typing import Literal, NamedTuple


class Outcome(NamedTuple):
    verdict: Literal["passed", "failed", "skipped"]
    output: str


Outcomes = dict[str, Outcome]
