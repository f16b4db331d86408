"""From attempts to the rows and differences of `results.json`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import fsum
from statistics import fmean
from typing import Any

from markovtune.eval.analyses import Analyses
from markovtune.eval.attempts import Key
from markovtune.eval.statistics import interval, paired_interval, pass_at
from markovtune.records import COSTS, Attempt, cost
from markovtune.tasks.grading import exact_match

_COUNTS = ("no_answer", "cut_off", "prompt_too_long", "grader_limit")


class Cell:
    """One model with one method on one task. It keeps a score per try, and no text."""

    def __init__(self, key: Key, problems: int, repeats: int) -> None:
        self.key, self.expected, self.repeats = key, problems * repeats, repeats
        self.scores: dict[tuple[str, int], float] = {}
        self._depths: dict[str, int] = {}
        self._totals: Counter[str] = Counter()
        self._stops: Counter[str] = Counter()
        self._longest_context = 0
        self._analyses = Analyses()

    def add(self, attempt: Attempt) -> None:
        problem, trace = attempt.problem, attempt.trace
        self.scores[problem.id, attempt.repeat] = attempt.score
        if problem.depth is not None:
            self._depths[problem.id] = problem.depth
        self._stops[trace.stop] += 1
        self._totals.update(
            cost(trace.calls),
            no_answer=int(trace.answer is None),
            cut_off=int(any(call.completion_tokens and not call.finished for call in trace.calls)),
            prompt_too_long=int(any(call.too_long for call in trace.calls)),
            grader_limit=int(attempt.grader_limit),
        )
        contexts = (call.prompt_tokens + call.completion_tokens for call in trace.calls)
        self._longest_context = max([self._longest_context, *contexts])
        if (matched := exact_match(trace.answer, problem.gold)) is not None:
            self._totals.update(exact_match=int(matched))
        self._analyses.add(attempt)

    def by_problem(self) -> dict[str, list[float]]:
        found = defaultdict(list)
        for (id, _), score in self.scores.items():
            found[id].append(score)
        return found

    def means(self) -> dict[str, float]:
        return {id: fmean(scores) for id, scores in self.by_problem().items()}

    def row(self) -> dict[str, Any]:
        """The problem is the unit of every interval: its repeats are averaged first."""
        problems, means, tries = self.by_problem(), self.means(), len(self.scores)
        row = dict[str, Any](zip(("model", "method", "task"), self.key, strict=True)) | {
            "n": len(means),
            "score": fmean(means.values()) if means else None,
            "ci95": list(interval(list(means.values()))) if means else None,
            "errors": self.expected - tries,
            **{key: self._totals[key] / tries if tries else None for key in COSTS},
            **{key: self._totals[key] for key in _COUNTS},
            "longest_context": self._longest_context,
            "stops": dict(sorted(self._stops.items())),
            "repeats": self.repeats,
        }
        if "exact_match" in self._totals:
            row["exact_match"] = self._totals["exact_match"] / tries
        elif self.repeats > 1 and (whole := [scores for scores in problems.values() if len(scores) == self.repeats]):
            chances = {
                k: [pass_at(k, self.repeats, scores.count(1.0)) for scores in whole]
                for k in sorted({1, 2, 5, 10, 100, self.repeats})
                if k <= self.repeats
            }
            row["pass_at"] = {str(k): fmean(values) for k, values in chances.items()}
            row["pass_at_ci95"] = {str(k): list(interval(values)) for k, values in chances.items()}
        if self._depths:
            depths = {
                str(depth): [means[id] for id, own in self._depths.items() if own == depth]
                for depth in sorted(set(self._depths.values()))
            }
            row["by_depth"] = {depth: fmean(scores) for depth, scores in depths.items()}
            row["by_depth_ci95"] = {depth: list(interval(scores)) for depth, scores in depths.items()}
        return row | self._analyses.results()


def differences(cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """For every two cells of one task, the second's score less the first's, on the problems that both scored."""
    means = {cell.key: cell.means() for cell in cells}
    found = []
    for first, second in combinations(means, 2):
        paired = [means[second][id] - means[first][id] for id in means[first].keys() & means[second].keys()]
        if first[2] == second[2] and paired:
            found.append(
                {
                    "task": first[2],
                    "first": {"model": first[0], "method": first[1]},
                    "second": {"model": second[0], "method": second[1]},
                    "n": len(paired),
                    "difference": fsum(paired) / len(paired),
                    "ci95": list(paired_interval(sorted(paired))),
                    "fixed": sum(change > 0 for change in paired),
                    "broken": sum(change < 0 for change in paired),
                }
            )
    return found
