"""Competition mathematics: MATH, MATH-500 and AIME."""

from itertools import chain

from markovtune.records import Gold, Problem, Question, State
from markovtune.tasks.answers import last_box
from markovtune.tasks.benchmarks.types import Benchmark, Origin
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import hub_rows, only_test

_SUBJECTS = (
    *("algebra", "counting_and_probability", "geometry", "intermediate_algebra", "number_theory", "prealgebra"),
    "precalculus",
)


def _math(split: str) -> Source:
    return chain.from_iterable(hub_rows("EleutherAI/hendrycks_math", subject, split) for subject in _SUBJECTS)


def _aime2024() -> Source:
    return hub_rows("Maxwell-Jia/AIME_2024", None, "train")  # its only split


def _aime2025() -> Source:
    return hub_rows("math-ai/aime25", None, "test")


def _has_answer(row: Fields, split: str) -> bool:
    """A few training solutions leave their box empty."""
    return split == "test" or "\\boxed{}" not in str(row.get("solution"))


def _problem(id: str, row: Fields) -> Problem:
    solution = row.text("solution") if row.get("solution") else ""
    answer = row.text("answer") if row.get("answer") is not None or not solution else last_box(solution)
    if not answer:
        raise row.error("the solution has no \\boxed answer")
    question = Question(State(row.text(row.first("problem", "question"))), "math")
    return Problem(id, question, Gold("math", (answer,)), solution=solution)


_TUNING = ("math", "train")
MATH = Benchmark(
    _math,
    _problem,
    _TUNING,
    grouped=True,
    in_split=_has_answer,
    origin=Origin("MATH, by Hendrycks et al. (2021)", "MIT by its authors, with the copyright disputed"),
)
MATH500 = Benchmark(only_test(lambda: hub_rows("HuggingFaceH4/MATH-500", None, "test")), _problem, _TUNING)
AIME2024 = Benchmark(only_test(_aime2024), _problem, _TUNING)
AIME2025 = Benchmark(only_test(_aime2025), _problem, _TUNING)
AIME = Benchmark(only_test(lambda: chain(_aime2024(), _aime2025())), _problem, _TUNING, grouped=True)
