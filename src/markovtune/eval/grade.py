"""`markovtune grade`: score replies that were made elsewhere."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, get_args

from markovtune.records import Gold, Kind, UserError
from markovtune.tasks.answers import extract
from markovtune.tasks.benchmarks import own
from markovtune.tasks.code.sandbox import require_sandbox
from markovtune.tasks.grading import grade
from markovtune.tasks.sources import file_rows

_AHEAD = 16


def grade_file(path: Path) -> Iterator[dict[str, Any]]:
    """One line for each row, in order. Every row is checked before any is graded."""
    kinds = {kind for kind, _, _ in _rows(path)}
    if not kinds:
        raise UserError(f"{path} has no rows.")
    if "code" in kinds:
        require_sandbox()
    with ThreadPoolExecutor(_AHEAD) as threads:
        pending: deque[Future[dict[str, Any]]] = deque()
        for row in _rows(path):
            pending.append(threads.submit(_line, *row))
            if len(pending) == _AHEAD:
                yield pending.popleft().result()
        yield from (line.result() for line in pending)


def _line(kind: Kind, response: str, gold: Gold) -> dict[str, Any]:
    answer = extract(kind, response)
    score, hit_limit = grade(answer, gold)
    return {"score": score, "answer": answer, "grader_limit": hit_limit}


def _rows(path: Path) -> Iterator[tuple[Kind, str, Gold]]:
    for row in file_rows(path):
        kind = next((kind for kind in get_args(Kind) if kind == row.text("kind").lower()), None)
        if kind is None:
            raise row.error(f"the kind must be one of {', '.join(get_args(Kind))}, and is {row.text('kind')[:40]!r}")
        blank = row["response"] is None or not str(row["response"]).strip()
        yield kind, "" if blank else row.text("response"), own.gold(row, "gold", kind)
