"""Rows of a task, from a file or the hub, each knowing where it came from."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from markovtune.config.base import unknown
from markovtune.jsonl import read_rows
from markovtune.records import UserError


class Fields:
    """One row. Column names match whatever their letter case and the spaces around them."""

    def __init__(self, where: str, row: Mapping[str, Any]) -> None:
        self.where = where
        self._row = {key.strip().lower(): value for key, value in row.items()}

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.where}: {cause.rstrip('.')}.")

    def __getitem__(self, column: str) -> Any:
        if column.lower() not in self._row:
            raise UserError(f"{self.where}: {unknown('column', column, self._row)}")
        return self._row[column.lower()]

    def text(self, column: str) -> str:
        value = self[column]
        if not isinstance(value, str) or not value.strip():
            raise self.error(f"{column!r} must be text, and not empty")
        return value.strip()


Source = Iterator[Fields]


def file_rows(path: Path) -> Source:
    return (Fields(where, row) for where, row in read_rows(path))


def hub_rows(repo: str, config: str | None, split: str) -> Source:
    from datasets import load_dataset

    try:
        dataset = load_dataset(repo, config, split=split)
    except Exception as error:  # the hub client and Datasets share no base class for these
        raise UserError(f"Cannot load {repo} from the hub: {error}\nName a local copy as TASK:FILE.") from None
    for number, row in enumerate(dataset, 1):
        yield Fields(f"{repo} row {number}", row)
