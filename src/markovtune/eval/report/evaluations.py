"""A task's section: scores, paired differences and figures."""

from markovtune.eval.plots import result_figures
from markovtune.eval.report.comparisons import Comparison
from markovtune.eval.report.sections import Section, Table, flat, pictures
from markovtune.eval.summary import differences
from markovtune.readings import Row, gain_cells, other_cells, percentages, remarks_on, row_name, score_cells


def evaluation_section(comparison: Comparison) -> Section:
    rows, pairs = comparison.rows, differences(comparison.cells)
    first = _who(rows[0])
    gains = [_who(pair["second"]) | _gain(pair) for pair in pairs if pair["first"] == first]
    others = [
        _who(pair["second"]) | {"against": row_name(**pair["first"])} | _gain(pair)
        for pair in pairs
        if pair["first"] != first
    ]
    tables = [
        Table("Scores", [_who(row) | score_cells(row) for row in rows]),
        Table(f"Against {' with '.join(first.values())}", gains),
        Table("Other pairs", others, folded=True),
        Table("By depth", [_who(row) | percentages(row["by_depth"]) for row in rows if "by_depth" in row]),
        Table("Other metrics", [_who(row) | other_cells(row) for row in rows if other_cells(row)]),
    ]
    records = {
        "scores": [flat(row) for row in rows],
        "differences": [
            flat(pair, task=comparison.task, **pair["second"], **{f"against_{k}": v for k, v in pair["first"].items()})
            for pair in pairs
        ],
        "by_depth": [
            flat(
                {"depth": int(depth), "score": score, "ci95": row["by_depth_ci95"][depth]},
                task=row["task"],
                **_who(row),
            )
            for row in rows
            for depth, score in row.get("by_depth", {}).items()
        ],
    }
    remarks = [f"{row_name(**_who(row))}: {'; '.join(said)}." for row in rows if (said := _remarks(row))]
    return Section(
        f"Task: {comparison.task}",
        "n counts problems, and calls and tokens are means per try. Differences are paired on the problems that both "
        "scored. A problem is fixed if its score rose, and broken if it fell. No interval is corrected for multiple "
        "comparisons.",
        [table for table in tables if table.lines],
        [*comparison.notes, *remarks],
        pictures(result_figures(rows)),
        records,
    )


def _who(row: Row) -> dict[str, str]:
    return {"model": row["model"], "method": row["method"]}


def _gain(pair: Row) -> dict[str, str]:
    return {"n": str(pair["n"])} | gain_cells(pair) | {key: str(pair[key]) for key in ("fixed", "broken")}


def _remarks(row: Row) -> list[str]:
    failed = [f"{row['errors']} failed with an error (in no score)"] if row["errors"] else []
    return [*failed, *remarks_on(row)]
