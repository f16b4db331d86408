"""An evaluation's results in the terminal."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rich import box
from rich.table import Column, Table

from markovtune.console import out, printable


def short_names(rows: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Each model's last path parts: as few as tell the models apart."""
    parts = {row["model"]: PurePath(row["model"]).parts for row in rows}
    for count in range(1, max(map(len, parts.values())) + 1):
        names = {model: printable("/".join(path[-count:])) for model, path in parts.items()}
        if len(set(names.values())) == len(names):
            return names
    return {model: printable(model) for model in parts}


def print_results(results: dict[str, Any]) -> None:
    names = short_names(results["rows"])
    for task in dict.fromkeys(row["task"] for row in results["rows"]):
        rows = [row for row in results["rows"] if row["task"] == task]
        scores = new_table(task, "n", "score", "95% interval", "errors", "calls", "tokens in", "tokens out")
        depths = list(dict.fromkeys(depth for row in rows for depth in row.get("by_depth", ())))
        by_depth = new_table(f"{task}, by depth", *depths)
        for row in rows:
            label = names[row["model"]], row["method"]
            if not row["n"]:
                scores.add_row(*label, "0", "none", "", str(row["errors"]))
                continue
            scores.add_row(
                *label,
                str(row["n"]),
                f"{row['score']:.1%}",
                "{:.1%} to {:.1%}".format(*row["ci95"]),
                str(row["errors"]),
                f"{row['calls']:.1f}",
                f"{row['prompt_tokens']:,.0f}",
                f"{row['completion_tokens']:,.0f}",
            )
            found = row.get("by_depth", {})
            by_depth.add_row(*label, *(f"{found[depth]:.0%}" if depth in found else "" for depth in depths))
        print_table(scores)
        if depths:
            print_table(by_depth)
        for row in rows:
            if row["no_answer"] or row["cut_off"]:
                out.print(
                    f"{names[row['model']]}, {row['method']}: {row['no_answer']} with no answer (scored 0), "
                    f"{row['cut_off']} with a reply cut off at --max_new_tokens.",
                    soft_wrap=True,
                )


def new_table(title: str, *figures: str) -> Table:
    return Table(
        Column("model", overflow="fold"),
        Column("method", overflow="fold"),
        *(Column(name, justify="right", overflow="fold") for name in figures),
        title=printable(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )


def print_table(table: Table) -> None:
    if not out.is_terminal:
        out.width = 200  # a log file has no right edge to fold at
    out.print(table)
