"""What changed from one state's question to the next, for a reader."""

import re
from difflib import SequenceMatcher

from markovtune.text import common_length

_WORD = re.compile(r"\s*\S+|\s+")

Piece = tuple[str, str, str]  # text that stays, then text that goes, and what comes in its place


def changes(before: str, after: str) -> list[Piece]:
    """It is the same for an edit and a rewrite. Leaving out either's part of each piece gives the other question."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    # Most of a question stays, and matching only the middle is many times quicker.
    head = common_length(old, new)
    tail = common_length(old[head:][::-1], new[head:][::-1])
    same, end = "".join(old[:head]), "".join(old[len(old) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    pieces = []
    for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            same += "".join(old[i:j])
        else:
            pieces.append((same, "".join(old[i:j]), "".join(new[k:m])))
            same = ""
    return [*pieces, (same + end, "", "")]
