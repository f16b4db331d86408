"""Cutting text into sentences and passages, and comparing how two texts begin."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from markovtune.records import Passage

PASSAGE_CHARS = 1500

_TITLES = ("Mr", "Mrs", "Ms", "Dr", "St", "Mt", "Jr", "Sr", "Prof", "vs", "No")
_SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{title}\.)" for title in _TITLES) + r"""(?:(?<=[.?!])|(?<=[.?!]["”)]))\s+(?=["“(]?[A-Z0-9$])"""
)


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text.strip())


def passages(context: str) -> tuple[Passage, ...]:
    """One passage per paragraph, or per line if no line is blank. Long ones are cut between sentences."""
    context = "\n".join(context.strip().splitlines())
    blocks = re.split(r"\n\s*\n", context)
    texts: list[str] = []
    for block in blocks if len(blocks) > 1 else context.splitlines():
        first, *rest = sentences(block) if len(block) > PASSAGE_CHARS else [block.strip()]
        texts.append(first)
        for sentence in rest:
            if len(texts[-1]) + len(sentence) < PASSAGE_CHARS:
                texts[-1] += " " + sentence
            else:
                texts.append(sentence)
    return tuple(Passage(number, text) for number, text in enumerate(texts, 1))


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many words or tokens two sequences of one type begin with alike."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
