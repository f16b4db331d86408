"""The Markov model of "When does Chain-of-Thought Help", in NumPy alone.

A kernel is a row-stochastic array [..., k, k], and a chain of kernels is [..., T, k, k]. Leading axes are instances.
"""

from markovtune.theory.bounds import aligned_bound, assumptions, direct_bound, misaligned_bound
from markovtune.theory.kernels import chi0, compose, consistent, margin, pseudo_spectral_gap, stationary

__all__ = [
    "aligned_bound",
    "assumptions",
    "chi0",
    "compose",
    "consistent",
    "direct_bound",
    "margin",
    "misaligned_bound",
    "pseudo_spectral_gap",
    "stationary",
]
