"""The oracle for `expressions`. It works out the innermost brackets, reading the current state alone."""

import re

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.families.expressions import evaluate

_OPERATION = re.compile(r"\b\w [-+*] \w\b")
_ENCLOSING = re.compile(r"\w [-+*] \(#\)|\(#\) [-+*] \w")


async def transition(state: State) -> Step:
    values = {name: int(value) for name, value in re.findall(r"(\w) = (\d)", state.passages[0].text)}
    [operation] = _OPERATION.findall(state.question)
    digit, working = evaluate(operation, values)
    dag = [Node(operation, working)]
    rest = state.question.replace(operation, "#")
    while outer := _ENCLOSING.search(rest):
        dag.append(Node(outer[0].replace("(#)", f"Q{len(dag)}"), needs=(len(dag),)))
        rest = rest.replace(outer[0], "#")
    if len(dag) == 1:
        return Step(tuple(dag), answer=digit)
    return Step(tuple(dag), contract(state, [Edit(f"({operation})", digit)]))
