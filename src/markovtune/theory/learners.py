"""Learners that read demonstrations as counts: the paper's count-and-argmax, and the Bayes ceiling."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import pairwise, permutations, product

import numpy as np

from markovtune.records import UserError
from markovtune.theory.kernels import Floats, Ints, compose, follow
from markovtune.theory.rules import Family, Rules, Setting, all_shifts

MAX_HYPOTHESIS_CELLS = 20_000_000
_BLOCK = 1 << 21


def counter(setting: Setting, cot: bool, prompts: Ints, paths: Ints, sizes: Sequence[int]) -> Ints:
    """The answer to each start after each number of demonstrations: [prompts, sizes, k].

    Direct counts first against last states. CoT counts steps, pooled if they are aligned, and follows each row's
    argmax. Ties and unseen rows are broken at random.
    """
    k, answers, ties = setting.k, [], None
    for counts in _counts(setting, cot, paths, sizes):
        if ties is None:
            ties = setting.draws("ties", prompts, np.arange(counts[0].size)).reshape(counts.shape)
        maps = (counts + ties).argmax(-1)
        answers.append(follow(np.broadcast_to(maps, (len(prompts), setting.T if cot else 1, k))))
    return np.stack(answers, 1)


def bayes(setting: Setting, cot: bool, prompts: Ints, paths: Ints, sizes: Sequence[int]) -> Ints:
    """The likeliest answers, to one who knows the family and p, and takes all its rules as equally likely."""
    k, per_step = setting.k, cot and not setting.aligned
    family = "shift" if setting.family == "fixed" else setting.family
    log_kernels, ends = _hypotheses(
        family, k, 1 if per_step else setting.T, setting.p, setting.aligned or per_step, cot
    )
    ties, answers = 1e-5 * setting.draws("ties", prompts, np.arange(k), np.arange(k)), []
    for counts in _counts(setting, cot, paths, sizes):
        tables, beliefs = counts.reshape(-1, k * k).astype(float), []
        for start in range(0, len(tables), size := max(_BLOCK // len(ends), 1)):
            scores = tables[start : start + size] @ log_kernels.T  # [tables, hypotheses]
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            beliefs.append(weights @ ends / weights.sum(-1, keepdims=True))
        # Steps with rules of their own are independent, so their beliefs compose as kernels do.
        belief = reduce(np.matmul, np.concatenate(beliefs).reshape(counts.shape).swapaxes(0, 1))
        answers.append((belief + ties).argmax(-1))
    return np.stack(answers, 1)


LEARNERS = {"counter": counter, "bayes": bayes}


def _counts(setting: Setting, cot: bool, paths: Ints, sizes: Sequence[int]) -> Iterator[Ints]:
    """Tables [prompts, 1 or T, k, k] of the moves in the first n demonstrations, for each n of the rising `sizes`."""
    k, tables = setting.k, setting.T if cot and not setting.aligned else 1
    seen = paths if cot else paths[..., [0, -1]]
    table = np.arange(len(paths))[:, None, None] * tables + np.arange(tables)
    cells = (table * k + seen[..., :-1]) * k + seen[..., 1:]
    counts = np.zeros((len(paths), tables, k, k), np.int64)
    for start, end in pairwise([0, *sizes]):
        counts = counts + np.bincount(cells[:, start:end].ravel(), minlength=counts.size).reshape(counts.shape)
        yield counts


@lru_cache(maxsize=2)
def _hypotheses(family: Family, k: int, T: int, p: float, aligned: bool, cot: bool) -> tuple[Floats, Floats]:
    """For each chain of rules, the log of the kernel that is observed and the one-hot map to the answer: [H, k * k]."""
    two_point = family == "shift"
    if not (aligned or two_point):
        # With uniform noise, a chain of such rules is one such rule with more noise.
        p, T, aligned = ((p * k - 1) / (k - 1)) ** T * (k - 1) / k + 1 / k, 1, True
    size = math.factorial(k) if family == "permutation" else k * (k - 1) if two_point else k
    if size ** (1 if aligned else T) * T * k * k > MAX_HYPOTHESIS_CELLS:
        raise UserError(f"bayes would have to weigh too many {family} rules at k = {k}. Lower --k or --T.")
    if family == "permutation":
        maps = np.array(list(permutations(range(k))))[:, None]
    else:
        maps = ((all_shifts(family, k) if two_point else np.arange(k)[:, None])[..., None] + np.arange(k)) % k
    chains = maps[np.arange(size)[:, None].repeat(T, 1) if aligned else np.array(list(product(range(size), repeat=T)))]
    rules = Rules(chains[:, :, 0], chains[:, :, 1] if two_point else None, p)
    observed = rules.kernels()[:, 0] if cot else compose(rules.kernels())
    return np.log(observed.clip(1e-300)).reshape(-1, k * k), np.eye(k)[rules.answers].reshape(-1, k * k)
