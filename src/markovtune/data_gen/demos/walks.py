"""Walks over k states as lines of text.

         stochastic    modular
cot      3A4B6         (7 + 5 + 5) mod 23: 12, 17
direct   3AB6          (7 + 5 + 5) mod 23: 17
filler   3A_B6         (7 + 5 + 5) mod 23: __, 17
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase

import numpy as np

from markovtune.config.studies import Style
from markovtune.data_gen.demos.types import Prompt, Query
from markovtune.theory.kernels import Ints
from markovtune.theory.rules import Setting


def prompts(setting: Setting, style: Style, indices: Ints, n: int) -> Iterator[Prompt]:
    rules = setting.rules(indices)
    paths = setting.paths(rules, indices, n).tolist()
    starts = setting.draws("queries", indices, np.arange(setting.k)).argsort().tolist()
    read = partial(_read, 1 if style == "direct" else setting.T)
    for maps, shown, order in zip(rules.major.tolist(), paths, starts, strict=True):
        if setting.family == "addition":
            line = partial(_sum, style, [step[0] for step in maps], setting.k)
        else:
            line = partial(_walk, style, [ascii_uppercase[0 if setting.aligned else t % 26] for t in range(setting.T)])
        queries = []
        for start in order:
            path = [start]
            for step in maps:
                path.append(step[path[-1]])
            queries.append(Query(*line(path), str(path[-1])))
        yield Prompt("", ["".join(line(path)) for path in shown], queries, read)


def _walk(style: Style, letters: Sequence[str], path: Sequence[int]) -> tuple[str, str]:
    if style == "direct":
        return f"{path[0]}{''.join(letters)}", f"{path[-1]}\n"
    steps = (state + letter for state, letter in zip(_between(style, path), letters[1:], strict=True))
    return f"{path[0]}{letters[0]}", f"{''.join(steps)}{path[-1]}\n"


def _sum(style: Style, addends: Sequence[int], modulus: int, path: Sequence[int]) -> tuple[str, str]:
    states = [*([] if style == "direct" else _between(style, path)), str(path[-1])]
    return f"({' + '.join(map(str, [path[0], *addends]))}) mod {modulus}:", f" {', '.join(states)}\n"


def _between(style: Style, path: Sequence[int]) -> list[str]:
    return [str(state) if style == "cot" else "_" * len(str(state)) for state in path[1:-1]]


def _read(fields: int, completion: str) -> str | None:
    """The last state, if the line has as many as it should. One that stops early has not reached the end."""
    found = re.findall(r"\d+|_+", completion.partition("\n")[0])
    return found[-1] if len(found) == fields and found[-1].isdigit() else None
