"""Figures of an evaluation, with one panel per task."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from markovtune.eval.drawing import literal, with_legend
from markovtune.eval.names import short_names
from markovtune.readings import Row, row_name

Style = dict[str, Any]
_COLUMNS = 3


def result_figures(rows: Sequence[Row]) -> Iterator[tuple[str, Figure]]:
    """Each figure that some row has the data for."""
    names = short_names(rows)
    series = list(dict.fromkeys((row["model"], row["method"]) for row in rows))
    for name, (needs, draw) in _FIGURES.items():
        shown = [row for row in rows if row.get(needs)]
        tasks = list(dict.fromkeys(row["task"] for row in shown))
        if not tasks:
            continue
        across, down = min(len(tasks), _COLUMNS), -(-len(tasks) // _COLUMNS)
        figure = Figure(figsize=(6.4 * across, 4 * down + 0.15 * len(series) + 0.3), layout="constrained")
        for place, task in enumerate(tasks, 1):
            axes = figure.add_subplot(down, across, place)
            for row in (row for row in shown if row["task"] == task):
                index = series.index((row["model"], row["method"]))
                label = literal(row_name(names[row["model"]], row["method"]))
                draw(axes, row, {"color": f"C{index % 10}", "marker": "os^Dv<>PX*h"[index % 11], "label": label})
            axes.set_title(literal(task))
        yield name, with_legend(figure, 2 * across)


def score_by_depth(axes: Axes, row: Row, style: Style) -> None:
    depths = [int(depth) for depth in row["by_depth"]]
    axes.plot(depths, list(row["by_depth"].values()), **style)
    low, high = zip(*row["by_depth_ci95"].values(), strict=True)
    axes.fill_between(depths, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.set_xscale("log", base=2)
    axes.set_xticks(depths, [str(depth) for depth in depths])
    axes.set(xlabel="Depth (steps in the problem)", ylabel="Score, with 95% interval", ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _score_by_tokens(axes: Axes, row: Row, style: Style) -> None:
    score, (low, high) = row["score"], row["ci95"]
    tokens = row["prompt_tokens"] + row["completion_tokens"]
    axes.errorbar([tokens], [score], [[score - low], [high - score]], capsize=3, linestyle="none", **style)
    if lengths := row.get("by_chain_length"):  # what AoT would have scored and cost with shorter chains
        axes.plot([at["tokens"] for at in lengths], [at["score"] for at in lengths], ".:", color=style["color"])
    axes.set(xlabel="Tokens per problem, prompt and completion", ylabel="Score, with 95% interval", xscale="log")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _score_by_chain_length(axes: Axes, row: Row, style: Style) -> None:
    lengths = row["by_chain_length"]
    axes.plot([at["length"] for at in lengths], [at["score"] for at in lengths], **style)
    axes.set(xlabel="Most transitions allowed", ylabel="Score")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _tokens_by_state(axes: Axes, row: Row, style: Style) -> None:
    axes.plot([at["depth"] for at in row["by_state"]], [at["tokens"] for at in row["by_state"]], **style)
    axes.set(xlabel="Transitions made", ylabel="Tokens written to solve the state")
    axes.update_datalim([(0, 0)])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _tokens_per_call(axes: Axes, row: Row, style: Style) -> None:
    call = row["per_call"]["all"]
    axes.plot([call["prompt_tokens"]], [call["completion_tokens"]], linestyle="none", markersize=9, **style)
    axes.set(xlabel="Prompt tokens per call", ylabel="Completion tokens per call")
    axes.update_datalim([(0, 0)])


# A figure's name, the field that it needs, and how to draw one row.
_FIGURES: dict[str, tuple[str, Callable[[Axes, Row, Style], None]]] = {
    "score_by_depth": ("by_depth", score_by_depth),
    "score_by_tokens": ("prompt_tokens", _score_by_tokens),
    "score_by_chain_length": ("by_chain_length", _score_by_chain_length),
    "tokens_by_state": ("by_state", _tokens_by_state),
    "tokens_per_call": ("per_call", _tokens_per_call),
}
