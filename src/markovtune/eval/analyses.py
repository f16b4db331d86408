"""The AoT paper's analyses of one method's attempts, kept as running sums."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

from markovtune.records import Attempt, Call, states


class Analyses:
    def __init__(self) -> None:
        self._attempts = 0
        self._by_role: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._by_state: defaultdict[int, Counter[str]] = defaultdict(Counter)
        # What allowing one more transition changes. Summed up to k, that is the outcome at length k.
        self._score_gained: defaultdict[int, float] = defaultdict(float)
        self._tokens_added: Counter[int] = Counter()
        self._rates: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])

    def add(self, attempt: Attempt) -> None:
        trace = attempt.trace
        self._attempts += 1
        for call in trace.calls:
            self._by_role[call.role].update(calls=1, prompt=call.prompt_tokens, completion=call.completion_tokens)
        if not trace.steps:
            return
        visited = states(attempt.problem.question.state, trace.steps)
        for depth, state in enumerate(visited):
            written = sum(call.completion_tokens for call in trace.calls if call.depth == depth and not _moves(call))
            self._by_state[depth].update(states=1, words=state.size, tokens=written)
        for before, after in pairwise(visited):
            self._count("shorter", after.size < before.size)
        for step, following in pairwise(trace.steps):
            if any(node.needs for node in step.dag) and following.dag:
                self._count("fewer_sub_questions", len(following.dag) < len(step.dag))
        if attempt.by_length:
            self._add_aot(attempt)

    def _add_aot(self, attempt: Attempt) -> None:
        for length, (before, after) in enumerate(pairwise([0.0, *attempt.by_length])):
            self._score_gained[length] += after - before
        for call in attempt.trace.calls:
            self._tokens_added[call.depth + _moves(call)] += call.prompt_tokens + call.completion_tokens
        for before, after in pairwise(attempt.by_state):
            if before == 1:
                self._count("equivalent", after == 1)
        decompositions = sum(call.role == "decompose" for call in attempt.trace.calls)
        for step in attempt.trace.steps if decompositions else ():
            self._count("dag_parsed", bool(step.dag))

    def _count(self, rate: str, holds: bool) -> None:
        self._rates[rate][0] += holds
        self._rates[rate][1] += 1

    def results(self) -> dict[str, Any]:
        total = sum(self._by_role.values(), Counter[str]())
        found: dict[str, Any] = {
            "per_call": {
                role: {
                    "calls": counts["calls"],
                    "prompt_tokens": counts["prompt"] / counts["calls"],
                    "completion_tokens": counts["completion"] / counts["calls"],
                }
                for role, counts in {"all": total, **dict(sorted(self._by_role.items()))}.items()
                if counts["calls"]
            }
        }
        if self._by_state:
            found["by_state"] = [
                {
                    "depth": depth,
                    "states": (n := sums["states"]),
                    "words": sums["words"] / n,
                    "tokens": sums["tokens"] / n,
                }
                for depth, sums in sorted(self._by_state.items())
            ]
            found["rates"] = {name: {"rate": hits / n, "n": n} for name, (hits, n) in sorted(self._rates.items())}
        if self._score_gained:
            found["by_chain_length"] = [
                {
                    "length": length,
                    "score": round(sum(self._score_gained[k] for k in range(length + 1)) / self._attempts, 9),
                    "tokens": sum(self._tokens_added[k] for k in range(length + 1)) / self._attempts,
                }
                for length in range(len(self._score_gained))
            ]
        return found


def _moves(call: Call) -> bool:
    """Whether the call is part of AoT's transition out of a state, and not of solving that state."""
    return call.role in ("decompose", "contract", "judge")
