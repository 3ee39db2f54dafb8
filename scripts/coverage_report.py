"""Sums up the counts of a gcov build by folder of src/, and lists the lines that never ran.

Writes summary.txt, and under bare/ a file for each source that has such lines.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
CONTEXT_LINES = 2


def read_counts(build: Path, report: Path) -> dict[Path, Counter[int]]:
    """How often each line with code ran, by source file."""
    counts_path = report / "counts.json"
    options = ["--root", REPOSITORY, "--filter", f"{REPOSITORY}/src/", "--json", counts_path]
    subprocess.run(["gcovr", "-j", str(os.cpu_count()), *map(str, options), build], check=True)
    counts: dict[Path, Counter[int]] = {}
    for source in json.loads(counts_path.read_text())["files"]:
        runs = counts.setdefault(Path(source["file"]), Counter())
        for line in source["lines"]:
            if not line.get("gcovr/noncode"):
                runs[line["line_number"]] += line["count"]
    return counts


def excerpt(source: Path, bare: set[int]) -> str:
    """The bare lines, marked with `!`, each after those that lead to it."""
    text = (REPOSITORY / source).read_text().splitlines()
    shown = {max(number - back, 1) for number in bare for back in range(CONTEXT_LINES + 1)}
    return "".join(
        f"{number:5}{'!' if number in bare else ' '} {text[number - 1]}\n"
        + ("" if number + 1 in shown else "\n")
        for number in sorted(shown)
    )


def summary(lines: Counter[str], bare: Counter[str]) -> str:
    rows = [(folder, lines[folder], bare[folder]) for folder in sorted(+lines)]
    rows.append(("all", lines.total(), bare.total()))
    return f"{'folder':<14}{'lines':>7}{'bare':>7}{'run':>8}\n" + "".join(
        f"{name:<14}{total:>7}{missed:>7}{1 - missed / total:>8.1%}\n"
        for name, total, missed in rows
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()
    report = build / "report"
    shutil.rmtree(report, ignore_errors=True)
    report.mkdir()

    lines: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for source, runs in read_counts(build, report).items():
        name = source.relative_to("src")
        bare = {number for number, count in runs.items() if count == 0}
        lines[name.parts[0]] += len(runs)
        missed[name.parts[0]] += len(bare)
        if bare:
            listing = report / "bare" / f"{name}.txt"
            listing.parent.mkdir(parents=True, exist_ok=True)
            listing.write_text(excerpt(source, bare))
    if lines.total() == missed.total():
        sys.exit(f"{build} has no counts; did any test run?")
    (report / "summary.txt").write_text(table := summary(lines, missed))
    print(f"{table}The bare lines are in {report}/bare")
    return 0


if __name__ == "__main__":
    sys.exit(main())
