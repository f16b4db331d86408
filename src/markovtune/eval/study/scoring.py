"""One model's score on each prompt of a cell, at each number of demonstrations: an array [prompts, sizes]."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovtune.backends.types import Backend, CallError, PromptTooLong, Request
from markovtune.data_gen.demos.cells import Cell
from markovtune.data_gen.demos.types import Prompt, Query
from markovtune.methods.together import together
from markovtune.records import UserError
from markovtune.theory.kernels import Floats
from markovtune.theory.learners import LEARNERS

_SLACK = 4  # a reply may have this many tokens more than the right one has bytes


@dataclass(frozen=True)
class Scores:
    """`right` is a prompt's share of right answers. `extras` are a language model's means at each size."""

    right: Floats
    extras: dict[str, Floats]


def count(name: str, cell: Cell, prompts: int, strict: bool) -> Scores:
    """A counting learner answers for every start. If `strict`, a prompt scores only when all are right."""
    setting, parts = cell.setting, []
    for indices in setting.blocks(prompts, cell.sizes[-1]):
        rules = setting.rules(indices)
        paths = setting.paths(rules, indices, cell.sizes[-1])
        # Filler tells a counter no more than the direct style does.
        right = LEARNERS[name](setting, cell.style == "cot", indices, paths, cell.sizes) == rules.answers[:, None]
        parts.append(right.all(-1) if strict else right.mean(-1))
    return Scores(np.concatenate(parts).astype(float), {})


async def ask(
    backend: Backend,
    cell: Cell,
    prompts: int,
    queries: int,
    strict: bool,
    workers: int,
    keep: Callable[[dict[str, Any]], None],
) -> Scores:
    """A language model completes each query's line greedily, writing any intermediate states itself."""
    totals = np.zeros((4, prompts, len(cell.sizes)))

    def jobs() -> Iterator[tuple[int, Prompt, int, str, Query]]:
        for index, prompt in enumerate(cell.prompts(prompts)):
            # The longest first: all the others are then found in its prefix, and cost only their query.
            for job in reversed(list(prompt.asked(cell.sizes, queries))):
                yield index, prompt, *job

    async def work(queue: Iterator[tuple[int, Prompt, int, str, Query]]) -> None:
        for index, prompt, n, text, query in queue:
            longest = max(len(other.completion.encode()) for other in prompt.queries)
            try:
                reply = await backend.complete(Request(text, 0, longest + _SLACK, 0, needs_room=True))
            except PromptTooLong:
                raise UserError(f"A prompt with {n} demonstrations does not fit the model. Lower --n.") from None
            except CallError as error:
                raise UserError(f"The model could not be asked: {error}. The same command again resumes.") from None
            answer = prompt.read(reply.text) if reply.finished else None
            totals[:, index, cell.sizes.index(n)] += (1, answer == query.answer, answer is None, reply.prompt_tokens)
            keep({"prompt": index, "n": n, "query": query.stem, "reply": reply.text, "right": query.completion})

    queue = jobs()
    await together(work(queue) for _ in range(workers))
    right, unreadable, tokens = totals[1:] / totals[0]
    extras = {"unreadable": unreadable.mean(0), "prompt_tokens": tokens.mean(0)}
    return Scores((right == 1).astype(float) if strict else right, extras)
