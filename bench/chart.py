"""Draws each figure that has a target as SVG: how it stands to that, and to the better peer."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from .results import STOATMQ, Bound, Results, times
from .studies import ALL_ROWS

WIDTH = 860
TOP = 46
LINE = 17
BAR = 11
TITLES_END = 270
FIGURES_END = 340
# Middle tones, which stand out on white and on black.
INK = "#77808c"
MET = "#2a9d6f"
MISSED = "#e0603a"
LEAD = "#4a8fd9"


@dataclass(frozen=True)
class Standing:
    """Both ratios are above 1 where StoatMQ is the better."""

    title: str
    figure: str
    margin: float | None
    lead: float | None


@dataclass(frozen=True)
class Panel:
    """A logarithmic scale from the first tick to the last. Bars start at 1."""

    heading: str
    left: int
    right: int
    ticks: tuple[float, ...]
    color: str

    def x(self, ratio: float) -> float:
        least, most = self.ticks[0], self.ticks[-1]
        share = math.log(min(max(ratio, least), most) / least) / math.log(most / least)
        return round(self.left + share * (self.right - self.left), 1)

    def scale(self, bottom: int) -> Iterator[str]:
        yield _text((self.left + self.right) / 2, 16, self.heading, "middle", is_bold=True)
        for tick in self.ticks:
            x, opacity = self.x(tick), 1 if tick == 1 else 0.25
            yield _text(x, TOP - 10, times(tick), "middle")
            yield f'<path d="M{x} {TOP - 5}V{bottom}" stroke="{INK}" opacity="{opacity}"/>'

    def bar(self, top: int, ratio: float | None) -> Iterator[str]:
        if ratio is not None:
            left, right = sorted((self.x(1), self.x(ratio)))
            color = self.color if ratio >= 1 else MISSED
            size = f'width="{max(right - left, 1):.1f}" height="{BAR}"'
            yield f'<rect x="{left}" y="{top}" {size} fill="{color}"/>'
            yield _text(right + 4, top + BAR - 1, times(ratio), "start")


MARGINS = Panel("Times better than the target", 370, 560, (0.5, 1, 2, 4, 8), MET)
LEADS = Panel("Times better than the best peer", 615, 825, (0.1, 1, 10, 100, 1000), LEAD)


def standings(results: Results) -> Iterator[Standing]:
    for row, medians in results.medians().items():
        if row.target is None or STOATMQ not in medians:
            continue
        margin = None
        if (judged := row.target.judged(medians)) is not None and judged > 0:
            share = judged / row.target.value
            margin = share if row.target.bound is Bound.AT_LEAST else 1 / share
        figure = row.unit(medians[STOATMQ]).partition(" (")[0]
        yield Standing(row.title, figure, margin, row.lead(medians))


def draw(results: Results) -> str:
    lines = list(standings(results))
    height = TOP + LINE * len(lines) + 4
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    title = "<title>StoatMQ beside its targets and its peers</title>"
    return "\n".join([opening, title, *_shapes(lines, height - 4), "</svg>\n"])


def _shapes(lines: Sequence[Standing], bottom: int) -> Iterator[str]:
    yield _text(FIGURES_END, 16, STOATMQ, "end", is_bold=True)
    yield from MARGINS.scale(bottom)
    yield from LEADS.scale(bottom)
    for number, line in enumerate(lines):
        top = TOP + number * LINE
        yield _text(TITLES_END, top + BAR - 1, line.title, "end")
        yield _text(FIGURES_END, top + BAR - 1, line.figure, "end", is_bold=True)
        yield from MARGINS.bar(top, line.margin)
        yield from LEADS.bar(top, line.lead)


def _text(x: float, y: float, words: str, anchor: str, *, is_bold: bool = False) -> str:
    weight = ' font-weight="bold"' if is_bold else ""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def read_results(path: Path) -> Results:
    """From the file of `--json`. The targets are today's."""
    samples = json.loads(path.read_text())["samples"]
    rows = [row for rows in ALL_ROWS.values() for row in rows if row.title in samples]
    results = Results(rows)
    for row in rows:
        for subject, figures in samples[row.title].items():
            for figure in figures:
                results.add(row, subject, figure)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("figures", type=Path, help="the file of ./dev bench --json")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        arguments.chart.write_text(draw(read_results(arguments.figures)))
    except OSError as error:
        parser.error(str(error))
    except (ValueError, KeyError, TypeError):
        parser.error(f"{arguments.figures} was not written by ./dev bench --json")


if __name__ == "__main__":
    main()
