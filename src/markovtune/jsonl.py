"""JSON Lines files: reading them with errors that name the line, and appending records that survive a kill."""

import gzip
import json
import mmap
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from markovtune.records import FORMAT_VERSION, UserError

MAX_LINE_CHARS = 1 << 30

Row = dict[str, Any]


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open UTF-8 text, gzipped or not. A fault met while reading becomes an error that names the file."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise UserError(f"{where}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise UserError(f"{where}: not valid JSON ({error}).") from None


def read_json(path: Path) -> Any:
    with open_text(path) as file:
        return parse_json(file.read(), str(path))


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each object in the file, after its place (`file:line`)."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
            where = f"{path}:{number}"
            if len(line) > MAX_LINE_CHARS:
                raise UserError(f"{where}: the line is longer than {MAX_LINE_CHARS:,} characters.")
            if line.strip():
                if not line.lstrip().startswith("{"):
                    hint = " A file that is one list must have a name that ends in .json." * line.startswith("[")
                    raise UserError(f"{where}: expected one JSON object per line.{hint}")
                yield where, parse_json(line, where)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(record: object) -> str:
    return _adapter(type(record)).dump_json(record).decode()


def check_version(row: Row, where: str) -> None:
    version = row.get("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise UserError(f"{where}: format version {version!r} is unknown to this release. Upgrade markovtune.")


def to_record[R](cls: type[R], row: Row, where: str) -> R:
    check_version(row, where)
    try:
        return _adapter(cls).validate_python(row)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise UserError(f"{where}: not a valid {cls.__name__.lower()} record ({field}: {first['msg']}).") from None


def read_records[R](cls: type[R], path: Path) -> Iterator[R]:
    return (to_record(cls, row, where) for where, row in read_rows(path))


@contextmanager
def appending(path: Path) -> Iterator[Callable[..., None]]:
    """A function that adds records to `path` at once. A last line that a killed run left unfinished goes first."""
    with path.open("a+b") as file:
        if file.tell():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
                whole = view.rfind(b"\n") + 1
            os.truncate(path, whole)

        def append(*records: object) -> None:
            file.write("".join(f"{to_json(record)}\n" for record in records).encode())
            file.flush()

        yield append
