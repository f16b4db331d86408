"""Choosing among solutions: by their agreement, or by asking the model."""

import asyncio
import re
from collections.abc import Sequence

from markovtune.methods import prompts
from markovtune.methods.model import Model, Solution
from markovtune.methods.together import together
from markovtune.records import Question, Tests
from markovtune.tasks.answers import visible
from markovtune.tasks.code.judge import Outcome, outcomes
from markovtune.tasks.grading import agree


async def leaders(question: Question, solutions: Sequence[Solution]) -> list[Solution]:
    """The first solution of each largest group that agrees. Programs agree by what they do on the public tests."""
    answered = [solution for solution in solutions if solution.answer is not None]
    if question.public_tests:
        runs = await together(try_program(solution.answer or "", question.public_tests) for solution in answered)
        # Passing comes first, or programs that all crash would outvote one that works.
        votes = [(sum(outcome.passed for outcome in run), runs.count(run)) for run in runs]
        first = [runs.index(run) for run in runs]
    else:
        first = [
            next(index for index, other in enumerate(answered) if agree(question.kind, other.answer, solution.answer))
            for solution in answered
        ]
        votes = [(0, first.count(index)) for index in first]
    best = dict.fromkeys(index for index, vote in zip(first, votes, strict=True) if vote == max(votes))
    return [answered[index] for index in best] or [solutions[0]]


async def consensus(question: Question, solutions: Sequence[Solution], model: Model) -> Solution:
    """The majority's solution. The model breaks a tie."""
    tied = await leaders(question, solutions)
    return tied[(await pick(question, tied, model, "tie-break") or 0) if len(tied) > 1 else 0]


async def pick(question: Question, solutions: Sequence[Solution], model: Model, role: str) -> int | None:
    """The index of the solution that the model judges best, or None if it names none."""
    call = await model.ask(role, prompts.judge(question, [visible(solution.text) for solution in solutions]))
    named = re.findall(
        r"\bBest(?: solution| answer)?(?: is)?\W*(?:Solution\W*)?(\d{1,3})\b", visible(call.text), re.IGNORECASE
    )
    return int(named[-1]) - 1 if named and 0 < int(named[-1]) <= len(solutions) else None


async def try_program(program: str, tests: Tests) -> list[Outcome]:
    return await asyncio.to_thread(lambda: list(outcomes(program, tests)))
