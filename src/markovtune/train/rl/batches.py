"""From a step's chains to each rank's forward passes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from markovtune.train.batches import Batch, plain_batch, tree_batch
from markovtune.train.packing import Pack, Tokens, in_order, pack
from markovtune.train.rl.rollouts import Call, Chain
from markovtune.train.schedule import deal


@dataclass(frozen=True, eq=False)
class Weighted(Tokens):
    """A transition that `count` chains made, token for token, and the mean of their advantages."""

    count: int
    advantage: float
    log_probabilities: tuple[float, ...]


def transitions(group: Sequence[Chain], problem: int, keep_idle: bool) -> list[Weighted]:
    """Every call is a sequence of its own, with its chain's advantage.

    The gradient is linear in the advantages, so equal calls are forwarded once, and not at all if theirs cancel.
    """
    made: defaultdict[tuple[tuple[int, ...], ...], list[tuple[Call, float]]] = defaultdict(list)
    for chain in group:
        for call in chain.calls:
            made[call.prompt, call.completion].append((call, chain.advantage))
    found = []
    for (prompt, completion), uses in made.items():
        advantage = sum(advantage for _, advantage in uses) / len(uses)
        if keep_idle or abs(advantage) > 1e-9:
            ids = np.array(prompt + completion, np.int32)
            found.append(Weighted(ids, len(prompt), problem, len(uses), advantage, uses[0][0].log_probabilities))
    return found


def passes(groups: Sequence[Sequence[Weighted]], length: int, fast: bool, ranks: int) -> list[list[Pack]]:
    """The same number of packs for each rank, with about the same number of tokens."""
    groups = [group for group in groups if group]
    packs = pack(groups, length, fast, strict=True)
    total = sum(each.size for each in packs)
    if len(packs) % ranks:  # smaller packs, so that no rank idles through the last pass
        packs = pack(groups, min(length, -(-total // (len(packs) + -len(packs) % ranks))), fast, strict=True)
    packs += [Pack((), 0)] * (-len(packs) % ranks if packs else ranks)
    return [[packs[index] for index in own] for own in deal([each.size for each in packs], ranks)]


def weighted_batch(found: Pack, fast: bool) -> Batch:
    """The pack as one row of targets in TRL's terms, whose mask holds each target's count."""
    found = replace(found, examples=in_order(found.examples))
    examples = [example for example in found.examples if isinstance(example, Weighted)]
    sizes = torch.tensor([len(example.ids) - example.prompt for example in examples], dtype=torch.long)

    def row(values: list[float], idle: float) -> torch.Tensor:
        return torch.tensor(values).repeat_interleave(sizes)[None].float() if examples else torch.tensor([[idle]])

    sampled = [value for example in examples for value in example.log_probabilities]
    return (tree_batch if fast else plain_batch)([found]) | {
        "completion_mask": row([example.count for example in examples], 0.0),
        "advantages": row([example.advantage for example in examples], 0.0),
        "sampling_per_token_logps": torch.tensor([sampled or [0.0]]),
    }
