"""What a benchmark's file provides."""

from collections.abc import Callable
from dataclasses import dataclass

from markovtune.records import Problem
from markovtune.tasks.rows import Fields, Source


@dataclass(frozen=True)
class Origin:
    """Whose the training problems are. `scored_on` is the split that stands in where the test answers are hidden."""

    credit: str
    licence: str
    scored_on: str = "test"


@dataclass(frozen=True)
class Benchmark:
    """`canonical` takes a split, where "test" always means the split that scores are reported on.

    `tuning` names the benchmark and split on which AFlow may search. `grouped` says that the rows are sorted by
    subject, so that the first few are no fair sample. `in_split` is for files that mix the splits. `origin` is None
    for a benchmark that has only test problems.
    """

    canonical: Callable[[str], Source]
    problem: Callable[[str, Fields], Problem]
    tuning: tuple[str, str]
    grouped: bool = False
    in_split: Callable[[Fields, str], bool] = lambda row, split: True
    origin: Origin | None = None
