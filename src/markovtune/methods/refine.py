"""Self-refine (Madaan et al., 2023), the AoT paper's "reflection": answer, critique, revise."""

import re

from markovtune.methods import prompts
from markovtune.methods.model import Method, Model, Solution
from markovtune.methods.single import cot
from markovtune.records import Question
from markovtune.tasks.answers import visible


async def self_refine(question: Question, model: Model, solver: Method = cot) -> Solution:
    solution = await solver(question, model)
    for _ in range(model.config.refine_rounds):
        feedback = await critique(question, solution, model)
        if feedback is None:
            break
        solution = await revise(question, solution, feedback, model)
    return solution


async def critique(question: Question, solution: Solution, model: Model, focus: str = "") -> str | None:
    """What is wrong with the solution, or None if the model accepts it."""
    call = await model.ask("critique", prompts.critique(question, visible(solution.text), focus))
    verdicts = re.findall(r"Verdict\W*(\w+)", visible(call.text), re.IGNORECASE)
    return None if verdicts and verdicts[-1].lower() in ("right", "correct") else visible(call.text)


async def revise(question: Question, solution: Solution, feedback: str, model: Model, focus: str = "") -> Solution:
    """A revision with no answer leaves the solution as it was."""
    revised = await model.solve(
        "revise", prompts.revise(question, visible(solution.text), feedback, focus), question.kind
    )
    return solution if revised.answer is None else revised
