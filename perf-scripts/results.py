"""Repeated measurements, and their tables and plots."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

Case = TypeVar("Case")
OURS, THEIRS, INK = "#1f6fb2", "#9aa3ab", "#222222"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Spread:
    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        low, high = number(min(self.values)), number(max(self.values))
        return number(self.median) + ("" if low == high else f" ({low}–{high})")


@dataclass
class Table:
    """A row for each case, and a column for each figure, whose name holds its unit."""

    title: str
    rows: dict[str, dict[str, Spread]]

    def median(self, row: str, column: str) -> float:
        return self.rows[row][column].median

    def best_of_perf(self, column: str) -> float:
        return min(self.median(row, column) for row in self.rows if row.startswith("perf"))

    def markdown(self) -> str:
        columns = list(next(iter(self.rows.values())))
        lines = [f"| {self.title} | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
        lines += [f"| {name} | {' | '.join(str(row[column]) for column in columns)} |"
                  for name, row in self.rows.items()]
        return "\n".join(lines)


def repeat(title: str, runs: int, cases: Mapping[str, Case],
           once: Callable[[Case], dict[str, float]]) -> Table:
    """The cases take turns, so that a slow spell of the machine falls on all of them."""
    turns = [{name: once(case) for name, case in cases.items()} for _ in range(runs)]
    table = Table(title, {
        name: {column: Spread([turn[name][column] for turn in turns]) for column in figures}
        for name, figures in turns[0].items()})
    print(f"\n{table.markdown()}", flush=True)
    return table


def verdict(what: str, value: float, target: str, met: bool) -> None:
    outcome = "met" if met else "MISSED"
    print(f"\n{what}: {value:.3g}; the target is {target}: {outcome}", flush=True)


def at_most(what: str, value: float, limit: float) -> None:
    verdict(what, value, f"at most {limit:.3g}", value <= limit)


def at_least(what: str, value: float, limit: float) -> None:
    verdict(what, value, f"at least {limit:.3g}", value >= limit)


def plot(table: Table, columns: Sequence[str], path: Path) -> None:
    """Bars for the medians, and whiskers from the least to the most."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 10})
    figure = Figure(figsize=(3 + 3 * len(columns), 1.1 + 0.3 * len(table.rows)),
                    layout="constrained")
    figure.suptitle(table.title, x=0.01, ha="left", weight="bold", color=INK)
    names = [name.replace("`", "") for name in table.rows]
    colors = [OURS if name.startswith("collect") and "--capture perf" not in name else THEIRS
              for name in names]
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns):
        spreads = [row[column] for row in table.rows.values()]
        axes.barh(names, [spread.median for spread in spreads], color=colors, ecolor=INK,
                  xerr=[[spread.median - min(spread.values) for spread in spreads],
                        [max(spread.values) - spread.median for spread in spreads]])
        for place, spread in enumerate(spreads):
            axes.annotate(number(spread.median), (max(spread.values), place), (4, 0),
                          textcoords="offset points", va="center", color=INK)
        axes.set_title(column, loc="left", fontsize=10)
        axes.set_xticks([])
        axes.tick_params(length=0)
        axes.set_xlim(0, 1.25 * max(max(spread.values) for spread in spreads) or 1)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
