"""Assumptions 4.1 to 4.5, and the sample sizes of Theorems 4.1 to 4.3.

The theorems give rates, so the constants here are ours. Half of delta goes to Chernoff's bound on how often each row is
seen, and half to Hoeffding's on its argmax. That is exp(-N margin^2 / 2), since the votes lie in [-1, 1]. A bound
whose assumptions fail says nothing, and is infinite.
"""

from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from markovtune.records import UserError
from markovtune.theory.kernels import (
    TINY,
    Bools,
    Floats,
    as_kernels,
    chi0,
    consistent,
    end_to_end_margin,
    margin,
    pseudo_spectral_gap,
    stationary,
)


def assumptions(chain: ArrayLike, start: ArrayLike | None = None) -> dict[str, Bools]:
    """Which assumptions hold. `start` is the law of the first state, uniform by default."""
    kernels, mu = _checked(chain, start)
    P, local = kernels[..., 0, :, :], margin(kernels).min(-1) > TINY
    aligned = np.isclose(kernels, P[..., None, :, :]).all((-3, -2, -1))
    return {
        "4.1": mu.min(-1) > 0,
        "4.2": end_to_end_margin(kernels) > 0,
        "4.3": consistent(kernels),
        "4.4": aligned & local & (pseudo_spectral_gap(P) > 0),
        "4.5": local & (coverage(kernels, mu) > 0),
    }


def coverage(kernels: Floats, mu: Floats) -> Floats:
    """q_min: the least probability of any state before any step."""
    laws = accumulate(np.moveaxis(kernels, -3, 0)[:-1], np.matmul, initial=mu[..., None, :])
    return np.min([law.min((-2, -1)) for law in laws], axis=0)


def direct_bound(chain: ArrayLike, start: ArrayLike | None = None, delta: float = 0.05) -> Floats:
    """Theorem 4.1: demonstrations after which the direct counter has every row right, with probability 1 - delta."""
    kernels, mu = _checked(chain, start, delta)
    k = kernels.shape[-1]
    return _rows_bound(k, k, mu.min(-1), end_to_end_margin(kernels), delta)


def misaligned_bound(chain: ArrayLike, start: ArrayLike | None = None, delta: float = 0.05) -> Floats:
    """Theorem 4.3: the same for CoT with a table of counts for each step."""
    kernels, mu = _checked(chain, start, delta)
    T, k = kernels.shape[-3:-1]
    bound = _rows_bound(T * k, k, coverage(kernels, mu), margin(kernels).min(-1), delta)
    return np.where(consistent(kernels), bound, np.inf)


def aligned_bound(chain: ArrayLike, start: ArrayLike | None = None, delta: float = 0.05) -> Floats:
    """Theorem 4.2: the same for CoT with pooled counts, with the 1/gamma that Lemma B.4 gives its second term.

    The lemma's constants are unknown, so those of the other two bounds stand in: this one is a rate, not a guarantee.
    """
    kernels, mu = _checked(chain, start, delta)
    (T, k), P = kernels.shape[-3:-1], kernels[..., 0, :, :]
    pi, gamma, holds = stationary(P), pseudo_spectral_gap(P), assumptions(kernels, mu)
    with np.errstate(divide="ignore", invalid="ignore"):
        r = 1 - chi0(mu, pi) / (T * pi.min(-1) * gamma)
        share = pi.min(-1) * r
        votes = 4 * np.log(2 * k * k / delta) / (T * share * margin(P) ** 2)
        visits = 8 * np.log(2 * k / delta) / (T * gamma * share**2)
    return np.where(holds["4.1"] & holds["4.3"] & holds["4.4"] & (r > 0), votes + visits, np.inf)


def _rows_bound(rows: int, k: int, share: Floats, gap: Floats, delta: float) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return np.maximum(8 * np.log(2 * rows / delta), 4 * np.log(2 * rows * k / delta) / gap**2) / share


def _checked(chain: ArrayLike, start: ArrayLike | None, delta: float = 0.5) -> tuple[Floats, Floats]:
    kernels = as_kernels(chain, 3)
    k = kernels.shape[-1]
    mu = np.full(k, 1 / k) if start is None else np.asarray(start, float)
    if mu.shape[-1:] != (k,) or (mu < 0).any() or not np.allclose(mu.sum(-1), 1):
        raise UserError(f"The law of the first state must be {k} probabilities that sum to 1.")
    if not 0 < delta < 1:
        raise UserError("delta must lie between 0 and 1.")
    return kernels, np.broadcast_to(mu, (*kernels.shape[:-3], k))
