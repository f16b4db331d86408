"""An evaluation's results in the terminal."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rich import box
from rich.table import Column, Table

from markovtune.console import out, printable, widen_for_logs

Row = dict[str, Any]

_COUNTS = {
    "no_answer": "with no answer (scored 0)",
    "cut_off": "with a reply cut off at the token limit",
    "prompt_too_long": "with a prompt too long for the model",
    "grader_limit": "over the grader's time or memory (scored 0)",
}


def short_names(rows: Sequence[Row]) -> dict[str, str]:
    """Each model's last path parts, with no URL: as few as tell the models apart."""
    parts = {row["model"]: PurePath(row["model"].partition("@http")[0]).parts or (".",) for row in rows}
    for count in range(1, max(map(len, parts.values())) + 1):
        names = {model: printable("/".join(path[-count:])) for model, path in parts.items()}
        if len(set(names.values())) == len(names):
            return names
    return {model: printable(model) for model in parts}


def print_results(results: dict[str, Any]) -> None:
    names = short_names(results["rows"])
    widen_for_logs()
    for task in dict.fromkeys(row["task"] for row in results["rows"]):
        rows = [((names[row["model"]], row["method"]), row) for row in results["rows"] if row["task"] == task]
        _print(task, [(label, _scores(row)) for label, row in rows])
        _print(f"{task}, by depth", [(label, _percentages(row.get("by_depth", {}))) for label, row in rows])
        _print(f"{task}, other metrics", [(label, _others(row)) for label, row in rows])
        first = {key: rows[0][1][key] for key in ("model", "method")}
        gains = [
            ((names[pair["second"]["model"]], pair["second"]["method"]), _gain(pair))
            for pair in results["differences"]
            if (pair["task"], pair["first"]) == (task, first)
        ]
        _print(f"{task}, against {' with '.join(rows[0][0])}", gains)
        for label, row in rows:
            if remarks := _remarks(row):
                out.print(f"{', '.join(label)}: {'; '.join(remarks)}.", soft_wrap=True)


def _scores(row: Row) -> dict[str, str]:
    if not row["n"]:
        return {"n": "0", "score": "none", "errors": str(row["errors"])}
    return {
        "n": str(row["n"]),
        "score": f"{row['score']:.1%}",
        "95% interval": "{:.1%} to {:.1%}".format(*row["ci95"]),
        "errors": str(row["errors"]),
        "calls": f"{row['calls']:.1f}",
        "tokens in": f"{row['prompt_tokens']:,.0f}",
        "tokens out": f"{row['completion_tokens']:,.0f}",
    }


def _others(row: Row) -> dict[str, str]:
    found = {"exact match": row["exact_match"]} if "exact_match" in row else {}
    return _percentages(found | {f"pass@{k}": chance for k, chance in row.get("pass_at", {}).items()})


def _percentages(shares: dict[str, float]) -> dict[str, str]:
    return {name: f"{share:.1%}" for name, share in shares.items()}


def _gain(pair: Row) -> dict[str, str]:
    low, high = (100 * end for end in pair["ci95"])
    return {"points": f"{100 * pair['difference']:+.1f}", "paired 95% interval": f"{low:+.1f} to {high:+.1f}"}


def _remarks(row: Row) -> list[str]:
    remarks = [f"{row[key]} {said}" for key, said in _COUNTS.items() if row[key]] + row["notes"]
    if search := row.get("search"):
        tokens = search["prompt_tokens"] + search["completion_tokens"]
        remarks.append(f"its search took a further {search['calls']:,} calls and {tokens:,} tokens")
    return remarks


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
