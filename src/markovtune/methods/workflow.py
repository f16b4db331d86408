"""AFlow's workflows (Zhang et al., 2025). One is data, not generated code, and its last line gives the answer.

1. generate: Solve it with algebra.
2. generate: Solve it by trying cases.
3. ensemble(1, 2)
4. review(3): Check the units.
5. revise(4)
6. test(5)
"""

import asyncio
import re
from dataclasses import dataclass

from markovtune.methods import prompts
from markovtune.methods.choosing import consensus, try_program
from markovtune.methods.model import Model, Solution
from markovtune.methods.refine import critique, revise
from markovtune.methods.together import together
from markovtune.records import Question
from markovtune.tasks.answers import visible

MAX_OPERATORS = 10

_INPUTS = {"generate": range(MAX_OPERATORS), "ensemble": range(2, MAX_OPERATORS)}  # the others take one
_LINE = re.compile(
    r"^[ *]*(\d{1,2})\. *(generate|ensemble|review|revise|test)\b(?: ?\(([\d, ]{0,60})\))?:?(.*)", re.M | re.I
)


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: tuple[int, ...] = ()
    instruction: str = ""


Workflow = tuple[Operator, ...]
PLAIN: Workflow = (Operator("generate"),)


def write_workflow(workflow: Workflow) -> str:
    return "\n".join(
        f"{number}. {operator.name}"
        + (f"({', '.join(map(str, operator.inputs))})" if operator.inputs else "")
        + (f": {operator.instruction}" if operator.instruction else "")
        for number, operator in enumerate(workflow, 1)
    )


def read_workflow(text: str) -> Workflow | None:
    """The last workflow in `text`, or None if it cannot be run."""
    workflow: list[Operator] = []
    for label, name, listed, instruction in _LINE.findall(text):
        workflow = workflow if int(label) > 1 else []
        inputs = tuple(dict.fromkeys(int(number) for number in re.findall(r"\d+", listed)))
        in_order = int(label) == len(workflow) + 1 and all(0 < number < int(label) for number in inputs)
        if not in_order or len(inputs) not in _INPUTS.get(name.lower(), (1,)):
            return None
        workflow.append(Operator(name.lower(), inputs, instruction.strip()))
    return tuple(workflow) if 0 < len(workflow) <= MAX_OPERATORS else None


async def run_workflow(workflow: Workflow, question: Question, model: Model) -> Solution:
    # Each line gives a solution, and a review adds its objection to that solution, if it has one.
    lines: list[asyncio.Future[tuple[Solution, str | None]]] = []

    async def run(operator: Operator, model: Model) -> tuple[Solution, str | None]:
        given = [await lines[number - 1] for number in operator.inputs]
        solutions, focus = [solution for solution, _ in given], operator.instruction
        match operator.name:
            case "generate":
                notes = [visible(solution.text) for solution in solutions]
                return await model.solve("solve", prompts.finish(question, notes, focus), question.kind), ""
            case "ensemble":
                return await consensus(question, solutions, model), ""
            case "review":
                return solutions[0], await critique(question, solutions[0], model, focus)
            case "revise":
                feedback = given[0][1]
            case _:
                feedback = await _failed_test(question, solutions[0])
        return solutions[0] if feedback is None else await revise(question, solutions[0], feedback, model, focus), ""

    # The first line draws as plain CoT does, so the search starts from exactly that baseline.
    lines += [asyncio.ensure_future(run(op, model.fork("line", n) if n else model)) for n, op in enumerate(workflow)]
    return (await together(lines))[-1][0]


async def _failed_test(question: Question, solution: Solution) -> str | None:
    if not question.public_tests:
        return None
    outcomes = await try_program(solution.answer or "", question.public_tests)
    return next((f"It fails this test:\n{outcome.test[:1000]}" for outcome in outcomes if not outcome.passed), None)
