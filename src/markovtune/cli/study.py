"""A study's results in the terminal."""

from typing import Any

from rich.table import Table

from markovtune.console import out, printable, widen_for_logs
from markovtune.eval.study.summary import LAW_TARGET, Row
from markovtune.eval.table import short_names

_KEYS = ("model", "condition", "style", "p", "T")
_COLUMNS = 5


def print_study(results: dict[str, Any]) -> None:
    names, sizes = short_names(results["rows"]), sorted({row["n"] for row in results["rows"]})
    shown = sorted({sizes[place * (len(sizes) - 1) // (_COLUMNS - 1)] for place in range(_COLUMNS)})
    keys = [key for key in _KEYS if key == "model" or len({row[key] for row in results["rows"]}) > 1]
    table = Table(*keys, *(f"n={n}" for n in shown), f"n for {LAW_TARGET:.0%}", box=None, pad_edge=False)
    accuracy = {(*(row[key] for key in _KEYS), row["n"]): row["accuracy"] for row in results["rows"]}
    for row in results["sample_sizes"]:
        if row["target"] == LAW_TARGET:
            labels = (printable(names[row[key]] if key == "model" else str(row[key])) for key in keys)
            table.add_row(*labels, *(f"{accuracy[*(row[key] for key in _KEYS), n]:.3f}" for n in shown), _size(row))
    widen_for_logs()
    out.print(table)
    for law in results.get("laws", ()):
        about = printable(f"{names[law['model']]}, {law['condition']}, {law['style']}")
        if law["slope"] is None:
            out.print(f"{about}: too few curves reach {LAW_TARGET:.0%} to fit a law.")
        else:
            out.print(f"{about}: n goes as T^{law['slope']:.2f}, or by {law['per_ln_T']:+.1f} for each unit of ln T.")


def _size(row: Row) -> str:
    low, high = row["bounds"]
    return f"{row['n']:.1f}" if row["n"] is not None else f"> {low:g}" if high is None else f"<= {high:g}"
