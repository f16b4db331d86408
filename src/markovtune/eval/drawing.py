"""What all figures share. Lines differ in dashes and markers as well as colour, so they survive print."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
_MARKERS = "os^DvPX*"
_DASHES = {"cot": "-", "direct": "--", "filler": ":"}


def save_figures(figures: Iterable[tuple[str, Figure]], folder: Path) -> None:
    for name, figure in figures:
        figure.savefig(folder / f"{name}.png", dpi=150)


def literal(text: str) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def line_style(index: int, dashes: str) -> dict[str, Any]:
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    face = colour if dashes == "cot" else "white"
    return {"color": colour, "marker": marker, "markersize": 4.5, "markerfacecolor": face, "linestyle": _DASHES[dashes]}


def grid_figure(down: int, across: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(max(4.6 * across, 6), 3.1 * down + 0.7), layout="constrained")
    return figure, figure.subplots(down, across, squeeze=False)


def with_legend(figure: Figure, columns: int | None = None) -> Figure:
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        handles |= dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    columns = columns or (3 if figure.get_figwidth() > 7 else 2)
    figure.legend(
        handles.values(), list(handles), loc="outside lower center", frameon=False, ncols=columns, handlelength=3.5
    )
    return figure
