"""The script that plants bugs is too slow for every run, so these check that it still can."""

from pathlib import Path

import pytest

from scripts import plant_bugs

pytestmark = pytest.mark.stoatmq_only


@pytest.mark.parametrize("name", plant_bugs.BUGS)
def test_the_text_to_replace_is_there(name: str) -> None:
    bug = plant_bugs.BUGS[name]
    assert bug.sound in (plant_bugs.ROOT / bug.path).read_text()


def test_the_copy_of_the_sources_configures(tmp_path: Path) -> None:
    plant_bugs.copy_sources(tmp_path)
    plant_bugs.configure(tmp_path)
    assert (tmp_path / "build/build.ninja").exists()
