"""A study's figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from markovtune.eval.drawing import grid_figure, line_style, literal, with_legend
from markovtune.eval.names import short_names
from markovtune.eval.study.summary import LAW_TARGET
from markovtune.readings import Row

_WORDS = {"same": "aligned", "diff": "misaligned", "cot": "CoT"}


def study_figures(results: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """`NAME` is the paper's figure for each model, and `NAME_models` sets the models against each other."""
    name, rows = results["study"], results["rows"]
    names = {model: literal(short) for model, short in short_names(rows).items()}
    varying = [key for key in ("condition", "p", "T") if len({row[key] for row in rows}) > 1]
    wanted = {"noise": "p", "horizon": "T"}.get(name, "condition")
    colour = wanted if wanted in varying or not varying else varying[0]
    if name == "horizon":
        yield name, _horizon(results, names)
    else:
        panels = ["model", *(key for key in varying if key != colour)]
        yield name, _curves(results, names, panels, colour)
    if len(names) > 1:
        yield f"{name}_models", _models(rows, names, [*varying, "style"])


def _curves(results: dict[str, Any], names: dict[str, str], panels: list[str], colour: str) -> Figure:
    groups = list(_grouped(results["rows"], panels))
    compared = bool(results["delta_n"])
    figure, grid = grid_figure(len(groups), 1 + compared)
    shades = list(dict.fromkeys(row[colour] for row in results["rows"]))
    for (panel, rows), (left, *right) in zip(groups, grid, strict=True):
        left.set_title(_title(panel, names))
        for line, points in _grouped(rows, [colour, "style"]):
            style = line_style(shades.index(line[colour]), line["style"]) | {"label": _title(line, names)}
            _accuracy(left, points, style)
            if "gain" not in points[0]:
                continue
            if results["study"] in ("modular", "cities"):
                _band(right[0], points, "gain", "gain_se", style)
                right[0].set_ylabel("Accuracy less direct's, ± SE")
            else:
                deltas = [row for row in results["delta_n"] if (panel | line).items() <= row.items()]
                _sizes(right[0], [row["target"] for row in deltas], deltas, "delta_n", style)
                right[0].set(xlabel="Target accuracy τ", ylabel="Δn(τ) against direct, 95% interval")
                right[0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for axes in right:
            if not np.isfinite(axes.dataLim.y0):
                axes.text(0.5, 0.6, "no target is reached", ha="center", transform=axes.transAxes)
            axes.axhline(0, color="black", linewidth=0.6)
            axes.set_title(left.get_title())
    return with_legend(figure)


def _models(rows: Sequence[Row], names: dict[str, str], panels: list[str]) -> Figure:
    groups, across = list(_grouped(rows, panels)), len({row["style"] for row in rows})
    across = across if across > 1 else min(len(groups), 2)
    figure, grid = grid_figure(-(-len(groups) // across), across)
    for (panel, shown), axes in zip(groups, grid.flat, strict=False):
        axes.set_title(_title(panel, names))
        for index, (line, points) in enumerate(_grouped(shown, ["model"])):
            dashes = "direct" if line["model"] in ("counter", "bayes") else "cot"
            _accuracy(axes, points, line_style(index, dashes) | {"label": names[line["model"]]})
    for axes in grid.flat[len(groups) :]:
        axes.remove()
    return with_legend(figure)


def _horizon(results: dict[str, Any], names: dict[str, str]) -> Figure:
    sizes = [row for row in results["sample_sizes"] if row["target"] == LAW_TARGET]
    conditions = list(_grouped(sizes, ["condition"]))
    figure, grid = grid_figure(1, len(conditions))
    for (panel, rows), axes in zip(conditions, grid.flat, strict=True):
        for index, (line, points) in enumerate(_grouped(rows, ["model", "style", "p"])):
            steps = [row["T"] for row in points]
            _sizes(axes, steps, points, "n", line_style(index, line["style"]) | {"label": _title(line, names)})
            if panel["condition"] == "same" and not index and points[0]["n"]:
                axes.plot(steps, points[0]["n"] * steps[0] / np.array(steps), "k:", label="1/T from the first point")
        axes.set_xscale("log", base=2)
        axes.set_xticks(steps, [str(step) for step in steps])
        if panel["condition"] == "same":
            axes.set_yscale("log", base=2)
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.set(title=_title(panel, names), xlabel="Steps T", ylabel=f"n for all starts right in {LAW_TARGET:.0%}")
    return with_legend(figure)


def _accuracy(axes: Axes, points: Sequence[Row], style: dict[str, Any]) -> None:
    _band(axes, points, "accuracy", "se", style)
    axes.set(ylabel="Accuracy, ± SE", ylim=(-0.02, 1.02))


def _band(axes: Axes, points: Sequence[Row], value: str, error: str, style: dict[str, Any]) -> None:
    n, mean, se = (np.array([row[key] for row in points]) for key in ("n", value, error))
    axes.plot(n, mean, **style)
    axes.fill_between(n, mean - se, mean + se, color=style["color"], alpha=0.2, linewidth=0)
    if n[-1] > 16 * n[0]:
        axes.set_xscale("log", base=2)
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.set_xlabel("Demonstrations n")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _sizes(axes: Axes, x: Sequence[float], rows: Sequence[Row], key: str, style: dict[str, Any]) -> None:
    """A curve that never reaches the target gives only a bound, drawn as a hollow arrowhead."""
    values, intervals = np.array([row[key] for row in rows], float), np.array([row["ci95"] for row in rows], float)
    axes.plot(x, values, **style)
    axes.fill_between(x, *np.where(np.isnan(values), np.nan, intervals.T), color=style["color"], alpha=0.2, linewidth=0)
    for at, row in zip(x, rows, strict=True):
        low, high = row["bounds"]
        if (low is None) != (high is None):
            bound, marker = (high, "v") if low is None else (low, "^")
            axes.plot([at], [bound], marker, color=style["color"], markerfacecolor="none")
            axes.plot([], [], "kv", markerfacecolor="none", label="a bound: one curve falls short")


def _grouped(rows: Sequence[Row], keys: Sequence[str]) -> Iterator[tuple[Row, list[Row]]]:
    for values in dict.fromkeys(tuple(row[key] for key in keys) for row in rows):
        labels = dict(zip(keys, values, strict=True))
        yield labels, [row for row in rows if labels.items() <= row.items()]


def _title(labels: Row, names: dict[str, str]) -> str:
    words = names | _WORDS
    return ", ".join(f"{key} = {v:g}" if key in ("p", "T") else str(words.get(v, v)) for key, v in labels.items())
