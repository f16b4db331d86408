"""Packing examples into rows in which each shared prefix stands once.

A pack is a tree of tokens, laid out depth first. Token `j` is then visible to token `i` exactly when
`j <= i < end[j]`, where `end[j]` is the end of its subtree. With positions that follow the tree, every example
sees what it would see alone, so the loss and gradients are those of unpacked training.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

IGNORE = -100
Ids = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Tokens:
    """One example: a prompt of length `prompt`, then its targets."""

    ids: Ids
    prompt: int
    problem: int

    @property
    def head(self) -> Ids:
        """The part that may be shared. The prompt's last token predicts a target, so it is the example's own."""
        return self.ids[: self.prompt - 1]


@dataclass(frozen=True)
class Pack:
    """`size` counts the tokens that are forwarded."""

    examples: tuple[Tokens, ...]
    size: int

    @property
    def targets(self) -> int:
        return sum(len(example.ids) - example.prompt for example in self.examples)


@dataclass(frozen=True)
class Layout:
    ids: Ids
    positions: Ids
    ends: Ids
    next_ids: Ids  # the target that each token predicts, or IGNORE


def pack(groups: Iterable[Sequence[Tokens]], length: int, share: bool, strict: bool = False) -> list[Pack]:
    """Fill packs of about `length` tokens. The examples of one group stay together where they can.

    If `strict`, only a lone example may be longer than that.
    """

    def measure(examples: Sequence[Tokens]) -> int:
        if share:
            return sum(len(example.ids) - 1 - shared for example, shared in _depth_first(examples))
        return sum(len(example.ids) for example in examples)

    def fill(units: Iterable[Sequence[Tokens]], length: int) -> Iterator[Pack]:
        current = Pack((), 0)
        for unit in units:
            joined = (*current.examples, *unit)
            if (size := measure(joined)) > length and current.examples:
                yield current
                joined, size = tuple(unit), measure(unit)
            current = Pack(joined, size)
        if current.examples:
            yield current

    def units() -> Iterator[Sequence[Tokens]]:
        for group in groups:
            # Long shared passages are worth an oversized pack: split, they would be computed once per example.
            room = max(length, 2 * max(len(example.ids) for example in group)) if share and not strict else length
            if measure(group) <= room:
                yield group
            else:
                yield from (part.examples for part in fill(([example] for example in group), room))

    return list(fill(units(), length))


def lay_out(pack: Pack) -> Layout:
    ids, positions, ends = (np.zeros(pack.size, np.int32) for _ in range(3))
    next_ids = np.full(pack.size, IGNORE, np.int32)
    path, start = np.zeros(0, np.int32), 0  # where the last example's tokens lie
    for example, shared in _depth_first(pack.examples):
        last = len(example.ids) - 1  # the last token predicts nothing, so it is not forwarded
        end = start + last - shared
        path = np.concatenate([path[:shared], np.arange(start, end, dtype=np.int32)])
        ids[start:end] = example.ids[shared:last]
        positions[start:end] = np.arange(shared, last)
        next_ids[path[example.prompt - 1 :]] = example.ids[example.prompt :]
        ends[path] = start = end
    return Layout(ids, positions, ends, next_ids)


def in_order(examples: Sequence[Tokens]) -> tuple[Tokens, ...]:
    """The order in which the examples' targets lie in a tree."""
    return tuple(sorted(examples, key=lambda example: example.head.tobytes()))


def _depth_first(examples: Sequence[Tokens]) -> Iterator[tuple[Tokens, int]]:
    """The examples in tree order, each with the length of the prefix that it shares with the one before."""
    ordered = in_order(examples)
    if ordered:
        yield ordered[0], 0
    for before, example in pairwise(ordered):
        most = min(before.prompt, example.prompt) - 1
        differs = np.flatnonzero(before.ids[:most] != example.ids[:most])
        yield example, int(differs[0]) if len(differs) else most
