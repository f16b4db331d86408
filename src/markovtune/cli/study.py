"""A study's results in the terminal."""

from typing import Any

from rich.table import Table

from markovtune.console import out, widen_for_logs
from markovtune.eval.study.table import curve_lines, law_sentences


def print_study(results: dict[str, Any]) -> None:
    lines = curve_lines(results)
    table = Table(*lines[0], box=None, pad_edge=False)
    for line in lines:
        table.add_row(*line.values())
    widen_for_logs()
    out.print(table, *law_sentences(results), sep="\n")
