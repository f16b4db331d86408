"""Tree of Thoughts (Yao et al., 2023) as beam search, and Forest of Thought (Bi et al., 2024) over several trees."""

import re
from dataclasses import dataclass, replace

from markovtune.methods import prompts
from markovtune.methods.choosing import consensus
from markovtune.methods.model import Model, Solution
from markovtune.methods.together import together
from markovtune.records import Question
from markovtune.tasks.answers import stated, visible

NEUTRAL = 5  # the value of a path that the model did not rate
WEAK = 3  # a tree whose best path is worth no more is dropped from the forest


@dataclass(frozen=True)
class _Path:
    steps: tuple[str, ...] = ()
    value: int = NEUTRAL
    answer: str | None = None


async def tot(question: Question, model: Model) -> Solution:
    return await _conclude(question, await _search(question, model, give_up_at=0), model)


async def fot(question: Question, model: Model) -> Solution:
    trees = [model.fork("tree", number) for number in range(model.config.trees)]
    paths = await together(_search(question, tree, give_up_at=WEAK) for tree in trees)
    grown = list(zip(paths, trees, strict=True))
    strong = [(path, tree) for path, tree in grown if path.value > WEAK] or [max(grown, key=lambda pair: pair[0].value)]
    return await consensus(question, await together(_conclude(question, path, tree) for path, tree in strong), model)


async def _search(question: Question, model: Model, give_up_at: int) -> _Path:
    async def propose(path: _Path) -> _Path:
        call = await model.ask("propose", prompts.next_step(question, path.steps))
        return _Path((*path.steps, visible(call.text)), answer=stated(question.kind, call.text, call.finished))

    async def value(path: _Path) -> _Path:
        call = await model.ask("value", prompts.rate_steps(question, path.steps))
        ratings = re.findall(r"Score\W*(10|\d)\b", visible(call.text), re.IGNORECASE)
        return replace(path, value=int(ratings[-1]) if ratings else NEUTRAL)

    config, beam = model.config, [_Path()]
    for _ in range(config.tree_depth):
        growing = [path for path in beam if path.answer is None]
        proposed = await together(propose(path) for path in growing for _ in range(config.tree_breadth))
        valued = await together(value(path) for path in dict.fromkeys(proposed) if path.steps[-1])
        ranked = sorted([path for path in beam if path.answer is not None] + valued, key=lambda path: -path.value)
        beam = ranked[: config.tree_beam] or beam
        if beam[0].answer is not None or beam[0].value <= give_up_at:
            break
    return beam[0]


async def _conclude(question: Question, path: _Path, model: Model) -> Solution:
    if path.answer is not None:
        return Solution("\n".join(path.steps), path.answer)
    ending = await model.solve("solve", prompts.finish(question, path.steps), question.kind)
    return Solution("\n".join([*path.steps, visible(ending.text)]), ending.answer, ending.finished)
