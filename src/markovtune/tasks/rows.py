"""One row of a task, with errors that say where it came from."""

from collections.abc import Iterator, Mapping
from typing import Any

from markovtune.config.base import unknown
from markovtune.records import UserError

MAX_TEXT_CHARS = 20_000_000


class Fields:
    """Column names match whatever their letter case and the spaces around them.

    `note` is for a loader to say how this row falls short of the real benchmark. It is counted beside the score.
    """

    def __init__(self, where: str, row: Mapping[str, Any], under_headings: bool = False) -> None:
        self.where, self.note, self._under_headings = where, "", under_headings
        self._row = {key.strip().lower(): value for key, value in row.items() if key.strip()}
        if len(self._row) < sum(bool(key.strip()) for key in row):
            raise self.error("two columns have the same name")

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.where}: {cause.rstrip('.')}.")

    def get(self, column: str) -> Any:
        return self._row.get(column.strip().lower())

    def __getitem__(self, column: str) -> Any:
        if column.strip().lower() not in self._row:
            hint = " The headings must be the first row, with no title above them." * self._under_headings
            raise UserError(f"{self.where}: {unknown('column', column, self._row)}{hint}")
        return self.get(column)

    def first(self, *columns: str) -> str:
        """Whichever of these columns the row has. Copies of one benchmark differ."""
        return next((column for column in columns if self.get(column) is not None), columns[0])

    def text(self, column: str) -> str:
        return self._text(column, self[column])

    def texts(self, column: str) -> tuple[str, ...]:
        """A list of texts, or a lone one."""
        value = self[column]
        return tuple(self._text(column, item) for item in (value if isinstance(value, list) and value else [value]))

    def _text(self, column: str, value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, str | int | float) or value != value or not str(value).strip():
            raise self.error(f"{column!r} must be text or a number, and is {repr(value)[:40]}")
        if len(text := str(value).strip().replace("\r\n", "\n").replace("\xa0", " ")) > MAX_TEXT_CHARS:
            raise self.error(f"{column!r} is longer than {MAX_TEXT_CHARS:,} characters")
        return text


Source = Iterator[Fields]
