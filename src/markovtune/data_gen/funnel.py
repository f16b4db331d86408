"""The counts of a data set: what each filter took, how deep the chains are, and how their states shrink."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from markovtune.records import COSTS, Conversation, Filter, Rejection, Trajectory, cost, states

SAMPLE = 500  # records from which the token counts are scaled up
_OF_PROBLEMS = (Filter.DUPLICATE_PROBLEM, Filter.TEST_OVERLAP, Filter.NO_ORACLE, Filter.NO_MAJORITY)


class Funnel:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._rejected: defaultdict[Filter, Counter[str]] = defaultdict(Counter)
        self._lengths: Counter[int] = Counter()
        self._words: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
        self._sample: list[tuple[int, int, Trajectory | Conversation]] = []

    @property
    def sample(self) -> list[Trajectory | Conversation]:
        return [record for *_, record in self._sample]

    def keep(self, record: Trajectory | Conversation, first: bool = True) -> None:
        """`first` says that it is its problem's first trajectory."""
        self.counts["records"] += 1
        name = record.problem.id if isinstance(record, Trajectory) else str(record.messages)
        push = heapq.heappush if len(self._sample) < SAMPLE else heapq.heappushpop
        push(self._sample, (zlib.crc32(name.encode()), self.counts["records"], record))
        if isinstance(record, Conversation):
            return
        self.counts["problems"] += first
        self.counts["model_labelled"] += record.model_labelled
        self.counts.update(cost(record.trace.calls))
        sizes = [state.size for state in states(record.problem.question.state, record.trace.steps)]
        self._lengths[len(sizes)] += 1
        for step, (before, size) in enumerate(pairwise([sizes[0], *sizes])):
            sums = self._words[step]
            sums[:] = sums[0] + 1, sums[1] + size, sums[2] + sizes[0], sums[3] + (size < before)

    def reject(self, rejection: Rejection) -> None:
        self._rejected[rejection.filter][rejection.reason] += len(rejection.steps) or 1
        self.counts.update(cost(rejection.calls))
        if rejection.drops_problem:
            self.counts["problems"] += 1
            self._dropped[rejection.reason] += 1

    def results(self) -> dict[str, Any]:
        later = [sums for step, sums in self._words.items() if step]
        return {
            "problems": self.counts["problems"],
            "trajectories": self._lengths.total(),
            "model_labelled": self.counts["model_labelled"],
            "dropped": dict(sorted(self._dropped.items(), key=_commonest)),
            "funnel": self._funnel(),
            "teacher": {key: self.counts[key] for key in COSTS},
            "by_length": {str(length): count for length, count in sorted(self._lengths.items())},
            "share_shrinking": sum(sums[3] for sums in later) / sum(sums[0] for sums in later) if later else None,
            "by_step": [
                {
                    "step": step,
                    "states": count,
                    "mean_words": words / count,
                    "of_original": words / original,
                    "share_shrinking": shrink / count if step else None,
                }
                for step, (count, words, original, shrink) in sorted(self._words.items())
            ],
        }

    def _funnel(self) -> list[dict[str, Any]]:
        """Each transition that was tried is either in a kept chain or in a rejection."""
        kept = sum(length * count for length, count in self._lengths.items())
        lost = sum(reasons.total() for filter, reasons in self._rejected.items() if filter not in _OF_PROBLEMS)
        left, rows = {"problems": self.counts["problems"], "transitions": kept + lost}, []
        for filter in Filter:
            unit, reasons = "problems" if filter in _OF_PROBLEMS else "transitions", self._rejected[filter]
            rows.append(
                {
                    "filter": str(filter),
                    "unit": unit,
                    "reached": left[unit],
                    "rejected": reasons.total(),
                    "reasons": dict(sorted(reasons.items(), key=_commonest)),
                }
            )
            left[unit] -= reasons.total()
        return rows


def summed_funnels(runs: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """What it took to make several runs' trajectories. A run from before there were funnels adds nothing."""
    rows: dict[str, dict[str, Any]] = {}
    teacher, dropped = Counter(dict.fromkeys(COSTS, 0)), Counter[str]()
    for run in runs:
        teacher.update(run.get("teacher", {}))
        dropped.update(run["dropped"])
        for row in run.get("funnel", ()):
            total = rows.setdefault(row["filter"], row | {"reached": 0, "rejected": 0, "reasons": {}})
            total["reached"] += row["reached"]
            total["rejected"] += row["rejected"]
            total["reasons"] = dict((Counter(total["reasons"]) + Counter(row["reasons"])).most_common())
    return {"funnel": list(rows.values()), "teacher": dict(teacher), "dropped": dict(dropped)}


def _commonest(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]
