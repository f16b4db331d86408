from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markovtune import UserError, theory
from markovtune.theory import curves
from markovtune.theory.kernels import end_to_end_margin
from markovtune.theory.learners import bayes, counter
from markovtune.theory.rules import Setting


def chain(family="fixed", k=5, T=2, p=0.8, aligned=True):
    return Setting(family, k, T, p, aligned, "all", 0).rules(np.arange(1)).kernels()[0]


def test_remark_4_4_has_both_orders_of_the_margins():
    pairs = [[[[0.6, 0.4], [0.1, 0.9]], [[0.9, 0.1], [0.3, 0.7]]], [[[0.8, 0.2], [0.8, 0.2]], [[0.7, 0.3], [0.3, 0.7]]]]
    assert theory.margin(pairs).min(-1) == pytest.approx([0.2, 0.4])
    assert theory.margin(theory.compose(pairs)) == pytest.approx([0.28, 0.24]) == end_to_end_margin(pairs)


def test_a_two_state_chain_has_its_closed_forms():
    kernel = [[0.9, 0.1], [0.3, 0.7]]
    assert theory.stationary(kernel) == pytest.approx([0.75, 0.25])
    assert theory.chi0([0.5, 0.5], [0.75, 0.25]) == pytest.approx(3**-0.5)
    assert theory.pseudo_spectral_gap(kernel) == pytest.approx(1 - 0.6**2)


@given(st.integers(0, 999), st.integers(2, 6))
def test_the_gap_is_that_of_paulins_definition(seed, k):
    P = np.random.default_rng(seed).dirichlet(np.full(k, 0.4), k) * 0.99 + 0.01 / k
    pi = np.linalg.matrix_power(P, 10**5)[0]
    reversal = P.T * pi / pi[:, None]
    power = np.linalg.matrix_power
    gaps = [(1 - np.sort(np.linalg.eigvals(power(reversal, m) @ power(P, m)).real)[-2]) / m for m in range(1, 200)]
    assert theory.stationary(P) == pytest.approx(pi) and theory.pseudo_spectral_gap(P) == pytest.approx(max(gaps))


def test_a_bound_whose_assumptions_fail_says_nothing():
    periodic = chain(k=6)  # +1 and -2 are the same modulo 3
    assert theory.pseudo_spectral_gap(periodic[0]) == 0 and not theory.assumptions(periodic)["4.4"]
    assert theory.aligned_bound(periodic) == theory.aligned_bound(chain(aligned=False)) == np.inf
    assert theory.aligned_bound(chain(), [0.96, 0.01, 0.01, 0.01, 0.01]) == np.inf  # r is below 0
    assert theory.direct_bound(chain(), [1, 0, 0, 0, 0]) == np.inf
    assert all(theory.assumptions(chain()).values())
    with pytest.raises(UserError, match="sum to 1"):
        theory.margin([[1, 1], [0, 1]])


def test_the_aligned_bound_falls_as_one_over_T_and_the_misaligned_one_grows():
    short, long = (chain("permutation", T=T, p=0.44) for T in (4, 40))
    assert theory.aligned_bound(short) == pytest.approx(10 * theory.aligned_bound(long))
    assert 1 < theory.misaligned_bound(long) / theory.misaligned_bound(short) < 1.5
    assert theory.consistent(long) and end_to_end_margin(long) / 0.3**40 == pytest.approx(1)


