"""From attempts to the rows of `results.json`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from markovtune.eval.statistics import interval
from markovtune.records import Attempt


@dataclass
class Cell:
    """One model with one method on one task. It keeps a few numbers per problem, and no text."""

    model: str
    method: str
    task: str
    temperature: float
    scores: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    _by_depth: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    _totals: Counter[str] = field(default_factory=Counter)
    _stops: Counter[str] = field(default_factory=Counter)

    def add(self, attempt: Attempt) -> None:
        trace = attempt.trace
        self.scores[attempt.problem.id] = attempt.score
        if attempt.problem.depth is not None:
            self._by_depth[attempt.problem.depth].append(attempt.score)
        self._stops[trace.stop] += 1
        self._totals.update(
            calls=len(trace.calls),
            prompt_tokens=sum(call.prompt_tokens for call in trace.calls),
            completion_tokens=sum(call.completion_tokens for call in trace.calls),
            no_answer=int(trace.answer is None),
            cut_off=int(not all(call.finished for call in trace.calls)),
        )

    def row(self) -> dict[str, Any]:
        n, scores = len(self.scores), list(self.scores.values())
        row = {
            "model": self.model,
            "method": self.method,
            "task": self.task,
            "n": n,
            "score": fmean(scores) if n else None,
            "ci95": list(interval(scores)) if n else None,
            "errors": len(self.errors),
            **{key: self._totals[key] / n if n else None for key in ("calls", "prompt_tokens", "completion_tokens")},
            "no_answer": self._totals["no_answer"],
            "cut_off": self._totals["cut_off"],
            "stops": dict(sorted(self._stops.items())),
            "temperature": self.temperature,
        }
        if depths := sorted(self._by_depth.items()):
            row["by_depth"] = {str(depth): fmean(scores) for depth, scores in depths}
            row["by_depth_ci95"] = {str(depth): list(interval(scores)) for depth, scores in depths}
        return row
