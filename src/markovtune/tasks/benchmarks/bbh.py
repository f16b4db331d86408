"""BIG-Bench Hard: 27 tasks, scored by exact match. Some answers are option letters, and the rest short texts."""

import re

from markovtune.records import Gold, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark
from markovtune.tasks.rows import Fields, Source
from markovtune.tasks.sources import hub_rows, only_test

_SIZES = ("three", "five", "seven")
_TASKS = (
    *("boolean_expressions", "causal_judgement", "date_understanding", "disambiguation_qa", "dyck_languages"),
    *("formal_fallacies", "geometric_shapes", "hyperbaton", "movie_recommendation", "multistep_arithmetic_two"),
    *("navigate", "object_counting", "penguins_in_a_table", "reasoning_about_colored_objects", "ruin_names"),
    *("salient_translation_error_detection", "snarks", "sports_understanding", "temporal_sequences", "web_of_lies"),
    "word_sorting",
    *(f"logical_deduction_{size}_objects" for size in _SIZES),
    *(f"tracking_shuffled_objects_{size}_objects" for size in _SIZES),
)


def _rows() -> Source:
    for task in _TASKS:
        yield from hub_rows("SaylorTwift/bbh", task, "test")


def _problem(id: str, row: Fields) -> Problem:
    question, heading, options = row.text("input").partition("\nOptions:\n")
    state, target = State(question.strip(), spec=(heading + options).strip()), row.text("target")
    if re.fullmatch(r"\([A-Z]\)", target):
        return Problem(id, Question(state, "choice"), Gold("choice", (target[1],)))
    return Problem(id, Question(state, "qa"), Gold("exact", (target,)))


BBH = Benchmark(only_test(_rows), _problem, ("mmlu", "validation"), grouped=True)
