"""MBPP: short Python functions, full or sanitized. A program must pass every assert."""

from functools import partial

from markovtune.config.base import unknown
from markovtune.records import Gold, Problem, Question, State, Tests
from markovtune.tasks.benchmarks.types import Benchmark, Origin
from markovtune.tasks.rows import Fields
from markovtune.tasks.sources import hub_rows

_SPLITS = {"prompt": range(1, 11), "test": range(11, 511), "validation": range(511, 601), "train": range(601, 975)}


def _in_split(row: Fields, split: str) -> bool:
    if split not in _SPLITS:
        raise unknown("MBPP split", split, _SPLITS)
    return int(row.text("task_id")) in _SPLITS[split]


def _problem(id: str, row: Fields) -> Problem:
    asserts = row.texts("test_list")
    setup = "\n".join([*(row.get("test_imports") or ()), row.get("test_setup_code") or ""])
    state = State(row.text(row.first("text", "prompt")), spec="\n".join(["It must pass these tests:", *asserts]))
    # The official prompt shows every assert. Methods may run only the first, or choosing by them would be grading.
    question = Question(state, "code", Tests(asserts[:1], setup))
    return Problem(id, question, Gold("code", tests=Tests(asserts, setup)), solution=row.get("code") or "")


def mbpp(edition: str) -> Benchmark:
    canonical = partial(hub_rows, "google-research-datasets/mbpp", edition)
    return Benchmark(
        canonical,
        _problem,
        ("mbpp", "validation"),
        in_split=_in_split,
        origin=Origin("MBPP, by Austin et al. (2021)", "CC BY 4.0"),
    )
