"""The oracle for `programs`. It folds the first statement into the starting values."""

import re

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.families.programs import assignments, execute


async def transition(state: State) -> Step:
    _, start, first, *rest, _ = state.question.splitlines()
    values = {name: int(value) for name, value in re.findall(r"(\w) = (\d)", start)}
    target, working = execute(first, values)
    dag, writers = [Node(first, working)], {target: 1}
    for number, statement in enumerate(rest, 2):
        needs = {writers[name] for name in re.findall(r"\b[a-z]\b", statement) if name in writers}
        dag.append(Node(statement, needs=tuple(sorted(needs))))
        writers[statement.partition(" = ")[0][-1]] = number
    if not rest:
        return Step(tuple(dag), answer=str(values[target]))
    return Step(tuple(dag), contract(state, [Edit(f"{start} {first}", assignments(values))]))