@pytest.mark.parametrize(("cot", "bound"), [(False, theory.direct_bound), (True, theory.misaligned_bound)])
def test_the_counter_does_at_least_as_well_as_its_bound_promises(cot, bound):
    setting, prompts = Setting("fixed", 5, 2, 0.8, False, "all", 0), np.arange(200)
    rules, n = setting.rules(prompts), int(bound(chain(aligned=False))) + 1
    answers = counter(setting, cot, prompts, setting.paths(rules, prompts, n), [n // 50, n])
    few, enough = (answers == rules.answers[:, None]).all(-1).mean(0)
    assert few < 0.95 <= enough


@pytest.mark.parametrize(("T", "p"), [(2, 0.66), (2, 2 / 3), (3, 0.74), (4, 0.8)])
def test_a_shift_rule_that_is_not_consistent_is_refused(T, p):
    with pytest.raises(UserError, match=r"Assumption 4\.3"):
        chain(k=7, T=T, p=p)
    assert theory.consistent(chain(k=7, T=T, p=T / (T + 1) + 0.01))


@pytest.mark.parametrize("family", ["shift", "permutation", "addition"])
def test_paths_follow_the_kernels_and_do_not_depend_on_what_else_is_drawn(family):
    setting = Setting(family, 7, 2, 0.75, False, "train", 3)
    rules = setting.rules(np.arange(3))
    paths = setting.paths(rules, np.arange(3), 40_000)
    for t in range(2):
        counts = np.zeros((7, 7))
        np.add.at(counts, (paths[2, :, t], paths[2, :, t + 1]), 1)
        assert counts / counts.sum(1, keepdims=True) == pytest.approx(rules.kernels()[2, t], abs=0.02)
    alone = np.array([2])
    assert (setting.paths(setting.rules(alone), alone, 5) == paths[2, :5]).all()


@pytest.mark.parametrize("family", ["shift", "permutation", "addition"])
def test_no_test_rule_is_trained_on_whatever_the_seeds(family):
    def drawn(split, seed):
        kernels = Setting(family, 7, 2, 0.9, False, split, seed).rules(np.arange(2000)).kernels()
        assert not (kernels[:, 0] == kernels[:, 1]).all((1, 2)).any()
        return {kernel.tobytes() for kernel in kernels.reshape(-1, 7, 7)}

    if family == "addition":  # one of its six rules is held out, which is too few for two different steps
        with pytest.raises(UserError, match="too few rules"):
            drawn("test", 2)
    else:
        assert not drawn("train", 1) & drawn("test", 2)


@pytest.mark.parametrize(
    ("family", "aligned", "cot"), list(product(["shift", "permutation"], [True, False], [True, False]))
)
def test_bayes_picks_a_likeliest_answer_of_a_plain_sum_over_all_rules(family, aligned, cot):
    k, p, eye = 3, 0.8, np.eye(3)
    if family == "shift":
        singles = [p * np.roll(eye, u, 1) + (1 - p) * np.roll(eye, v, 1) for u, v in permutations(range(k), 2)]
    else:
        singles = [np.where(eye[list(order)], p, (1 - p) / 2) for order in permutations(range(k))]
    setting, prompts = Setting(family, k, 2, p, aligned, "all", 0), np.arange(30)
    paths = setting.paths(setting.rules(prompts), prompts, 3)
    for shown, answers in zip(paths, bayes(setting, cot, prompts, paths, [3])[:, 0], strict=True):
        belief = np.zeros((k, k))
        for A, B in zip(singles, singles, strict=True) if aligned else product(singles, repeat=2):
            weight = np.prod([A[x, y] * B[y, z] if cot else (A @ B)[x, z] for x, y, z in shown])
            belief[range(k), B.argmax(1)[A.argmax(1)]] += weight
        assert belief[range(k), answers] == pytest.approx(belief.max(1), rel=1e-3)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_the_monotone_fit_is_that_of_pooling_adjacent_violators(values):
    pools = []
    for value in values:
        pools.append([value])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    assert curves.monotone(np.array(values)) == pytest.approx([np.mean(pool) for pool in pools for _ in pool], abs=1e-9)


@pytest.mark.parametrize("k", [4, 7, 20])
def test_training_does_not_show_a_test_rules_two_shifts_in_either_order(k):
    def pairs(split):
        rules = Setting("shift", k, 1, 0.9, True, split, 0).rules(np.arange(5000))
        return set(map(frozenset, zip(rules.major[:, 0, 0], rules.minor[:, 0, 0], strict=True)))

    assert not pairs("train") & pairs("test") and len(pairs("train") | pairs("test")) == k * (k - 1) // 2


def test_a_target_outside_a_curve_gives_a_bound_and_not_a_size():
    needed = curves.sample_size(np.array([0.5, 0.7, 0.6, 0.85]), [2, 4, 6, 8], [0.4, 0.575, 0.75, 0.9])
    assert pytest.approx(np.array([[0, 2], [3, 3], [7, 7], [8, np.inf]])) == needed.T
    assert curves.difference(needed[:, 1], needed[:, 3]).tolist() == pytest.approx([-np.inf, -5])
