"""Places in the checkout."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / "build"
EXAMPLES = REPOSITORY / "examples"
RELEASE_BINARY = BUILD / "release" / "stoatmq"
