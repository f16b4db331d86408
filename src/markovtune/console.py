"""The terminal. Results go to standard output, and progress and notes to standard error."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column

# Markup is off so that brackets in a question or a reply stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)

_LOG_SECONDS = 30
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def widen_for_logs() -> None:
    """A log file has no right edge to fold a table at."""
    if not out.is_terminal:
        out.width = 200


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Callable[[], None]]:
    """A progress bar, and the function that advances it. A log file gets a line every half minute instead."""
    columns = (
        TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold")),
        BarColumn(20),
        *(
            kind(table_column=Column(no_wrap=True))
            for kind in (MofNCompleteColumn, TimeElapsedColumn, TimeRemainingColumn)
        ),
    )
    with Progress(*columns, console=err, refresh_per_second=2, speed_estimate_period=180) as bar:
        task = bar.add_task(printable(label), total=total, completed=done)
        logged = time.monotonic()

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            if not err.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                err.print(bar.get_renderable())

        yield advance
