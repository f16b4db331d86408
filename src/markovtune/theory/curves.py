"""Reading sample sizes off noisy accuracy curves."""

from collections.abc import Sequence

import numpy as np

from markovtune.theory.kernels import Floats

REPLICATES = 400


def monotone(curves: Floats) -> Floats:
    """The rising curve nearest to each of `curves` [..., sizes], by the max-min formula of isotonic regression."""
    sums = np.concatenate([np.zeros_like(curves[..., :1]), curves.cumsum(-1)], -1)
    first, last = np.indices((curves.shape[-1],) * 2)
    means = (sums[..., last + 1] - sums[..., first]) / np.maximum(last - first + 1, 1)  # of the points first to last
    least = np.minimum.accumulate(np.where(last >= first, means, np.inf)[..., ::-1], -1)[..., ::-1]
    return np.where(last >= first, least, -np.inf).max(-2)


def sample_size(curves: Floats, sizes: Sequence[int], targets: Sequence[float]) -> Floats:
    """Bounds [2, ..., targets] on the n at which each fitted curve reaches each target: equal, if it is known.

    A curve that never gets there gives (the last n, infinity), and one that starts there gives (0, the first n).
    """
    fitted, n, tau = monotone(curves), np.asarray(sizes, float), np.asarray(targets)
    short = (fitted[..., None, :] < tau[:, None] - 1e-12).sum(-1)  # points below the target
    before, after = (short - 1).clip(0), short.clip(max=len(n) - 1)
    low, high = (np.take_along_axis(fitted, index, -1) for index in (before, after))
    crossing = n[before] + (n[after] - n[before]) * (tau - low) / np.maximum(high - low, 1e-12)
    return np.stack([np.where(short == 0, 0, crossing), np.where(short == len(n), np.inf, crossing)])


def difference(first: Floats, second: Floats) -> Floats:
    """Bounds on the difference of two quantities that are themselves known by their bounds."""
    return first - second[::-1]


def resampled(scores: Floats, seed: int) -> Floats:
    """The mean curve of `scores` [prompts, sizes], then those of bootstrap samples. A seed pairs two such."""
    rng, count = np.random.default_rng(seed), len(scores)
    samples = (np.bincount(rng.integers(count, size=count), minlength=count) @ scores for _ in range(REPLICATES))
    return np.stack([scores.sum(0), *samples]) / count


def interval(bounds: Floats) -> Floats:
    """A 95% interval [2, ...] from bootstrap bounds [2, replicates, ...]. A censored replicate can only widen it."""
    return np.stack(
        [np.quantile(bounds[0], 0.025, axis=0, method="lower"), np.quantile(bounds[1], 0.975, axis=0, method="higher")]
    )
