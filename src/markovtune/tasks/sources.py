"""Rows from a file or from the hub."""

import csv
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from markovtune.jsonl import open_text, parse_json, read_rows
from markovtune.records import UserError
from markovtune.tasks.rows import MAX_TEXT_CHARS, Fields, Source

_LOCAL_COPY = "Name a local copy as TASK:FILE."
_NO_HEADINGS = re.compile(r"[,;\s]*|sep=.\s*")  # an empty row, or Excel's note of the separator


def file_rows(path: Path) -> Source:
    """The rows of a file, or of each data file in a folder."""
    if path.is_dir():
        return chain.from_iterable(file_rows(file) for file in sorted(path.iterdir()) if is_data_file(file))
    if not path.exists():
        raise UserError(f"There is no file {path}.")
    if not is_data_file(path):
        raise UserError(f"Cannot tell the format of {path}. Its name must end in one of: {', '.join(_READERS)}.")
    return _READERS[_suffix(path)](path)


def is_data_file(path: Path) -> bool:
    return _suffix(path) in _READERS


def hub_rows(repo: str, config: str | None, split: str) -> Source:
    from datasets import load_dataset

    try:
        dataset = load_dataset(repo, config, split=split)
    except Exception as error:  # the hub client and Datasets share no base class for these
        raise UserError(f"Cannot load the data set {repo} from the hub: {error}\n{_LOCAL_COPY}") from None
    for number, row in enumerate(dataset, 1):
        yield Fields(f"{repo} row {number}", row)


def hub_file(repo: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, name, repo_type="dataset"))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot fetch {name} of the data set {repo} from the hub: {error}\n{_LOCAL_COPY}") from None


def only_test(rows: Callable[[], Source]) -> Callable[[str], Source]:
    """For a benchmark that has nothing to train on."""

    def canonical(split: str) -> Source:
        if split != "test":
            raise UserError(f"This benchmark has no {split} split, only test problems.")
        return rows()

    return canonical


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _json_lines(path: Path) -> Source:
    return (Fields(where, row) for where, row in read_rows(path))


def _json(path: Path) -> Source:
    with open_text(path) as file:
        text = file.read()
    if not text.strip():
        return
    if not text.lstrip().startswith("[") and text.strip().partition("\n")[0].rstrip().endswith("}"):
        yield from _json_lines(path)  # `Dataset.to_json` writes JSON Lines under this name
        return
    rows = parse_json(text, str(path))
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UserError(f"{path}: expected a list of objects, one for each problem.")
    yield from (Fields(f"{path} item {number}", row) for number, row in enumerate(rows, 1))


def _csv(path: Path) -> Source:
    csv.field_size_limit(MAX_TEXT_CHARS)
    with open_text(path) as file:
        blank = 0
        while (header := file.readline()) and _NO_HEADINGS.fullmatch(header):
            blank += 1
        reader = csv.reader(
            chain([header], file), delimiter=max(",;\t", key=header.count), strict=True, skipinitialspace=True
        )
        line = blank + 1
        try:
            columns = next(reader, [])
            if len(set(named := [name for name in columns if name])) < len(named):
                raise UserError(f"{path}:{line}: two columns have the same name.")
            line = blank + reader.line_num + 1
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    if any(cell.strip() for cell in cells[len(columns) :]):
                        hint = "Is a quote missing, or is there a title above the headings?"
                        raise UserError(f"{path}:{line}: {len(cells)} cells under {len(columns)} headings. {hint}")
                    row = dict(zip(columns, cells + [""] * len(columns), strict=False))
                    yield Fields(f"{path}:{line}", row, under_headings=True)
                line = blank + reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{path}:{line}: not valid CSV ({error}).") from None


def _parquet(path: Path) -> Source:
    from pyarrow import ArrowException, parquet

    try:
        rows = (row for batch in parquet.ParquetFile(path).iter_batches(256) for row in batch.to_pylist())
        yield from (Fields(f"{path} row {number}", row) for number, row in enumerate(rows, 1))
    except (ArrowException, OSError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from None


_READERS: dict[str, Callable[[Path], Source]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".parquet": _parquet,
}
