"""The scores that a card may claim: those of runs that evaluated exactly these weights."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from huggingface_hub import EvalResult

from markovtune.backends.checkpoints import Checkpoint
from markovtune.readings import Row, gain_cells, paired, score_cells
from markovtune.records import UserError
from markovtune.runs import Run, read_run


@dataclass(frozen=True)
class Score:
    """A row of an evaluation. `gain` is over the base model's first row on that task, whose method it names."""

    row: Row
    split: str
    is_base: bool
    gain: Row | None = None

    @property
    def task(self) -> str:
        return PurePath(self.row["task"]).name  # tasks that share a name go by their paths

    def line(self) -> dict[str, str]:
        depths = [int(depth) for depth in self.row.get("by_depth", ())]
        span = f", depths {min(depths)} to {max(depths)}" if depths else ""
        who = {"task": f"{self.task} ({self.split}{span})", "model": "base" if self.is_base else "this one"}
        cells = who | {"method": self.row["method"]} | score_cells(self.row)
        if self.gain:
            cells["gain"] = "{} ({}) over base, {}".format(*gain_cells(self.gain).values(), self.gain["over"])
        return cells

    def metadata(self) -> EvalResult:
        row, (low, high) = self.row, self.row["ci95"]
        metric = "f1" if "exact_match" in row else "accuracy"
        return EvalResult(
            task_type="text-generation",
            dataset_type=self.task,
            dataset_name=self.task,
            dataset_split=self.split,
            metric_type=metric,
            metric_name=f"{metric} with {row['method']} (n = {row['n']}, 95% interval {low:.3f} to {high:.3f})",
            metric_value=row["score"],
            metric_args={"method": row["method"], "n": row["n"], "ci95": [low, high], "errors": row["errors"]},
        )


def find_scores(checkpoint: Checkpoint, base: str | None, folders: Sequence[str] | None) -> list[Score]:
    """`base` is the base model's fingerprint. With no `folders`, the runs beside the checkpoint's are searched."""
    found: list[Score] = []
    if folders is None:
        found = [score for run in _beside(checkpoint.folder) for score in _scores(run, checkpoint.fingerprint, base)]
    for folder in folders or ():
        run = read_run(Path(folder).expanduser())
        if not run or run.command != "eval" or not run.results:
            raise UserError(f"{folder} holds no finished run of `markovtune eval`.")
        if not (scores := list(_scores(run, checkpoint.fingerprint, base))):
            raise UserError(f"{folder} has no score of these weights, or of them on the base that they now have.")
        found += scores
    return list({tuple(score.line().values()): score for score in found}.values())  # runs may repeat each other


def _beside(folder: Path) -> Iterator[Run]:
    home = folder.parent.parent if folder.name.startswith("checkpoint-") else folder.parent
    for record in sorted(home.glob("*/run.json")):
        with suppress(UserError):  # a damaged neighbour is none of this model's business
            if (run := read_run(record.parent)) and run.command == "eval" and run.results:
                yield run


def _scores(run: Run, own: str, base: str | None) -> Iterator[Score]:
    assert run.results
    rows = [(run.inputs[f"model {row['model']}"], row) for row in run.results["rows"] if row["n"]]
    for task in dict.fromkeys(row["task"] for weights, row in rows if weights == own):
        before = [row for weights, row in rows if (weights, row["task"]) == (base, task)]
        yield from (Score(row, run.config["split"], True) for row in before)
        for row in (row for weights, row in rows if (weights, row["task"]) == (own, task)):
            gain = _gain(run.results["differences"], before[0], row) if before else None
            yield Score(row, run.config["split"], False, gain)


def _gain(differences: Sequence[Row], base: Row, own: Row) -> Row | None:
    gain = paired(differences, base, own)
    return gain and gain | {"over": base["method"]}
