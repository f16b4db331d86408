"""GSM8K: grade-school word problems. The gold number follows `####`."""

from functools import partial

from markovtune.records import Gold, Problem, Question, State
from markovtune.tasks.benchmarks.types import Benchmark, Origin
from markovtune.tasks.rows import Fields
from markovtune.tasks.sources import hub_rows


def _problem(id: str, row: Fields) -> Problem:
    solution, mark, answer = row.text("answer").rpartition("####")
    if not mark or not answer.strip():
        raise row.error("the answer does not end with `#### number`")
    gold = Gold("math", (answer.strip().replace(",", ""),))
    return Problem(id, Question(State(row.text("question")), "math"), gold, solution=solution.strip())


GSM8K = Benchmark(
    partial(hub_rows, "openai/gsm8k", "main"),
    _problem,
    ("gsm8k", "train"),
    origin=Origin("GSM8K, by Cobbe et al. (2021)", "MIT"),
)
