"""Random numbers as a hash of their coordinates. A prompt is then the same whatever is drawn beside it."""

import numpy as np
from numpy.typing import ArrayLike

from markovtune.theory.kernels import Floats, Ints


def uniforms(seed: int, *coordinates: ArrayLike) -> Floats:
    """A number in [0, 1) for each combination of the integer `coordinates`, with one axis for each."""
    state = np.array(seed, np.uint64)
    for coordinate in coordinates:  # one round of SplitMix64 each
        state = state[..., None] + (np.asarray(coordinate, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return (state >> np.uint64(11)).view(np.int64) * 2.0**-53


def below(limit: int, draws: Floats) -> Ints:
    return (draws * limit).astype(np.int64)
