"""95% intervals for scores between 0 and 1."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

_Z = NormalDist().inv_cdf(0.975)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's interval for the mean. Unlike mean ± 2 SE, it keeps a width when every problem is right or wrong.

    Fractional scores (F1, means over repeats) vary less than coin flips, so Wilson's variance p(1 - p) is scaled by
    the share of it that is observed. Four made-up flips join that share, for extremes that the sample has missed.
    """
    n, mean = len(scores), fmean(scores)
    size = n * (n * mean * (1 - mean) + 1) / (n * pvariance(scores, mean) + 1)
    centre = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * math.sqrt(mean * (1 - mean) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """For the mean of per-problem differences: Agresti and Min's interval, which adds two made-up problems.

    Half a problem goes to each outcome (both right, both wrong, either one alone), so it never has zero width.
    """
    n = len(differences) + 2
    mean = sum(differences) / n
    variance = (sum(difference**2 for difference in differences) + 1) / n - mean**2
    half = _Z * math.sqrt(variance / n)
    return max(-1.0, mean - half), min(1.0, mean + half)


def pass_at(k: int, tries: int, right: int) -> float:
    """The chance that k of the tries include a right one: the unbiased estimate of Chen et al. (2021)."""
    return 1 - math.comb(tries - right, k) / math.comb(tries, k)
