"""Kernels, their composition, and the quantities in the theorems."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from markovtune.records import UserError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

TINY = 1e-9  # what is smaller counts as zero


def as_kernels(values: ArrayLike, axes: int = 2) -> Floats:
    kernels = np.asarray(values, float)
    if kernels.ndim < axes or kernels.shape[-1] != kernels.shape[-2] or kernels.shape[-1] < 2:
        raise UserError(f"Expected an array [..., {'T, ' * (axes > 2)}k, k] with k >= 2, and got {kernels.shape}.")
    if not ((kernels >= 0).all() and np.allclose(kernels.sum(-1), 1)):
        raise UserError("Each row of a kernel must hold probabilities that sum to 1.")
    return kernels


def compose(chain: ArrayLike) -> Floats:
    """The end-to-end kernel Q = P(1) P(2) ... P(T)."""
    return reduce(np.matmul, np.moveaxis(as_kernels(chain, 3), -3, 0))


def margin(kernel: ArrayLike) -> Floats:
    """The least gap, over the rows, between a row's largest entry and its next."""
    return _margin(as_kernels(kernel))


def end_to_end_margin(chain: ArrayLike) -> Floats:
    """The margin of Q, exact even where it is far below the rounding error of Q's entries."""
    shape, scale = _contrast(as_kernels(chain, 3))
    return np.where(_margin(shape) > TINY, _margin(shape) * scale, 0)


def follow(maps: Ints) -> Ints:
    """Where each start ends, after the maps [..., T, k] one after another."""
    return reduce(lambda at, step: np.take_along_axis(step, at, -1), np.moveaxis(maps, -2, 0))


def consistent(chain: ArrayLike) -> Bools:
    """Assumption 4.3: each row has one likeliest step, and those steps lead to Q's one likeliest end."""
    kernels = as_kernels(chain, 3)
    shape, _ = _contrast(kernels)
    unique = (_margin(kernels) > TINY).all(-1) & (_margin(shape) > TINY)
    return unique & (follow(kernels.argmax(-1)) == shape.argmax(-1)).all(-1)


def stationary(kernel: ArrayLike) -> Floats:
    """A law with pi P = pi. Of several, the one of least norm, which gives weight to every closed class."""
    P = as_kernels(kernel)
    system = np.concatenate([P.mT - np.eye(P.shape[-1]), np.ones_like(P[..., :1, :])], -2)  # [..., k + 1, k]
    law = np.linalg.pinv(system, rcond=1e-12)[..., -1]
    return np.where(law > 1e-12, law, 0)


def chi0(start: ArrayLike, law: ArrayLike) -> Floats:
    """The root of the chi-squared divergence of `start` from `law`."""
    mu, pi = np.broadcast_arrays(np.asarray(start, float), np.asarray(law, float))
    terms = np.divide((mu - pi) ** 2, pi, out=np.where(mu > 0, np.inf, 0.0), where=pi > 0)
    return np.sqrt(terms.sum(-1))


def pseudo_spectral_gap(kernel: ArrayLike) -> Floats:
    """Paulin's max over m of gap((P*)^m P^m) / m. It is 0 for a chain that is periodic or not irreducible.

    In the basis that makes L2(pi) Euclidean, that gap is 1 less the square of the second singular value of P^m.
    """
    P = as_kernels(kernel)
    pi = stationary(P)
    root = np.sqrt(np.where(pi > 0, pi, 1))
    power = step = root[..., :, None] * P / root[..., None, :]
    best, full = np.zeros(P.shape[:-2]), pi.min(-1) > 0
    # An aperiodic irreducible chain has a positive power by Wielandt's (k - 1)^2 + 1.
    for m in range(1, max(P.shape[-1] ** 2, 1000)):
        gap = 1 - np.linalg.svd(power, compute_uv=False)[..., 1] ** 2
        best = np.maximum(best, np.where(full & (gap > TINY), gap / m, 0))
        if (best * m >= 1).all():  # a gap is at most 1, so no later m can do better
            break
        power = power @ step
    return best


def _margin(rows: Floats) -> Floats:
    top = np.partition(rows, -2, axis=-1)
    return (top[..., -1] - top[..., -2]).min(-1)


def _contrast(chain: Floats) -> tuple[Floats, Floats]:
    """Q, up to a shift of each row and a scale, and that scale.

    Long products flatten towards 1/k. Doubly stochastic kernels commute with that flat part, so it can go first.
    """
    if np.allclose(chain.sum(-2), 1, rtol=0, atol=1e-12):
        chain = chain - 1 / chain.shape[-1]
    shape, scale = np.eye(chain.shape[-1]), np.ones(chain.shape[:-3])
    for step in np.moveaxis(chain, -3, 0):
        shape = shape @ step
        size = np.abs(shape).max((-2, -1))
        size = np.where(size > TINY, size, np.inf)  # all that is left is rounding error
        shape, scale = shape / size[..., None, None], scale * np.where(size < np.inf, size, 0)
    return shape, scale
