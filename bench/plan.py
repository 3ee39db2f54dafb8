"""What one run of the benchmark is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Each is cut to the duration of a run, where that is shorter.
WARMUP_S = 0.5
SETTLE_S = 2.0

SOAK_S = 1200.0


@dataclass(frozen=True)
class Plan:
    scenarios: Sequence[str]
    binary: Path
    directory: Path
    runs: int
    duration_s: float
    jvm_warmup_s: float
    connections: int
    backlog: int
    queues: int
    large_message_mib: int
    finished_mib: int
    forwarded: int
    scale: float = 1
    soak_s: float = SOAK_S

    @property
    def settle_s(self) -> float:
        return min(SETTLE_S, self.duration_s)

    @property
    def warmup_s(self) -> float:
        return min(WARMUP_S, self.duration_s / 2)

    def scaled(self, size: int) -> int:
        """One of a study's sizes, after `--scale`."""
        return max(round(size * self.scale), 1)
