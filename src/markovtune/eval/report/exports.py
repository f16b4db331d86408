"""A report's records as CSV files, and in W&B."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markovtune.console import printable
from markovtune.readings import Row
from markovtune.records import UserError
from markovtune.runs import replacing


def write_csv(path: Path, records: Sequence[Row]) -> None:
    columns, rows = _grid(records)
    with replacing(path) as file:
        csv.writer(file, lineterminator="\n").writerows([list(map(_inert, row)) for row in (columns, *rows)])


def log_to_wandb(tables: Mapping[str, Sequence[Row]], name: str | None, folder: Path) -> None:
    import wandb

    # Only the tables go: by default W&B also takes the command line, the host's name, the git remote and the console.
    settings = wandb.Settings(
        x_disable_meta=True, x_disable_stats=True, disable_git=True, save_code=False, console="off", host="markovtune"
    )
    try:
        with wandb.init(name=name, dir=folder, job_type="report", settings=settings) as run:
            run.log({title: wandb.Table(*_grid(records)) for title, records in tables.items()})
    except wandb.Error as error:
        raise UserError(f"The report is in {folder}, but W&B did not take its tables: {error}") from None


def _grid(records: Sequence[Row]) -> tuple[list[Any], list[Any]]:
    columns = list(dict.fromkeys(key for record in records for key in record))
    return columns, [[record.get(column) for column in columns] for record in records]


def _inert(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula. A quote in front keeps it text."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
