"""The oracle for `hops`. Like a model, it reads the current state and nothing else."""

import re

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.hops import FACTS, RELATIONS

_RELATION = "|".join(RELATIONS)
_LINK = re.compile(rf"[A-Z]\w+'s (?:{_RELATION})|the (?:{_RELATION}) of [A-Z]\w+")


async def transition(state: State) -> Step:
    [link] = _LINK.findall(state.question)  # only the innermost link holds a name
    facts = "|".join(rf"\b{fact[:-1].format(link=link, other='([a-z]+)')}\." for fact in FACTS)
    [person] = ["".join(groups) for groups in re.findall(facts, state.passages[0].text, re.IGNORECASE)]

    dag = [Node(link, person)]
    rest = state.question.replace(link, "Q1")
    while outer := re.search(rf"Q\d+'s (?:{_RELATION})|the (?:{_RELATION}) of Q\d+", rest):
        dag.append(Node(outer[0], needs=(len(dag),)))
        rest = rest.replace(outer[0], f"Q{len(dag)}")
    if len(dag) == 1:
        return Step(tuple(dag), answer=person)
    return Step(tuple(dag), contract(state, [Edit(link, person)]))
