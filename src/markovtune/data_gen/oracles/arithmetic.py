"""The oracle for `arithmetic`. It solves the facts that are ready and needed, and clears away all before them."""

import re
from functools import lru_cache
from itertools import groupby

from markovtune.methods.edits import contract
from markovtune.records import Edit, Node, State, Step
from markovtune.tasks.families.arithmetic import ASKS, GIVEN, WORDINGS, Fact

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
    things, wanted, needed = asked["things"], {asked["who"]}, list[Fact]()
    for fact in reversed(facts):
        if fact.things == things and fact.who in wanted:
            wanted |= {fact.a, fact.b}
            needed.append(fact)
    amounts = {fact.who: fact.n for fact in needed if fact.wording == GIVEN}

    dag, numbers, solved = list[Node](), dict[str, int](), dict[Fact, int]()
    for fact in reversed(needed):
        if fact.wording != GIVEN:
            needs, working = tuple(sorted(numbers[who] for who in (fact.a, fact.b) if who in numbers)), ""
            if not needs:
                solved[fact], working = fact.solve(amounts)
            dag.append(Node(f"{fact.who}'s {things}", working, needs))
            numbers[fact.who] = len(dag)
    if needed[0] in solved:
        return Step(tuple(dag), answer=str(solved[needed[0]]))

    edits = []
    for is_solved, run in groupby(facts[: max(map(facts.index, solved)) + 1], solved.__contains__):
        if is_solved:
            edits += [Edit(fact.text, Fact(fact.who, things, GIVEN, solved[fact]).text) for fact in run]
        else:
            edits.append(Edit(" ".join(fact.text for fact in run), ""))
    return Step(tuple(dag), contract(state, edits))


@lru_cache(maxsize=4096)  # a sentence recurs in each state of its chain
def _read(sentence: str) -> Fact:
    wording, slots = next(
        (wording, found.groupdict()) for wording, pattern in _FACTS.items() if (found := pattern.fullmatch(sentence))
    )
    return Fact(slots["who"], slots["things"], wording, int(slots.get("n", 0)), slots.get("a", ""), slots.get("b", ""))
