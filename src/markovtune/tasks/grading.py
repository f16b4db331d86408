"""Scoring an answer against gold, and telling whether two answers agree."""

import asyncio
import re
import string
from collections import Counter
from collections.abc import Callable

from markovtune.records import Gold, GraderLimit, Kind, Metric
from markovtune.tasks import maths
from markovtune.tasks.code.judge import passes
from markovtune.tasks.families import hops

_PUNCTUATION = str.maketrans("", "", string.punctuation)


def grade(answer: str | None, gold: Gold) -> tuple[float, bool]:
    """The score from 0 to 1, the best over the gold answers, and whether the answer hit the grader's limits."""
    try:
        if answer is None:
            return 0.0, False
        if gold.tests:
            return float(passes(answer, gold.tests)), False
        return float(max(_METRICS[gold.metric](expected, answer) for expected in gold.answers)), False
    except GraderLimit:
        return 0.0, True


async def grade_async(answer: str | None, gold: Gold) -> tuple[float, bool]:
    """`grade`, on a thread where it may wait for another process."""
    return await asyncio.to_thread(grade, answer, gold) if gold.metric in ("code", "math") else grade(answer, gold)


def score(answer: str | None, gold: Gold) -> float:
    return grade(answer, gold)[0]


def exact_match(answer: str | None, gold: Gold) -> bool | None:
    """The figure that benchmarks scored by F1 report beside it. None for the others."""
    if gold.metric not in ("f1", "hotpot_f1"):
        return None
    return answer is not None and any(_words(answer) == _words(expected) for expected in gold.answers)


def agree(kind: Kind, first: str | None, second: str | None) -> bool:
    """Whether two answers say the same. Methods use this, so it knows nothing of gold."""
    if first is None or second is None:
        return False
    if kind == "math":
        return score(second, Gold("math", (first,))) == 1
    if kind == "qa" and _words(first):
        return _words(first) == _words(second)
    return first == second


def _words(text: str) -> list[str]:
    """SQuAD's normal form: no case, punctuation or articles."""
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_PUNCTUATION)).split()


def _f1(gold: str, answer: str) -> float:
    expected, given = _words(gold), _words(answer)
    common = (Counter(expected) & Counter(given)).total()
    return 2 * common / (len(expected) + len(given)) if common else float(gold.lower() == answer.lower())


def _hotpot_f1(gold: str, answer: str) -> float:
    """HotpotQA gives no partial credit where either side is a yes or a no."""
    if any(_words(text) in (["yes"], ["no"], ["noanswer"]) for text in (gold, answer)):
        return float(_words(gold) == _words(answer))
    return _f1(gold, answer)


def _exact(gold: str, answer: str) -> bool:
    """Punctuation counts: some of BBH's answers are nothing but brackets."""
    return gold.lower().rstrip(".").split() == answer.lower().rstrip(".").split()


_METRICS: dict[Metric, Callable[[str, str], float]] = {
    "math": maths.equal,
    "f1": _f1,
    "hotpot_f1": _hotpot_f1,
    "exact": _exact,
    "choice": lambda gold, answer: gold.strip("() ").upper() == answer,
    "name": lambda gold, answer: hops.named_person(answer) == gold,
}
