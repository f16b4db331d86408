"""Which packs each step trains on. It is known in advance, so budgets and counts survive a resume exactly."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, count, islice

from markovtune.seeds import derive_seed
from markovtune.train.packing import Pack


def deal(sizes: Sequence[int], ranks: int) -> list[list[int]]:
    """Share out the indices of `sizes`, as many to each rank. In each round the least loaded rank takes the largest."""
    hands: list[list[int]] = [[] for _ in range(ranks)]
    largest = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    for dealt in batched(largest, ranks, strict=True):
        by_load = sorted(hands, key=lambda hand: sum(sizes[index] for index in hand))
        for hand, index in zip(by_load, dealt, strict=True):
            hand.append(index)
    return hands


@dataclass(frozen=True)
class Schedule:
    packs: list[Pack]
    per_step: int  # over all ranks and accumulation steps
    seed: int
    ranks: int = 1
    batch: int = 1  # packs that one rank takes in one pass

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.packs) // self.per_step)

    def order(self, epoch: int) -> list[int]:
        """Indices of the packs, shuffled. -1, an empty pack, fills the last step so that no rank repeats one."""
        indices = list(range(len(self.packs)))
        random.Random(derive_seed(self.seed, "epoch", epoch)).shuffle(indices)
        indices += [-1] * (-len(indices) % self.per_step)
        steps = batched(indices, self.per_step, strict=True)
        return indices if self.ranks == 1 else [index for step in steps for index in self._balanced(step)]

    def _balanced(self, step: Sequence[int]) -> list[int]:
        """The same packs, so the same gradient, in the order in which Accelerate hands batches to the ranks."""
        hands = deal([self.packs[index].size if index >= 0 else 0 for index in step], self.ranks)
        starts = range(0, len(hands[0]), self.batch)
        return [step[place] for start in starts for hand in hands for place in hand[start : start + self.batch]]

    def steps(self) -> Iterator[list[Pack]]:
        for epoch in count():
            for step in batched(self.order(epoch), self.per_step, strict=True):
                yield [self.packs[index] for index in step if index >= 0]

    def steps_within(self, tokens: int) -> int:
        """The most steps that forward no more than `tokens`."""
        steps, taken = self.steps(), 0
        while (tokens := tokens - sum(pack.size for pack in next(steps))) >= 0:
            taken += 1
        return taken

    def totals(self, steps: int) -> dict[str, int]:
        packs = [pack for step in islice(self.steps(), steps) for pack in step]
        return {
            "steps": steps,
            "training_tokens": sum(pack.size for pack in packs),
            "unshared_tokens": sum(len(example.ids) for pack in packs for example in pack.examples),
            "target_tokens": sum(pack.targets for pack in packs),
            "examples_seen": sum(len(pack.examples) for pack in packs),
            "problems_seen": len({example.problem for pack in packs for example in pack.examples}),
        }
