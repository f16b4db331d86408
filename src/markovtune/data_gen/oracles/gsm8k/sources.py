"""Which operations take each number of the question. No mark says, so it is worked out from the values."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from markovtune.data_gen.numbers import mentions
from markovtune.data_gen.oracles.gsm8k.clauses import Clause
from markovtune.data_gen.oracles.gsm8k.marks import Operation
from markovtune.data_gen.words import topics


def with_takers(parts: Sequence[Clause], operations: Sequence[Operation]) -> list[Clause]:
    """Every operation may take every number that has its operand's value, unless the context pairs them off."""
    numbers = [(place, found) for place, clause in enumerate(parts) for found in mentions(clause.text)]
    takers: list[set[int]] = [set() for _ in numbers]

    def affinity(number: int, index: int) -> int:
        place, operation = numbers[number][0], operations[index]
        beside = sum(bool(found.values & operation.given) for other, found in numbers if other == place)
        return 2 * beside + len(topics(parts[place].text) & topics(operation.sentence))

    def plausible(number: int, index: int) -> bool:
        """Whether the operation speaks of what the number counts. "4 stories tall" is no source of "4 spots"."""
        place, found = numbers[number]
        counted = topics(" ".join(parts[place].text.partition(found.text)[2].split()[:1]))
        return not counted or bool(counted & topics(operations[index].sentence))

    for value in {value for operation in operations for value in operation.given}:
        places = [number for number, (_, found) in enumerate(numbers) if value in found.values]
        users = [index for index, operation in enumerate(operations) if value in operation.given]
        pairs = [(number, index) for number in places for index in users]
        if 1 < len(places) == len(users) <= 4:
            ranked = sorted((sum(map(affinity, places, order, strict=True)), order) for order in permutations(users))
            if ranked[-1][0] > ranked[-2][0] and all(map(plausible, places, ranked[-1][1], strict=True)):
                pairs = list(zip(places, ranked[-1][1], strict=True))
        for number, index in pairs:
            takers[number].add(index)
    return [
        replace(
            clause,
            takers=tuple(frozenset(found) for (at, _), found in zip(numbers, takers, strict=True) if at == place),
        )
        for place, clause in enumerate(parts)
    ]
