"""The keys and values of recent prompts, so that a new prompt computes only what is new in it."""

import os
from bisect import bisect_left, insort

import torch

Prompt = tuple[int, ...]


def common_length(first: Prompt, second: Prompt) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071


class Prefixes:
    """Holds tensors [layers, 2, heads, tokens, width] for at most `capacity` tokens. The oldest go first."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._stored: dict[Prompt, torch.Tensor] = {}
        self._sorted: list[Prompt] = []

    def longest(self, prompt: Prompt) -> torch.Tensor | None:
        """The keys and values of the longest known prefix of `prompt`. In sorted order, a neighbour has it."""
        place = bisect_left(self._sorted, prompt)
        neighbours = self._sorted[max(place - 1, 0) : place + 1]
        length, best = max(((common_length(prompt, other), other) for other in neighbours), default=(0, ()))
        return self._stored[best][:, :, :, :length] if length else None

    def add(self, prompt: Prompt, states: torch.Tensor) -> None:
        if prompt in self._stored:
            self._stored[prompt] = self._stored.pop(prompt)
            return
        self._stored[prompt] = states.clone()
        insort(self._sorted, prompt)
        self._room -= len(prompt)
        while self._room < 0:
            oldest = next(iter(self._stored))
            del self._stored[oldest], self._sorted[bisect_left(self._sorted, oldest)]
            self._room += len(oldest)
