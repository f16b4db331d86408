"""The oracle for `arithmetic`. It reads on from the start, and solves each fact until one is not ready.

Every choice comes after the words that decide it have been quoted. A small model cannot tell unaided which facts are
ready or will be needed, so distractors are solved too, and the first fact that must wait is written down.
"""

import re
from functools import lru_cache

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.families.arithmetic import ASKS, GIVEN, WORDINGS, Fact, given, stretches

_PERSON = r"[A-Z][a-z]+(?: [A-Z][a-z]+)?"
_SLOTS = {
    "things": r"(?P<things>[a-z]+)",
    "n": r"(?P<n>\d+)",
    **{slot: rf"(?P<{slot}>{_PERSON})" for slot in ("who", "a", "b")},
}
_FACTS = {wording: re.compile(f"{{who}} has {wording}".format(**_SLOTS)) for wording in WORDINGS}
_ASKS = [re.compile(ask[:-1].format(**_SLOTS)) for ask in ASKS]


async def transition(state: State) -> Step:
    *told, ask = state.question.split(". ")
    facts = list(map(_read, told))
    asked = next(found for pattern in _ASKS if (found := pattern.match(ask)))
    amounts = given(facts, asked["things"])
    dag, edits, numbers = list[Node](), list[Edit](), dict[str, int]()
    for text, fact in stretches(facts):
        waiting = [who for who in (fact.a, fact.b) if who in numbers]
        if not waiting:
            amount, working = fact.solve(amounts)
            dag.append(Node(text, working))
            if fact.who == asked["who"]:
                return Step(tuple(dag), answer=str(amount))
            edits.append(Edit(text, Fact(fact.who, fact.things, GIVEN, amount).text))
        else:
            if len(dag) == len(edits):
                dag.append(Node(text, f"{waiting[0]}'s are unknown"))
            dag.append(Node(f"{fact.who}'s {fact.things}", needs=tuple(sorted(numbers[who] for who in waiting))))
        numbers[fact.who] = len(dag)
    return Step(tuple(dag), contract(state, edits))


@lru_cache(maxsize=4096)  # a sentence recurs in each state of its chain
def _read(sentence: str) -> Fact:
    wording, slots = next(
        (wording, found.groupdict()) for wording, pattern in _FACTS.items() if (found := pattern.fullmatch(sentence))
    )
    return Fact(slots["who"], slots["things"], wording, int(slots.get("n", 0)), slots.get("a", ""), slots.get("b", ""))
