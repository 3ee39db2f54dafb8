"""The README's commands."""

import re

from tests.harness.paths import REPOSITORY

_BLOCKS = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)

RUN, TEST = _BLOCKS[0].splitlines()
FIRST_MESSAGE = _BLOCKS[1]
FIRST_MESSAGE_INSTALLED = FIRST_MESSAGE.replace("build/release/", "")
