"""What a chain earns, and how it stands in its group."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean, stdev

from markovtune.records import State, Stop, Trace, states

_EPSILON = 1e-4  # as in TRL


def terms(start: State, trace: Trace, score: float, solved: Sequence[bool], scale: int) -> dict[str, float]:
    """Each lies between 0 and 1. `solved` says of each new state whether it was solved rightly afresh.

    A check must hold of every transition, and is not counted once for each, so more steps never earn more.
    """
    sizes = [state.size for state in states(start, trace.steps)]
    return {
        "answer": score,
        "valid": float(trace.stop is Stop.ANSWERED),
        "equivalent": float(all(solved)),
        "shrinking": float(all(after < before for before, after in pairwise(sizes))),
        "brevity": scale / (scale + sum(call.completion_tokens for call in trace.calls)),
    }


def reward(earned: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """A partly right answer gets half its score, and the weights sum to under a half, so only a right one reaches 1."""
    answer = 1.0 if earned["answer"] == 1 else earned["answer"] / 2
    return answer + sum(weight * earned[term] for term, weight in weights.items())


def advantages(rewards: Sequence[float], scaled: bool) -> list[float]:
    if len(set(rewards)) == 1:
        return [0.0] * len(rewards)
    mean, spread = fmean(rewards), stdev(rewards) + _EPSILON if scaled else 1
    return [(value - mean) / spread for value in rewards]
