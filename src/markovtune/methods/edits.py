"""Applying a contraction. Code does the copying, so nothing that a model leaves alone can be miscopied."""

import re
from collections.abc import Iterator, Sequence

from markovtune.methods.chain import Broken
from markovtune.records import Contraction, Edit, State, Stop
from markovtune.text import sentences

# A span neither starts nor ends inside a word or a number: "5" is not found in "15", "2.5" or "5,000".
_EDGE = re.compile(r"(?!(?<=\w)\w)(?!(?<=\d)[.,]\d)(?!(?<=\d[.,])\d)")


def contract(state: State, edits: Sequence[Edit] = (), drop: Sequence[int] = (), rewrite: str = "") -> Contraction:
    """The contraction that rewrites the question, or makes `edits` one after another, and drops passages."""
    if missing := sorted(set(drop) - {passage.id for passage in state.passages}):
        raise Broken(Stop.BAD_EDIT, f"there is no passage {missing[0]} to drop")
    if rewrite:
        return Contraction(rewrite, (), tuple(drop))
    question = state.question
    for edit in edits:
        question = _replace(question, edit) if edit.old else _add(question, edit.new)
    if not question:
        raise Broken(Stop.BAD_EDIT, "the edits leave no question")
    return Contraction(question, tuple(edits), tuple(drop))


def _replace(question: str, edit: Edit) -> str:
    places = list(_places(question, edit.old.split()))
    if len(places) != 1:
        raise Broken(Stop.BAD_EDIT, f"{edit.old!r} is in the question {len(places)} times, not once")
    before, after = question[: places[0][0]], question[places[0][1] :]
    if not edit.new and (not after or after[0] in " ,.;?!"):
        before = before.rstrip(" ")
    return (before + edit.new + after).strip()


def _places(question: str, words: list[str]) -> Iterator[tuple[int, int]]:
    """Where `words` stand in a row, with any white space between them. A pattern for each span would be far slower."""
    start = question.find(words[0]) if words else -1
    while start >= 0:
        found = question[start:].split(None, len(words) - 1)
        if found[:-1] == words[:-1] and len(found) == len(words) and found[-1].startswith(words[-1]):
            end = len(question) - len(found[-1]) + len(words[-1])
            if _EDGE.match(question, start) and _EDGE.match(question, end):
                yield start, end
        start = question.find(words[0], start + 1)


def _add(question: str, fact: str) -> str:
    """A new fact goes in before the last sentence, which is the one that asks."""
    start = question.rindex(sentences(question)[-1])
    return f"{question[:start]}{fact} {question[start:]}"
