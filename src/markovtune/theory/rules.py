"""Families of noisy rules over k states, and demonstrations drawn from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from markovtune.records import UserError
from markovtune.seeds import derive_seed
from markovtune.theory.draws import below, uniforms
from markovtune.theory.kernels import Bools, Floats, Ints, consistent, follow

Family = Literal["fixed", "shift", "permutation", "addition"]

HELD_OUT = 6  # one rule in this many is kept for testing
_FIXED = np.array([[1, -2], [2, -1]])  # the paper's A, and a B with the same margins
_BLOCK = 1 << 20  # array cells worked on at once


@dataclass(frozen=True)
class Rules:
    """Step t takes state i to `major[..., t, i]` with probability `p`.

    Otherwise it goes to `minor[..., t, i]`, or if there is none to any other state.
    """

    major: Ints
    minor: Ints | None
    p: float

    @property
    def answers(self) -> Ints:
        return follow(self.major)

    def kernels(self) -> Floats:
        k = self.major.shape[-1]
        major = np.eye(k)[self.major]
        rest = (1 - major) / (k - 1) if self.minor is None else np.eye(k)[self.minor]
        return self.p * major + (1 - self.p) * rest


@dataclass(frozen=True)
class Setting:
    """Prompts of one kind. In `aligned` ones every step has the same rule, and in the others no two in a row do."""

    family: Family
    k: int
    T: int
    p: float
    aligned: bool
    split: str
    seed: int

    def blocks(self, prompts: int, n: int) -> Iterator[Ints]:
        """The prompts' indices, a few at a time, so that memory stays flat."""
        size = max(_BLOCK // (self.T * max(n, self.k**2)), 1)
        return (np.arange(start, min(start + size, prompts)) for start in range(0, prompts, size))

    def draws(self, what: str, *coordinates: Ints) -> Floats:
        """Conditions and noise levels share their draws, which pairs them."""
        return uniforms(derive_seed(self.seed, self.split, what), *coordinates)

    def rules(self, prompts: Ints) -> Rules:
        """Each prompt's own rules [prompts, T, k], checked against Assumption 4.3."""
        steps, states = np.arange(1 if self.aligned else self.T), np.arange(self.k)
        if self.family == "permutation":
            maps = self._permutations(prompts, steps)[..., None, :]
        else:
            maps = (self._shifts(prompts, steps)[..., None] + states) % self.k  # [prompts, steps, 1 or 2, k]
        maps = np.broadcast_to(maps, (len(prompts), self.T, *maps.shape[2:]))
        rules = Rules(maps[:, :, 0], maps[:, :, 1] if maps.shape[2] > 1 else None, self.p)
        if not consistent(rules.kernels()).all():
            need = f"above 1/k = {1 / self.k:.3g}" if rules.minor is None else "higher, or use --rules permutation"
            raise UserError(
                f"At p = {self.p:g}, k = {self.k} and T = {self.T}, the likeliest steps do not always lead to the "
                f"likeliest end (Assumption 4.3), so there is no one right answer. Set --p {need}."
                + (
                    ""
                    if rules.minor is None
                    else f" One rule repeated needs p > T/(T+1) = {self.T / (self.T + 1):.3g}."
                )
            )
        return rules

    def paths(self, rules: Rules, prompts: Ints, n: int) -> Ints:
        """Demonstrations [prompts, n, T + 1] from a uniform start. Those for a smaller n are the first of them."""
        draws, rows = (
            self.draws("paths", prompts, np.arange(self.T + 1), np.arange(n)),
            np.arange(len(prompts))[:, None],
        )
        path = [below(self.k, draws[:, 0])]
        for t in range(self.T):
            major, draw = rules.major[rows, t, path[-1]], draws[:, t + 1]
            if rules.minor is None:
                other = (major + 1 + below(self.k - 1, (draw - self.p) / max(1 - self.p, 1e-12))) % self.k
            else:
                other = rules.minor[rows, t, path[-1]]
            path.append(np.where(draw < self.p, major, other))
        return np.stack(path, -1)

    def _shifts(self, prompts: Ints, steps: Ints) -> Ints:
        if self.family == "fixed":
            if self.k < 4:
                raise UserError("The fixed rules +1/-2 and +2/-1 need k of 4 or more. Use --rules shift.")
            return np.broadcast_to(_FIXED[steps % 2], (len(prompts), len(steps), 2))
        pool = all_shifts(self.family, self.k)
        pool = pool[self._in_split(_held_out_shifts(pool, self.k))]
        if len(pool) < min(len(steps), 2):
            raise UserError(f"At k = {self.k} the {self.split} split has too few rules. Raise --k, or set --split all.")
        draws = self.draws("rules", prompts, steps)
        moves = np.where(steps > 0, 1 + below(len(pool) - 1, draws), below(len(pool), draws))  # never a whole turn
        return pool[moves.cumsum(1) % len(pool)]

    def _permutations(self, prompts: Ints, steps: Ints) -> Ints:
        if self.k < 4 and self.split != "all":
            raise UserError(f"At k = {self.k} there are too few permutations to hold some out. Set --split all.")
        maps = np.zeros((len(prompts), len(steps), self.k), np.int64)
        weights = below(1 << 20, uniforms(0, np.arange(self.k), np.arange(self.k)))  # [state, its image]
        for step in steps:
            left = np.arange(len(prompts))
            for attempt in count():
                drawn = maps[left, step] = self.draws(
                    f"rule {step} {attempt}", prompts[left], np.arange(self.k)
                ).argsort()
                fits = self._in_split(weights[np.arange(self.k), drawn].sum(-1) % HELD_OUT == 0)
                left = left[~fits | (step > 0) & (drawn == maps[left, step - 1]).all(-1)]
                if not len(left):
                    break
        return maps

    def _in_split(self, held_out: Bools) -> Bools:
        return np.ones_like(held_out) if self.split == "all" else held_out == (self.split == "test")


def all_shifts(family: Family, k: int) -> Ints:
    """A family's rules: a likely shift and an unlikely one, or for addition one addend."""
    if family == "addition":
        return np.arange(1, k)[:, None]
    return np.array([(u, v) for u in range(k) for v in range(k) if u != v])


def _held_out_shifts(pool: Ints, k: int) -> Bools:
    """The same for every seed, so that no model is trained on another run's test rules.

    Two shifts are held out in both orders. Were only "mostly u, else v" missing, training would teach that a prompt
    with those two means v, and the better a model learnt, the worse it would test.
    """
    if pool.shape[1] == 1:
        return uniforms(0, np.arange(len(pool))).argsort() < -(-len(pool) // HELD_OUT)
    labels = uniforms(0, np.arange(k)).argsort()
    return labels[pool].sum(-1) % k < max(round(k / HELD_OUT), 1)  # whole rounds of a round robin
