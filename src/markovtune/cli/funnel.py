"""A data set's counts in the terminal."""

from typing import Any

from rich.table import Column, Table

from markovtune.console import out, printable


def print_funnel(results: dict[str, Any]) -> None:
    out.print(f"Kept {results['trajectories']:,} trajectories from {results['problems']:,} problems.")
    for source in results["sources"]:
        checked = ", ".join(source["checked_against"]) or "no test set"
        line = f"{source['records']:,} records of {source['task']} ({source['source']}), checked against {checked}."
        out.print(printable(line), soft_wrap=True)
    if results["model_labelled"]:
        out.print(f"{results['model_labelled']:,} are model-labelled: the teacher's majority is their answer.")
    funnel = Table("filter", Column("reached it", justify="right"), Column("rejected", justify="right"), "reasons")
    for row in results["funnel"]:
        if row["rejected"]:
            reasons = printable("\n".join(f"{count:,} {reason}" for reason, count in row["reasons"].items()))
            funnel.add_row(row["filter"], f"{row['reached']:,} {row['unit']}", f"{row['rejected']:,}", reasons)
    steps = Table("step", "states", "mean words", "of the original", "shorter than the last")
    for row in results["by_step"]:
        shrinking = "" if row["share_shrinking"] is None else f"{row['share_shrinking']:.1%}"
        steps.add_row(
            str(row["step"]), f"{row['states']:,}", f"{row['mean_words']:.1f}", f"{row['of_original']:.0%}", shrinking
        )
    out.print(*(table for table in (funnel, steps) if table.rows))
