"""Figures of an evaluation."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from markovtune.eval.table import short_names


def plot_by_depth(rows: Sequence[dict[str, Any]], path: Path) -> None:
    """Score against depth with 95% bands, one panel per task. Nothing is drawn if no task has depths."""
    rows = [row for row in rows if "by_depth" in row]
    tasks = list(dict.fromkeys(row["task"] for row in rows))
    if not tasks:
        return
    names = short_names(rows)
    figure = Figure(figsize=(6.4 * len(tasks), 4.6), layout="constrained")
    for axes, task in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True):
        ticks = set()
        for row, marker in zip((row for row in rows if row["task"] == task), cycle("os^Dv<>P"), strict=False):
            depths = [int(depth) for depth in row["by_depth"]]
            label = f"{names[row['model']]}, {row['method']}".replace("$", r"\$")
            [line] = axes.plot(depths, list(row["by_depth"].values()), marker=marker, label=label)
            low, high = zip(*row["by_depth_ci95"].values(), strict=True)
            axes.fill_between(depths, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
            ticks.update(depths)
        axes.set_xscale("log", base=2)
        axes.set_xticks(sorted(ticks), [str(tick) for tick in sorted(ticks)])
        axes.set(
            title=task, xlabel="Depth (steps in the problem)", ylabel="Score, with 95% interval", ylim=(-0.03, 1.03)
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), frameon=False, ncols=2)
    figure.savefig(path, dpi=150)
