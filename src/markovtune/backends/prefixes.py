"""The keys and values of recent prompts, so that a new prompt computes only what is new in it."""

from bisect import bisect_left, insort

import torch

from markovtune.text import common_length

Prompt = tuple[int, ...]


class Prefixes:
    """Holds tensors [layers, 2, heads, tokens, width] for at most `capacity` tokens. The longest unused go first."""

    def __init__(self, capacity: int, empty: torch.Tensor) -> None:
        self._room, self._empty = capacity, empty
        self._stored: dict[Prompt, torch.Tensor] = {}
        self._sorted: list[Prompt] = []

    def longest(self, prompt: Prompt) -> torch.Tensor:
        """The keys and values of the longest known prefix of `prompt`. In sorted order, a neighbour has it."""
        place = bisect_left(self._sorted, prompt)
        neighbours = self._sorted[max(place - 1, 0) : place + 1]
        length, best = max(((common_length(prompt, other), other) for other in neighbours), default=(0, ()))
        if not length:
            return self._empty
        states = self._stored[best] = self._stored.pop(best)
        return states[:, :, :, :length]

    def add(self, prompt: Prompt, states: torch.Tensor) -> None:
        """`prompt` is not known yet. One that it continues is no longer needed."""
        place = bisect_left(self._sorted, prompt)
        if place and prompt[: len(before := self._sorted[place - 1])] == before:
            self._drop(before)
        self._stored[prompt] = states.clone()
        insort(self._sorted, prompt)
        self._room -= len(prompt)
        while self._room < 0:
            self._drop(next(iter(self._stored)))

    def _drop(self, prompt: Prompt) -> None:
        del self._stored[prompt], self._sorted[bisect_left(self._sorted, prompt)]
        self._room += len(prompt)
