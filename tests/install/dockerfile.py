"""Reads the project's Dockerfile."""

import json
from dataclasses import dataclass, field

from tests.harness.paths import REPOSITORY


@dataclass
class Stage:
    image: str
    name: str
    steps: list[tuple[str, str]] = field(default_factory=list)

    def argument(self, instruction: str) -> str:
        return dict(self.steps)[instruction]

    def command(self, instruction: str) -> list[str]:
        text = self.argument(instruction)
        return list(json.loads(text[text.index("[") :]))


def read_stages() -> list[Stage]:
    stages: list[Stage] = []
    for line in (REPOSITORY / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, argument = line.partition(" ")
        if instruction == "FROM":
            image, _, name = argument.partition(" AS ")
            stages.append(Stage(image, name))
        elif line and not line.startswith("#"):
            stages[-1].steps.append((instruction, argument))
    return stages
