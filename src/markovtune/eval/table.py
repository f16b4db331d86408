"""An evaluation's results in the terminal."""

from typing import Any

from rich import box
from rich.table import Column, Table

from markovtune.console import out, printable, widen_for_logs
from markovtune.eval.names import short_names
from markovtune.readings import gain_cells, other_cells, percentages, remarks_on, score_cells


def print_results(results: dict[str, Any]) -> None:
    names = short_names(results["rows"])
    widen_for_logs()
    for task in dict.fromkeys(row["task"] for row in results["rows"]):
        rows = [((names[row["model"]], row["method"]), row) for row in results["rows"] if row["task"] == task]
        _print(task, [(label, score_cells(row)) for label, row in rows])
        _print(f"{task}, by depth", [(label, percentages(row.get("by_depth", {}))) for label, row in rows])
        _print(f"{task}, other metrics", [(label, other_cells(row)) for label, row in rows])
        first = {key: rows[0][1][key] for key in ("model", "method")}
        gains = [
            ((names[pair["second"]["model"]], pair["second"]["method"]), gain_cells(pair))
            for pair in results["differences"]
            if (pair["task"], pair["first"]) == (task, first)
        ]
        _print(f"{task}, against {' with '.join(rows[0][0])}", gains)
        for label, row in rows:
            if remarks := remarks_on(row):
                out.print(f"{', '.join(label)}: {'; '.join(remarks)}.", soft_wrap=True)


def _print(title: str, lines: list[tuple[tuple[str, str], dict[str, str]]]) -> None:
    headings = list(dict.fromkeys(heading for _, figures in lines for heading in figures))
    if not headings:
        return
    table = Table(
        Column("model", overflow="fold"),
        Column("method", overflow="fold"),
        *(Column(heading, justify="right", overflow="fold") for heading in headings),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for label, figures in lines:
        table.add_row(*label, *(figures.get(heading, "") for heading in headings))
    out.print(f"\n{printable(title)}", style="bold")
    out.print(table)
