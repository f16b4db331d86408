"""95% intervals for scores between 0 and 1."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

_Z = NormalDist().inv_cdf(0.975)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's interval for the mean. Unlike mean ± 2 SE, it keeps a width when every problem is right or wrong.

    Fractional scores (F1, means over repeats) vary less than coin flips, so Wilson's variance p(1 - p) is scaled by
    the share of it that is observed. One made-up flip in that share keeps it above zero.
    """
    n, mean = len(scores), fmean(scores)
    size = n * (n * mean * (1 - mean) + 0.25) / (n * pvariance(scores, mean) + 0.25)
    centre = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * math.sqrt(mean * (1 - mean) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))
