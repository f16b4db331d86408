"""A study's results as a person reads them, in the terminal or a report."""

from typing import Any

from markovtune.eval.names import short_names
from markovtune.eval.study.summary import LAW_TARGET
from markovtune.readings import Row

_KEYS = ("model", "condition", "style", "p", "T")
_COLUMNS = 5


def curve_lines(results: dict[str, Any]) -> list[dict[str, str]]:
    """For each curve, its accuracy at a few sizes, and the size at which it reaches the target."""
    names, sizes = short_names(results["rows"]), sorted({row["n"] for row in results["rows"]})
    shown = sorted({sizes[place * (len(sizes) - 1) // (_COLUMNS - 1)] for place in range(_COLUMNS)})
    keys = [key for key in _KEYS if key == "model" or len({row[key] for row in results["rows"]}) > 1]
    accuracy = {(*(row[key] for key in _KEYS), row["n"]): row["accuracy"] for row in results["rows"]}
    return [
        {key: names[row[key]] if key == "model" else str(row[key]) for key in keys}
        | {f"n={n}": f"{accuracy[*(row[key] for key in _KEYS), n]:.3f}" for n in shown}
        | {f"n for {LAW_TARGET:.0%}": _size(row)}
        for row in results["sample_sizes"]
        if row["target"] == LAW_TARGET
    ]


def law_sentences(results: dict[str, Any]) -> list[str]:
    names = short_names(results["rows"])
    return [
        f"{names[law['model']]}, {law['condition']}, {law['style']}: "
        + (
            f"too few curves reach {LAW_TARGET:.0%} to fit a law."
            if law["slope"] is None
            else f"n goes as T^{law['slope']:.2f}, or by {law['per_ln_T']:+.1f} for each unit of ln T."
        )
        for law in results.get("laws", ())
    ]


def _size(row: Row) -> str:
    low, high = row["bounds"]
    return f"{row['n']:.1f}" if row["n"] is not None else f"> {low:g}" if high is None else f"<= {high:g}"
