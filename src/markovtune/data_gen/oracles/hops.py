"""The oracle for `hops`. Like a model, it reads the current state and nothing else."""

import re

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.families.hops import FACTS, NAMES, RELATIONS

_PATH = re.compile(rf"\b(?:{'|'.join(NAMES)})(?:'s (?:{'|'.join(RELATIONS)}))+")


async def transition(state: State) -> Step:
    [path] = _PATH.findall(state.question)
    start, first, *rest = path.split("'s ")
    link = f"{start}'s {first}"
    facts = "|".join(rf"\b{fact[:-1].format(link=link, other='([A-Z][a-z]+)')}\." for fact in FACTS)
    [person] = ["".join(groups) for groups in re.findall(facts, state.passages[0].text)]

    later = (Node(f"Q{number}'s {relation}", needs=(number,)) for number, relation in enumerate(rest, 1))
    dag = (Node(link, person), *later)
    return Step(dag, contract(state, [Edit(link, person)])) if rest else Step(dag, answer=person)
