"""Evaluations, regrouped by their problems. Rows of different runs are compared if their problems are the same."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from markovtune.config import InferenceConfig
from markovtune.config.base import unknown
from markovtune.config.calls import CALL_LIMITS
from markovtune.console import progress
from markovtune.eval.names import labels
from markovtune.eval.report.explorer import Explorer
from markovtune.eval.summary import Cell
from markovtune.jsonl import read_records
from markovtune.readings import Row
from markovtune.records import Attempt, UserError
from markovtune.runs import Run

_NEEDED = {"model", "method", "task", "n", "score", "ci95", "errors", "repeats", "notes"}


@dataclass
class Comparison:
    """One task's problems, and the rows that scored them, the baseline first. `cells` hold only the scores."""

    task: str
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    explorer: Explorer = field(default_factory=Explorer)


def compare(runs: Mapping[str, Run], baseline: str | None) -> list[Comparison]:
    """`runs` are finished evaluations, by their labels."""
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    seen: list[tuple[Row, str, str]] = []
    for label, run in runs.items():
        assert run.results
        for row in run.results["rows"]:
            if missing := sorted(_NEEDED - row.keys()):
                raise UserError(f"{run.folder / 'results.json'} lacks {missing[0]!r}. The run's command rewrites it.")
            problems, weights = (run.inputs[f"{key} {row[key]}"] for key in ("task", "model"))
            if (row, problems, weights) not in seen:  # a base model is often scored again, with the same outcome
                seen.append((row, problems, weights))
                groups[problems].append(row | {"run": label})
    models = labels(row["model"] for rows in groups.values() for row in rows)
    known = {*models.values(), *(row["method"] for rows in groups.values() for row in rows)}
    if baseline and baseline not in (*models, *known):
        raise unknown("baseline", baseline, known)
    tasks = labels(rows[0]["task"] for rows in groups.values())
    shared = Counter(rows[0]["task"] for rows in groups.values())

    comparisons, places = [], {}
    for rows in groups.values():
        task = tasks[rows[0]["task"]] + (f" ({rows[0]['run']})" if shared[rows[0]["task"]] > 1 else "")
        comparisons.append(comparison := Comparison(task, _unlike({row["run"]: runs[row["run"]] for row in rows})))
        copies = Counter((row["model"], row["method"]) for row in rows)
        for row in sorted(rows, key=lambda row: baseline not in (row["model"], models[row["model"]], row["method"])):
            model = models[row["model"]] + (f" ({row['run']})" if copies[row["model"], row["method"]] > 1 else "")
            places[row["run"], row["model"], row["method"], row["task"]] = comparison, len(comparison.rows)
            comparison.rows.append(row | {"model": model, "task": task})
            comparison.cells.append(Cell((model, row["method"], task), row["n"], row["repeats"]))

    tries = sum(row["n"] * row["repeats"] for rows in groups.values() for row in rows)
    with progress("read traces", tries) as advance:
        for label, run in runs.items():
            for attempt in read_records(Attempt, run.folder / "traces.jsonl"):
                if found := places.get((label, attempt.model, attempt.method, attempt.task)):
                    comparison, place = found
                    comparison.cells[place].scores[attempt.problem.id, attempt.repeat] = attempt.score
                    comparison.explorer.add(place, attempt)
                    advance()
    return comparisons


def _unlike(runs: Mapping[str, Run]) -> list[str]:
    """A gap between rows of different runs may come from their settings, and not from their models."""
    settings = {
        key: {label: run.config.get(key, setting.default) for label, run in runs.items()}
        for key, setting in InferenceConfig.model_fields.items()
        if key not in CALL_LIMITS
    }
    return [
        f"The runs differ in --{key}: {', '.join(f'{value} in {label}' for label, value in values.items())}."
        for key, values in settings.items()
        if len(set(values.values())) > 1
    ]
