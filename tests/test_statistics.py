import random
from itertools import combinations

import pytest

from markovtune.eval.statistics import interval, paired_interval, pass_at


@pytest.mark.parametrize(
    ("right", "n", "expected"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))]
)
def test_right_or_wrong_scores_get_wilsons_interval(right, n, expected):
    assert interval([1.0] * right + [0.0] * (n - right)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("estimate", "values", "weights"),
    [
        (interval, [0, 0.4, 0.8, 1], [3, 2, 2, 1]),
        (interval, [0, 0.125, 1], [20, 4, 1]),
        (paired_interval, [-1, 0, 1], [1, 15, 3]),
    ],
)
def test_intervals_cover_the_truth_about_95_times_in_100(estimate, values, weights):
    rng, truth = random.Random(0), sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights)
    found = [estimate(rng.choices(values, weights, k=50)) for _ in range(1500)]
    assert 0.93 < sum(low <= truth <= high for low, high in found) / len(found) < 0.99


@pytest.mark.parametrize("right", range(7))
def test_pass_at_k_is_the_share_of_subsets_with_a_right_try(right):
    subsets = list(combinations([True] * right + [False] * (6 - right), 3))
    assert pass_at(3, 6, right) == pytest.approx(sum(map(any, subsets)) / len(subsets))
