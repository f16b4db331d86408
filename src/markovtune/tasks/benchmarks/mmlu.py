"""MMLU: four-way choice in 57 subjects."""

from functools import partial

from markovtune.records import Gold, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark, Origin
from markovtune.tasks.rows import Fields
from markovtune.tasks.sources import hub_rows

_LETTERS = "ABCD"


def _problem(id: str, row: Fields) -> Problem:
    options = "\n".join(f"({letter}) {choice}" for letter, choice in zip(_LETTERS, row["choices"], strict=True))
    answer = row.text("answer").upper()
    letter = {str(index): letter for index, letter in enumerate(_LETTERS)}.get(answer, answer)
    if letter not in tuple(_LETTERS):
        raise row.error(f"the answer must be 0 to 3 or A to D, and is {answer!r}")
    state = State(row.text("question"), spec=f"Options:\n{options}")
    return Problem(id, Question(state, "choice"), Gold("choice", (letter,)))


MMLU = Benchmark(
    partial(hub_rows, "cais/mmlu", "all"),
    _problem,
    ("mmlu", "validation"),
    grouped=True,
    origin=Origin("MMLU, by Hendrycks et al. (2021)", "MIT"),
)
