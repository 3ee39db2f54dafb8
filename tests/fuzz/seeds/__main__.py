"""Writes the seeds that are not text: `python3 -m tests.fuzz.seeds`."""

from pathlib import Path

from . import message, store, text

CORPUS = Path(__file__).parent.parent / "corpus"

for target in (message, store, text):
    for name, data in target.SEEDS.items():
        (CORPUS / target.__name__.rpartition(".")[2] / f"seed-{name}").write_bytes(data)
