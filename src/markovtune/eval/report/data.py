"""The section on training data: where it came from, and what the filters took."""

from collections.abc import Mapping

from markovtune.eval.report.sections import Section, Table
from markovtune.readings import Row
from markovtune.runs import Run

_COUNTS = ("problems", "trajectories", "model_labelled", "prompts", "examples", "errors")


def data_section(runs: Mapping[str, Run]) -> Section:
    sets: list[Row] = []
    funnel: list[Row] = []
    for label, run in runs.items():
        assert run.results
        sources = (f"{source['task']} ({source['source']})" for source in run.results.get("sources", ()))
        counts = {key: run.results[key] for key in _COUNTS if key in run.results}
        sets.append({"run": label, "from": ", ".join(sources) or run.command} | counts)
        funnel += [
            {"run": label} | {key: row[key] for key in ("filter", "unit", "reached", "rejected")}
            for row in run.results.get("funnel", ())
            if row["rejected"]
        ]
    tables = [
        Table("Data sets", list(map(_cells, sets))),
        Table("What the filters rejected", list(map(_cells, funnel))),
    ]
    return Section(
        "Training data",
        "A model-labelled trajectory has its teacher's majority answer as gold.",
        [table for table in tables if table.lines],
        records={"data": sets, "funnel": funnel},
    )


def _cells(record: Row) -> dict[str, str]:
    return {key.replace("_", "-"): f"{v:,}" if isinstance(v, int) else v for key, v in record.items()}
