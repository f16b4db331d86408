"""The transitions of one problem, planned from its marks.

A transition solves some operations, puts their results into the question as facts, and takes out the clauses that are
spent. Where solving the ready operations gives no clean cut, one sub-question covers a few in a row. So no transition
merely appends a line of the solution.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations, groupby

from markovtune.data_gen.numbers import written
from markovtune.data_gen.oracles.gsm8k.clauses import Clause, clauses, join
from markovtune.data_gen.oracles.gsm8k.cuts import Group, cut
from markovtune.data_gen.oracles.gsm8k.facts import Fact, restate
from markovtune.data_gen.oracles.gsm8k.marks import operations, solves, spaced
from markovtune.data_gen.oracles.gsm8k.sources import with_takers
from markovtune.data_gen.rejected import Rejected
from markovtune.methods.chain import Broken, Transition, planned
from markovtune.methods.edits import contract
from markovtune.records import Edit, Filter, Node, Problem, State, Step

MAX_GROWTH = 5  # words by which a state may exceed the problem or the state before it
MAX_IN_A_ROW = 4  # operations that one sub-question may cover


def oracle(problem: Problem) -> Transition:
    return planned(dict(_Planner(problem).plan()))


class _Planner:
    def __init__(self, problem: Problem) -> None:
        self.start = problem.question.state
        self.operations = operations(problem)
        self.facts = [restate(operation, self.start.question) for operation in self.operations]

    def plan(self) -> Iterator[tuple[State, Step]]:
        state, parts = self.start, with_takers(clauses(self.start.question), self.operations)
        left: Group = dict(enumerate(self.operations))
        while found := self._contraction(state, parts, left):
            step, parts, left = found
            yield state, step
            assert step.contraction
            state = step.contraction.after(state)
        if state == self.start:
            raise Rejected(Filter.NO_ORACLE, "no cut leaves a clean, readable question")
        if len(left) > MAX_IN_A_ROW:
            raise Rejected(Filter.NO_ORACLE, "too many operations are left after the last clean cut")
        yield state, Step((Node(parts[-1].text, _working(left)),), answer=written(self.operations[-1].result))

    def _contraction(self, state: State, parts: list[Clause], open_: Group) -> tuple[Step, list[Clause], Group] | None:
        for batch in _batches(open_):
            left = {index: operation for index, operation in open_.items() if index not in batch}
            users = {index: frozenset(i for i, later in left.items() if index in later.needs) for index in batch}
            facts = {index: fact for index in batch if users[index] and (fact := self.facts[index])}
            if len(facts) < sum(map(bool, users.values())):
                continue
            told = [
                (Clause(fact.text, "", is_fact=True, takers=(users[index],)), _feeding(index, batch))
                for index, fact in facts.items()
            ]
            after = cut(parts, told, batch, left, self.start.question)
            if after is None:
                continue
            try:
                contraction = contract(state, list(_edits(parts, after)))
            except Broken:
                continue
            concise = contraction.after(state).size <= min(state.size, self.start.size) + MAX_GROWTH
            if concise and solves(contraction.question, list(left.values()), self.operations[-1].result):
                # The clauses of a sentence that was broken up are sentences from now on.
                after = [c if c.siblings else replace(c, whole=c.text, siblings=1) for c in after]
                return Step(self._dag(facts, batch, left, parts[-1].text), contraction), after, left
        return None

    def _dag(self, facts: dict[int, Fact], batch: Group, left: Group, ask: str) -> tuple[Node, ...]:
        nodes = [Node(fact.question, _working(_feeding(index, batch))) for index, fact in facts.items()]
        numbers = {index: number for number, index in enumerate(facts, 1)}
        for index, operation in left.items():
            needs = {self.operations[need].result: numbers[need] for need in operation.needs if need in numbers}
            if needs:  # an operation that waits on none of these is left to a later transition
                fact, formula = self.facts[index], spaced(operation.expression, partial(_operand, needs))
                question = ask if index == max(left) else fact.question if fact else f"What is {formula}?"
                nodes.append(Node(question, needs=tuple(sorted(needs.values()))))
                numbers[index] = len(nodes)
        return tuple(nodes)


def _batches(open_: Group) -> list[Group]:
    """The sets of operations that could be solved next: the shallowest first, and of those the largest."""
    candidates = list(open_)[:-1]
    batches: list[tuple[int, Group]] = []
    for size in range(len(candidates), 0, -1):
        for chosen in combinations(candidates, size):
            batch = {index: open_[index] for index in chosen}
            if all(operation.needs & open_.keys() <= batch.keys() for operation in batch.values()):
                batches.append((max(len(_feeding(index, batch)) for index in batch), batch))
    return [batch for longest, batch in sorted(batches, key=lambda pair: pair[0]) if longest <= MAX_IN_A_ROW]


def _feeding(index: int, batch: Group) -> Group:
    """Operation `index`, and those of `batch` that lead to it, in order."""
    found = {index}.union(*(_feeding(need, batch) for need in batch[index].needs & batch.keys()))
    return {place: batch[place] for place in sorted(found)}


def _working(group: Group) -> str:
    return ", then ".join(f"{spaced(step.expression, written)} = {written(step.result)}" for step in group.values())


def _operand(needs: dict[Fraction, int], value: Fraction) -> str:
    return f"Q{needs[value]}" if value in needs else written(value)


def _edits(before: list[Clause], after: list[Clause]) -> Iterator[Edit]:
    """One edit for each sentence that changes, less any long stretch at either end that does not."""
    for whole, _ in groupby(before, key=lambda clause: clause.whole):
        old, new = whole.split(), join([clause for clause in after if clause.whole == whole]).split()
        if old == new:
            continue
        for _end in range(2):
            same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
            if same > 5:
                old, new = old[same - 2 :], new[same - 2 :]
            old, new = old[::-1], new[::-1]
        yield Edit(" ".join(old), " ".join(new))
