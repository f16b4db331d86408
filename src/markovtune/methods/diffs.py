"""From a rewrite to the edits that make it, so that one trajectory trains either form."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from markovtune.methods.chain import Broken
from markovtune.methods.edits import contract
from markovtune.methods.notation import read_contraction, write_contraction
from markovtune.records import Contraction, Edit, State

_BRIDGED = 3  # unchanged words between two changes, up to which one edit is shorter than two


def as_edits(state: State, contraction: Contraction, suggested: Sequence[Edit] = ()) -> Contraction:
    """`contraction` with edits that give exactly its question. It stays a rewrite if the notation has no such edits."""
    if contraction.edits or contraction.question == state.question:
        return contraction
    for edits in (suggested, _differences(state.question, contraction.question)):
        with suppress(Broken):
            edited = Contraction(contraction.question, tuple(edits), contraction.drop)
            if edited.edits and read_contraction(write_contraction(state, edited, "edit"), state) == edited:
                return edited
    return contraction


def _differences(old: str, new: str) -> Iterator[Edit]:
    before, after = old.split(), new.split()
    changes: list[tuple[int, int, int, int]] = []
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            if changes and i - changes[-1][1] <= _BRIDGED:
                i, _, k, _ = changes.pop()
            changes.append((i, j, k, m))
    for i, j, k, m in changes:
        # The earlier edits have been made by now. Take in neighbours until the span is there once.
        head, tail = after[:k], before[j:]
        current = State(" ".join([*head, *before[i:j], *tail]))
        for reach in range(len(head) + len(tail) + 1):
            left, right = head[max(len(head) - (reach + 1) // 2, 0) :], tail[: reach // 2]
            edit = Edit(" ".join([*left, *before[i:j], *right]), " ".join([*left, *after[k:m], *right]))
            with suppress(Broken):
                if edit.old and contract(current, [edit]):
                    break
        yield edit
