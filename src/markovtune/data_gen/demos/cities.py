"""Two-hop questions about US rankings. A step's criterion, population or area, is its rule."""

import json
import random
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from markovtune.config.studies import Style
from markovtune.data_gen.demos.types import Prompt, Query
from markovtune.records import UserError
from markovtune.seeds import derive_seed
from markovtune.theory.kernels import Ints
from markovtune.theory.rules import Setting

MAX_RANK = 10
_CRITERIA = ("population", "area")


def prompts(setting: Setting, style: Style, indices: Ints, n: int) -> Iterator[Prompt]:
    """A prompt's demonstrations share its criteria, and never show a pair of ranks that it asks about."""
    k = setting.k
    if setting.T != 2 or k > MAX_RANK:
        raise UserError(f"The cities task has two steps, and ranks up to {MAX_RANK}.")
    pairs = list(product(range(k), range(k)))
    held_out = [(x, y) for x, y in pairs if (x + y) % k == k - 1]
    for index in indices.tolist():
        rng = random.Random(derive_seed(setting.seed, setting.split, "cities", index))
        criteria = _CRITERIA[index % 2], _CRITERIA[(index + (not setting.aligned)) % 2]
        pool = [pair for pair in pairs if setting.split == "all" or (pair in held_out) == (setting.split == "test")]
        asked = rng.sample(pool, min(k, len(pool) - (setting.split != "test")))
        others = [pair for pair in pairs if pair not in asked and (setting.split == "all" or pair not in held_out)]
        rng.shuffle(others)
        demonstrations = []
        for number in range(n):
            ranks = others[number % len(others)]
            used = [rank if rng.random() < setting.p else (rank + rng.randrange(1, k)) % k for rank in ranks]
            shown = _query(style, criteria, ranks, (used[0], used[1]))
            demonstrations.append(shown.stem + shown.completion)
        yield Prompt(_corpus(k), demonstrations, [_query(style, criteria, ranks, ranks) for ranks in asked], _read)


def _query(style: Style, criteria: tuple[str, str], ranks: tuple[int, int], used: tuple[int, int]) -> Query:
    """Each pair is the state's and then the city's. A noisy demonstration has `used` other ranks than it was asked."""
    state = _table()["states"][criteria[0]][used[0]]
    city = _table()["cities"][state][criteria[1]][used[1]]
    which_state, which_city = (
        f"{_ordinal(rank)} largest {what} by {criterion}"
        for rank, what, criterion in zip(ranks, ("state", "city"), criteria, strict=True)
    )
    steps = f" The {which_state} is {state}. In {state}, the {which_city} is {city}."
    steps = {"cot": steps, "direct": "", "filler": " ..." * len(steps.split())}[style]
    return Query(f"Q: What is the {which_city} in the {which_state}?\nA:", f"{steps} Answer: {city}\n", city)


@cache
def _corpus(k: int) -> str:
    def ranking(title: str, names: list[str]) -> str:
        return f"{title}: {', '.join(f'{_ordinal(rank)} {name}' for rank, name in enumerate(names[:k]))}.\n"

    states = _table()["states"]
    lines = [ranking(f"Largest states by {criterion}", states[criterion]) for criterion in _CRITERIA]
    for state in sorted({state for criterion in _CRITERIA for state in states[criterion][:k]}):
        lines += [ranking(f"Largest cities in {state} by {by}", _table()["cities"][state][by]) for by in _CRITERIA]
    return "".join(lines) + "\n"


@cache
def _table() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("rankings.json").read_bytes())


def _ordinal(rank: int) -> str:
    return f"{rank + 1}{('st', 'nd', 'rd', 'th')[min(rank, 3)]}"


def _read(completion: str) -> str | None:
    _, mark, answer = completion.partition("\n")[0].rpartition("Answer:")
    return answer.strip(" .") if mark else None
