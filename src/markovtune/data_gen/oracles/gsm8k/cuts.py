"""The question that is left once some operations are solved.

A cut is clean if the clauses whose numbers are spent can go, the facts can stand in their place, no spent number stays
behind to be counted twice, and what is left still says who and what it is about.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from markovtune.data_gen.numbers import known_factors, mentions
from markovtune.data_gen.oracles.gsm8k.clauses import Clause
from markovtune.data_gen.oracles.gsm8k.marks import Operation
from markovtune.data_gen.words import names, protagonist, topics, with_name, words

# A clause with one of these may say more than its numbers do.
_RELATION = re.compile(r"\b(?:rest|remain\w*|same|equal\w*|evenly|left)\b", re.IGNORECASE)
_LATER = re.compile(r"\b(?:then|later|after\w*|next|rest|remain\w*|another)\b", re.IGNORECASE)
_PERIOD = re.compile(r"\b(?:second|minute|hour|morning|night|day|dai|week|month|year|annual)(?:s|ly)?\b", re.IGNORECASE)
_RATE = re.compile(rf"\b(?:each|every|per|an?) {_PERIOD.pattern}", re.IGNORECASE)
_PERSON = re.compile(r"\b(?:he|she|his|her|him)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(r"(?:It(?! (?:takes|took|will take))|They|Each (?:one|of them)|This|These|Those|That)\b")

Group = Mapping[int, Operation]


def cut(
    parts: list[Clause], facts: list[tuple[Clause, Group]], solved: Group, left: Group, problem: str
) -> list[Clause] | None:
    """The clauses after solving `solved`, or None if the cut is not clean. Each fact comes with its operations."""
    spent = _spent(parts, " ".join(fact.text for fact, _ in facts), solved, left)
    placed = spent and _placed(parts, spent, facts, left)
    if not spent or not placed:
        return None
    told = " ".join(fact.text for fact, _ in facts)
    # Best is to drop the scene-setting too. Failing that, the opening clause may stay to introduce the subject.
    for gone in (spent + _idle(parts, spent, told), spent, spent[1:] if spent[0] is parts[0] else None):
        if gone and (after := _arranged(parts, gone, placed, problem)) and _readable(parts, after, left, problem):
            return after
    return None


def _uses(clause: Clause, group: Group) -> list[bool]:
    """For each number in the clause, whether an operation of `group` takes it."""
    return [not takers.isdisjoint(group) for takers in clause.takers]


def _spent(parts: list[Clause], told: str, solved: Group, left: Group) -> list[Clause]:
    spent = []
    for clause in parts:
        now, later = _uses(clause, solved), _uses(clause, left)
        stale = [index for index, (a, b) in enumerate(zip(now, later, strict=True)) if a and not b]
        if clause.asks:  # "... in 5 days?" may keep its 5 if a fact speaks of the 5 days too
            said = {value for found in mentions(told) for value in found.values}
            if any(not mentions(clause.text)[index].values & said for index in stale):
                return []
        elif stale and not any(later):
            working = " ".join(operation.sentence for operation in solved.values())
            if _RELATION.search(clause.text) and not _RELATION.search(working):
                return []
            if _RATE.search(clause.text) and _PERIOD.search(parts[-1].text) and not _PERIOD.search(told):
                return []  # "2 are left each day" must not become "2 are left"
            spent.append(clause)
        elif stale:
            return []
        elif any(now) and (_LATER.search(clause.text) or "left" in words(told)) and _repeated(clause, parts):
            return []  # the same number twice in a sequence of events, and no telling which is spent
    return spent


def _repeated(clause: Clause, parts: list[Clause]) -> bool:
    everywhere = [found.values for part in parts for found in mentions(part.text)]
    return any(everywhere.count(found.values) > 1 for found in mentions(clause.text))


def _idle(parts: list[Clause], spent: list[Clause], told: str) -> list[Clause]:
    """Clauses with no number, which speak of nothing that the rest still mentions."""
    plain = [
        clause
        for clause in parts[:-1]
        if not (mentions(clause.text) or known_factors(clause.text) or _RELATION.search(clause.text))
    ]
    rest = " ".join([told, *(clause.text for clause in parts if clause not in spent + plain)])
    return [clause for clause in plain if topics(clause.text, specific=True) & topics(rest) <= topics(told)]


def _placed(
    parts: list[Clause], spent: list[Clause], facts: list[tuple[Clause, Group]], left: Group
) -> dict[int, list[Clause]]:
    """A fact stands where the last clause that it came from stood, so the story keeps its order."""
    placed: dict[int, list[Clause]] = {}
    for fact, working in facts:
        sources = [place for place, clause in enumerate(parts[:-1]) if any(_uses(clause, working))]
        if not sources:
            return {}
        # The conditions of the closing question are no part of that order.
        story = [place for place in sources if parts[place].whole != parts[-1].whole and parts[place] in spent]
        place = story[-1] if story and parts[sources[-1]].whole == parts[-1].whole else sources[-1]
        users = {index: operation for index, operation in left.items() if index in fact.takers[0]}
        if any(_LATER.search(clause.text) and any(_uses(clause, users)) for clause in parts[:place]):
            return {}  # "Then she adds 10. She has 15." would read as the count after adding
        placed.setdefault(place, []).append(replace(fact, whole=parts[place].whole))
    return placed


def _arranged(parts: list[Clause], gone: list[Clause], placed: dict[int, list[Clause]], problem: str) -> list[Clause]:
    after = []
    for place, clause in enumerate(parts):
        if clause not in gone:
            if place and parts[place - 1] in gone and place - 1 not in placed and _POINTS_BACK.match(clause.text):
                return []
            after.append(clause)
        after += placed.get(place, [])
    changed = {clause.whole for clause in gone} | {parts[place].whole for place in placed}
    if len(names(problem)) == 1 and (name := protagonist(problem)) and with_name(after[0].text, name) != after[0].text:
        after[0] = replace(after[0], text=with_name(after[0].text, name))
        changed.add(after[0].whole)
    return [replace(clause, siblings=0) if clause.whole in changed else clause for clause in after]


def _readable(before: list[Clause], after: list[Clause], left: Group, problem: str) -> bool:
    was, body = (" ".join(clause.text for clause in parts[:-1]) for parts in (before, after))
    if not topics(after[-1].text, specific=True) & topics(was) <= topics(body):
        return False
    facts = [frozenset(topics(clause.text)) for clause in after if clause.is_fact]
    if len(set(facts)) < len(facts):
        return False
    text, people = f"{body} {after[-1].text}", names(problem)
    still_wanted = set(people[1:]) & set(words(" ".join(operation.sentence for operation in left.values())))
    if not still_wanted <= set(words(text)):
        return False
    pronoun = _PERSON.search(text)
    return not (pronoun and people) or any(name in text[: pronoun.start()] for name in people)
