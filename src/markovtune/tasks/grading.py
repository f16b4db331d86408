"""Scoring an answer against gold, and telling whether two answers agree."""

import re
import string
from collections import Counter
from collections.abc import Callable

from markovtune.records import Gold, Kind, Metric
from markovtune.tasks import hops, maths

_PUNCTUATION = str.maketrans("", "", string.punctuation)


def score(answer: str | None, gold: Gold) -> float:
    """From 0 to 1: the best over the gold answers."""
    if answer is None:
        return 0.0
    return float(max(_METRICS[gold.metric](expected, answer) for expected in gold.answers))


def agree(kind: Kind, first: str | None, second: str | None) -> bool:
    """Whether two answers say the same. Methods use this, so it knows nothing of gold."""
    if first is None or second is None:
        return False
    if kind != "math":
        return _words(first) == _words(second)
    try:
        return maths.equal(first, second)
    except maths.GraderLimit:
        return False


def _words(text: str) -> list[str]:
    """SQuAD's normal form: no case, punctuation or articles."""
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_PUNCTUATION)).split()


def _f1(gold: str, answer: str) -> float:
    expected, given = _words(gold), _words(answer)
    common = (Counter(expected) & Counter(given)).total()
    return 2 * common / (len(expected) + len(given)) if common else 0.0


_METRICS: dict[Metric, Callable[[str, str], float]] = {
    "math": maths.equal,
    "f1": _f1,
    "name": lambda gold, answer: hops.named_person(answer) == gold,
}
