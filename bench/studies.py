"""Every study, in the order of the table."""

from . import crowds, definitions, interleaving, soak, stalls, topics, workloads
from .lab import Study
from .results import Row
from .scenarios import ROWS

_ALL: tuple[Study, ...] = (
    *workloads.STUDIES,
    *interleaving.STUDIES,
    *crowds.STUDIES,
    *topics.STUDIES,
    *definitions.STUDIES,
    *stalls.STUDIES,
    *soak.STUDIES,
)

STUDIES = {study.name: study for study in _ALL}
ALL_ROWS: dict[str, tuple[Row, ...]] = ROWS | {study.name: study.rows for study in _ALL}
DEFAULT_SCENARIOS = [*ROWS, *(study.name for study in _ALL if study.is_default)]
