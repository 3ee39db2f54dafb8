"""Places in the checkout."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / "build"
RELEASE_BINARY = BUILD / "release" / "stoatmq"
