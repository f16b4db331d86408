"""GSM8K: grade-school word problems. The gold number follows `####`."""

from markovtune.records import Gold, Problem, Question, State
from markovtune.tasks.rows import Fields, Source, hub_rows


def canonical(split: str) -> Source:
    return hub_rows("openai/gsm8k", "main", split)


def problem(id: str, row: Fields) -> Problem:
    solution, mark, answer = row.text("answer").rpartition("####")
    if not mark or not answer.strip():
        raise row.error("the answer does not end with `#### number`")
    gold = Gold("math", (answer.strip().replace(",", ""),))
    return Problem(id, Question(State(row.text("question")), "math"), gold, solution=solution.strip())
